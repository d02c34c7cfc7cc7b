/* Where an operand's items lie while a job runs: in our memory, or in a range of a device array. */
#pragma once

#include "griddle.h"
#include "proto/base/base.h"

/* libgriddle sends an operand up to this size inside the job's own message, which is quicker than
 * sharing memory with the daemon. A larger one gets a device array. */
#define SMALL_OPERAND_BYTES (64 * KIB)

struct place {
	struct griddle_layout layout;
	void *memory;
	struct griddle_array *array; /* freed with the connection */
	uint64_t offset;             /* in bytes, from the start of `array` */
};

/* Each gives a place with only a layout zeroed room for it: wherever suits its size, or on the
 * device. */
int place_allocate(struct place *place, struct griddle_conn *conn);
int place_allocate_array(struct place *place, struct griddle_conn *conn);

/* Accepts a zeroed place. */
void place_done(struct place *place);

/* Borrows the place's shape. */
struct griddle_operand place_operand(const struct place *place);

/* Copies out `count` items, from the one at `first` on, and blocks until they have arrived. */
int place_fetch(const struct place *place, struct griddle_conn *conn, uint64_t first,
		uint64_t count, void *ret_items);
