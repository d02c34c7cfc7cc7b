/* Operands in ordinary memory, which is the caller's own and which the daemon cannot reach.
 *
 * The daemon sees such an operand only in its packed form: its items in C order, with no gaps.
 * Every copy of those bytes goes through ordinary_read or ordinary_write, whether it is for a
 * message, a slot of the staging buffer or an undo copy. */
#pragma once

#include "client/lib/memory/copier.h"
#include "client/lib/memory/job_io.h"
#include "client/lib/transport/link.h"
#include "proto/job/operand.h"

/* The space of ordinary memory in access sets, where offsets are addresses. */
#define ORDINARY_SPACE 0

/* An ordinary operand has PLACE_INLINE whatever its size, until it is sent. */
static inline bool operand_is_staged(const struct operand *operand)
{
	return operand->place == PLACE_INLINE &&
	       (operand->layout.bytes > INLINE_OPERAND_BYTES || operand->lacks_room);
}

/* Whether the packed form is just the bytes at `data`, which a message can then take directly. */
static inline bool ordinary_is_packed(const struct operand *operand)
{
	return !operand->is_strided && (operand->data || !operand->layout.bytes);
}

/* The threads that the caller allows. They start when a copy first needs them. */
struct copy_threads {
	unsigned count;
	uint64_t spin_ns;
	struct copier *copier; /* NULL until then */
};

/* How a copy is made. Either field may be NULL. */
struct copy_means {
	/* Is flushed as the copy begins, so that the device moves one slot while we copy another.
	 */
	struct link *link;
	struct copy_threads *threads;
};

/* Both work on the bytes from `begin` on of the packed form, which must be whole items. */
void ordinary_read(struct copy_means means, const struct operand *operand, uint64_t begin,
		   uint64_t bytes, void *to);
void ordinary_write(struct copy_means means, const struct operand *operand, uint64_t begin,
		    uint64_t bytes, const void *from);

/* The arguments of an ordinary_write that is to be made later. */
struct delivery {
	const struct operand *to;
	uint64_t begin, bytes;
	const void *from; /* NULL if the bytes come in a reply, under `role` */
	enum role role;
};
