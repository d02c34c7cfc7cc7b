/* The staging buffer: shared memory through which large ordinary operands pass. It is divided into
 * slots, and each request that carries a part of such an operand has one until its reply. */
#pragma once

#include "client/lib/memory/job_io.h"
#include "client/lib/memory/ordinary.h"
#include "client/lib/memory/region.h"

/* The smallest staging buffer for ordinary memory. */
#define SMALLEST_SLOT_COUNT 4
#define MIN_SLOT_BYTES MIB

#define MAX_SLOT_BYTES (4 * MIB)
#define SLOT_ALIGNMENT 256 /* of the operands in a slot, as of device memory */

/* Only the slots of a task with a job_io are ever filled ahead, or kept after their answer. */
enum slot_state {
	SLOT_FREE,
	SLOT_FILLED,
	SLOT_SENT,
	SLOT_ANSWERED
};

struct slot {
	uint64_t offset;
	enum slot_state state;
	/* What a job_io must read before the slot's request is sent. */
	unsigned read_count;
	struct io_range reads[JOB_IO_MAX_RANGES];
	/* What belongs in the caller's outputs once that request has succeeded. */
	unsigned delivery_count;
	struct delivery deliveries[ROLE_COUNT - ROLE_OUT];
};

struct staging_shape {
	uint64_t slot_bytes, slot_count;
};

struct staging_buffer {
	/* NULL if the daemon can pin no memory. The parts then go in the messages, and the slots
	 * only set their pace. */
	struct region *region;
	char *unshared;   /* the slots' memory, if there is no region but a job_io needs some */
	unsigned holders; /* open tasks, and the connection while new tasks are to use it */
	struct staging_shape shape;
	struct slot slots[];
};

static inline uint64_t staging_shape_bytes(struct staging_shape shape)
{
	return shape.slot_count * shape.slot_bytes;
}

/* Returns a staging buffer with one holder and no memory, or NULL. */
struct staging_buffer *staging_buffer_new(struct staging_shape shape);
struct staging_buffer *staging_buffer_hold(struct staging_buffer *staging);

/* Lets go of *holder, which may be NULL. The last holder gets the region back, to release it;
 * others get NULL. */
struct region *staging_buffer_let_go(struct staging_buffer **holder);

/* NULL if there is none. */
struct slot *slot_find_free(struct staging_buffer *staging);

static inline void slot_clear(struct slot *slot)
{
	slot->read_count = slot->delivery_count = 0;
}
