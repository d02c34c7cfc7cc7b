/* The description of a job: an operation with its options and operands. */
#pragma once

#include "proto/job/expression.h"
#include "proto/job/operand.h"
#include "proto/job/operations.h"

/* A map with all its inputs and outputs. */
#define MAX_JOB_OPERANDS (MAX_INPUTS + MAX_OUTPUTS)

struct job_stream {
	bool present, is_new;
	uint64_t id;
	uint64_t position; /* the items that its earlier jobs took; each end keeps count */
};

/* Most jobs have two or three operands, so they are a list, whose memory the job's owner provides.
 * Copy a job with job_copy, since assignment would share that list. */
struct job_spec {
	enum op op;
	role_set roles; /* those that have an operand */
	struct job_options options;
	struct job_stream stream;
	const struct expression *expression; /* or NULL; the job's owner frees it before a reset */
	uint8_t positions[ROLE_COUNT];       /* of each role's operand in the list */
	uint8_t operand_count, operand_capacity;
	struct operand *operands;
};

/* A job with room for any operands. */
struct roomy_job {
	struct job_spec spec;
	struct operand operands[MAX_JOB_OPERANDS];
};

/* Leaves the job with no operands and with default options. */
static inline void job_reset(struct job_spec *spec, enum op op)
{
	memset(spec, 0, offsetof(struct job_spec, operand_capacity));
	spec->op = op;
}

/* Both return the job in `room`. */
struct job_spec *job_begin(struct roomy_job *room, enum op op);
struct job_spec *job_copy(struct roomy_job *room, const struct job_spec *spec);

static inline bool job_has(const struct job_spec *spec, enum role role)
{
	return spec->roles & ROLES_OF(role);
}

/* For a role that the job lacks, this is a blank operand that must not be written. */
static inline struct operand *job_operand(const struct job_spec *spec, enum role role)
{
	extern const struct operand blank_operand;
	return job_has(spec, role) ? &spec->operands[spec->positions[role]]
				   : (struct operand *)&blank_operand;
}

static inline const struct layout *job_layout(const struct job_spec *spec, enum role role)
{
	return &job_operand(spec, role)->layout;
}

/* Gives the job a blank operand in this role, in place of any that it had. */
static inline struct operand *job_add(struct job_spec *spec, enum role role)
{
	if (!job_has(spec, role))
		spec->positions[role] = spec->operand_count++;
	spec->roles |= ROLES_OF(role);
	struct operand *operand = &spec->operands[spec->positions[role]];
	memset(operand, 0, offsetof(struct operand, layout.shape[1]));
	return operand;
}

static inline bool job_is_strided(const struct job_spec *spec)
{
	FOR_EACH_ROLE(role, spec->roles) {
		if (job_operand(spec, role)->is_strided)
			return true;
	}
	return false;
}

/* Of its expression. */
static inline unsigned job_input_count(const struct job_spec *spec)
{
	return roles_count(spec->roles & (HAS(IN) | ROLES_MORE_IN));
}

/* `out` and `more_out`. */
static inline unsigned job_output_count(const struct job_spec *spec)
{
	return roles_count(spec->roles & (HAS(OUT) | ROLES_MORE_OUT));
}

static inline void job_remove(struct job_spec *spec, enum role role)
{
	spec->roles &= ~ROLES_OF(role);
}

/* Checks the options and the measured inputs, and that the outputs, as far as they are described,
 * can hold the results. Gives an output with no shape its result's layout. */
int job_fit_outputs(struct job_spec *spec, struct error *err);
