/* The splitter: where a job can be cut, and what each of its pieces is. The daemon and libgriddle
 * both cut jobs by it, and choose only how large a piece should be.
 *
 * A piece is a job of its own, on a run of the bytes of each operand. The results of the pieces do
 * not overlap, and together they are the job's. There are two levels of cutting:
 *
 *   - A slab is one index of the leading axes that the job does not work along, such as a row of a
 *     sort. Slabs do not depend on each other, and a piece takes as many as suit its size.
 *   - A slab that is too large for a piece is cut into parts, if the operation's split rule allows.
 *     The parts of all but a lookup must run in order, as the jobs of a stream.
 *
 * The pieces of a job that COUNTS are an exception. Each has room for all its items at the start of
 * the outputs, so the caller gives it other memory, and appends the rows that it turns out to have.
 * Of the parts of a group, only the last has any room or rows.
 */
#pragma once

#include "proto/job/job.h"

struct split {
	uint64_t slabs, slabs_per_piece;
	uint64_t parts;       /* of each slab */
	uint64_t part_length; /* how far each part begins from the one before it */
	uint64_t pieces;
	/* A domain is cut along this axis into stretches; see split_domain.c. */
	uint32_t axis;
	uint64_t stretch, stretches;
	role_set shared_roles; /* the inputs that every piece needs all of, such as a gather's table
				*/
};

/* Cuts a job, whose outputs have been fitted, into pieces that have about `piece_bytes` of input or
 * of output, or as little more as can be. `replaced_roles` are the inputs that an output
 * overwrites. Returns false, and sets nothing, if that leaves the job in one piece. */
bool split_choose(const struct job_spec *spec, role_set replaced_roles, uint64_t piece_bytes,
		  struct split *ret_split);

/* The most bytes that any piece has of the operand in this role. */
uint64_t split_most_bytes(const struct split *split, const struct job_spec *spec, enum role role);

/* How far a piece may begin before the end of the last one in the operand in this role: 0 if the
 * pieces follow each other, and UINT64_MAX if they come in another order. */
uint64_t split_step_back_bytes(const struct split *split, const struct job_spec *spec,
			       enum role role);

/* Turns the job into one of its pieces, counted from 0. A piece may have a stream where the job had
 * none, and the caller then provides it, anew for each piece whose stream `is_new`. */
void split_narrow(const struct split *split, uint64_t piece, struct job_spec *spec);

/* Leaves an operand `count` items from its item `first`. The caller gives it their shape. */
void operand_narrow(struct operand *operand, uint64_t first, uint64_t count);

/* Narrows an operand, whatever its shape, to one dimension of `count` items. An operand moves by
 * its `data` if it has any, and else by its offset. */
void operand_take_items(struct operand *operand, uint64_t first, uint64_t count);
