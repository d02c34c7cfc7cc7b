/* Counted results: those whose length the device decides.
 *
 * Such a job is checked and given memory for its capacity. When the count is known, the job takes
 * that length, and the later steps of its chain that read the result are fitted again. Their own
 * results are then counted too. */
#pragma once

#include "proto/job/job.h"

/* Marks an input as reading a temporary that `source`, a counted output, wrote last. */
int operand_follow_count(struct operand *input, enum role role, const struct operand *source,
			 struct error *err);

/* Whether it has a counted input. */
bool job_follows_count(const struct job_spec *spec);

/* Marks the outputs of a job that counts or follows a count, or refuses what that cannot go with.
 * Call it once the outputs are fitted. */
int job_mark_counted(struct job_spec *spec, struct error *err);

/* The items in the result of a job that COUNTS, if it has this many rows. */
uint64_t job_counted_items(const struct job_spec *spec, uint64_t rows);

/* Gives that result its length, or refuses one that is over the capacity. */
int job_take_count(struct job_spec *spec, uint64_t rows, struct error *err);

/* Fits a job again, once the sources of its counted inputs have their lengths. */
int job_follow_counts(struct job_spec *spec, struct error *err);

/* The error for a result with more rows than its outputs have room for. */
int capacity_refuse(const struct job_spec *spec, uint64_t rows, struct error *err);
