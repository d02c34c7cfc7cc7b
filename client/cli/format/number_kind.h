/* What the file formats need to know about a dtype beyond its name and size. */
#pragma once

#include <stdbool.h>

#include "griddle.h"
#include "proto/job/halves.h"

static inline bool number_kind_has_nan(enum dtype_kind kind)
{
	return kind == KIND_FLOAT || kind == KIND_COMPLEX;
}

/* The size of an item, or of each half of a complex one. */
static inline size_t number_part_bytes(uint32_t dtype)
{
	return griddle_dtype_bytes(dtype) / (dtype_kind_of(dtype) == KIND_COMPLEX ? 2 : 1);
}

/* The double that is nearest to an item, which is not complex. */
static inline double number_value_of(const void *item, uint32_t dtype)
{
	if (dtype_is_half(dtype))
		return half_value(*(const uint16_t *)item, dtype);
	if (dtype_kind_of(dtype) == KIND_FLOAT)
		return dtype == GRIDDLE_FLOAT32 ? *(const float *)item : *(const double *)item;
	size_t bytes = griddle_dtype_bytes(dtype), spare_bits = 8 * (sizeof(uint64_t) - bytes);
	uint64_t bits = 0;
	memcpy(&bits, item, bytes);
	return dtype_kind_of(dtype) == KIND_SIGNED
		       ? (double)((int64_t)(bits << spare_bits) >> spare_bits)
		       : (double)bits;
}

/* Rounds a value to an item of a float dtype. */
static inline void number_store_float(double value, uint32_t dtype, void *ret_item)
{
	if (dtype_is_half(dtype))
		*(uint16_t *)ret_item = half_bits(value, dtype);
	else if (dtype == GRIDDLE_FLOAT32)
		*(float *)ret_item = (float)value;
	else
		*(double *)ret_item = value;
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "the formats take the first bytes of a wide integer for a narrow one");
