/* Problems with one right answer. These move, scan and sort items. */
#include "tests/soak/chance.h"
#include "tests/soak/items.h"

struct segments {
	int64_t *offsets;
	uint64_t count;
};

static struct segments one_segment(struct problem *problem, uint64_t item_count)
{
	struct segments segments = {new_items(problem, 2), 1};
	segments.offsets[1] = (int64_t)item_count;
	return segments;
}

/* Uneven, and some of them empty. */
static struct segments give_segments(struct problem *problem, uint64_t item_count)
{
	uint64_t count = 1 + chance_below(min_u64(item_count / 4, 1000) + 1);
	int64_t *offsets = new_items(problem, count + 1);
	for (uint64_t s = 1, end = 0; s < count; s++) {
		end = min_u64(end + chance_below(2 * item_count / count + 1), item_count);
		offsets[s] = (int64_t)end;
	}
	bool spoilt = chance_one_in(SPOILT_ONE_IN);
	offsets[count] = (int64_t)item_count;
	offsets[0] = spoilt ? -1 : 0;
	problem->refusal = spoilt ? "bad_segments" : NULL;
	problem->job.segments = operand_of(problem, offsets, count + 1, index_dtype());
	offsets[0] = 0;
	return (struct segments){offsets, count};
}

void pose_copy(struct problem *problem, uint64_t count)
{
	uint32_t dtype = any_dtype(problem);
	int64_t *items = random_items(problem, count, dtype, 64);
	problem->job.in = operand_of(problem, items, count, dtype);
	expect(problem, 0, items, count, dtype);
}

static int64_t combine(enum griddle_scan_op op, int64_t a, int64_t b)
{
	switch (op) {
	case GRIDDLE_SUM:
		return (int64_t)((uint64_t)a + (uint64_t)b);
	case GRIDDLE_PROD:
		return (int64_t)((uint64_t)a * (uint64_t)b);
	case GRIDDLE_MIN:
		return a < b ? a : b;
	case GRIDDLE_MAX:
		return a > b ? a : b;
	case GRIDDLE_AND:
		return a & b;
	case GRIDDLE_OR:
		return a | b;
	default:
		return a ^ b;
	}
}

static void scan_line(const struct griddle_job *job, const int64_t *in, int64_t count,
		      const int64_t *initial, int64_t *ret_out)
{
	int64_t total = initial ? *initial : 0;
	for (int64_t step = 0; step < count; step++) {
		int64_t i = job->flags & GRIDDLE_REVERSE ? count - 1 - step : step;
		int64_t next = step || initial ? combine(job->scan_op, total, in[i]) : in[i];
		ret_out[i] = job->flags & GRIDDLE_EXCLUSIVE ? total : next;
		total = next;
	}
}

void pose_scan(struct problem *problem, uint64_t count)
{
	static const uint32_t float_ops[] = {GRIDDLE_SUM, GRIDDLE_MIN, GRIDDLE_MAX};
	struct griddle_job *job = &problem->job;
	uint32_t dtype = any_dtype(problem);
	uint32_t out_dtype = is_float(dtype) || chance_one_in(2) ? dtype : GRIDDLE_INT64;
	if (chance_one_in(2))
		job->scan_op =
			is_float(dtype) ? CHANCE_AMONG(float_ops) : chance_below(GRIDDLE_XOR + 1);
	job->flags |= chance_one_in(4) ? GRIDDLE_EXCLUSIVE : 0;
	job->flags |= chance_one_in(6) ? GRIDDLE_REVERSE : 0;

	int64_t *in = random_items(problem, count, dtype, is_float(dtype) ? 8 : 64);
	/* A product that wraps would soon be 0 for good. */
	for (uint64_t i = 0; job->scan_op == GRIDDLE_PROD && i < count; i++)
		in[i] |= 1;
	job->in = operand_of(problem, in, count, dtype);
	int64_t *initial = NULL;
	if (job->flags & GRIDDLE_EXCLUSIVE && job->scan_op != GRIDDLE_SUM) {
		initial = random_items(problem, 1, dtype, 8);
		job->initial = operand_of(problem, initial, 1, out_dtype);
	}

	struct segments segments =
		chance_one_in(5) ? give_segments(problem, count) : one_segment(problem, count);
	int64_t *out = new_items(problem, count);
	for (const int64_t *at = segments.offsets; at < segments.offsets + segments.count; at++)
		scan_line(job, in + *at, at[1] - *at, initial, out + *at);
	expect(problem, 0, out, count, out_dtype);
	if (!job->segments.dtype && !(job->flags & GRIDDLE_REVERSE))
		problem->frame_length = problem->hop = problem->bin_count = 1;
}

