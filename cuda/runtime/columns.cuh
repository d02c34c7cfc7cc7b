/* Loads several items of a column at once. column_load branches on the dtype for each item, which
 * leaves a thread with only one load under way. */
#pragma once

#include "cuda/runtime/steps.cuh"

template <typename Stored, typename Bits, unsigned COUNT, typename Position>
__device__ __forceinline__ void column_load_as(const column &column, Position position,
					       Bits (&ret_items)[COUNT])
{
#pragma unroll
	for (unsigned k = 0; k < COUNT; k++)
		ret_items[k] = (Bits) static_cast<const Stored *>(column.items)[position(k)];
}

/* Item k comes from position(k). Integers are sign-extended, and all else keeps its bits. */
template <typename Bits, unsigned COUNT, typename Position>
__device__ __forceinline__ void column_load_each(const column &column, Position position,
						 Bits (&ret_items)[COUNT])
{
	unsigned bytes = dtype_bytes(column.dtype);
	if (bytes == 8)
		column_load_as<uint64_t>(column, position, ret_items);
	else if (column.dtype == DTYPE_INT32)
		column_load_as<int32_t>(column, position, ret_items);
	else if (bytes == 4)
		column_load_as<uint32_t>(column, position, ret_items);
	else if (column.dtype == DTYPE_INT16)
		column_load_as<int16_t>(column, position, ret_items);
	else if (bytes == 2)
		column_load_as<uint16_t>(column, position, ret_items);
	else if (column.dtype == DTYPE_INT8)
		column_load_as<int8_t>(column, position, ret_items);
	else
		column_load_as<uint8_t>(column, position, ret_items);
}

/* The items from number `first` on, up to `most` of them. */
__device__ inline column column_part(const column &whole, uint64_t first, unsigned most)
{
	return {static_cast<const char *>(whole.items) + first * dtype_bytes(whole.dtype),
		whole.dtype, min_u64(whole.count - first, most)};
}

/* For 32 bytes or more. A prefetch begins on a boundary of 16, and must stay within the items. */
__device__ inline void column_prefetch(const void *items, dtype dtype, uint64_t first,
				       unsigned count)
{
	unsigned bytes = dtype_bytes(dtype);
	prefetch_to_l2(static_cast<const char *>(items) + first * bytes + 15, count * bytes - 16);
}

/* Applies index_resolve to each, and returns whether all then point among the `count` items. */
template <unsigned COUNT>
__device__ __forceinline__ bool indices_resolve(uint64_t (&indices)[COUNT], dtype dtype,
						uint64_t count, gather_mode mode)
{
	bool are_inside = true;
#pragma unroll
	for (unsigned k = 0; k < COUNT; k++)
		are_inside &= indices[k] < count;
	if (are_inside)
		return true;
	/* With the mode as a constant, the rule needs few branches. */
	auto resolve_each = [&](gather_mode known_mode) {
#pragma unroll
		for (uint64_t &index : indices)
			index = index_resolve(index, dtype_is_signed(dtype), count, known_mode);
	};
	if (mode == GATHER_CLIP)
		resolve_each(GATHER_CLIP);
	else if (mode == GATHER_WRAP)
		resolve_each(GATHER_WRAP);
	else
		resolve_each(GATHER_RAISE);
	are_inside = true;
#pragma unroll
	for (unsigned k = 0; k < COUNT; k++)
		are_inside &= indices[k] < count;
	return are_inside;
}

/* Points each resolved index that is bad at item 0, and returns the least position(k) of those. */
template <unsigned COUNT, typename Position>
__device__ __forceinline__ unsigned bad_indices_clear(uint64_t (&indices)[COUNT], uint64_t count,
						      Position position)
{
	unsigned first_bad = UINT32_MAX;
#pragma unroll
	for (unsigned k = 0; k < COUNT; k++) {
		if (indices[k] >= count) {
			first_bad = min(first_bad, position(k));
			indices[k] = 0;
		}
	}
	return first_bad;
}
