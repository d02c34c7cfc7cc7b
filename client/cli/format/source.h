/* The bytes of an input file or pipe, with enough look-ahead to recognize its format. */
#pragma once

#include "proto/base/base.h"

struct source {
	const char *name; /* for messages */
	int fd;
	bool seekable;       /* a regular file whose size is known */
	bool ended;          /* read() has returned 0 */
	uint64_t file_bytes; /* if seekable */
	uint64_t fetched;    /* the offset of the byte after `end` */
	char *buffer;
	size_t capacity;
	char *next, *end; /* fetched and not yet consumed; *end is NUL */

	/* If the bytes were unpacked or decoded; see decoder.h: */
	struct decoder *decoder; /* until it has ended */
	int (*join_decoder)(struct source *source);
	uint64_t packed_bytes; /* that they came from, once it has ended */
};

/* A piece of the source's buffer, valid until the next call. */
struct span {
	const char *start, *end;
};

static inline size_t span_bytes(struct span span)
{
	return (size_t)(span.end - span.start);
}

static inline size_t source_buffered(const struct source *source)
{
	return (size_t)(source->end - source->next);
}

/* "-" is standard input. Call source_done whether or not this succeeds. */
int source_open(struct source *source, const char *path);

/* As source_open, for a descriptor that the source then owns. */
int source_adopt(struct source *source, const char *name, int fd);

/* Accepts a zeroed source. */
void source_done(struct source *source);

/* Looks ahead until `bytes` bytes lie at source->next or the input ends. */
int source_peek(struct source *source, size_t bytes);

bool source_starts_with(const struct source *source, const char *prefix, size_t bytes);

/* Reads fewer than `bytes` only where the input ends. Bypasses the buffer once that is empty. */
int source_read(struct source *source, void *data, size_t bytes, size_t *ret_bytes);

/* For any thread, on a seekable source, whose place it leaves alone. Reads fewer than `bytes` only
 * where the file ends or a read fails. Prints nothing, and returns 0 or a negative errno. */
int source_read_at(const struct source *source, void *data, size_t bytes, uint64_t offset,
		   size_t *ret_bytes);

/* Adds one read's worth to the buffer, which may move and grow. */
int source_fill(struct source *source);

/* Whether a read would not block. If `patient`, waits a fraction of a second or until a signal. */
bool source_ready(const struct source *source, bool patient);

/* Makes a pipe seekable by copying the rest of it, or `most_bytes`, to a file without a name.
 * An interrupt ends the copy. Offsets then count from the first byte that was not yet consumed. */
int source_spill(struct source *source, uint64_t most_bytes);

/* For a reader that stops before the end. A decoder checks its data only there. */
int source_finish(struct source *source);

/* Opens a file without a name for a copy of `name`: in memory if about `bytes` are few, and else in
 * $TMPDIR. */
int scratch_file_open(const char *name, uint64_t bytes, int *ret_fd);

/* Reports errno as the reason that such a copy cannot be kept. */
int scratch_file_fail(const char *name);

/* How much to move to or from a scratch file at a time. It is whole items of any dtype. */
#define SCRATCH_STEP_BYTES MIB

/* The offset of the next byte to be consumed. */
uint64_t source_offset(const struct source *source);

int source_seek(struct source *source, uint64_t offset);
