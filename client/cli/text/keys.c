/* Numbers and dates are keys by their nearest doubles, unless two that differ have the same one.
 * Then, like text, they are ranked here by sorting the distinct ones. */
#include "keys.h"

#include <inttypes.h>
#include <math.h>

#include "twins.h"

/* Such a key may be read again for each row that has the same double. */
#define LONGEST_NUMBER_BYTES 10000

struct keys {
	const struct column *column;
	bool ignore_case;
	double *nearest; /* of each row, unless the column is text */
};

static struct moment moment_in(const struct column *column, size_t row)
{
	return moment_scan(cell_text(column_cell(column, row)), column->moment_style);
}

static double nearest_double(const struct column *column, size_t row)
{
	if (column_cell(column, row)->missing)
		return NAN;
	if (column->type == COLUMN_MOMENTS) {
		struct moment moment = moment_in(column, row);
		return (double)moment.seconds + moment.nanoseconds / 1e9;
	}
	struct number number;
	column_number(column, column_cell(column, row), &number);
	/* Adding makes one zero of the two. */
	return number.value + 0.0;
}

/* Missing cells are equal, and are never compared with others but for equality. */
static int compare_rows(const struct keys *keys, size_t a, size_t b)
{
	const struct column *column = keys->column;
	const struct cell *first = column_cell(column, a), *second = column_cell(column, b);
	if (first->missing || second->missing)
		return first->missing - second->missing;
	if (column->type == COLUMN_TEXT)
		return cell_compare(first, second, keys->ignore_case);
	if (keys->nearest[a] != keys->nearest[b])
		return keys->nearest[a] < keys->nearest[b] ? -1 : 1;
	if (!column->has_fine_values || cell_compare(first, second, false) == 0)
		return 0;
	if (column->type == COLUMN_MOMENTS) {
		struct moment x = moment_in(column, a), y = moment_in(column, b);
		return x.seconds != y.seconds ? (x.seconds < y.seconds ? -1 : 1)
					      : (int)x.nanoseconds - (int)y.nanoseconds;
	}
	struct number x, y;
	column_number(column, first, &x);
	column_number(column, second, &y);
	return number_compare(&x, &y);
}

static int compare_for_sort(const void *first, const void *second, void *keys)
{
	return compare_rows(keys, *(const uint64_t *)first, *(const uint64_t *)second);
}

static bool are_equal(const void *keys, size_t a, size_t b)
{
	return compare_rows(keys, a, b) == 0;
}

/* Sets each row's twin to the first row with the same text, or the same double. */
static int find_twins(const struct keys *keys, uint64_t *ret_twins)
{
	const struct column *column = keys->column;
	uint64_t seed = now_ns();
	for (size_t row = 0; row < column->count; row++) {
		const struct cell *cell = column_cell(column, row);
		if (keys->nearest)
			memcpy(&ret_twins[row], &keys->nearest[row], sizeof *ret_twins);
		else
			ret_twins[row] =
				cell->missing ? 0 : cell_hash(cell, keys->ignore_case, seed);
	}
	return twins_find(ret_twins, column->count, keys->nearest ? NULL : are_equal, keys);
}

static bool twins_differ(const struct keys *keys, const uint64_t *twins)
{
	for (size_t row = 0;
	     keys->nearest && keys->column->has_fine_values && row < keys->column->count; row++)
		if (twins[row] != row && !are_equal(keys, twins[row], row))
			return true;
	return false;
}

static int rank(const struct keys *keys, uint64_t *twins, double *ret_ranks)
{
	const struct column *column = keys->column;
	AUTO_FREE uint64_t *sorted = calloc(column->count + 1, sizeof *sorted);
	if (!sorted)
		return FAIL("out of memory");
	size_t count = 0;
	for (size_t row = 0; row < column->count; row++) {
		if (keys->nearest && twins[row] != row && !are_equal(keys, twins[row], row))
			twins[row] = row;
		if (twins[row] == row && !column_cell(column, row)->missing)
			sorted[count++] = row;
	}
	qsort_r(sorted, count, sizeof *sorted, compare_for_sort, (void *)keys);

	for (size_t i = 0, next_rank = 0; i < count; i++) {
		bool is_new =
			i == 0 || !keys->nearest || !are_equal(keys, sorted[i - 1], sorted[i]);
		next_rank += is_new;
		ret_ranks[sorted[i]] = (double)(next_rank - 1);
	}
	for (size_t row = 0; row < column->count; row++)
		ret_ranks[row] = column_cell(column, row)->missing ? NAN : ret_ranks[twins[row]];
	return 0;
}

static int reserve_rows(const struct column *column, struct spool *ret_items)
{
	*ret_items = (struct spool){0};
	int status = spool_reserve(ret_items, column->count * sizeof(double), column->table->name);
	ret_items->used = status ? 0 : column->count * sizeof(double);
	return status;
}