struct ranking {
	const int64_t *keys[2];
	bool descending[2];
};

static int compare_positions(const void *first, const void *second, void *context)
{
	const struct ranking *ranking = context;
	int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
	for (unsigned k = 0; k < COUNT_OF(ranking->keys) && ranking->keys[k]; k++)
		if (ranking->keys[k][a] != ranking->keys[k][b])
			return (ranking->keys[k][a] < ranking->keys[k][b]) != ranking->descending[k]
				       ? -1
				       : 1;
	return (a > b) - (a < b);
}

static int64_t *stable_order(struct problem *problem, struct ranking ranking,
			     struct segments segments)
{
	int64_t count = segments.offsets[segments.count];
	int64_t *order = new_items(problem, count);
	for (int64_t i = 0; i < count; i++)
		order[i] = i;
	for (const int64_t *at = segments.offsets; at < segments.offsets + segments.count; at++)
		qsort_r(order + *at, at[1] - *at, sizeof *order, compare_positions, &ranking);
	return order;
}

static int64_t *taken(struct problem *problem, const int64_t *items, const int64_t *positions,
		      uint64_t count)
{
	int64_t *out = new_items(problem, count);
	for (uint64_t i = 0; i < count; i++)
		out[i] = items[positions[i]];
	return out;
}

static void give_second_key(struct problem *problem, uint64_t count, struct ranking *ranking)
{
	uint32_t dtype = any_dtype(problem);
	ranking->keys[1] = random_items(problem, count, dtype, 4);
	ranking->descending[1] = chance_one_in(2);
	problem->second_key =
		(struct griddle_key){operand_of(problem, ranking->keys[1], count, dtype),
				     ranking->descending[1] ? GRIDDLE_DESCENDING : 0};
	problem->job.more_keys = &problem->second_key;
	problem->job.more_key_count = 1;
}

void pose_sort(struct problem *problem, uint64_t count)
{
	struct griddle_job *job = &problem->job;
	uint32_t dtype = any_dtype(problem);
	int64_t *keys = random_items(problem, count, dtype, chance_one_in(2) ? 4 : 64);
	struct ranking ranking = {{keys}, {chance_one_in(3)}};
	job->in = operand_of(problem, keys, count, dtype);
	job->flags = ranking.descending[0] ? GRIDDLE_DESCENDING : 0;
	if (chance_one_in(5))
		give_second_key(problem, count, &ranking);
	int64_t *order = stable_order(problem, ranking,
				      chance_one_in(5) ? give_segments(problem, count)
						       : one_segment(problem, count));
	if (job->op == GRIDDLE_ARGSORT) {
		expect(problem, 0, order, count, GRIDDLE_INT64);
		return;
	}
	expect(problem, 0, taken(problem, keys, order, count), count, dtype);
	if (chance_one_in(3)) {
		uint32_t value_dtype = any_dtype(problem);
		int64_t *values = random_items(problem, count, value_dtype, 64);
		job->values = operand_of(problem, values, count, value_dtype);
		expect(problem, 1, taken(problem, values, order, count), count, value_dtype);
	}
}

