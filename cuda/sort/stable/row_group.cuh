/* Short rows, of which a block sorts as many at once as fit a tile. */
#pragma once

#include "cuda/runtime/divisor.cuh"
#include "cuda/sort/stable/pairs.cuh"

/* As zeros, it describes a piece that lies within one row. */
struct RowGroup {
	uint32_t rows;
	SmallDivisor columns;

	static RowGroup of(uint32_t columns)
	{
		return {TILE_PAIRS / columns, SmallDivisor::of(columns)};
	}

	__device__ unsigned row_of(unsigned slot) const
	{
		return columns.into(slot);
	}
	__device__ unsigned column_of(unsigned slot) const
	{
		return columns.peel(slot);
	}
	__device__ unsigned row_bits() const
	{
		return rows ? bit_length(rows - 1) : 0;
	}
};
