/* The checked gather. */
#include <string.h>

#include "daemon/cpu/cpu.h"

/* With a constant size, the copy compiles to a move. */
static inline __attribute__((always_inline)) void gather_items(const struct step *step, size_t size,
							       struct index_fault *fault)
{
	const struct gather_step *gather = &step->gather;
	bool is_signed = dtype_is_signed(gather->indices.dtype);
	for (uint64_t i = 0; i < gather->indices.count; i++) {
		uint64_t index = column_load(&gather->indices, i);
		uint64_t source = index_resolve(index, is_signed, gather->in_count, gather->mode);
		char *out = (char *)step->out + i * size;
		if (source < gather->in_count) {
			memcpy(out, (const char *)step->in + source * size, size);
			continue;
		}
		memset(out, 0, size);
		if (fault->position == NO_FAULT)
			*fault = (struct index_fault){step->number, i, index};
	}
}

void cpu_gather(const struct step *step, struct index_fault *fault)
{
	if (step->gather.item_bytes == 4)
		gather_items(step, 4, fault);
	else if (step->gather.item_bytes == 8)
		gather_items(step, 8, fault);
	else
		gather_items(step, step->gather.item_bytes, fault);
}
