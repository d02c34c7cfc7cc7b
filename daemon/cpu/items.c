/* Running the steps that treat each item alone. */
#include "daemon/cpu/cpu.h"
#include "daemon/items/steps.h"

#define ITEMS_BETWEEN_LOOKS 65536

static inline __attribute__((always_inline)) void items_run(enum step_kind kind,
							    const struct step *step,
							    struct index_fault *fault,
							    const atomic_bool *is_dropped)
{
	uint64_t count = step_count(kind, step);
	for (uint64_t i = 0; i < count && !*is_dropped;) {
		uint64_t end = min_u64(i + ITEMS_BETWEEN_LOOKS, count);
		while (i < end && step_item(kind, step, i))
			i++;
		if (i < end) {
			*fault = (struct index_fault){step->number, i,
						      column_load(step_checked(kind, step), i)};
			return;
		}
	}
}

void cpu_strided(const struct step *step, const atomic_bool *is_dropped)
{
	struct walk walk;
	walk_init(&walk, &step->strided.copy);
	uint64_t end = step->strided.first + step->strided.count;
	for (uint64_t i = step->strided.first; i < end && !*is_dropped; i += ITEMS_BETWEEN_LOOKS)
		walk_copy(&walk, step->in, step->out, i, min_u64(end - i, ITEMS_BETWEEN_LOOKS));
}

void cpu_items(const struct step *step, struct index_fault *fault, const atomic_bool *is_dropped)
{
#define RUN_IF(id, ...)                                                                            \
	if (step->kind == STEP_##id)                                                               \
		items_run(STEP_##id, step, fault, is_dropped);
	ITEM_STEPS(RUN_IF)
#undef RUN_IF
}
