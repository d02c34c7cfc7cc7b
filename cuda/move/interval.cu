/* The interval family, for many items. A block takes a few tiles of items. The segments that reach
 * into a tile mark their heads there: their first items, and the first of each warp's share. At a
 * head they leave how far their items are shifted, so an item need only find the last head up to
 * itself, in a word of bits. */
#include "cuda/runtime/offsets.cuh"

namespace
{

constexpr unsigned THREAD_BYTES = 32;
/* Enough to fill a multiprocessor of Hopper. Those of some other GPUs hold half as many. */
#if __CUDA_ARCH__ == 900
constexpr unsigned INTERVAL_BLOCKS = 8;
#else
constexpr unsigned INTERVAL_BLOCKS = 4;
#endif
/* A warp finds each edge of the block's tiles. With one tile for each search, a gather of 2^28
 * uint32 in segments of 64 takes a fifth longer (H200). */
constexpr unsigned MOST_BLOCK_TILES = BLOCK_WARPS - 1;
constexpr uint64_t LEAST_BLOCKS = 2048;

/* 9 us for this many, where the item step takes 13; for an eighth as many, both take 11 (H200). */
constexpr uint64_t LEAST_ITEMS = 1 << 16;

template <typename Item>
constexpr unsigned WARP_ROWS = THREAD_BYTES / (sizeof(Item) < 4 ? 4 : sizeof(Item));

struct Intervals {
	Offsets segments, from, to;
	bool expand;
	unsigned block_tiles;
};

/* The segment that holds an item. The whole warp searches, so that it takes few steps. */
__device__ uint32_t warp_segment_of(const Offsets &offsets, uint64_t item)
{
	uint32_t low = 0, past = offsets.count - 1;
	while (past - low > 1) {
		uint32_t stride = (past - low + WARP_THREADS - 1) / WARP_THREADS;
		uint32_t tried = min(low + own_lane() * stride, past);
		low += (__popc(__ballot_sync(WHOLE_WARP, offsets[tried] <= item)) - 1) * stride;
		past = min(low + stride, past);
	}
	return low;
}

/* Positions have 32 bits, and shifts wrap around. */
template <unsigned ROWS>
struct Tile {
	static constexpr unsigned WARP_ITEMS = ROWS * WARP_THREADS;
	static constexpr unsigned ITEMS = BLOCK_WARPS * WARP_ITEMS;

	uint64_t first;
	unsigned count;
	uint32_t *heads;                   /* a bit for each item */
	uint32_t *from_shifts, *to_shifts; /* in an expand, the first are the segments' numbers */

	__device__ void segment_mark(const Intervals &intervals, uint32_t segment) const
	{
		uint64_t begin = intervals.segments[segment], end = intervals.segments[segment + 1];
		uint32_t from =
			intervals.from.count ? intervals.from.low_bits(segment) - begin : segment;
		uint32_t to = intervals.to.count ? intervals.to.low_bits(segment) - begin : 0;
		unsigned past = min_u64(end - first, count);
		for (unsigned head = max_u64(begin, first) - first; head < past;
		     head = (head / WARP_ITEMS + 1) * WARP_ITEMS) {
			atomicOr(&heads[head / WARP_THREADS], 1U << head % WARP_THREADS);
			if (intervals.from.count || intervals.expand)
				from_shifts[head] = from;
			if (intervals.to.count)
				to_shifts[head] = to;
		}
	}

	/* The tile's items lie in the segments from `low` to `high`. */
	__device__ void mark(const Intervals &intervals, uint32_t low, uint32_t high) const
	{
		if (high - low <= 4 * ITEMS) {
			for (uint32_t segment = low + threadIdx.x; segment <= high;
			     segment += BLOCK_THREADS)
				segment_mark(intervals, segment);
			return;
		}
		/* Most are empty, and there may be any number of them, so the items search. */
		const Offsets &offsets = intervals.segments;
		for (unsigned i = threadIdx.x; i < count; i += BLOCK_THREADS) {
			low = offsets.first_from(first + i + 1, low + 1, high + 1) - 1;
			if (i == 0 || offsets[low] == first + i)
				segment_mark(intervals, low);
		}
	}

