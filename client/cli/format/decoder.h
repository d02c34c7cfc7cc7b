/* Puts a decoder between a source and its reader. The decoder has a thread and writes to a pipe, so
 * the reader can wait for decoded bytes, and be interrupted, just as with any other pipe. */
#pragma once

#include <pthread.h>

#include "source.h"
#include "util/fuzzing.h"

/* A good size for what decoder_give takes. */
#define DECODER_BLOCK_BYTES SMALL_IF_FUZZING(128 * KIB, 64)

struct decoder {
	struct source input;
	const void *context;

	/* The rest is private. */
	int (*run)(struct decoder *decoder);
	pthread_t thread;
	int fd;
	int status;
	uint64_t given_bytes;
	bool has_zeros;
	_Atomic bool is_text; /* set by the reader's thread */
};

/* Hands the source's bytes to `run`, and makes the source a pipe of what that gives. If `run` fails
 * it says why, and the source then fails where it would have ended. */
int decoder_start(struct source *source, int (*run)(struct decoder *decoder), const void *context);

/* The same, but this waits for the end and leaves the source seekable. */
int decoder_run(struct source *source, int (*run)(struct decoder *decoder), const void *context);

/* Holds a source to the lower limit on expansion that text has. Accepts any source. */
int decoder_limit_as_text(struct source *source);

/* For `run`. Both fail without a message once the reader has left. */

/* Waits until the input has ended or has something buffered. */
int decoder_fill(struct decoder *decoder);

/* Refuses to go past the limit on expansion. */
int decoder_give(struct decoder *decoder, const void *data, size_t bytes);
