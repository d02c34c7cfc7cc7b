/* What the splitter's two levels, slabs and parts, both go by. Only the splitter includes this. */
#pragma once

#include "proto/job/geometry.h"
#include "proto/job/split.h"

/* Whether each line of `in` has its own indices or values to look up. */
static inline bool seeks_by_line(const struct job_spec *spec)
{
	return job_layout(spec, ROLE_IN)->ndim > 1 &&
	       (spec->op == OP_SEARCHSORTED ||
		(spec->options.per_line && spec->options.axis.count));
}

static inline enum split_rule rule_of(const struct job_spec *spec)
{
	if (job_has(spec, ROLE_Q) && job_layout(spec, ROLE_Q)->count == 0)
		return SPLIT_NEVER;
	return seeks_by_line(spec) ? SPLIT_ROWS : operations[spec->op].split;
}

/* The operand whose items a job of SPLIT_LOOKUPS looks up in `in`. */
static inline enum role sought_role(const struct job_spec *spec)
{
	return job_has(spec, ROLE_INDICES) ? ROLE_INDICES : ROLE_VALUES;
}

/* The operands of which each slab has its own share. */
static inline role_set slab_roles(const struct job_spec *spec)
{
	role_set whole = HAS(INITIAL) | HAS(SEGMENTS) | HAS(Q);
	if (rule_of(spec) == SPLIT_LOOKUPS)
		whole |= ROLES_OF(sought_role(spec));
	return spec->roles & ~whole;
}

/* The operands of which each part of a slab has its own share. */
static inline role_set part_roles(const struct job_spec *spec)
{
	if (rule_of(spec) == SPLIT_TALLIES) {
		bool has_one_value = job_layout(spec, ROLE_IN)->count == 1;
		return spec->roles & (HAS(INDICES) | HAS(VALUES) | (has_one_value ? 0 : HAS(IN)));
	}
	if (rule_of(spec) == SPLIT_BEST)
		return HAS(IN);
	return rule_of(spec) == SPLIT_LOOKUPS ? spec->roles & ~HAS(IN) : slab_roles(spec);
}

/* The length that a slab's parts divide among them. */
static inline uint64_t slab_length(const struct job_spec *spec)
{
	return rule_of(spec) == SPLIT_LOOKUPS ? job_layout(spec, sought_role(spec))->count
					      : job_part_length(spec);
}

/* A scan's part begins with the last result of the part before it, which serves every option. A
 * scan that is in a stream already has few options, and its parts are simply jobs of that stream.
 */
static inline bool parts_overlap(const struct job_spec *spec)
{
	return rule_of(spec) == SPLIT_SCAN && !spec->stream.present;
}

/* Returns 0 if the slabs must stay whole. */
uint64_t part_length_choose(const struct job_spec *spec, bool is_in_place, uint64_t slabs,
			    uint64_t slab_bytes, uint64_t piece_bytes);

/* Turns a job on one slab into the part of it that this piece is. */
void part_take(const struct split *split, uint64_t piece, struct job_spec *spec);
