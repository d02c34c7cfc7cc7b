/* Evaluating an expression for a run of items at a time, so that each instruction is dispatched
 * once for the whole run. */
#pragma once

#include "daemon/backend.h"

#define RUN_ITEMS 256

/* For the slots. */
static inline uint64_t evaluator_scratch_bytes(const struct evaluation *evaluation)
{
	return (uint64_t)evaluation->slot_count * RUN_ITEMS * dtype_bytes(DTYPE_COMPLEX128);
}

/* Evaluates up to RUN_ITEMS from item `first` on. Each result is then packed in the scratch, in its
 * own dtype. */
void evaluator_run(const struct evaluation *evaluation, void *scratch, uint64_t first,
		   unsigned count, const void *ret_results[MAX_RESULTS]);

/* Writes a run's results to the evaluation's targets. */
void evaluator_deliver(const struct evaluation *evaluation, uint64_t first, unsigned count,
		       const void *const results[MAX_RESULTS]);
