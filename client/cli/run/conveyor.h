/* Passes pieces through the window's slots: each is read, used by a job and written, while others
 * are at the other stages. */
#pragma once

#include "format/input.h"
#include "window.h"

/* Where the bytes that jobs leave in their slots go. */
struct receiver {
	/* Takes the next whole items. NULL discards them. */
	int (*take)(void *context, const void *items, size_t bytes);
	void *context;
	struct output
		*output; /* or NULL; a mapped one, which the I/O pool fills in place of `take` */
};

struct piece {
	uint64_t index;
	char *memory;    /* its slot, which begins with its input */
	size_t in_bytes; /* of that input */
	/* For make_job to set: */
	struct griddle_job job;
	const char *out; /* in the slot */
	size_t out_bytes;
};

struct conveyor {
	struct window *window;
	uint64_t piece_count;
	/* The next `in_bytes` of this are dealt out to the pieces. NULL if they read nothing. */
	struct input *input;
	uint64_t in_bytes, piece_in_bytes;
	/* Is called for each piece in order, once those before it have been submitted. */
	int (*make_job)(void *context, struct piece *piece);
	void *context;
	struct receiver receiver;
};

/* Advances the progress line by the bytes read, or else by those written. Leaves no task with the
 * I/O pool, and if it succeeds no job to collect. */
int conveyor_run(const struct conveyor *conveyor);
