/* The second half of a level: each tile's keys go where their digits belong. Keys alone need no
 * stable order, so atomics hand out their places, in the tile and in the part. */
#pragma once

#include "cuda/sort/partition/spread.cuh"

template <typename Key>
struct MoveSpace {
	Key staged[TILE_KEYS<Key>];
	Counters<DIGITS> places;  /* in `staged`, for each digit's next key */
	uint32_t offsets[DIGITS]; /* from there to the new home */
};

/* Atomics on one word take turns, so the lanes with the first lane's digit share one. */
__device__ inline uint32_t crowded_place_take(Counters<DIGITS> &places, unsigned digit,
					      bool has_key)
{
	bool follows = digit == __shfl_sync(WHOLE_WARP, digit, 0) && has_key;
	unsigned followers = __ballot_sync(WHOLE_WARP, follows);
	uint32_t place = places.add(digit, has_key && (!follows || own_lane() == 0),
				    follows ? __popc(followers) : 1);
	uint32_t first_place = __shfl_sync(WHOLE_WARP, place, 0);
	return follows ? first_place + rank_among(followers) : place;
}

/* The keys are ordered in shared memory first, so that each digit's are written in one run. */
template <typename Keys, typename Digits, typename Key>
__device__ __forceinline__ void tile_move(const Keys &keys, Digits digit_of, Stretch tile,
					  uint32_t *cursors, MoveSpace<Key> &space)
{
	Key own[THREAD_KEYS<Key>];
	keys.load(own, tile.home, tile);
	space.places.items[threadIdx.x] = 0;
	__syncthreads();
	tile.for_each_round<THREAD_KEYS<Key>>(
		[&](unsigned k) { space.places.add(digit_of(own[k]), tile.has(k)); });
	__syncthreads();

	uint32_t count = space.places.items[threadIdx.x];
	uint32_t position = count ? atomicAdd(&cursors[threadIdx.x], count) : 0;
	uint32_t start = block_sum_before(count);
	space.places.items[threadIdx.x] = start;
	auto stage = [&](auto place_take) {
		tile.for_each_round<THREAD_KEYS<Key>>([&](unsigned k) {
			uint32_t place = place_take(digit_of(own[k]), tile.has(k));
			if (tile.has(k))
				space.staged[place] = own[k];
		});
	};
	if (__syncthreads_or(count > TILE_KEYS<Key> / 4))
		stage([&](unsigned digit, bool has_key) {
			return crowded_place_take(space.places, digit, has_key);
		});
	else
		stage([&](unsigned digit, bool has_key) {
			return space.places.add(digit, has_key);
		});
	space.offsets[threadIdx.x] = position - start;
	__syncthreads();

	Key *to = keys.at(home_after(tile.home));
	tile.for_each_round<THREAD_KEYS<Key>>([&](unsigned k) {
		unsigned place = k * BLOCK_THREADS + threadIdx.x;
		if (tile.has(k)) {
			Key key = space.staged[place];
			to[space.offsets[digit_of(key)] + place] = key;
		}
	});
}

/* The last digit from `low` to `high` whose keys start at or before this position. */
__device__ inline unsigned digit_at(const uint32_t *starts, uint32_t position, unsigned low,
				    unsigned high)
{
	while (low < high) {
		unsigned middle = (low + high + 1) / 2;
		if (starts[middle] <= position)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

template <typename Keys, typename Key>
__device__ void tile_fill(const Keys &keys, const Part<Key> &part, Stretch tile,
			  const uint32_t *starts)
{
	unsigned first = 0, last = 0;
	if (part.verdict == VERDICT_FILL) {
		first = digit_at(starts, tile.begin, 0, DIGITS - 1);
		last = digit_at(starts, tile.begin + tile.count - 1, first, DIGITS - 1);
	}
	Key low = part.verdict == VERDICT_FILL ? part.low : part.least;
	for (unsigned k = 0; tile.has(k); k++)
		keys.finish(tile.position(k),
			    low + digit_at(starts, tile.position(k), first, last));
}

template <typename Keys, typename Key = typename Keys::Key>
__global__ __launch_bounds__(BLOCK_THREADS, MOVE_BLOCKS) void move_keys(Keys keys, Level<Key> level)
{
	__shared__ MoveSpace<Key> space;
	earlier_kernel_await();
	/* Neighbouring tiles run at one time, so that the ends of their runs meet in L2. */
	for (uint32_t tile = blockIdx.x, tiles = level.tally->tiles; tile < tiles;
	     tile += gridDim.x) {
		uint32_t number = level.part_of_tile[tile];
		const Part<Key> part = level.parts[number];
		uint32_t *counts = &level.counts[number * DIGITS];
		if (part.verdict == VERDICT_MOVE)
			with_digits<Key>(level, part, [&](auto digits) {
				tile_move(keys, digits, part.tile(tile), counts, space);
			});
		else if (part.verdict != VERDICT_STAY)
			tile_fill(keys, part, part.tile(tile), counts);
	}
}
