/* A little shared memory through which files of any size pass to and from device arrays. */
#pragma once

#include "input.h"
#include "place.h"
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

/* Takes the next whole items of a download. */
typedef int window_receiver(void *context, const void *items, size_t bytes);

/* Makes a window, whose first three fields are set, fit to move an array of this size. */
int window_reserve(struct window *window, uint64_t array_bytes);

/* Both leave no job to collect when they succeed. */
int window_upload(struct window *window, struct input *input, const struct place *place);
int window_download(struct window *window, const struct place *place, window_receiver *receive,
		    void *context);
