/* The first half of a level: counting each part's digits, and deciding what becomes of it. */
#pragma once

#include "cuda/sort/partition/spread.cuh"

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

/* How many more levels evenly spread keys need after one that has divided them among this many
 * digits. Three stands for any more too. */
template <typename Listed>
__device__ unsigned levels_after(uint32_t count, unsigned digits)
{
	constexpr uint32_t ROOMY_TILE = TILE_KEYS<Listed> - TILE_KEYS<Listed> / 16;
	uint32_t each = count / digits;
	return (each > ROOMY_TILE) + (each > ROOMY_TILE * DIGITS) +
	       (each > ROOMY_TILE * DIGITS * DIGITS);
}

/* Whether counting a part again, with digits that fit its true range, would save a move. That can
 * be foreseen only for evenly spread keys. Each thread gives its digit's count. */
template <typename Listed>
__device__ bool recount_pays(const Part<Listed> &part, Listed range, uint32_t own_count)
{
	uint32_t count = part.stretch.count;
	unsigned digits = (range >> part.shift) + 1;
	unsigned fitting_digits = (range >> bit_length(range >> DIGIT_BITS)) + 1;
	bool is_uneven = __syncthreads_or(own_count / 2 > count / digits);
	return !is_uneven &&
	       levels_after<Listed>(count, fitting_digits) < levels_after<Listed>(count, digits);
}

/* Run by the block that counted a part's last tile. Other blocks wrote what it reads. */
template <typename Key, typename Listed>
__device__ void part_split(Part<Listed> *shared_part, uint32_t *counts, const Level<Listed> &level,
			   const Level<Listed> &next, Pieces pieces)
{
	const Part<Listed> part = *shared_part;
	Key least = __ldcg(&shared_part->least), most = __ldcg(&shared_part->most);
	unsigned digit = threadIdx.x;
	uint32_t count = __ldcg(&counts[digit]);
	uint32_t start = part.stretch.begin + block_sum_before(count);
	counts[digit] = start;
	bool are_close;
	Bounds<Key> own;
	with_digits<Key>(level, part, [&](auto digits) {
		are_close = digits.are_close(least, most);
		own = digits.bounds_of(digit, most);
	});
	bool stays =
		are_close || (level.may_recount && recount_pays<Listed>(part, most - least, count));
	Verdict verdict = least == most     ? VERDICT_REPEAT
			  : part.shift == 0 ? VERDICT_FILL
			  : stays           ? VERDICT_STAY
					    : VERDICT_MOVE;
	if (digit == 0)
		shared_part->verdict = verdict;
	if (verdict == VERDICT_STAY) {
		next.add(digit == 0 ? part.stretch : Stretch{}, least, most);
	} else if (verdict == VERDICT_MOVE) {
		Home home = home_after(part.stretch.home);
		next.add({start, count, home}, max(own.least, least), own.most);
		digit_pieces_add<Listed>(part.stretch, {start, count, home}, pieces);
	}
}

/* CUDA's atomics know 64-bit integers by only one of their names. */
template <typename Key>
using AtomicKey = std::conditional_t<sizeof(Key) == 4, unsigned, unsigned long long>;

/* Adds what a block found in some tiles to their part. Each thread gives its digit's count. */
template <typename Key, typename Listed>
__device__ __forceinline__ void tiles_report(const Level<Listed> &level, uint32_t number,
					     unsigned tiles, uint32_t count, Bounds<Key> bounds,
					     const Level<Listed> &next, Pieces pieces)
{
	Part<Listed> *part = &level.parts[number];
	uint32_t *counts = &level.counts[number * DIGITS];
	if (count)
		atomicAdd(&counts[threadIdx.x], count);
	if (threadIdx.x == 0) {
		atomicMin(reinterpret_cast<AtomicKey<Listed> *>(&part->least), bounds.least);
		atomicMax(reinterpret_cast<AtomicKey<Listed> *>(&part->most), bounds.most);
	}
	__syncthreads();
	bool is_last = false;
	if (threadIdx.x == 0) {
		unsigned all_tiles = part->tiles();
		__threadfence();
		is_last = atomicAdd(&part->tiles_counted, tiles) + tiles == all_tiles;
		__threadfence();
	}
	if (__syncthreads_or(is_last))
		part_split<Key>(part, counts, level, next, pieces);
}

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
		const Part<Key> part = level.parts[number];
		unsigned run = min(end_tile, part.first_tile + part.tiles()) - next_tile;
		counts[threadIdx.x] = 0;
		__syncthreads();

		auto bounds = Bounds<Key>::none();
		for (uint32_t end = next_tile + run; next_tile < end; next_tile++) {
			Stretch tile = part.tile(next_tile);
			Key own[THREAD_KEYS<Key>];
			keys.load(own, tile.home, tile);
			with_digits<Key>(level, part, [&](auto digit_of) {
				tile.for_each_round<THREAD_KEYS<Key>>([&](unsigned k) {
					counters.add(digit_of(own[k]), tile.has(k));
					if (tile.has(k))
						bounds.include({own[k], own[k]});
				});
			});
		}
		bounds = bounds.of_block();
		tiles_report(level, number, run, counts[threadIdx.x], bounds, next, pieces);
	}
}
