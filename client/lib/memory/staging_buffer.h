/* The staging buffer: shared memory through which large ordinary operands pass. It is divided into
 * slots, and each request that carries a part of such an operand has one until its reply. */
#pragma once

#include "client/lib/memory/ordinary.h"
#include "client/lib/memory/region.h"

#define STAGING_SLOTS 4
#define MIN_SLOT_BYTES MIB
#define SLOT_ALIGNMENT 256 /* of the operands in a slot, as of device memory */

/* Copy threads meet at the end of each slot, and each slot is a request, so they want slots of up
 * to this size. Larger ones are huge, and are made only for jobs whose rows need them. */
#define MAX_THREADED_SLOT_BYTES (4 * MIB)

static inline bool slots_are_huge(uint64_t slot_bytes)
{
	return slot_bytes > MAX_THREADED_SLOT_BYTES;
}

struct slot {
	uint64_t offset;
	bool busy;
	/* What belongs in ordinary memory once the slot's request has succeeded. */
	unsigned delivery_count;
	struct delivery deliveries[ROLE_COUNT - ROLE_OUT];
};

struct staging_buffer {
	/* NULL if the daemon can pin no memory. The parts then go in the messages, and the slots
	 * only set their pace. */
	struct region *region;
	unsigned holders; /* open tasks, and the connection while new tasks are to use it */
	uint64_t slot_bytes;
	struct slot slots[STAGING_SLOTS];
};

/* The largest slots that one client should ask of a daemon which may pin `pinned_bytes`. */
uint64_t most_slot_bytes(uint64_t pinned_bytes);

/* Returns a staging buffer with one holder and no region, or NULL. */
struct staging_buffer *staging_buffer_new(uint64_t slot_bytes);
struct staging_buffer *staging_buffer_hold(struct staging_buffer *staging);

/* Lets go of *holder, which may be NULL. The last holder gets the region back, to release it;
 * others get NULL. */
struct region *staging_buffer_let_go(struct staging_buffer **holder);

/* NULL if all are busy. */
struct slot *slot_take(struct staging_buffer *staging);
