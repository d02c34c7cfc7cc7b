/* What the file formats need to know about a dtype beyond its name and size. */
#pragma once

#include <stdbool.h>

#include "griddle.h"
#include "proto/job/dtype.h"

static inline bool number_kind_has_nan(enum dtype_kind kind)
{
	return kind == KIND_FLOAT || kind == KIND_COMPLEX;
}

/* The size of an item, or of each half of a complex one. */
static inline size_t number_part_bytes(uint32_t dtype)
{
	return griddle_dtype_bytes(dtype) / (dtype_kind_of(dtype) == KIND_COMPLEX ? 2 : 1);
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "the formats take the first bytes of a wide integer for a narrow one");
