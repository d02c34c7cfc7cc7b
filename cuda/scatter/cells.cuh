/* How the items of a deposit find their cells: by an index, or among the edges of bins. */
#pragma once

#include "cuda/runtime/columns.cuh"
#include "cuda/runtime/divisor.cuh"

extern "C" {
#include "daemon/items/ledger.h"
}

constexpr unsigned DEPOSIT_THREADS = 512;
constexpr uint32_t NO_CELL = UINT32_MAX;

struct Deposit : deposit_step {
	const void *values;
	key_rule rule;
	Divisor<uint64_t> per_index, per_line; /* the items for each index, and the indices */
	Divisor<uint32_t> narrow_per_index, narrow_per_line;
	bool is_flat;         /* each index has one item */
	bool has_narrow_rows; /* it has indices, and 32 bits can count its items */
	bool stages_edges;
	uint32_t block_items;
	/* A block's own cells, in shared memory. If they are fewer than the ledger's, they are a
	 * power of two, and each has a tag that tells which it stands for. */
	uint32_t near_cells;
	unsigned tag_shift; /* 0 if there are no tags */

	__device__ uint32_t cell_at(uint64_t position) const
	{
		return position - ledger.first < ledger.count ? position - ledger.first : NO_CELL;
	}
};

/* The items that a block takes at once. Threads past the end have the last item again. */
struct DepositTile {
	uint64_t first;
	unsigned count;

	__device__ bool has(unsigned k) const
	{
		return k * DEPOSIT_THREADS + threadIdx.x < count;
	}
	__device__ unsigned operator()(unsigned k) const
	{
		return min(k * DEPOSIT_THREADS + threadIdx.x, count - 1);
	}
};

/* The general way, which serves any item. */
__device__ __noinline__ inline uint32_t cell_of_item(const Deposit &deposit, uint64_t i)
{
	line_spot spot;
	uint64_t position;
	spot.outer = deposit.per_line.divide(deposit.per_index.divide(i, &spot.inner), &position);
	const column &indices = deposit.indices;
	uint64_t length = deposit.lines.length;
	spot.along = deposit.edges ? bin_of(&indices, position, deposit.edges,
					    (dtype)deposit.edge_dtype, length)
				   : index_resolve(column_load(&indices, position),
						   dtype_is_signed(indices.dtype), length,
						   (gather_mode)deposit.mode);
	return spot.along < length
		       ? deposit.cell_at(spot_position(spot, length, deposit.lines.inner))
		       : NO_CELL;
}

template <unsigned COUNT>
__device__ __forceinline__ void row_cells_find(const Deposit &deposit, DepositTile tile,
					       uint32_t (&ret_cells)[COUNT])
{
	uint32_t outers[COUNT], positions[COUNT], inners[COUNT];
#pragma unroll
	for (unsigned k = 0; k < COUNT; k++)
		outers[k] = deposit.narrow_per_line.divide(
			deposit.narrow_per_index.divide(tile.first + tile(k), &inners[k]),
			&positions[k]);
	uint64_t places[COUNT], length = deposit.lines.length;
	column_load_each(
		deposit.indices, [&](unsigned k) { return positions[k]; }, places);
	indices_resolve(places, deposit.indices.dtype, length, (gather_mode)deposit.mode);
#pragma unroll
	for (unsigned k = 0; k < COUNT; k++)
		ret_cells[k] = deposit.cell_at(spot_position({outers[k], places[k], inners[k]},
							     length, deposit.lines.inner));
}

/* These two serve flat deposits. All of a block's threads make one, and then wait for each other.
 */
struct IndexFinder {
	static constexpr unsigned EDGE_BYTES = 0;

	__device__ IndexFinder(const Deposit &, void *)
	{
	}

	template <unsigned COUNT>
	__device__ __forceinline__ void find(const Deposit &deposit, DepositTile tile,
					     uint32_t (&ret_cells)[COUNT]) const
	{
		uint64_t places[COUNT];
		column_load_each(column_part(deposit.indices, tile.first, tile.count), tile,
				 places);
		indices_resolve(places, deposit.indices.dtype, deposit.lines.length,
				(gather_mode)deposit.mode);
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++)
			ret_cells[k] = deposit.cell_at(places[k]);
	}
};

/* Guesses a bin as if the edges were evenly spaced, and then looks at the edges. Real holds the
 * items exactly, but for 64-bit integers. Edges are rounded to it so that no comparison changes. */
template <typename Real>
struct BinFinder {
	static constexpr unsigned EDGE_BYTES = sizeof(Real);
	using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
	const Real *staged;
	uint32_t bins;
	Real least, greatest, bins_per_unit;

