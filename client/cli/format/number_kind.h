/* What the file formats need to know about a dtype beyond its name and size. */
#pragma once

#include <stdbool.h>

#include "griddle.h"

/* The values are the letters of NumPy's type strings, as in "<f8". */
enum number_kind {
	KIND_BOOL = 'b',
	KIND_SIGNED = 'i',
	KIND_UNSIGNED = 'u',
	KIND_FLOAT = 'f',
	KIND_COMPLEX = 'c'
};

static inline enum number_kind number_kind_of(uint32_t dtype)
{
	switch (dtype) {
	case GRIDDLE_BOOL:
		return KIND_BOOL;
	case GRIDDLE_INT8:
	case GRIDDLE_INT16:
	case GRIDDLE_INT32:
	case GRIDDLE_INT64:
		return KIND_SIGNED;
	case GRIDDLE_FLOAT32:
	case GRIDDLE_FLOAT64:
		return KIND_FLOAT;
	case GRIDDLE_COMPLEX64:
	case GRIDDLE_COMPLEX128:
		return KIND_COMPLEX;
	default:
		return KIND_UNSIGNED;
	}
}

static inline bool number_kind_has_nan(enum number_kind kind)
{
	return kind == KIND_FLOAT || kind == KIND_COMPLEX;
}

/* The size of an item, or of each half of a complex one. */
static inline size_t number_part_bytes(uint32_t dtype)
{
	return griddle_dtype_bytes(dtype) / (number_kind_of(dtype) == KIND_COMPLEX ? 2 : 1);
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "the formats take the first bytes of a wide integer for a narrow one");