void pose_searchsorted(struct problem *problem, uint64_t count)
{
	uint32_t dtype = any_dtype(problem);
	uint64_t sorted_count = chance_below(100);
	int64_t *keys = random_items(problem, sorted_count, dtype, 7);
	int64_t *order = stable_order(problem, (struct ranking){.keys = {keys}},
				      one_segment(problem, sorted_count));
	int64_t *sorted = taken(problem, keys, order, sorted_count);
	int64_t *values = random_items(problem, count, dtype, 7);
	bool right = chance_one_in(2);

	int64_t *out = new_items(problem, count);
	for (uint64_t i = 0; i < count; i++)
		while ((uint64_t)out[i] < sorted_count && sorted[out[i]] < values[i] + right)
			out[i]++;
	problem->job.flags = right ? GRIDDLE_RIGHT : 0;
	problem->job.in = operand_of(problem, sorted, sorted_count, dtype);
	problem->job.values = operand_of(problem, values, count, dtype);
	expect(problem, 0, out, count, GRIDDLE_INT64);
}

void pose_gather(struct problem *problem, uint64_t count)
{
	struct griddle_job *job = &problem->job;
	uint32_t dtype = any_dtype(problem);
	int64_t length = 1 + (int64_t)chance_below(count + 1);
	int64_t *in = random_items(problem, length, dtype, 64);
	job->mode = chance_below(GRIDDLE_MODE_CLIP + 1);

	int64_t reach = job->mode == GRIDDLE_MODE_RAISE ? length : 3 * length;
	int64_t *indices = new_items(problem, count), *out = new_items(problem, count);
	for (uint64_t i = 0; i < count; i++) {
		int64_t index = indices[i] = (int64_t)chance_below(2 * reach) - reach;
		if (job->mode == GRIDDLE_MODE_CLIP)
			out[i] = in[index < 0 ? 0 : min_u64(index, length - 1)];
		else
			out[i] = in[(index + reach) % length];
	}
	if (count && job->mode == GRIDDLE_MODE_RAISE && chance_one_in(SPOILT_ONE_IN)) {
		indices[chance_below(count)] = length;
		problem->refusal = "index_out_of_range";
	}
	job->in = operand_of(problem, in, length, dtype);
	job->indices = operand_of(problem, indices, count, index_dtype());
	expect(problem, 0, out, count, dtype);
}

/* Destinations put the segments in reverse order, so that each item is written once. */
void pose_interval(struct problem *problem, uint64_t count)
{
	struct griddle_job *job = &problem->job;
	bool expands = job->op == GRIDDLE_INTERVAL_EXPAND;
	bool has_from = job->op == GRIDDLE_INTERVAL_GATHER || job->op == GRIDDLE_INTERVAL_MOVE;
	bool has_to = job->op == GRIDDLE_INTERVAL_SCATTER || job->op == GRIDDLE_INTERVAL_MOVE;
	uint32_t dtype = any_dtype(problem);
	struct segments segments = give_segments(problem, count);
	uint64_t in_count = expands ? segments.count : count;
	int64_t *in = random_items(problem, in_count, dtype, 64), *out = new_items(problem, count);
	int64_t *from = new_items(problem, segments.count),
		*to = new_items(problem, segments.count);

	for (uint64_t s = 0; s < segments.count; s++) {
		int64_t start = segments.offsets[s], length = segments.offsets[s + 1] - start;
		from[s] = has_from ? (int64_t)chance_below(count - length + 1) : start;
		to[s] = has_to ? (int64_t)count - start - length : start;
		for (int64_t r = 0; r < length; r++)
			out[to[s] + r] = expands ? in[s] : in[from[s] + r];
	}
	job->in = operand_of(problem, in, in_count, dtype);
	if (has_from)
		job->from = operand_of(problem, from, segments.count, index_dtype());
	if (has_to)
		job->to = operand_of(problem, to, segments.count, index_dtype());
	expect(problem, 0, out, count, dtype);
}
