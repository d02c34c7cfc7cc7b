/* A stable radix sort of each row, least significant byte first. */
#include <string.h>

#include "daemon/cpu/cpu.h"

/* Below this, clearing the histograms costs more than sorting by insertion. */
#define INSERTION_ITEMS 48

#define DIGIT_VALUES 256

/* A row's items and, for argsort, their columns. Keys are derived from the items as needed, which
 * keeps the bits of zeros and NaNs. */
struct row {
	void *items;
	uint64_t *columns; /* or NULL */
};

struct sorter {
	struct key_rule rule;
	unsigned item_bytes;
	uint64_t count;
};

static uint64_t items_bytes(const struct sort_step *sort)
{
	return round_up(sort->columns * dtype_bytes(sort->dtype), sizeof(uint64_t));
}

static uint64_t result_bytes(const struct sort_step *sort)
{
	return sort->columns * (sort->indices ? sizeof(uint64_t) : dtype_bytes(sort->dtype));
}

/* In a batch the output may be a client's memory, which is no place to work in. */
static bool sorts_aside(const struct sort_step *sort)
{
	return sort->columns <= BATCH_ITEMS;
}

static uint64_t spare_bytes(const struct sort_step *sort)
{
	return sort->indices ? 2 * items_bytes(sort) + result_bytes(sort) : items_bytes(sort);
}

uint64_t cpu_sort_scratch_bytes(const struct sort_step *sort)
{
	return spare_bytes(sort) + (sorts_aside(sort) ? result_bytes(sort) : 0);
}

static void insertion_sort(const struct sorter *sorter, struct row row)
{
	unsigned size = sorter->item_bytes;
	for (uint64_t i = 1; i < sorter->count; i++) {
		uint64_t bits = bits_load(row.items, size, i), key = key_of(bits, &sorter->rule),
			 at = i;
		for (; at && key_of(bits_load(row.items, size, at - 1), &sorter->rule) > key;
		     at--) {
			bits_store(row.items, size, at, bits_load(row.items, size, at - 1));
			if (row.columns)
				row.columns[at] = row.columns[at - 1];
		}
		bits_store(row.items, size, at, bits);
		if (row.columns)
			row.columns[at] = i;
	}
}

/* Turns counts into starting positions. Returns false if every item has the same digit. */
static bool counts_to_starts(uint64_t counts[DIGIT_VALUES], uint64_t total)
{
	uint64_t start = 0;
	for (unsigned value = 0; value < DIGIT_VALUES; value++) {
		uint64_t count = counts[value];
		if (count == total)
			return false;
		counts[value] = start;
		start += count;
	}
	return true;
}

/* Returns whichever of the two rows holds the result. */
static struct row radix_sort(const struct sorter *sorter, struct row from, struct row to)
{
	unsigned size = sorter->item_bytes;
	uint64_t counts[sizeof(uint64_t)][DIGIT_VALUES] = {0};
	for (uint64_t i = 0; i < sorter->count; i++) {
		uint64_t key = key_of(bits_load(from.items, size, i), &sorter->rule);
		for (unsigned digit = 0; digit < size; digit++)
			counts[digit][(uint8_t)(key >> 8 * digit)]++;
	}
	for (unsigned digit = 0; digit < size; digit++) {
		if (!counts_to_starts(counts[digit], sorter->count))
			continue;
		for (uint64_t i = 0; i < sorter->count; i++) {
			uint64_t bits = bits_load(from.items, size, i);
			uint64_t at = counts[digit]
					    [(uint8_t)(key_of(bits, &sorter->rule) >> 8 * digit)]++;
			bits_store(to.items, size, at, bits);
			if (from.columns && to.columns)
				to.columns[at] = from.columns[i];
		}
		struct row filled = to;
		to = from;
		from = filled;
	}
	return from;
}

/* Sorts `row` where it lies, though with columns its items are left in no certain order. */
static void row_sort(const struct sorter *sorter, struct row row, struct row spare)
{
	for (uint64_t i = 0; row.columns && i < sorter->count; i++)
		row.columns[i] = i;
	if (sorter->count <= INSERTION_ITEMS) {
		insertion_sort(sorter, row);
		return;
	}
	if (radix_sort(sorter, row, spare).items == row.items)
		return;
	if (row.columns && spare.columns)
		memcpy(row.columns, spare.columns, sorter->count * sizeof(uint64_t));
	else
		memcpy(row.items, spare.items, sorter->count * sorter->item_bytes);
}

void cpu_sort(const struct step *step)
{
	const struct sort_step *sort = &step->sort;
	struct sorter sorter = {key_rule_for(sort->dtype, sort->descending),
				dtype_bytes(sort->dtype), sort->columns};
	uint64_t row_bytes = sort->columns * sorter.item_bytes;
	char *scratch = step->scratch;

	for (uint64_t r = 0; r < sort->rows; r++) {
		char *out = (char *)step->out + r * result_bytes(sort);
		void *result = sorts_aside(sort) ? scratch + spare_bytes(sort) : out;
		struct row row = {.items = result}, spare = {.items = scratch};
		if (sort->indices) {
			row.items = scratch + items_bytes(sort);
			row.columns = result;
			spare.columns = (uint64_t *)(scratch + 2 * items_bytes(sort));
		}
		memcpy(row.items, (const char *)step->in + r * row_bytes, row_bytes);
		row_sort(&sorter, row, spare);
		if (result != out)
			memcpy(out, result, result_bytes(sort));
	}
}
