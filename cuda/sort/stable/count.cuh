/* The first half of a stable level: counting digits, and how many of each come before each tile. */
#pragma once

#include "cuda/sort/partition/count.cuh"
#include "cuda/sort/stable/pairs.cuh"

/* A run is the consecutive tiles that one block counts. These sums go through all of a level's
 * parts, so only their differences have a meaning. Each row has a sum for each digit. */
struct TileSums {
	uint32_t *in_run;     /* a row for each tile: the keys before it in its run */
	uint32_t *before_run; /* a row for each run: its own keys, until sum_runs has run */
	uint32_t most_runs;

	__device__ uint32_t run_tiles(uint32_t all_tiles) const
	{
		return (all_tiles + most_runs - 1) / most_runs;
	}
	__device__ uint32_t before(uint32_t tile, uint32_t all_tiles) const
	{
		return in_run[tile * DIGITS + threadIdx.x] +
		       before_run[tile / run_tiles(all_tiles) * DIGITS + threadIdx.x];
	}
};

template <typename Key>
__global__
__launch_bounds__(BLOCK_THREADS, sizeof(Key) == 4 ? SORT_BLOCKS : MOVE_BLOCKS) void count_pairs(
	Pairs<Key> pairs, Level<ListKey> level, Level<ListKey> next, Pieces pieces, TileSums sums)
{
	__shared__ Counters<DIGITS> counters;
	earlier_kernel_await();
	uint32_t all_tiles = level.tally->tiles, run_tiles = sums.run_tiles(all_tiles);
	uint32_t next_tile = blockIdx.x * run_tiles,
		 end_tile = min(next_tile + run_tiles, all_tiles);
	if (next_tile >= end_tile)
		return;
	uint32_t counted = counters.items[threadIdx.x] = 0;
	while (next_tile < end_tile) {
		uint32_t number = level.part_of_tile[next_tile], before_part = counted;
		const Part<ListKey> part = level.parts[number];
		unsigned tiles = min(end_tile, part.first_tile + part.tiles()) - next_tile;
		auto bounds = Bounds<Key>::none();
		for (uint32_t end = next_tile + tiles; next_tile < end; next_tile++) {
			sums.in_run[next_tile * DIGITS + threadIdx.x] = counted;
			auto count = [&](auto share) {
				Key own[THREAD_PAIRS];
				pairs.keys_load(own, part.stretch.home, share);
				__syncthreads();
				with_digits<Key>(level, part, [&](auto digit_of) {
					share.for_each_round([&](unsigned k) {
						counters.add(digit_of(own[k]), share.has(k));
					});
				});
				share.for_each_round([&](unsigned k) {
					if (share.has(k))
						bounds.include({own[k], own[k]});
				});
			};
			Stretch tile = part.tile(next_tile);
			if (tile.count == TILE_PAIRS)
				count(FullShare<1>(tile.begin));
			else
				count(Share(tile));
			__syncthreads();
			counted = counters.items[threadIdx.x];
		}
		bounds = bounds.of_block();
		tiles_report(level, number, tiles, counted - before_part, bounds, next, pieces);
	}
	sums.before_run[blockIdx.x * DIGITS + threadIdx.x] = counted;
}

constexpr unsigned SUM_BLOCKS = DIGITS * sizeof(uint32_t) / sizeof(uint4);

/* A block takes four digits, and each of its threads some consecutive runs. */
static __global__ __launch_bounds__(BLOCK_THREADS) void sum_runs(const LevelTally *tally,
								 TileSums sums)
{
	earlier_kernel_await();
	uint32_t tiles = tally->tiles;
	if (!tiles)
		return;
	uint32_t runs = (tiles - 1) / sums.run_tiles(tiles) + 1;
	uint32_t per_thread = (runs - 1) / BLOCK_THREADS + 1;
	uint32_t first = threadIdx.x * per_thread, end = min(first + per_thread, runs);
	uint4 *column = reinterpret_cast<uint4 *>(sums.before_run) + blockIdx.x, sum = {};
	auto add = [&](uint4 row) {
		sum = {sum.x + row.x, sum.y + row.y, sum.z + row.z, sum.w + row.w};
	};
#pragma unroll 8
	for (uint32_t run = first; run < end; run++)
		add(column[run * SUM_BLOCKS]);
	auto before = [](uint32_t own) {
		__syncthreads();
		return block_sum_before(own);
	};
	sum = {before(sum.x), before(sum.y), before(sum.z), before(sum.w)};
#pragma unroll 8
	for (uint32_t run = first; run < end; run++) {
		uint4 row = column[run * SUM_BLOCKS];
		column[run * SUM_BLOCKS] = sum;
		add(row);
	}
}
