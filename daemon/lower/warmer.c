/* The operands of warm-up jobs. */
#include "daemon/lower/warmer.h"

struct operand zero_rows(enum dtype dtype, uint64_t rows, uint64_t columns)
{
	struct operand operand = {.place = PLACE_BUFFER,
				  .has_shape = true,
				  .offset = WARM_ZEROS_OFFSET,
				  .layout = {.dtype = dtype, .ndim = 2, .shape = {rows, columns}}};
	struct error ignored;
	layout_measure(&operand.layout, "warm-up", &ignored);
	return operand;
}

struct operand zero_items(enum dtype dtype, uint64_t count)
{
	struct operand operand = zero_rows(dtype, count, 1);
	operand.layout.ndim = 1;
	return operand;
}

struct operand one_segment(struct warmer *warmer, int32_t count)
{
	const int32_t ends[] = {0, count};
	memcpy(warmer->buffer, ends, sizeof ends);
	struct operand offsets = zero_items(DTYPE_INT32, COUNT_OF(ends));
	offsets.offset = 0;
	return offsets;
}

void warm_each_dtype(struct warmer *warmer, void (*jobs)(struct warmer *warmer, struct operand in))
{
	for (enum dtype dtype = DTYPE_BOOL; dtype < DTYPE_COUNT; dtype++) {
		/* It runs the same kernels as float16. */
		if (dtype == DTYPE_BFLOAT16)
			continue;
		jobs(warmer, zero_rows(dtype, 1, FEW_ITEMS));
		jobs(warmer, zero_rows(dtype, 2, FEW_ITEMS));
		jobs(warmer, zero_rows(dtype, 1, MANY_ITEMS));
	}
	struct work_hints hints = warmer->hints;
	warmer->hints = (struct work_hints){.piece_bytes = WARM_SLOT_BYTES / 2};
	jobs(warmer, zero_rows(DTYPE_UINT32, 1, BULK_ITEMS));
	jobs(warmer, zero_rows(DTYPE_UINT32, 1, FEW_ITEMS));
	warmer->hints = hints;
}
