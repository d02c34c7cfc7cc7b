/* A thread that reads a pipe into its source's buffer while the main thread waits for the daemon,
 * since a radio or a sound card drops the samples that nobody takes. It takes no signals. */
#pragma once

#include <pthread.h>

#include "format/source.h"

/* 55 seconds of an RTL-SDR. */
#define READ_AHEAD_MOST_BYTES (256 * MIB)

struct read_ahead {
	struct source *source; /* NULL unless the thread runs */
	pthread_t thread;
	int end_fd;
	/* Guards the rest, and the source while `limit_bytes` is not 0. */
	pthread_mutex_t lock;
	size_t limit_bytes;
	uint64_t allowed_ns; /* when reading was last allowed */
	uint64_t full_ns;    /* when the buffer reached its limit, or 0 */
	uint64_t stalled_ns; /* how long it was full before that */
	int status;          /* of a read that failed, and has been reported */
};

/* `ahead` is zeroed, and must not move afterwards. */
int read_ahead_start(struct read_ahead *ahead, struct source *source);

/* Hands the source to the thread. If it is not taken back within a moment, the thread reads until
 * this much is buffered, and after some seconds until READ_AHEAD_MOST_BYTES are. */
void read_ahead_allow(struct read_ahead *ahead, size_t limit_bytes);

/* Takes the source back. Adds to *stalled_ns how long the pipe went unread for lack of room. */
int read_ahead_forbid(struct read_ahead *ahead, uint64_t *stalled_ns);

/* Accepts a zeroed one. */
void read_ahead_done(struct read_ahead *ahead);
