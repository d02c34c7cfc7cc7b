/* Counting and finding the items that are not zero. */
#include "daemon/items/nonzero.h"

#include <string.h>

#include "daemon/cpu/cpu.h"

#define WORD_BITS 32

static void runs_tally(const struct nonzero_step *nonzero, const void *items, uint64_t *tallies)
{
	unsigned item_bytes = dtype_bytes(nonzero->dtype);
	uint64_t mask = value_bits(nonzero->dtype), runs = tally_count(nonzero->count);
	memset(tallies, 0, runs * sizeof *tallies);
	memset(nonzero->found, 0, (runs - 1) * (TALLY_ITEMS / 8));
	for (uint64_t i = 0; i < nonzero->count; i++)
		if (item_is_nonzero(items, item_bytes, mask, i)) {
			tallies[i / TALLY_ITEMS]++;
			nonzero->found[i / WORD_BITS] |= 1U << i % WORD_BITS;
		}
}

/* Writes an index for each axis of the shape. */
static void position_store(const struct nonzero_step *nonzero, int64_t *row, uint64_t position)
{
	for (unsigned axis = nonzero->ndim - 1; axis > 0; axis--) {
		row[axis] = (int64_t)(position % nonzero->shape[axis]);
		position /= nonzero->shape[axis];
	}
	row[0] = (int64_t)position;
}

static void positions_write(const struct nonzero_step *nonzero, int64_t *out)
{
	for (uint64_t first = 0; first < nonzero->count; first += TALLY_ITEMS) {
		uint64_t place = nonzero->starts[first / TALLY_ITEMS];
		for (uint64_t i = first; i < first + TALLY_ITEMS; i++)
			if (nonzero->found[i / WORD_BITS] >> i % WORD_BITS & 1)
				position_store(nonzero, out + place++ * nonzero->ndim, i);
	}
}

void cpu_nonzero(const struct step *step)
{
	if (step->kind == STEP_TALLY)
		runs_tally(&step->nonzero, step->in, step->out);
	else
		positions_write(&step->nonzero, step->out);
}
