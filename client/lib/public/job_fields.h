/* Which field or flag of struct griddle_job holds each operand and option. One struct describes
 * every operation, and grows by appending fields. */
#pragma once

#include "client/lib/transport/errors.h"
#include "proto/job/roles.h"

struct job_spec;

/* The flags that belong to a whole task, and so not to a step of a chain. */
#define TASK_FLAGS (GRIDDLE_PROFILE | GRIDDLE_MORE)

/* Checks the operation and the counts, which the other functions rely on. */
int job_fields_check(const struct griddle_job *job, struct error *err);

/* Reads and checks the options, into a job that has been reset. */
int job_options_import(struct job_spec *spec, const struct griddle_job *job, struct error *err);

/* The roles that the job fills, or must fill. Inputs past MAX_INPUTS have none. */
role_set job_roles(const struct griddle_job *job);

/* Takes one of those roles. */
const struct griddle_operand *job_field(const struct griddle_job *job, enum role role);