	__device__ static Real edge_load(const Deposit &deposit, uint32_t number)
	{
		double edge = number_load(deposit.edges, (dtype)deposit.edge_dtype, number).real;
		if constexpr (sizeof(Real) == 8)
			return edge;
		else
			return number < deposit.lines.length ? __double2float_ru(edge)
							     : __double2float_rd(edge);
	}

	__device__ BinFinder(const Deposit &deposit, void *room)
	    : staged(static_cast<Real *>(room)), bins(deposit.lines.length),
	      least(edge_load(deposit, 0)), greatest(edge_load(deposit, bins)),
	      bins_per_unit(bins / (greatest - least))
	{
		for (uint32_t i = threadIdx.x; deposit.stages_edges && i <= bins;
		     i += DEPOSIT_THREADS)
			static_cast<Real *>(room)[i] = edge_load(deposit, i);
	}

	/* For an item that lies within the edges, but maybe not in this bin. */
	__device__ __noinline__ static uint32_t
	bin_search(const Deposit &deposit, const Real *staged, Real item, uint32_t guess)
	{
		auto is_below = [&](uint32_t number) {
			return item <
			       (deposit.stages_edges ? staged[number] : edge_load(deposit, number));
		};
		bool goes_down = is_below(guess);
		uint32_t bin = goes_down ? 0 : guess,
			 past = goes_down ? guess : deposit.lines.length;
		/* A guess is mostly off by one. */
		for (unsigned tries = 0; past - bin > 1; tries++) {
			uint32_t middle = tries >= 2  ? bin + (past - bin) / 2
					  : goes_down ? past - 1
						      : bin + 1;
			if (is_below(middle))
				past = middle;
			else
				bin = middle;
		}
		return bin;
	}

	template <unsigned COUNT>
	__device__ __forceinline__ static void items_load(const column &part, DepositTile tile,
							  Real (&ret_items)[COUNT])
	{
		if (part.dtype == float_dtype_of(sizeof(Real) == 4)) {
			column_load_as<Real>(part, tile, ret_items);
			return;
		}
		Bits bits[COUNT];
		column_load_each(part, tile, bits);
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++) {
			if (part.dtype == DTYPE_BOOL)
				ret_items[k] = bits[k] != 0;
			else if (sizeof(Real) == 4 && dtype_is_half(part.dtype))
				ret_items[k] = half_value(bits[k], part.dtype);
			else if (part.dtype == DTYPE_UINT64)
				ret_items[k] = bits[k];
			else
				ret_items[k] = (std::make_signed_t<Bits>)bits[k];
		}
	}

	template <unsigned COUNT>
	__device__ __forceinline__ void find(const Deposit &deposit, DepositTile tile,
					     uint32_t (&ret_cells)[COUNT]) const
	{
		Real items[COUNT];
		items_load(column_part(deposit.indices, tile.first, tile.count), tile, items);
		unsigned misses = 0;
		auto guess_all = [&](auto edge) {
#pragma unroll
			for (unsigned k = 0; k < COUNT; k++) {
				Real offset = fmax((items[k] - least) * bins_per_unit, (Real)0);
				uint32_t bin =
					min((uint32_t)fmin(offset, (Real)INT32_MAX), bins - 1);
				bool is_within = items[k] >= least && items[k] <= greatest;
				bool is_right =
					(edge(bin) <= items[k]) & (items[k] < edge(bin + 1));
				misses |= (is_within && !is_right) << k;
				ret_cells[k] = is_within ? bin : NO_CELL;
			}
		};
		if (deposit.stages_edges)
			guess_all([&](uint32_t number) { return staged[number]; });
		else
			guess_all([&](uint32_t number) { return edge_load(deposit, number); });
		if (misses) {
#pragma unroll
			for (unsigned k = 0; k < COUNT; k++)
				if (misses >> k & 1)
					ret_cells[k] =
						bin_search(deposit, staged, items[k], ret_cells[k]);
		}
		if (deposit.ledger.count < bins) {
#pragma unroll
			for (uint32_t &cell : ret_cells)
				cell = deposit.cell_at(cell);
		}
		/* Integers compare exactly, which doubles this large would not. */
		if (sizeof(Real) == 8 && dtype_is_integer(deposit.indices.dtype) &&
		    dtype_is_integer((dtype)deposit.edge_dtype)) {
#pragma unroll
			for (unsigned k = 0; k < COUNT; k++)
				if (fabs(items[k]) >= (Real)0x1p53)
					ret_cells[k] = cell_of_item(deposit, tile.first + tile(k));
		}
	}
};