static int keys_init(struct keys *keys, const struct column *column, struct spool *ret_nearest)
{
	*keys = (struct keys){column, column->table->options.ignore_case, NULL};
	int status = column->type == COLUMN_TEXT ? 0 : reserve_rows(column, ret_nearest);
	keys->nearest = (double *)ret_nearest->data;
	for (size_t row = 0; keys->nearest && row < column->count; row++) {
		const struct cell *cell = column_cell(column, row);
		if (cell->bytes > LONGEST_NUMBER_BYTES)
			return FAIL_AT(column->table, cell->start,
				       "has a key of over %d digits, which is the limit; to take "
				       "it as text, give %s",
				       LONGEST_NUMBER_BYTES,
				       column_option_for(column, ":text").text);
		keys->nearest[row] = nearest_double(column, row);
	}
	return status;
}

static int make_float_keys(const struct column *column, bool needs_ranks, struct spool *ret_keys)
{
	struct keys keys;
	AUTO_SPOOL nearest = {0};
	AUTO_SPOOL twins = {0};
	int status = keys_init(&keys, column, &nearest);
	needs_ranks |= !keys.nearest;
	if (!status && (needs_ranks || column->has_fine_values)) {
		status = reserve_rows(column, &twins);
		if (!status)
			status = find_twins(&keys, (uint64_t *)twins.data);
		needs_ranks =
			needs_ranks || (!status && twins_differ(&keys, (uint64_t *)twins.data));
	}
	if (status)
		return status;
	if (!needs_ranks) {
		*ret_keys = nearest;
		nearest = (struct spool){0};
		return 0;
	}
	status = reserve_rows(column, ret_keys);
	return status ? status : rank(&keys, (uint64_t *)twins.data, (double *)ret_keys->data);
}

int keys_for_order(const struct column *column, struct spool *ret_keys, uint32_t *ret_dtype)
{
	bool are_int64 =
		column->first_long_whole && column_fits_int64(column) && !column->missing_count;
	*ret_dtype = are_int64 ? GRIDDLE_INT64 : GRIDDLE_FLOAT64;
	if (!are_int64)
		return make_float_keys(column, false, ret_keys);
	int status = reserve_rows(column, ret_keys);
	return status ? status : column_store(column, GRIDDLE_INT64, false, ret_keys->data);
}

int keys_as_ranks(const struct column *column, struct spool *ret_keys)
{
	return make_float_keys(column, true, ret_keys);
}

static bool is_digits_around_e(const struct cell *cell)
{
	const char *letter = cell->start + strspn(cell->start, "0123456789");
	return letter + 1 < cell_text(cell).end && is_one_of(*letter, "Ee") && is_digit(letter[1]);
}

/* 3.1 and 3.10 are one price, but two releases; and 12E3 may be a seat. */
static bool may_be_two_keys(const struct column *column, const struct cell *a, const struct cell *b)
{
	if (a->missing || cell_compare(a, b, false) == 0)
		return false;
	struct number number;
	column_number(column, a, &number);
	bool differ_in_zeros = memcmp(a->start, b->start, min_u64(a->bytes, b->bytes)) == 0;
	return (differ_in_zeros && number_has_fraction(&number)) || is_digits_around_e(a) ||
	       is_digits_around_e(b);
}

static int check_spellings(const struct column *column, const uint64_t *twins)
{
	for (size_t row = 0;
	     column->type == COLUMN_DECIMAL && !column->choice.type && row < column->count; row++) {
		const struct cell *first = column_cell(column, twins[row]),
				  *cell = column_cell(column, row);
		if (may_be_two_keys(column, first, cell))
			return FAIL_AT(column->table, cell->start,
				       "'%s' may be the same key as '%s' on line %" PRIu64
				       ", or another; give %s for the first, or %s for the second",
				       cell_excerpt(cell).text, cell_excerpt(first).text,
				       table_line(column->table, first->start),
				       column_option_for(column, ":number").text,
				       column_option_for(column, ":text").text);
	}
	return 0;
}

int keys_split_groups(const struct column *column, uint64_t *groups)
{
	if (column->count > UINT32_MAX)
		return FAIL("%s: has more than %" PRIu32 " rows, the limit for groups",
			    column->table->name, UINT32_MAX);
	struct keys keys = {column, column->table->options.ignore_case, NULL};
	AUTO_SPOOL exact = {0};
	AUTO_SPOOL twins = {0};
	int status = column->type == COLUMN_TEXT ? 0 : make_float_keys(column, false, &exact);
	keys.nearest = (double *)exact.data;
	if (!status)
		status = reserve_rows(column, &twins);
	uint64_t *firsts = (uint64_t *)twins.data;
	if (!status)
		status = find_twins(&keys, firsts);
	if (!status)
		status = check_spellings(column, firsts);
	for (size_t row = 0; !status && row < column->count; row++)
		groups[row] = groups[row] << 32 | firsts[row];
	return status ? status : twins_find(groups, column->count, NULL, NULL);
}

int keys_check_spellings(const struct column *column)
{
	if (column->type != COLUMN_DECIMAL || column->choice.type)
		return 0;
	AUTO_FREE uint64_t *groups = calloc(column->count + 1, sizeof *groups);
	return groups ? keys_split_groups(column, groups) : FAIL("out of memory");
}
