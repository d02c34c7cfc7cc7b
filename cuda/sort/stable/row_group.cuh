/* Short rows, of which a block sorts as many at once as fit a tile. */
#pragma once

#include "cuda/sort/stable/pairs.cuh"

/* As zeros, it describes a piece that lies within one row. */
struct RowGroup {
	static constexpr unsigned RECIPROCAL_BITS = 24;
	uint32_t rows, columns, reciprocal;

	static RowGroup of(uint32_t columns)
	{
		return {TILE_PAIRS / columns, columns,
			(uint32_t)divide_up(1 << RECIPROCAL_BITS, columns)};
	}

	__device__ unsigned row_of(unsigned slot) const
	{
		return __umulhi(slot << (32 - RECIPROCAL_BITS), reciprocal);
	}
	__device__ unsigned column_of(unsigned slot) const
	{
		return slot - row_of(slot) * columns;
	}
	__device__ unsigned row_bits() const
	{
		return rows ? bit_length(rows - 1) : 0;
	}
};
