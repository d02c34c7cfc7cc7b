/* A little shared memory through which files of any size pass to and from device arrays. */
#pragma once

#include "input.h"
#include "output.h"
#include "stopwatch.h"

#define WINDOW_MAX_SLOTS 8

struct window {
	struct griddle_conn *conn;
	struct stopwatch *stopwatch; /* is told of every copy */
	uint64_t flags;              /* of every copy */
	char *memory;                /* freed with the connection */
	uint64_t slot_bytes;
	uint64_t slot_count;
	bool busy[WINDOW_MAX_SLOTS]; /* a copy that uses this slot has not been collected */
};

/* Sizes and allocates a window whose first three fields are set. */
int window_allocate(struct window *window, uint64_t largest_array_bytes);

/* Both leave no job to collect when they succeed. */
int window_upload(struct window *window, struct input *input, struct griddle_array *array);

/* A NULL output discards the items. */
int window_download(struct window *window, struct griddle_array *array,
		    const struct griddle_layout *layout, struct output *output);
