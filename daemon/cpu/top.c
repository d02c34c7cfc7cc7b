/* Top and quantile, by Hoare's selection among a copy of each row's keys. */
#include "daemon/cpu/cpu.h"
#include "daemon/items/ranks.h"

struct row_keys {
	void *keys;
	unsigned bytes;
	uint64_t count;
	uint64_t chance; /* chooses the pivots, so that no input is slow every time */
};

static uint64_t key_at(const struct row_keys *row, uint64_t i)
{
	return bits_load(row->keys, row->bytes, i);
}

static uint64_t pivot_choose(struct row_keys *row, uint64_t first, uint64_t count)
{
	row->chance = row->chance * 6364136223846793005U + 1442695040888963407U;
	return key_at(row, first + (row->chance >> 32) % count);
}

/* Reorders the keys so that none before this rank is greater than the one there, and none after it
 * is less. Returns that one. */
static uint64_t key_select(struct row_keys *row, uint64_t rank)
{
	for (int64_t first = 0, last = (int64_t)row->count - 1; first < last;) {
		uint64_t pivot = pivot_choose(row, first, last - first + 1);
		int64_t left = first, right = last;
		while (left <= right) {
			while (key_at(row, left) < pivot)
				left++;
			while (key_at(row, right) > pivot)
				right--;
			if (left > right)
				break;
			uint64_t key = key_at(row, left);
			bits_store(row->keys, row->bytes, left++, key_at(row, right));
			bits_store(row->keys, row->bytes, right--, key);
		}
		if (right < (int64_t)rank)
			first = left;
		if (left > (int64_t)rank)
			last = right;
	}
	return key_at(row, rank);
}

struct winner {
	uint64_t key, column;
};

/* Winners come in the order of their columns, which so breaks their ties. */
static void winner_insert(struct winner *winners, uint64_t count, struct winner winner)
{
	for (; count && winners[count - 1].key > winner.key; count--)
		winners[count] = winners[count - 1];
	winners[count] = winner;
}

static void row_top(const struct step *step, uint64_t number, struct row_keys *row)
{
	const struct top_step *top = &step->top;
	struct key_rule rule = key_rule_for(top->dtype, false);
	const char *items = (const char *)step->in + number * top->columns * row->bytes;
	for (uint64_t i = 0; i < row->count; i++)
		bits_store(row->keys, row->bytes, i,
			   rank_key_of(bits_load(items, row->bytes, i), &rule, top->largest));
	uint64_t last_key = key_select(row, top->k - 1), ties = 0;
	for (uint64_t i = 0; i < top->k; i++)
		ties += key_at(row, i) == last_key;

	bool orders = !top->kth && top->k <= MAX_ORDERED_TOP;
	struct winner winners[MAX_ORDERED_TOP];
	uint64_t found = 0;
	for (uint64_t i = 0; i < row->count && found < top->k; i++) {
		uint64_t key = rank_key_of(bits_load(items, row->bytes, i), &rule, top->largest);
		if (key > last_key || (key == last_key && !ties))
			continue;
		ties -= key == last_key;
		if (orders)
			winner_insert(winners, found, (struct winner){key, i});
		else if (!top->kth || (key == last_key && !ties))
			top_store(top, step->in, step->out, number, i, top->kth ? 0 : found);
		found++;
	}
	for (uint64_t place = 0; orders && place < found; place++)
		top_store(top, step->in, step->out, number, winners[place].column, place);
}

void cpu_top(const struct step *step, const atomic_bool *is_dropped)
{
	const struct top_step *top = &step->top;
	struct row_keys row = {step->scratch, dtype_bytes(top->dtype), top->columns, now_ns()};
	for (uint64_t number = 0; number < top->rows && !*is_dropped; number++)
		row_top(step, number, &row);
}

static double row_quantile(const struct quantile_step *quantile, struct row_keys *row, double q)
{
	if (!quantile_is_number(quantile, row->count))
		return NAN;
	struct quantile_place place = quantile_place_of(q, row->count);
	uint64_t lower = key_select(row, place.lower), upper = key_at(row, place.upper);
	for (uint64_t i = place.upper; i < row->count; i++)
		upper = min_u64(upper, key_at(row, i));
	return quantile_between(quantile, lower, upper, place.fraction);
}

void cpu_quantile(const struct step *step, const atomic_bool *is_dropped)
{
	const struct quantile_step *quantile = &step->quantile;
	struct key_rule rule = key_rule_for(quantile->dtype, false);
	struct row_keys row = {step->scratch, dtype_bytes(quantile->dtype), 0, now_ns()};
	for (uint64_t number = 0; number < quantile->rows && !*is_dropped; number++) {
		row.count = 0;
		for (uint64_t i = 0; i < quantile->columns; i++) {
			uint64_t key = key_of(
				bits_load(step->in, row.bytes, number * quantile->columns + i),
				&rule);
			if (!rule.infinity || key != rule.all_bits)
				bits_store(row.keys, row.bytes, row.count++, key);
		}
		for (uint64_t which = 0; which < quantile->q_count; which++)
			quantile_store(quantile, step->out, number, which,
				       row_quantile(quantile, &row, quantile->q[which]));
	}
}

uint64_t cpu_selection_scratch_bytes(const struct step *step)
{
	return step->kind == STEP_TOP ? step->top.columns * dtype_bytes(step->top.dtype)
				      : step->quantile.columns * dtype_bytes(step->quantile.dtype);
}
