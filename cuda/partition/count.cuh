/* The first half of a level: counting each part's digits, and deciding what becomes of it. */
#pragma once

#include "cuda/partition/work.cuh"

/* Neighbouring digits of up to half a tile each are one piece if they begin in the same half-tile
 * of their part, so that few keys do not each take a block. `starts` has one more than the digits.
 */
template <typename Key>
__device__ void digit_piece_add(const uint32_t *starts, unsigned digit, Home home, Pieces pieces)
{
	constexpr unsigned HALF_TILE = TILE_KEYS<Key> / 2;
	auto joins_previous = [&](unsigned next) {
		return starts[next + 1] - starts[next] <= HALF_TILE &&
		       (starts[next] - starts[0]) / HALF_TILE ==
			       (starts[next - 1] - starts[0]) / HALF_TILE;
	};
	if (digit > 0 && joins_previous(digit))
		return;
	unsigned end = digit + 1;
	while (end < DIGITS && joins_previous(end))
		end++;
	uint32_t count = starts[end] - starts[digit];
	if (count && count <= TILE_KEYS<Key>)
		pieces.add({starts[digit], count, home});
}

/* Run by the block that counted a part's last tile. Other blocks wrote what it reads. */
template <typename Key>
__device__ void part_split(Part<Key> *shared_part, uint32_t *counts, uint32_t *starts,
			   const Level<Key> &next, Pieces pieces)
{
	const Part<Key> part = *shared_part;
	Key least = __ldcg(&shared_part->least), most = __ldcg(&shared_part->most);
	unsigned digit = threadIdx.x;
	uint32_t count = digit < DIGITS ? __ldcg(&counts[digit]) : 0;
	uint32_t start = part.stretch.begin + block_sum_before(count);
	if (digit <= DIGITS)
		starts[digit] = start;
	__syncthreads();
	if (digit >= DIGITS)
		return;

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
		digit_piece_add<Key>(starts, digit, home, pieces);
	}
}

/* CUDA's atomics know 64-bit integers by only one of their names. */
template <typename Key>
using AtomicKey = std::conditional_t<sizeof(Key) == 4, unsigned, unsigned long long>;

template <typename Keys, typename Key = typename Keys::Key>
__global__ __launch_bounds__(SORT_THREADS,
			     SORT_BLOCKS) void count_digits(Keys keys, Level<Key> level,
							    Level<Key> next, Pieces pieces)
{
	__shared__ Counters<DIGITS> counters;
	uint32_t *counts = counters.items;
	for (uint2 tiles = level.own_tiles(); tiles.x < tiles.y; __syncthreads()) {
		uint32_t number = level.part_of_tile[tiles.x];
		Part<Key> *shared_part = &level.parts[number];
		const Part<Key> part = *shared_part;
		unsigned run = min(tiles.y, part.first_tile + part.tiles()) - tiles.x;
		if (threadIdx.x < DIGITS)
			counts[threadIdx.x] = 0;
		__syncthreads();

		auto bounds = Bounds<Key>::none();
		for (uint32_t end = tiles.x + run; tiles.x < end; tiles.x++) {
			Stretch tile = part.tile(tiles.x);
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
		if (threadIdx.x < DIGITS && counts[threadIdx.x])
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
			part_split(shared_part, part_counts, counts, next, pieces);
	}
}
