/* A little shared memory, in slots, through which files of any size pass to and from the device. */
#pragma once

#include "stopwatch.h"
#include "util/io_pool.h"

#define WINDOW_MAX_SLOTS 16

struct window_shape {
	uint64_t slot_bytes;
	uint64_t slot_count;
};

struct window {
	struct griddle_conn *conn;
	struct io_pool *io_pool;
	struct stopwatch *stopwatch; /* is told of every job that uses a slot */
	uint64_t flags;              /* of every copy */
	char *memory;                /* freed with the connection, unless it is `unshared` */
	char *unshared;              /* from malloc, if the daemon could pin nothing */
	struct window_shape shape;
};

/* The shape that suits moving this many bytes one way, or both ways with a job between. */
struct window_shape window_shape_for_copies(uint64_t bytes);
struct window_shape window_shape_for_pieces(uint64_t bytes);

/* Gives a window, whose first four fields are set, slots of at least this size. They are fewer than
 * asked for if the daemon cannot pin them all. Reports nothing, and fails as the library does. */
int window_try_reserve(struct window *window, struct window_shape shape,
		       struct griddle_error *error);

/* Whether a smaller window might not meet this error. */
bool window_lacks_room(const struct griddle_error *error);

/* For copies, whose slots may be narrower too, and need not be shared. Reports a failure. */
int window_reserve(struct window *window, struct window_shape shape);

/* Frees the slots, which no job may be using. */
void window_release(struct window *window);
