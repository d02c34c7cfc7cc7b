/* The steps of select and nonzero. */
#include <string.h>

#include "daemon/cpu/cpu.h"
#include "daemon/cpu/evaluator.h"
#include "daemon/items/nonzero.h"

/* Where a step's rows go. */
struct rows {
	uint64_t next, capacity;
	unsigned target_count;
	struct target {
		char *items;
		unsigned row_bytes;
	} targets[MAX_OUTPUTS];
};

static struct rows rows_begin(const struct select_step *select)
{
	bool fits = !select->needed || *select->needed <= select->capacity;
	return (struct rows){.next = select->earlier ? *select->earlier : 0,
			     .capacity = fits ? select->capacity : 0};
}

static void rows_end(const struct select_step *select, const struct rows *rows)
{
	uint64_t earlier_drops = select->first - (select->earlier ? *select->earlier : 0);
	uint64_t drops = select->first + select->count - rows->next;
	uint64_t begin = select->all_count - drops;
	uint64_t end = min_u64(select->all_count - earlier_drops, rows->capacity);
	for (unsigned i = 0; i < rows->target_count && begin < end; i++) {
		const struct target *target = &rows->targets[i];
		if (select->cleared_targets >> i & 1)
			memset(target->items + begin * target->row_bytes, 0,
			       (end - begin) * target->row_bytes);
	}
	*select->total = rows->next;
}

static void run_keep(struct rows *rows, const void *const results[MAX_RESULTS], unsigned count)
{
	const uint8_t *conditions = results[0];
	for (unsigned k = 0; k < count; k++) {
		if (!conditions[k] || rows->next++ >= rows->capacity)
			continue;
		for (unsigned i = 0; i < rows->target_count; i++)
			item_copy(rows->targets[i].items, rows->next - 1, results[1 + i], k,
				  rows->targets[i].row_bytes);
	}
}

void cpu_select(const struct step *step, const atomic_bool *is_dropped)
{
	const struct evaluation *evaluation = step->evaluation;
	const struct select_step *select = &step->select;
	struct rows rows = rows_begin(select);
	rows.target_count = evaluation->target_count;
	for (unsigned i = 0; i < rows.target_count; i++)
		rows.targets[i] = (struct target){
			// NOLINTNEXTLINE(performance-no-int-to-ptr)
			(char *)*evaluation_view(evaluation, evaluation->source_count + i),
			dtype_bytes(evaluation_result(evaluation, 1 + i)->dtype)};
	uint64_t end = select->first + select->count;
	for (uint64_t first = select->first; first < end; first += RUN_ITEMS) {
		if (*is_dropped)
			return;
		const void *results[MAX_RESULTS];
		unsigned count = min_u64(end - first, RUN_ITEMS);
		evaluator_run(evaluation, step->scratch, first, count, results);
		run_keep(&rows, results, count);
	}
	rows_end(select, &rows);
}

/* Writes an index for each axis of the shape. */
static void position_store(const struct select_step *select, int64_t *row, uint64_t position)
{
	for (unsigned axis = select->ndim - 1; axis > 0; axis--) {
		row[axis] = (int64_t)(position % select->shape[axis]);
		position /= select->shape[axis];
	}
	row[0] = (int64_t)position;
}

void cpu_nonzero(const struct step *step)
{
	const struct select_step *select = &step->select;
	struct rows rows = rows_begin(select);
	rows.targets[rows.target_count++] =
		(struct target){step->out, select->ndim * sizeof(int64_t)};
	unsigned item_bytes = dtype_bytes(select->dtype);
	uint64_t mask = value_bits(select->dtype);
	for (uint64_t i = select->first; i < select->first + select->count; i++)
		if (item_is_nonzero(step->in, item_bytes, mask, i) && rows.next++ < rows.capacity)
			position_store(select,
				       (int64_t *)step->out + (rows.next - 1) * select->ndim, i);
	rows_end(select, &rows);
}
