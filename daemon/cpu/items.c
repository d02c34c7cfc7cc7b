/* Running the steps that treat each item alone. */
#include "daemon/cpu/cpu.h"
#include "daemon/items/steps.h"

static inline __attribute__((always_inline)) void
items_run(enum step_kind kind, const struct step *step, struct index_fault *fault)
{
	uint64_t count = step_count(kind, step), i = 0;
	while (i < count && step_item(kind, step, i))
		i++;
	if (i < count)
		*fault =
			(struct index_fault){step->number, i, column_load(&step->check.checked, i)};
}

void cpu_items(const struct step *step, struct index_fault *fault)
{
#define RUN_IF(constant)                                                                           \
	if (step->kind == (constant))                                                              \
		items_run(constant, step, fault);
	FOR_EACH_ITEM_STEP(RUN_IF)
#undef RUN_IF
}
