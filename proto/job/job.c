/* The data of the tables of operations and roles, and copying a job. */
#include "proto/job/job.h"

_Static_assert(ROLE_THEN_BY_7 - ROLE_THEN_BY + 1 == MAX_MORE_KEYS, "each further key has a role");
_Static_assert(ROLE_MORE_IN_15 - ROLE_MORE_IN + 2 == MAX_INPUTS, "each further input has a role");
_Static_assert(ROLE_MORE_OUT_7 - ROLE_MORE_OUT + 2 == MAX_OUTPUTS, "and each further output");
_Static_assert(MAX_MORE_KEYS < MAX_OUTPUTS, "a group has an output for each key");
_Static_assert(ROLE_COUNT < 64 && OPTION_COUNT <= 64, "their sets are bits of one integer");

#define OPERANDS_FIT(id, name, family, needed, optional, ...)                                      \
	_Static_assert(__builtin_popcountll((needed) | (optional)) <= MAX_JOB_OPERANDS,            \
		       #name " has more operands than a job has room for");
OPERATIONS(OPERANDS_FIT)

#define OPERATION(id, name, family, needed, optional, options, dtype, shape, split, traits)        \
	{#name, needed, optional, (options) | TAKES(TIMEOUT_NS) | TAKES(PROFILE),                  \
	 dtype, shape,  split,    traits},
const struct operation operations[OP_COUNT] = {OPERATIONS(OPERATION)};

const struct operand blank_operand;

struct job_spec *job_begin(struct roomy_job *room, enum op op)
{
	job_reset(&room->spec, op);
	room->spec.operands = room->operands;
	room->spec.operand_capacity = MAX_JOB_OPERANDS;
	return &room->spec;
}

struct job_spec *job_copy(struct roomy_job *room, const struct job_spec *spec)
{
	struct job_spec *copy = job_begin(room, spec->op);
	copy->options = spec->options;
	copy->stream = spec->stream;
	copy->expression = spec->expression;
	FOR_EACH_ROLE(role, spec->roles) {
		operand_copy(job_add(copy, role), job_operand(spec, role));
	}
	return copy;
}
