/* The second half of a stable level: each tile's pairs go where their digits belong, in order. */
#pragma once

#include "cuda/sort/partition/move.cuh"
#include "cuda/sort/stable/count.cuh"
#include "cuda/sort/stable/digit_order.cuh"

/* A block moves narrow keys two tiles at once, so that their runs are long enough: 495 us
 * for the first level of 2^26, against 600 (H200). */
template <typename Key>
constexpr unsigned MOVED_TILES = sizeof(Key) == 4 ? 2 : 1;

template <typename Key>
struct PairMoveSpace {
	union {
		Key keys[MOVED_TILES<Key> * TILE_PAIRS];
		uint32_t values[MOVED_TILES<Key> * TILE_PAIRS];
	};
	WarpCounts counts;
	uint32_t offsets[DIGITS]; /* from a place in the tile to a position in the new home */
};

/* The keys and then the values are ordered in shared memory, so that each digit's are written in
 * one run. `position` is where the tile's first pair of the thread's digit belongs. */
template <typename Key, typename AnyShare>
__device__ __forceinline__ void pairs_move(const Pairs<Key> &pairs, const Level<ListKey> &level,
					   const Part<ListKey> &part, AnyShare share,
					   uint32_t position, PairMoveSpace<Key> &space)
{
	Home home = part.stretch.home;
	Key keys[AnyShare::ROUNDS];
	uint32_t places[AnyShare::ROUNDS] = {}, values[AnyShare::ROUNDS] = {};
	pairs.keys_load(keys, home, share);
	with_digits<Key>(level, part, [&](auto digit_of) {
		share.for_each_round([&](unsigned k) { places[k] = digit_of(keys[k]); });
	});
	space.offsets[threadIdx.x] = position - digits_to_places(places, share, space.counts);
	share.for_each_round([&](unsigned k) { space.keys[places[k]] = keys[k]; });
	if (pairs.values.out.bytes)
		pairs.values_load(values, home, share);
	__syncthreads();

	/* The digit that a round writes is kept above its place, which saves registers. */
	constexpr unsigned DIGIT_SHIFT = 32 - DIGIT_BITS;
	auto key_of = [&](unsigned k) { return space.keys[share.slot(k)]; };
	auto position_of = [&](unsigned k) {
		return space.offsets[places[k] >> DIGIT_SHIFT] + share.slot(k);
	};
	with_digits<Key>(level, part, [&](auto digit_of) {
		share.for_each_round(
			[&](unsigned k) { places[k] += digit_of(key_of(k)) << DIGIT_SHIFT; });
	});
	/* Where each digit is one key, its pairs are in their final order. */
	bool is_last = part.verdict != VERDICT_MOVE;
	pairs.keys_store(is_last ? pairs.keys.out : pairs.keys.at(home_after(home)), is_last, share,
			 key_of, position_of);
	if (!pairs.values.out.bytes)
		return;
	__syncthreads();
	share.for_each_round([&](unsigned k) { space.values[(uint16_t)places[k]] = values[k]; });
	__syncthreads();
	(is_last ? pairs.values.out : pairs.values.at(home_after(home))).typed([&](auto *to) {
		share_store(
			to, share, [&](unsigned k) { return space.values[share.slot(k)]; },
			position_of);
	});
}

template <typename Key>
__global__ __launch_bounds__(BLOCK_THREADS, PAIR_MOVE_BLOCKS) void move_pairs(Pairs<Key> pairs,
									      Level<ListKey> level,
									      TileSums sums)
{
	__shared__ PairMoveSpace<Key> space;
	earlier_kernel_await();
	constexpr unsigned TILES = MOVED_TILES<Key>;
	for (uint32_t tile = blockIdx.x * TILES, tiles = level.tally->tiles; tile < tiles;) {
		uint32_t number = level.part_of_tile[tile];
		const Part<ListKey> part = level.parts[number];
		const uint32_t *starts = &level.counts[number * DIGITS];
		Stretch stretch = part.tile(tile);
		if (part.verdict == VERDICT_MOVE ||
		    (part.verdict != VERDICT_STAY && pairs.values.out.bytes)) {
			uint32_t position = starts[threadIdx.x] + sums.before(tile, tiles) -
					    sums.before(part.first_tile, tiles);
			bool takes_all = TILES > 1 && tile % TILES == 0 &&
					 part.stretch.begin + part.stretch.count - stretch.begin >=
						 TILES * TILE_PAIRS;
			if (takes_all)
				stretch.count = TILES * TILE_PAIRS;
			/* Values are loaded late, when the keys have freed their registers. */
			pairs.values.at(stretch.home).prefetch(stretch);
			if (takes_all)
				pairs_move(pairs, level, part, FullShare<TILES>(stretch.begin),
					   position, space);
			else
				pairs_move(pairs, level, part, Share(stretch), position, space);
		} else if (part.verdict != VERDICT_STAY) {
			tile_fill(pairs, part, stretch, starts);
		}
		tile += (stretch.count + TILE_PAIRS - 1) / TILE_PAIRS;
		if (tile % TILES == 0)
			tile += (gridDim.x - 1) * TILES;
	}
}
