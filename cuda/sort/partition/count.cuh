/* The first half of a level: counting each part's digits, and deciding what becomes of it. */
#pragma once

#include "cuda/runtime/early_launch.cuh"
#include "cuda/sort/partition/work.cuh"

/* Neighbouring digits of up to a window each are one piece if they begin in the same window of
 * their part, so that few keys do not each take a block. Each thread gives its digit's keys. */
template <typename Key>
__device__ void digit_pieces_add(Stretch part, Stretch own, Pieces pieces)
{
	__shared__ uint32_t starts[DIGITS], beginners[BLOCK_WARPS];
	unsigned digit = threadIdx.x;
	starts[digit] = own.begin - part.begin;
	__syncthreads();
	bool begins = digit == 0 || own.count > pieces.window ||
		      (starts[digit] ^ starts[digit - 1]) >= pieces.window;
	unsigned later = __ballot_sync(WHOLE_WARP, begins), warp = own_warp();
	if (own_lane() == 0)
		beginners[warp] = later;
	__syncthreads();
	if (!begins)
		return;

	later &= ~1U << own_lane();
	while (!later && ++warp < BLOCK_WARPS)
		later = beginners[warp];
	own.count = (later ? starts[warp * WARP_THREADS + __ffs(later) - 1] : part.count) -
		    starts[digit];
	if (own.count && own.count <= TILE_KEYS<Key>)
		pieces.add(own);
}

/* Run by the block that counted a part's last tile. Other blocks wrote what it reads. */
template <typename Key>
__device__ void part_split(Part<Key> *shared_part, uint32_t *counts, const Level<Key> &next,
			   Pieces pieces)
{
	const Part<Key> part = *shared_part;
	Key least = __ldcg(&shared_part->least), most = __ldcg(&shared_part->most);
	unsigned digit = threadIdx.x;
	uint32_t count = __ldcg(&counts[digit]);
	uint32_t start = part.stretch.begin + block_sum_before(count);
	counts[digit] = start;
	Verdict verdict = least == most                                 ? VERDICT_REPEAT
			  : part.shift == 0                             ? VERDICT_FILL
			  : part.digit_of(least) == part.digit_of(most) ? VERDICT_STAY
									: VERDICT_MOVE;
	if (digit == 0)
		shared_part->verdict = verdict;
	if (verdict == VERDICT_STAY) {
		next.add({start, count, part.stretch.home}, least, most);
	} else if (verdict == VERDICT_MOVE) {
		Home home = home_after(part.stretch.home);
		Key low = part.low + ((Key)digit << part.shift), span = ((Key)1 << part.shift) - 1;
		next.add({start, count, home}, max(low, least), low + min(span, most - low));
		digit_pieces_add<Key>(part.stretch, {start, count, home}, pieces);
	}
}

/* CUDA's atomics know 64-bit integers by only one of their names. */
template <typename Key>
using AtomicKey = std::conditional_t<sizeof(Key) == 4, unsigned, unsigned long long>;

template <typename Keys, typename Key = typename Keys::Key>
__global__ __launch_bounds__(BLOCK_THREADS,
			     SORT_BLOCKS) void count_digits(Keys keys, Level<Key> level,
							    Level<Key> next, Pieces pieces)
{
	__shared__ Counters<DIGITS> counters;
	uint32_t *counts = counters.items;
	earlier_kernel_await();
	/* A block takes consecutive tiles, and so adds to a part's counts less often. */
	uint32_t all_tiles = level.tally->tiles, share = (all_tiles + gridDim.x - 1) / gridDim.x;
	uint32_t next_tile = blockIdx.x * share, end_tile = min(next_tile + share, all_tiles);
	for (; next_tile < end_tile; __syncthreads()) {
		uint32_t number = level.part_of_tile[next_tile];
		Part<Key> *shared_part = &level.parts[number];
		const Part<Key> part = *shared_part;
		unsigned run = min(end_tile, part.first_tile + part.tiles()) - next_tile;
		counts[threadIdx.x] = 0;
		__syncthreads();

		auto bounds = Bounds<Key>::none();
		for (uint32_t end = next_tile + run; next_tile < end; next_tile++) {
			Stretch tile = part.tile(next_tile);
			Key own[THREAD_KEYS<Key>];
			keys.load(own, tile.home, tile);
			tile.for_each_round<THREAD_KEYS<Key>>([&](unsigned k) {
				counters.add(part.digit_of(own[k]), tile.has(k));
				if (tile.has(k))
					bounds.include({own[k], own[k]});
			});
		}
		bounds = bounds.of_block();

		uint32_t *part_counts = &level.counts[number * DIGITS];
		if (counts[threadIdx.x])
			atomicAdd(&part_counts[threadIdx.x], counts[threadIdx.x]);
		if (threadIdx.x == 0) {
			atomicMin(reinterpret_cast<AtomicKey<Key> *>(&shared_part->least),
				  bounds.least);
			atomicMax(reinterpret_cast<AtomicKey<Key> *>(&shared_part->most),
				  bounds.most);
		}
		__syncthreads();
		bool is_last = false;
		if (threadIdx.x == 0) {
			__threadfence();
			is_last = atomicAdd(&shared_part->tiles_counted, run) + run == part.tiles();
			__threadfence();
		}
		if (__syncthreads_or(is_last))
			part_split(shared_part, part_counts, next, pieces);
	}
}
