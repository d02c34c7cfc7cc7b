/* Moves of intervals whose destinations overlap. Item by item, nothing would bound their time but
 * the protocol's limit, which is made for a GPU. */
#include <string.h>

#include "daemon/cpu/cpu.h"
#include "daemon/items/steps.h"

static int destination_compare(const void *left, const void *right, void *starts)
{
	uint64_t a = column_load(starts, *(const uint64_t *)left);
	uint64_t b = column_load(starts, *(const uint64_t *)right);
	return (a > b) - (a < b);
}

/* Takes the intervals from left to right, and of each only the part that no earlier one wrote. */
static void intervals_sweep(const struct step *step, const uint64_t *order, uint64_t count)
{
	const struct interval_step *move = &step->interval;
	uint64_t written_end = 0, size = move->item_bytes;
	for (const uint64_t *next = order; next < order + count; next++) {
		uint64_t length = column_load(&move->segments, *next + 1) -
				  column_load(&move->segments, *next);
		uint64_t from = column_load(&move->from, *next), to = column_load(&move->to, *next);
		uint64_t begin = max_u64(to, written_end);
		if (!length || begin >= to + length)
			continue;
		written_end = to + length;
		memcpy((char *)step->out + begin * size,
		       (const char *)step->in + (from + begin - to) * size,
		       (written_end - begin) * size);
	}
}

bool cpu_move_overlaps(const struct step *step)
{
	/* Only a move can have more items than its output has room for. */
	if (step->kind != STEP_INTERVAL ||
	    step_count(STEP_INTERVAL, step) <= step->interval.likely_count)
		return false;
	uint64_t count = step->interval.segments.count - 1;
	AUTO_FREE uint64_t *order = reallocarray(NULL, count, sizeof *order);
	if (!order)
		return false;
	for (uint64_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof *order, destination_compare, (void *)&step->interval.to);
	intervals_sweep(step, order, count);
	return true;
}
