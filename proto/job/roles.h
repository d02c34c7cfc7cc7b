/* Roles: what each operand is to its job. A role's name is its key on the wire, and for most its
 * field in struct griddle_job. */
#pragma once

#include "proto/job/caps.h"

/* Inputs come before outputs. `base` is what an interval job's output holds where nothing is
 * written. `then_by`, `more_in` and `more_out` are lists, whose members take a role each. */
// clang-format off
#define ROLES(ROLE) \
	ROLE(IN, in) \
	ROLE(INDICES, indices) \
	ROLE(SEGMENTS, segments) \
	ROLE(BY, by) \
	ROLE(INITIAL, initial) \
	ROLE(VALUES, values) \
	ROLE(FROM, from) \
	ROLE(TO, to) \
	ROLE(BASE, base) \
	ROLE(EDGES, edges) \
	ROLE(Q, q) \
	ROLE(THEN_BY, then_by) \
	ROLE(THEN_BY_2, then_by) \
	ROLE(THEN_BY_3, then_by) \
	ROLE(THEN_BY_4, then_by) \
	ROLE(THEN_BY_5, then_by) \
	ROLE(THEN_BY_6, then_by) \
	ROLE(THEN_BY_7, then_by) \
	ROLE(MORE_IN, more_in) \
	ROLE(MORE_IN_2, more_in) \
	ROLE(MORE_IN_3, more_in) \
	ROLE(MORE_IN_4, more_in) \
	ROLE(MORE_IN_5, more_in) \
	ROLE(MORE_IN_6, more_in) \
	ROLE(MORE_IN_7, more_in) \
	ROLE(MORE_IN_8, more_in) \
	ROLE(MORE_IN_9, more_in) \
	ROLE(MORE_IN_10, more_in) \
	ROLE(MORE_IN_11, more_in) \
	ROLE(MORE_IN_12, more_in) \
	ROLE(MORE_IN_13, more_in) \
	ROLE(MORE_IN_14, more_in) \
	ROLE(MORE_IN_15, more_in) \
	ROLE(OUT, out) \
	ROLE(VALUES_OUT, values_out) \
	ROLE(INDICES_OUT, indices_out) \
	ROLE(INVERSE_OUT, inverse_out) \
	ROLE(COUNTS_OUT, counts_out) \
	ROLE(MORE_OUT, more_out) \
	ROLE(MORE_OUT_2, more_out) \
	ROLE(MORE_OUT_3, more_out) \
	ROLE(MORE_OUT_4, more_out) \
	ROLE(MORE_OUT_5, more_out) \
	ROLE(MORE_OUT_6, more_out) \
	ROLE(MORE_OUT_7, more_out)
// clang-format on

#define ROLE_CONSTANT(id, name) ROLE_##id,
enum role {
	ROLES(ROLE_CONSTANT) ROLE_COUNT
};
#undef ROLE_CONSTANT

static inline const char *role_name(enum role role)
{
#define ROLE_NAME(id, name) #name,
	static const char *const names[] = {ROLES(ROLE_NAME)};
#undef ROLE_NAME
	return names[role];
}

static inline bool role_is_output(enum role role)
{
	return role >= ROLE_OUT;
}

/* A bit for each role. */
typedef uint64_t role_set;
#define ROLES_OF(role) ((role_set)1 << (role))
#define ROLES_FROM(first, count) ((ROLES_OF(count) - 1) << (first))
#define ROLES_INPUTS ROLES_FROM(0, ROLE_OUT)
#define ROLES_OUTPUTS ROLES_FROM(ROLE_OUT, ROLE_COUNT - ROLE_OUT)
#define ROLES_THEN_BY ROLES_FROM(ROLE_THEN_BY, MAX_MORE_KEYS)
#define ROLES_MORE_IN ROLES_FROM(ROLE_MORE_IN, MAX_INPUTS - 1)
#define ROLES_MORE_OUT ROLES_FROM(ROLE_MORE_OUT, MAX_OUTPUTS - 1)
#define ROLES_LISTED (ROLES_THEN_BY | ROLES_MORE_IN | ROLES_MORE_OUT)

static inline unsigned roles_count(role_set roles)
{
	return __builtin_popcountll(roles);
}

/* All the roles of the list that this one is in, or none. */
static inline role_set role_list(enum role role)
{
	return ROLES_OF(role) & ROLES_THEN_BY    ? ROLES_THEN_BY
	       : ROLES_OF(role) & ROLES_MORE_IN  ? ROLES_MORE_IN
	       : ROLES_OF(role) & ROLES_MORE_OUT ? ROLES_MORE_OUT
						 : 0;
}

/* Counted from 0, which it is for a role that is in no list too. */
static inline unsigned role_place_in_list(enum role role)
{
	return roles_count(role_list(role) & (ROLES_OF(role) - 1));
}

/* The roles of a job's keys, of its expression's inputs, and of their outputs, counted from 0. */
static inline enum role key_role(unsigned number)
{
	return (enum role)(number ? ROLE_THEN_BY + number - 1 : (unsigned)ROLE_IN);
}

static inline enum role input_role(unsigned number)
{
	return (enum role)(number ? ROLE_MORE_IN + number - 1 : (unsigned)ROLE_IN);
}

static inline enum role output_role(unsigned number)
{
	return (enum role)(number ? ROLE_MORE_OUT + number - 1 : (unsigned)ROLE_OUT);
}

/* Moves *role on to the next in the set, unless it is in it; false if there is none. */
static inline bool roles_seek(role_set roles, enum role *role)
{
	if (!(roles >> *role))
		return false;
	*role = (enum role)(*role + __builtin_ctzll(roles >> *role));
	return true;
}

/* Visits the roles of a set in order. */
#define FOR_EACH_ROLE(name, roles)                                                                 \
	for (enum role name = ROLE_IN; roles_seek((roles), &(name));                               \
	     (name) = (enum role)((name) + 1))
