/* Where an operand's items lie while a job runs: in our memory, in a range of a device array, or in
 * its file. */
#pragma once

#include "client/lib/memory/job_io.h"
#include "griddle.h"

struct place {
	struct griddle_layout layout;
	void *memory;
	struct griddle_array *array; /* freed with the connection */
	uint64_t offset;             /* in bytes, from the start of `array` */
};

/* A streamed operand is never anywhere as a whole, but is read or written as its job runs. */
static inline bool place_is_streamed(const struct place *place)
{
	return !place->memory && !place->array;
}

/* Each gives a place with only a layout zeroed room for it: wherever suits its size, or on the
 * device. An operand that fits a message suits our memory. A larger one suits the device, and stays
 * streamed if `conn` is NULL. */
int place_allocate(struct place *place, struct griddle_conn *conn);
int place_allocate_array(struct place *place, struct griddle_conn *conn);

/* Accepts a zeroed place. */
void place_done(struct place *place);

/* Borrows the place's shape. */
struct griddle_operand place_operand(const struct place *place);

/* Copies out `count` items, from the one at `first` on, and blocks until they have arrived. */
int place_fetch(const struct place *place, struct griddle_conn *conn, uint64_t first,
		uint64_t count, void *ret_items);