	/* Calls use(row, item, head) for each of the thread's items. */
	template <typename Use>
	__device__ __forceinline__ void for_each(Use use) const
	{
		unsigned start = own_warp() * WARP_ITEMS, head = start;
		const uint32_t *warp_heads = heads + own_warp() * ROWS;
#pragma unroll
		for (unsigned row = 0; row < ROWS; row++, start += WARP_THREADS) {
			uint32_t bits = warp_heads[row];
			uint32_t own_bits = bits & WHOLE_WARP >> (31 - own_lane());
			unsigned item = start + own_lane();
			use(row, item, own_bits ? start + 31 - __clz(own_bits) : head);
			if (bits)
				head = start + 31 - __clz(bits);
		}
	}
};

template <typename Item, unsigned ROWS>
__device__ __forceinline__ void tile_move(const Intervals &intervals, const Tile<ROWS> &tile,
					  const Item *in, Item *out)
{
	Item items[ROWS];
	uint32_t first = tile.first;
	unsigned own_first = own_warp() * tile.WARP_ITEMS + own_lane();
	if (intervals.from.count || intervals.expand) {
		uint32_t advance = !intervals.expand;
		tile.for_each([&](unsigned row, unsigned item, unsigned head) {
			if (item < tile.count)
				items[row] = in[tile.from_shifts[head] + (first + item) * advance];
		});
	} else {
#pragma unroll
		for (unsigned row = 0; row < ROWS; row++)
			if (own_first + row * WARP_THREADS < tile.count)
				items[row] = (in + tile.first + own_first)[row * WARP_THREADS];
	}
	if (intervals.to.count) {
		tile.for_each([&](unsigned row, unsigned item, unsigned head) {
			if (item < tile.count)
				out[tile.to_shifts[head] + first + item] = items[row];
		});
	} else {
#pragma unroll
		for (unsigned row = 0; row < ROWS; row++)
			if (own_first + row * WARP_THREADS < tile.count)
				(out + tile.first + own_first)[row * WARP_THREADS] = items[row];
	}
}

template <typename Item>
__global__ __launch_bounds__(BLOCK_THREADS,
			     INTERVAL_BLOCKS) void move_intervals(Intervals intervals,
								  const Item *in, Item *out,
								  const Watch *watch)
{
	using OwnTile = Tile<WARP_ROWS<Item>>;
	constexpr unsigned TILE_ROWS = OwnTile::ITEMS / WARP_THREADS;
	extern __shared__ uint32_t shifts[];
	__shared__ alignas(16) uint32_t heads[MOST_BLOCK_TILES * TILE_ROWS];
	__shared__ uint32_t edge_segments[MOST_BLOCK_TILES + 1];
	uint64_t count = intervals.segments[intervals.segments.count - 1];
	if (watch->halted)
		return;
	uint64_t block_items = intervals.block_tiles * OwnTile::ITEMS;
	for (uint64_t first = blockIdx.x * block_items; first < count;
	     first += gridDim.x * block_items) {
		for (unsigned i = threadIdx.x; i < intervals.block_tiles * TILE_ROWS;
		     i += BLOCK_THREADS)
			heads[i] = 0;
		if (own_warp() <= intervals.block_tiles) {
			uint64_t edge = min_u64(first + own_warp() * OwnTile::ITEMS, count - 1);
			uint32_t segment = warp_segment_of(intervals.segments, edge);
			if (own_lane() == 0)
				edge_segments[own_warp()] = segment;
		}
		__syncthreads();

		OwnTile tile = {first, 0, heads, shifts,
				shifts + (intervals.from.count ? OwnTile::ITEMS : 0)};
		for (unsigned i = 0; i < intervals.block_tiles && tile.first < count; i++) {
			tile.count = min_u64(count - tile.first, OwnTile::ITEMS);
			tile.mark(intervals, edge_segments[i], edge_segments[i + 1]);
			__syncthreads();
			tile_move(intervals, tile, in, out);
			__syncthreads();
			tile.first += OwnTile::ITEMS;
			tile.heads += TILE_ROWS;
		}
	}
}

} // namespace

cudaError_t interval_launch(const step &step, Watch *watch, cudaStream_t stream)
{
	const interval_step &interval = step.interval;
	if (!Offsets::can_hold(interval.segments) || !Offsets::can_hold(interval.from) ||
	    !Offsets::can_hold(interval.to) || interval.has_wide_starts ||
	    !own_kernel_pays(interval.likely_count >= LEAST_ITEMS))
		return items_launch(step, watch, stream);

	return with_item(interval.item_bytes, [&](auto item) {
		using Item = decltype(item);
		constexpr uint64_t TILE_ITEMS = Tile<WARP_ROWS<Item>>::ITEMS;
		unsigned block_tiles =
			min_u64(divide_up(interval.likely_count, TILE_ITEMS * LEAST_BLOCKS),
				MOST_BLOCK_TILES);
		Intervals intervals = {Offsets::of(interval.segments), Offsets::of(interval.from),
				       Offsets::of(interval.to), interval.expand, block_tiles};
		unsigned sides = interval.from.count && interval.to.count ? 2 : 1;
		move_intervals<<<blocks_for(interval.likely_count, block_tiles * TILE_ITEMS),
				 BLOCK_THREADS, sides * TILE_ITEMS * sizeof(uint32_t), stream>>>(
			intervals, static_cast<const Item *>(step.in),
			static_cast<Item *>(step.out), watch);
		return cudaGetLastError();
	});
}
