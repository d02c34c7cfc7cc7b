/* Draws the items of problems, and gives them their dtypes. */
#include "tests/soak/items.h"

#include "tests/soak/chance.h"

bool is_float(uint32_t dtype)
{
	return dtype >= GRIDDLE_FLOAT32;
}

uint32_t any_dtype(const struct problem *problem)
{
	if (problem->size == SIZE_LARGE)
		return chance_one_in(2) ? GRIDDLE_INT64 : GRIDDLE_FLOAT64;
	return GRIDDLE_INT8 + chance_below(GRIDDLE_FLOAT64 - GRIDDLE_INT8 + 1);
}

uint32_t index_dtype(void)
{
	return chance_one_in(2) ? GRIDDLE_INT32 : GRIDDLE_INT64;
}

int64_t *new_items(struct problem *problem, uint64_t count)
{
	return problem_alloc(problem, count, sizeof(int64_t));
}

int64_t *random_items(struct problem *problem, uint64_t count, uint32_t dtype, uint64_t most_bits)
{
	bool is_signed = dtype < GRIDDLE_UINT8 || is_float(dtype);
	uint64_t bits = min_u64(is_float(dtype) ? 24 : 8 * griddle_dtype_bytes(dtype), most_bits);
	uint64_t range = (uint64_t)1 << min_u64(bits, 62);
	int64_t *items = new_items(problem, count);
	for (uint64_t i = 0; i < count; i++)
		items[i] = (int64_t)(chance_below(range) - (is_signed ? range / 2 : 0));
	return items;
}

struct griddle_operand operand_of(struct problem *problem, const int64_t *items, uint64_t count,
				  uint32_t dtype)
{
	size_t item_bytes = griddle_dtype_bytes(dtype);
	void *data = problem_alloc(problem, count, item_bytes);
	for (uint64_t i = 0; i < count; i++) {
		if (dtype == GRIDDLE_FLOAT32)
			((float *)data)[i] = (float)items[i];
		else if (dtype == GRIDDLE_FLOAT64)
			((double *)data)[i] = (double)items[i];
		else
			memcpy((char *)data + i * item_bytes, &items[i], item_bytes);
	}
	return (struct griddle_operand){.data = data, .count = count, .dtype = dtype};
}

void expect(struct problem *problem, unsigned output, const int64_t *items, uint64_t count,
	    uint32_t dtype)
{
	problem->expected[output] = operand_of(problem, items, count, dtype).data;
	*(output ? &problem->job.values_out : &problem->job.out) =
		(struct griddle_operand){.count = count, .dtype = dtype};
}
