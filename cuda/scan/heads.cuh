/* Which items of a thread's run are heads: the first of a line or segment, in the scan's direction.
 *
 * Each function gives a bit for each of the run's ITEMS, in the order of memory. An item is a head
 * if a boundary lies before it, or in a reverse scan after it. So `first` is the position of the
 * run, plus one in a reverse scan. */
#pragma once

#include <type_traits>

#include "cuda/runtime/offsets.cuh"
#include "cuda/scan/tile_status.cuh"

template <unsigned ITEMS>
using Heads = std::conditional_t<(ITEMS > 32), unsigned long long, uint32_t>;

template <unsigned ITEMS, typename Place>
__device__ Heads<ITEMS> heads_of_lines(Place first, Place length)
{
	Place past = first % length;
	Heads<ITEMS> heads = 0;
	for (Place i = past ? length - past : 0; i < ITEMS; i += length)
		heads |= Heads<ITEMS>{1} << i;
	return heads;
}

/* The line's own ends are left out. */
template <unsigned ITEMS>
__device__ Heads<ITEMS> heads_of_flags(const uint8_t *flags, uint64_t length, uint64_t first)
{
	Heads<ITEMS> heads = 0;
	if (first < ITEMS || first + ITEMS > length) {
#pragma unroll 4
		for (unsigned i = 0; i < ITEMS; i++)
			if (first + i - 1 < length - 1)
				heads |= (Heads<ITEMS>)flags[first + i] << i;
		return heads;
	}
	/* The product gathers the low bits of a word's bytes in its top byte. */
	auto words = reinterpret_cast<const uint64_t *>(flags + (first - first % 2));
#pragma unroll
	for (unsigned i = 0; i < ITEMS / 8; i++)
		heads |= (Heads<ITEMS>)(words[i] * 0x0102040810204080 >> 56) << 8 * i;
	return first % 2 ? heads >> 1 | (Heads<ITEMS>)flags[first + ITEMS - 1] << (ITEMS - 1)
			 : heads;
}

struct TileSegments {
	Offsets offsets;
	uint32_t *firsts; /* for each tile, and one more: the first offset that is not before it */
	const Watch *watch;
};

template <typename Term>
__global__ void prepare_segment_tiles(TileStatus<Term> tile_status, TileSegments segments,
				      unsigned tiles, unsigned tile_items, bool reverse)
{
	uint64_t tile = grid_first();
	if (tile < tiles)
		tile_status.clear(tile);
	if (tile <= tiles)
		segments.firsts[tile] = segments.offsets.first_from(tile * tile_items + reverse, 0,
								    segments.offsets.count);
}

/* A whole block calls this, with the number of the caller's run in its tile. The offsets may be bad
 * if the lane is halted, and then only the result is. */
template <unsigned ITEMS>
__device__ Heads<ITEMS> heads_of_segments(const TileSegments &segments, unsigned tile, unsigned run,
					  bool reverse)
{
	constexpr unsigned TILE_ITEMS = ITEMS * BLOCK_THREADS;
	__shared__ Heads<ITEMS> heads[BLOCK_THREADS];
	const Offsets &offsets = segments.offsets;
	uint32_t low = segments.firsts[tile], high = segments.firsts[tile + 1];
	/* Empty segments could keep one block reading offsets for long, while all others wait. */
	if (high > low + 4 * TILE_ITEMS) {
		Heads<ITEMS> own = 0;
		uint64_t first = (uint64_t)tile * TILE_ITEMS + run * ITEMS + reverse;
#pragma unroll 1
		for (unsigned k = 0; k < ITEMS; k++) {
			low = offsets.first_from(first + k, low, high);
			own |= (Heads<ITEMS>)(low < high && offsets[low] == first + k) << k;
		}
		return own;
	}

	heads[threadIdx.x] = 0;
	__syncthreads();
	constexpr unsigned AT_ONCE = 4;
	for (uint32_t next = low + threadIdx.x; next < high; next += AT_ONCE * BLOCK_THREADS) {
		uint32_t items[AT_ONCE];
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++)
			items[k] = (offsets.low_bits(min(next + k * BLOCK_THREADS, high - 1)) -
				    reverse) %
				   TILE_ITEMS;
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++)
			if (next + k * BLOCK_THREADS < high)
				atomicOr(&heads[items[k] / ITEMS],
					 Heads<ITEMS>{1} << items[k] % ITEMS);
	}
	__syncthreads();
	return heads[run];
}

template <unsigned ITEMS>
__device__ Heads<ITEMS> heads_mirrored(Heads<ITEMS> heads)
{
	if constexpr (ITEMS > 32)
		return (Heads<ITEMS>)__brev(heads) << 32 | __brev(heads >> 32);
	else
		return __brev(heads) >> (32 - ITEMS);
}
