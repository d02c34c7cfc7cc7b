/* The step of a reduction. */
#include "daemon/cpu/cpu.h"
#include "daemon/cpu/evaluator.h"
#include "daemon/items/reduction.h"

/* Neighbouring lines are folded together, so that memory is read in order. */
#define BAND_COLUMNS RUN_ITEMS

/* Rows are folded in blocks, and the blocks' partials apart, which keeps a variance's error low. */
#define BLOCK_ROWS 256

/* The step's items that are at hand: all of an input, or the latest run of an evaluation. */
struct window {
	const void *items;
	uint64_t first, count; /* of that run */
};

static void window_move(struct window *window, const struct step *step, uint64_t item)
{
	const void *results[MAX_RESULTS];
	window->first = item;
	window->count = min_u64(step->evaluation->count - item, RUN_ITEMS);
	evaluator_run(step->evaluation, step->scratch, item, window->count, results);
	window->items = results[0];
}

static void row_add(const struct step *step, struct window *window, uint64_t first_item,
		    uint64_t position, struct partial *partials, unsigned columns)
{
	const struct reducer *reducer = &step->reduce.reducer;
	for (unsigned column = 0; column < columns; column++) {
		if (step->evaluation && first_item + column - window->first >= window->count)
			window_move(window, step, first_item + column);
		uint64_t i = first_item + column - window->first;
		struct partial item =
			step->reduce.takes_partials
				? partial_as_item(reducer, window->items, i, position)
				: partial_of_item(reducer, window->items, i, position);
		partials[column] = partial_merge(reducer, partials[column], item);
	}
}

static void band_fold(const struct step *step, struct window *window, uint64_t first_result,
		      unsigned columns, const atomic_bool *is_dropped)
{
	const struct reduce_step *reduce = &step->reduce;
	const struct reducer *reducer = &reduce->reducer;
	struct stretch stretch = stretch_of_result(reduce, first_result);
	struct partial wholes[BAND_COLUMNS], blocks[BAND_COLUMNS];
	for (unsigned column = 0; column < columns; column++)
		wholes[column] = partial_begin(reducer);
	for (uint64_t row = 0; row < stretch.count && !*is_dropped;) {
		for (unsigned column = 0; column < columns; column++)
			blocks[column] = partial_begin(reducer);
		for (uint64_t end = min_u64(row + BLOCK_ROWS, stretch.count); row < end; row++)
			row_add(step, window, stretch.first_item + row * reduce->pitch,
				reduce->first_position + row * reduce->position_stride, blocks,
				columns);
		for (unsigned column = 0; column < columns; column++)
			wholes[column] = partial_merge(reducer, wholes[column], blocks[column]);
	}
	for (unsigned column = 0; column < columns; column++)
		reduce_deliver(reduce, reducer, wholes[column], step->out, first_result + column);
}

void cpu_reduce(const struct step *step, const atomic_bool *is_dropped)
{
	struct window window = {step->in, 0, 0};
	uint64_t inner = step->reduce.lines.inner, count = reduce_result_count(&step->reduce);
	for (uint64_t result = 0; result < count && !*is_dropped;) {
		unsigned columns = min_u64(inner - result % inner, BAND_COLUMNS);
		band_fold(step, &window, result, columns, is_dropped);
		result += columns;
	}
}
