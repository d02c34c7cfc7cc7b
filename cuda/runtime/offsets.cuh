/* Segments' offsets and starts that have been checked, so that none in use is negative. */
#pragma once

#include "cuda/runtime/steps.cuh"

/* Unlike column_load this has no branch, so a thread can have several loads under way. */
struct Offsets {
	const void *items;
	uint32_t count;
	bool is_wide;

	static bool can_hold(const column &column)
	{
		return !column.count ||
		       (dtype_bytes(column.dtype) >= 4 && column.count <= INT32_MAX);
	}

	static Offsets of(const column &column)
	{
		return {column.items, (uint32_t)column.count,
			column.count && dtype_bytes(column.dtype) == 8};
	}

	__device__ uint64_t operator[](uint32_t i) const
	{
		return is_wide ? static_cast<const uint64_t *>(items)[i]
			       : static_cast<const uint32_t *>(items)[i];
	}

	/* Enough to place an offset that is known to be near. */
	__device__ uint32_t low_bits(uint32_t i) const
	{
		return static_cast<const uint32_t *>(items)[i << is_wide];
	}

	/* The first of those from `low` up to `high` that is at least `offset`, or else `high`. */
	__device__ uint32_t first_from(uint64_t offset, uint32_t low, uint32_t high) const
	{
		while (low < high) {
			uint32_t middle = (low + high) / 2;
			if ((*this)[middle] < offset)
				low = middle + 1;
			else
				high = middle;
		}
		return low;
	}
};
