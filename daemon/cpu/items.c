/* Running the steps that treat each item alone. */
#include "daemon/cpu/cpu.h"
#include "daemon/items/steps.h"

static inline __attribute__((always_inline)) void items_run(enum step_kind kind,
							    const struct step *step)
{
	uint64_t count = step_count(kind, step), i = 0;
	while (i < count && step_item(kind, step, i))
		i++;
	if (kind == STEP_CHECK)
		*step->fault =
			i < count ? (struct index_fault){i, column_load(&step->check.checked, i)}
				  : (struct index_fault){.position = NO_FAULT};
}

void cpu_items(const struct step *step)
{
#define RUN_IF(constant)                                                                           \
	if (step->kind == (constant))                                                              \
		items_run(constant, step);
	FOR_EACH_ITEM_STEP(RUN_IF)
#undef RUN_IF
}
