/* One item of a search for those that are not zero. */
#pragma once

#include "daemon/items/values.h"

/* The bits of an item, or of each half of the widest, that decide. -0.0 is zero, and NaN is not. */
ITEM_RULE uint64_t value_bits(enum dtype dtype)
{
	if (dtype_is_half(dtype))
		return 0x7fff7fff7fff7fff;
	if (dtype_is_single(dtype))
		return 0x7fffffff7fffffff;
	return dtype_is_float(dtype) || dtype_is_complex(dtype) ? INT64_MAX : UINT64_MAX;
}

ITEM_RULE bool item_is_nonzero(const void *items, unsigned item_bytes, uint64_t mask, uint64_t i)
{
	if (item_bytes <= 8)
		return bits_load(items, item_bytes, i) & mask;
	struct wide_item item = ((const struct wide_item *)items)[i];
	return (item.halves[0] | item.halves[1]) & mask;
}
