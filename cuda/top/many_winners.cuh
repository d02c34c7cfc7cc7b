/* More winners of a long row than one block could find soon. Narrowing finds the last one's key.
 * Then each tile counts its winners, learns how many come before it, and writes its own. */
#pragma once

#include "cuda/runtime/divisor.cuh"
#include "cuda/top/narrowing.cuh"
#include "cuda/top/winners.cuh"

template <typename Key>
struct Contest {
	Top<Key> top;
	const Key *last_keys; /* of each row */
	uint64_t *standings;  /* of each tile, and then the row's total */
	Divisor<uint32_t> tiles;

	__device__ uint64_t *row_standings(uint64_t row) const
	{
		return standings + row * (tiles.value + 1);
	}
};

/* Padding may count as ties, but only after all of the row's own. */
template <typename Key>
__global__ __launch_bounds__(BLOCK_THREADS,
			     4) void count_winners(const __grid_constant__ Contest<Key> contest)
{
	earlier_kernel_await();
	uint32_t tile, row = contest.tiles.divide(blockIdx.x, &tile), first = tile * TILE_KEYS<Key>;
	Key last_key = contest.last_keys[row], keys[THREAD_KEYS<Key>];
	contest.top.row(row).from(first).template load_tile<BLOCK_THREADS>(
		threadIdx.x, contest.top.step.columns - first, GREATEST_KEY<Key>, keys);
	uint32_t lesser = 0, equal = 0;
#pragma unroll
	for (Key key : keys)
		lesser += key < last_key, equal += key == last_key;
	uint32_t total = block_running_sum(lesser << 16 | equal).total;
	if (threadIdx.x == 0)
		contest.row_standings(row)[tile] = Standing::of(total >> 16, (uint16_t)total).bits;
}

/* A block replaces a row's standings by the sums of those before each. */
static __global__ __launch_bounds__(MOST_SELECT_THREADS) void sum_standings(uint64_t *standings,
									    uint32_t tiles)
{
	earlier_kernel_await();
	standings += (uint64_t)blockIdx.x * (tiles + 1);
	uint32_t run = (tiles - 1) / blockDim.x + 1;
	uint32_t first = threadIdx.x * run, end = min(first + run, tiles);
	uint64_t own = 0;
#pragma unroll 8
	for (uint32_t i = first; i < end; i++)
		own += standings[i];
	BlockSum<uint64_t> sum = block_running_sum(own);
	for (uint32_t i = first; i < end; i++) {
		own = standings[i];
		standings[i] = sum.before;
		sum.before += own;
	}
	if (threadIdx.x == 0)
		standings[tiles] = sum.total;
}

template <typename Key>
__global__ __launch_bounds__(BLOCK_THREADS,
			     4) void write_winners(const __grid_constant__ Contest<Key> contest,
						   SelectShape shape)
{
	earlier_kernel_await();
	const Top<Key> &top = contest.top;
	uint32_t tile, row = contest.tiles.divide(blockIdx.x, &tile), first = tile * TILE_KEYS<Key>;
	const uint64_t *standings = contest.row_standings(row);
	Standing before = {standings[tile]}, after = {standings[tile + 1]};
	uint32_t ties = top.step.k - Standing{standings[contest.tiles.value]}.lesser();
	Key last_key = contest.last_keys[row];
	bool has_results = top.step.kth ? before.equal() < ties && ties <= after.equal()
					: before.lesser() < after.lesser() ||
						  before.equal() < min(after.equal(), ties);
	if (top.watch->halted || !has_results)
		return;
	Candidates<Key> candidates = {shape, top.row(row).from(first),
				      min((uint32_t)top.step.columns - first, TILE_KEYS<Key>)};
	Key keys[THREAD_KEYS<Key>];
	candidates.row.template load_tile<BLOCK_THREADS>(threadIdx.x, candidates.count, 0, keys);
#pragma unroll
	for (unsigned k = 0; k < THREAD_KEYS<Key>; k++)
		candidates.staging()[k * BLOCK_THREADS + threadIdx.x] = keys[k];
	candidates.are_staged = true;
	__syncthreads();
	winners_visit(candidates, last_key, ties, before,
		      [&](uint32_t i, Key, uint32_t place, bool is_last) {
			      top.winner_store(row, first + i, place, is_last);
		      });
}

template <typename Key>
void many_winners_launch(const Top<Key> &top, Carver &carver, cudaStream_t stream)
{
	const top_step &step = top.step;
	uint32_t tiles = divide_up(step.columns, TILE_KEYS<Key>);
	Key *last_keys = carver.take<Key>(step.rows);
	Contest<Key> contest = {top, last_keys, carver.take<uint64_t>(step.rows * (tiles + 1)),
				Divisor<uint32_t>::of(tiles)};
	quantile_step rows = {step.dtype, false, false, step.rows, step.columns, nullptr, 1};
	narrowing_launch<Key>({top.keys, rows, (uint32_t)step.k - 1, last_keys}, carver, top.watch,
			      stream);
	if (!carver.scratch)
		return;
	unsigned blocks = step.rows * tiles;
	launch_early(count_winners<Key>, blocks, stream, contest);
	launch_early(sum_standings, {(unsigned)step.rows, MOST_SELECT_THREADS, 0}, stream,
		     contest.standings, tiles);
	SelectShape shape = {BLOCK_THREADS, 0, TILE_KEYS<Key>, TILE_KEYS<Key> * sizeof(Key)};
	launch_early(write_winners<Key>, shape.launch(blocks), stream, contest, shape);
}
