/* The step of a map. */
#include "daemon/cpu/cpu.h"
#include "daemon/cpu/evaluator.h"

void cpu_map(const struct step *step, const atomic_bool *is_dropped)
{
	uint64_t end = step->map.first + step->map.count;
	for (uint64_t first = step->map.first; first < end && !*is_dropped; first += RUN_ITEMS) {
		const void *results[MAX_RESULTS];
		unsigned count = min_u64(end - first, RUN_ITEMS);
		evaluator_run(step->evaluation, step->scratch, first, count, results);
		evaluator_deliver(step->evaluation, first, count, results);
	}
}
