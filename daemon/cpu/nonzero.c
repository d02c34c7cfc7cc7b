/* Counting and finding the items that are not zero. */
#include "daemon/items/nonzero.h"

#include "daemon/cpu/cpu.h"

void cpu_nonzero(const struct step *step)
{
	const struct nonzero_step *nonzero = &step->nonzero;
	unsigned item_bytes = dtype_bytes(nonzero->dtype);
	uint64_t mask = value_bits(nonzero->dtype);
	for (uint64_t run = 0; run < tally_count(nonzero->count); run++) {
		uint64_t found = 0, end = min_u64((run + 1) * TALLY_ITEMS, nonzero->count);
		for (uint64_t i = run * TALLY_ITEMS; i < end; i++) {
			if (!item_is_nonzero(step->in, item_bytes, mask, i))
				continue;
			if (step->kind == STEP_POSITIONS)
				position_store(nonzero->shape, nonzero->ndim, step->out,
					       nonzero->starts[run] + found, i);
			found++;
		}
		if (step->kind == STEP_TALLY)
			((uint64_t *)step->out)[run] = found;
	}
}
