/* Problems with one right answer. These evaluate, fold, rank and count items. A counted result
 * gets exactly the room that it needs. */
#include "tests/soak/chance.h"
#include "tests/soak/items.h"

/* Keys and histograms' items are below this. */
#define KEY_LIMIT 100

static int64_t *give_items(struct problem *problem, uint64_t count, uint64_t most_bits)
{
	uint32_t dtype = any_dtype(problem);
	int64_t *items = random_items(problem, count, dtype, most_bits);
	problem->job.in = operand_of(problem, items, count, dtype);
	return items;
}

static int64_t *random_keys(struct problem *problem, uint64_t count)
{
	int64_t *keys = new_items(problem, count);
	for (uint64_t i = 0; i < count; i++)
		keys[i] = (int64_t)chance_below(KEY_LIMIT);
	return keys;
}

static uint32_t sum_dtype(uint32_t dtype)
{
	return is_float(dtype) ? dtype : dtype < GRIDDLE_UINT8 ? GRIDDLE_INT64 : GRIDDLE_UINT64;
}

void pose_map(struct problem *problem, uint64_t count)
{
	int64_t *items = give_items(problem, count, 5);
	for (uint64_t i = 0; i < count; i++)
		items[i] = items[i] > 2 ? 3 * items[i] : items[i] + 1;
	problem->job.expression = "where(x > 2, 3 * x, x + 1)";
	expect(problem, 0, items, count, problem->job.in.dtype);
}

void pose_reduce(struct problem *problem, uint64_t count)
{
	const int64_t *items = give_items(problem, count, 8);
	int64_t sum = 0, greatest_at = 0;
	for (uint64_t i = 0; i < count; i++) {
		sum += items[i];
		greatest_at = items[i] > items[greatest_at] ? (int64_t)i : greatest_at;
	}
	if (count && chance_one_in(2)) {
		problem->job.reduction = GRIDDLE_REDUCE_ARGMAX;
		expect(problem, 0, &greatest_at, 1, GRIDDLE_INT64);
	} else {
		expect(problem, 0, &sum, 1, sum_dtype(problem->job.in.dtype));
	}
}

void pose_selection(struct problem *problem, uint64_t count)
{
	bool gives_positions = problem->job.op == GRIDDLE_NONZERO;
	int64_t *items = give_items(problem, count, 2);
	uint64_t kept = 0;
	for (uint64_t i = 0; i < count; i++)
		if (items[i])
			items[kept++] = gives_positions ? (int64_t)i : items[i];
	problem->job.expression = gives_positions ? NULL : "x != 0";
	problem->is_counted = true;
	expect(problem, 0, items, kept, gives_positions ? GRIDDLE_INT64 : problem->job.in.dtype);
}

void pose_scatter(struct problem *problem, uint64_t count)
{
	struct griddle_job *job = &problem->job;
	const int64_t *items = give_items(problem, count, 8);
	int64_t *indices = random_keys(problem, count), out[KEY_LIMIT] = {0};
	bool adds = chance_one_in(2);
	for (uint64_t i = 0; i < count; i++)
		out[indices[i]] = items[i] + (adds ? out[indices[i]] : 0);
	if (count && chance_one_in(SPOILT_ONE_IN)) {
		indices[chance_below(count)] = KEY_LIMIT;
		problem->refusal = "index_out_of_range";
	}
	job->flags = GRIDDLE_CLEAR;
	job->combine = adds ? GRIDDLE_COMBINE_SUM : GRIDDLE_COMBINE_SET;
	job->indices = operand_of(problem, indices, count, index_dtype());
	expect(problem, 0, out, KEY_LIMIT, adds ? sum_dtype(job->in.dtype) : job->in.dtype);
}

void pose_histogram(struct problem *problem, uint64_t count)
{
	const int64_t *items = random_keys(problem, count);
	const int64_t edges[] = {0, KEY_LIMIT / 2, KEY_LIMIT};
	int64_t counts[2] = {0};
	for (uint64_t i = 0; i < count; i++)
		counts[items[i] >= edges[1]]++;
	problem->job.in = operand_of(problem, items, count, any_dtype(problem));
	problem->job.edges = operand_of(problem, edges, COUNT_OF(edges), any_dtype(problem));
	expect(problem, 0, counts, COUNT_OF(counts), GRIDDLE_INT64);
}

static int compare_falling(const void *first, const void *second)
{
	int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
	return (a < b) - (a > b);
}

void pose_top(struct problem *problem, uint64_t count)
{
	int64_t *items = give_items(problem, count, 64);
	qsort(items, count, sizeof *items, compare_falling);
	problem->job.k = 1 + chance_below(300);
	expect(problem, 0, items, min_u64(problem->job.k, count), problem->job.in.dtype);
}

/* The median of an odd number of items is one of them. */
void pose_quantile(struct problem *problem, uint64_t count)
{
	static const double half = 0.5;
	struct griddle_job *job = &problem->job;
	int64_t *items = give_items(problem, count | 1, 24);
	qsort(items, count | 1, sizeof *items, compare_falling);
	job->q = (struct griddle_operand){.data = &half, .count = 1, .dtype = GRIDDLE_FLOAT64};
	expect(problem, 0, &items[count / 2], 1,
	       is_float(job->in.dtype) ? job->in.dtype : GRIDDLE_FLOAT64);
}

void pose_group(struct problem *problem, uint64_t count)
{
	struct griddle_job *job = &problem->job;
	uint32_t value_dtype = any_dtype(problem);
	const int64_t *keys = random_keys(problem, count);
	const int64_t *values = random_items(problem, count, value_dtype, 8);
	int64_t distinct[KEY_LIMIT], sums[KEY_LIMIT] = {0};
	bool occurs[KEY_LIMIT] = {0};
	for (uint64_t i = 0; i < count; i++) {
		occurs[keys[i]] = true;
		sums[keys[i]] += values[i];
	}
	uint64_t group_count = 0;
	for (int64_t key = 0; key < KEY_LIMIT; key++) {
		distinct[group_count] = key;
		sums[group_count] = sums[key];
		group_count += occurs[key];
	}
	job->in = operand_of(problem, keys, count, any_dtype(problem));
	job->values = operand_of(problem, values, count, value_dtype);
	problem->is_counted = true;
	expect(problem, 0, distinct, group_count, job->in.dtype);
	expect(problem, 1, sums, group_count, sum_dtype(value_dtype));
}
