/* Byte swapping and transposition. */
#include "reorder.h"

#include <string.h>

#include "number_kind.h"
#include "proto/base/base.h"

void reorder_bytes(void *items, size_t bytes, uint32_t dtype)
{
	uint16_t *shorts = items;
	uint32_t *words = items;
	uint64_t *longs = items;

	switch (number_part_bytes(dtype)) {
	case sizeof *shorts:
		for (size_t i = 0; i < bytes / sizeof *shorts; i++)
			shorts[i] = __builtin_bswap16(shorts[i]);
		break;
	case sizeof *words:
		for (size_t i = 0; i < bytes / sizeof *words; i++)
			words[i] = __builtin_bswap32(words[i]);
		break;
	case sizeof *longs:
		for (size_t i = 0; i < bytes / sizeof *longs; i++)
			longs[i] = __builtin_bswap64(longs[i]);
		break;
	default:
		break;
	}
}

/* Where the item at `position` in C order lies in Fortran order. */
static uint64_t fortran_position(const struct griddle_layout *layout, uint64_t position)
{
	uint64_t result = 0;
	for (uint32_t axis = layout->ndim; axis-- > 0;) {
		result = result * layout->shape[axis] + position % layout->shape[axis];
		position /= layout->shape[axis];
	}
	return result;
}

void reorder_from_fortran(void *ret_items, const void *array, const struct griddle_layout *layout,
			  uint64_t first, uint64_t count)
{
	size_t item_bytes = griddle_dtype_bytes(layout->dtype);
	uint64_t row_count = layout->shape[layout->ndim - 1];
	char *to = ret_items;

	for (uint64_t position = first, end = first + count; position < end;) {
		uint64_t stride = layout->bytes / row_count;
		uint64_t offset = fortran_position(layout, position) * item_bytes;
		uint64_t row_end = min_u64(end, position - position % row_count + row_count);
		for (; position < row_end; position++, offset += stride)
			to = mempcpy(to, (const char *)array + offset, item_bytes);
	}
}
