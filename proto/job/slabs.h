/* Cutting a job across the leading axes that it does not work along.
 *
 * Each index of those axes is a slab: a run of every operand's bytes that is a job by itself. */
#pragma once

#include "proto/job/job.h"

/* 1 if the job cannot be cut this way. Its outputs must have been fitted. */
uint64_t job_slab_count(const struct job_spec *spec);

/* Whether each slab has a part of this operand, and not all of it. */
bool job_slabs_share_out(const struct job_spec *spec, enum role role);

/* Narrows the job to `count` slabs. An operand moves by its `data` if it has any, else its offset.
 */
void job_take_slabs(struct job_spec *spec, uint64_t first, uint64_t count);

/* Narrows an operand, whatever its shape, to one dimension of `count` items. */
void operand_take_items(struct operand *operand, uint64_t first, uint64_t count);
