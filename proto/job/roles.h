/* Roles: what each operand is to its job. A role's name is its key on the wire, and for most its
 * field in struct griddle_job. */
#pragma once

#include "proto/job/caps.h"

/* Inputs come before outputs. `base` is what an interval job's output holds where nothing is
 * written, and `then_by` is a list of further sort keys, which take a role each. */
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
	ROLE(THEN_BY, then_by) \
	ROLE(THEN_BY_2, then_by) \
	ROLE(THEN_BY_3, then_by) \
	ROLE(THEN_BY_4, then_by) \
	ROLE(THEN_BY_5, then_by) \
	ROLE(THEN_BY_6, then_by) \
	ROLE(THEN_BY_7, then_by) \
	ROLE(OUT, out) \
	ROLE(VALUES_OUT, values_out)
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

/* Sets of roles. */
#define ROLES_OF(role) (1U << (role))
#define ROLES_INPUTS (ROLES_OF(ROLE_OUT) - 1)
#define ROLES_OUTPUTS (ROLES_OF(ROLE_OUT) | ROLES_OF(ROLE_VALUES_OUT))
#define ROLES_THEN_BY (((1U << MAX_MORE_KEYS) - 1) << ROLE_THEN_BY)

/* Moves *role on to the next in the set, unless it is in it; false if there is none. */
static inline bool roles_seek(unsigned roles, enum role *role)
{
	if (!(roles >> *role))
		return false;
	*role = (enum role)(*role + __builtin_ctz(roles >> *role));
	return true;
}

/* Visits the roles of a set in order. */
#define FOR_EACH_ROLE(name, roles)                                                                 \
	for (enum role name = ROLE_IN; roles_seek((roles), &(name));                               \
	     (name) = (enum role)((name) + 1))
