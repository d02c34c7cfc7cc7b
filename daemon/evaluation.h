/* An evaluation: an expression bound to memory, as a step gives it to a backend.
 *
 * Its items are numbered in C order through its own axes, which are the domain's in the order that
 * lowering chose, with neighbours joined wherever every view allows. It is one block with no
 * pointer into itself, so memcpy copies it. After the header come the lengths of the axes, then the
 * views, and then the instructions.
 *
 * Those are valid, and some result needs each. The `source` of an input, index or position is the
 * number of its view. Each value has a `slot`, which is its own until its last use, and for a
 * result to the end. No value shares a slot with one of its arguments. */
#pragma once

#include "proto/job/expression.h"

/* The inputs, an index along each axis, and the position. */
#define MAX_SOURCES (MAX_INPUTS + MAX_DIMS + 1)

struct evaluation {
	uint64_t count; /* of items */
	uint32_t bytes; /* of the whole block; a multiple of 8 */
	uint16_t instruction_count, slot_count;
	uint16_t item_cost; /* roughly, in additions of float32 */
	uint8_t ndim;       /* 1 or more */
	/* The views of the sources come first. Those of the targets, if there are any, are where
	 * the results go. */
	uint8_t source_count, target_count;
	uint8_t result_count, results[MAX_RESULTS];
};

/* The cost that one step may have, which takes a large GPU a few milliseconds. */
#define MAX_STEP_COST ((uint64_t)1 << 33)

/* How many items one step should evaluate. It is a power of two. */
static inline uint64_t evaluation_step_items(const struct evaluation *evaluation)
{
	return power_of_two_within(MAX_STEP_COST / evaluation->item_cost);
}

#define MAX_EVALUATION_BYTES                                                                       \
	(sizeof(struct evaluation) + MAX_INSTRUCTIONS * sizeof(struct node) +                      \
	 (MAX_DIMS + (MAX_SOURCES + MAX_OUTPUTS) * (1 + MAX_DIMS)) * sizeof(int64_t))

ALSO_ON_DEVICE static inline const uint64_t *evaluation_lengths(const struct evaluation *evaluation)
{
	return (const uint64_t *)(evaluation + 1);
}

/* A view is an origin, and then a stride for each axis. The origin plus each stride times the
 * item's index is the address of an input or a target, and the very value of an index or position.
 */
ALSO_ON_DEVICE static inline const int64_t *evaluation_view(const struct evaluation *evaluation,
							    unsigned number)
{
	return (const int64_t *)(evaluation + 1) + evaluation->ndim +
	       (size_t)number * (1 + evaluation->ndim);
}

ALSO_ON_DEVICE static inline const struct node *
evaluation_nodes(const struct evaluation *evaluation)
{
	return (const struct node *)evaluation_view(evaluation, evaluation->source_count +
									evaluation->target_count);
}

ALSO_ON_DEVICE static inline const struct node *
evaluation_result(const struct evaluation *evaluation, unsigned number)
{
	return &evaluation_nodes(evaluation)[evaluation->results[number]];
}

/* What a view gives for one item. */
ALSO_ON_DEVICE static inline int64_t evaluation_locate(const struct evaluation *evaluation,
						       unsigned view_number, uint64_t item)
{
	const int64_t *view = evaluation_view(evaluation, view_number);
	const uint64_t *lengths = evaluation_lengths(evaluation);
	int64_t place = view[0];
	for (unsigned axis = evaluation->ndim - 1; axis > 0; item /= lengths[axis--])
		place += (int64_t)(item % lengths[axis]) * view[1 + axis];
	return place + (int64_t)item * view[1];
}
