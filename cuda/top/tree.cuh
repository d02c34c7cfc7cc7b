/* The k best of a row, by one block.
 *
 * Long rows first get a tree, each of whose levels has the least key of each group of the level
 * below. The k best keys lie in the k best groups, ties included. So the block selects from the top
 * level, and then from k groups of each lower one. The row is read once, and the time hardly
 * depends on what it holds. */
#pragma once

#include "cuda/runtime/divisor.cuh"
#include "cuda/top/winners.cuh"

/* Enough for MAX_SELECTION_COLUMNS. */
constexpr unsigned MAX_TREE_LEVELS = 6;
/* A level gets another above it if it has more keys than both of these allow. The second must be
 * GROUP_KEYS or more, so that every level has k keys. For 2^26 float32, the best 64 in rows of
 * 8,192 take 158 us with a tree and 233 without, and the best 100 in rows of 4,096 take 397 and 267
 * (H200). */
constexpr unsigned MOST_UNGROUPED_KEYS = 1024;
constexpr unsigned MOST_KEYS_PER_WINNER = 64;

/* Level 0 is the items. */
template <typename Key>
struct GroupTree {
	unsigned top;
	uint32_t lengths[MAX_TREE_LEVELS];
	Keys<Key> levels[MAX_TREE_LEVELS];
};

/* Each lane has a key of each of COUNT groups, and ends with the least of one group in keys[0].
 * Each step trades half of a lane's groups for its neighbour's keys of the other half. */
template <unsigned COUNT, unsigned HALF = COUNT / 2, typename Key>
__device__ __forceinline__ void groups_reduce(Key (&keys)[COUNT])
{
	bool keeps_upper = own_lane() & HALF;
#pragma unroll
	for (unsigned k = 0; k < HALF; k++) {
		Key kept = keeps_upper ? keys[HALF + k] : keys[k];
		Key given = keeps_upper ? keys[k] : keys[HALF + k];
		keys[k] = min(kept, __shfl_xor_sync(WHOLE_WARP, given, HALF));
	}
	if constexpr (HALF > 1)
		groups_reduce<COUNT, HALF / 2>(keys);
	else
		for (unsigned gap = COUNT; gap < WARP_THREADS; gap *= 2)
			keys[0] = min(keys[0], __shfl_xor_sync(WHOLE_WARP, keys[0], gap));
}

/* A warp takes a run of THREAD_KEYS groups. */
template <typename Key>
__global__ __launch_bounds__(BLOCK_THREADS,
			     4) void least_of_groups(Keys<Key> in, uint64_t rows, uint32_t length,
						     Divisor<uint64_t> runs, char *out)
{
	constexpr unsigned COUNT = THREAD_KEYS<Key>;
	earlier_kernel_await();
	uint64_t run, row = runs.divide((uint64_t)blockIdx.x * BLOCK_WARPS + own_warp(), &run);
	if (row >= rows)
		return;
	uint32_t first = run * COUNT * GROUP_KEYS;
	Key keys[COUNT];
	in.from(row * length + first)
		.template load_tile<GROUP_KEYS>(own_lane(), length - first, GREATEST_KEY<Key>,
						keys);
	groups_reduce(keys);
	uint32_t groups = (length - 1) / GROUP_KEYS + 1, group = run * COUNT + own_lane();
	if (own_lane() < COUNT && group < groups)
		in.store_each(out + (row * groups + group) * in.bytes, 1,
			      [&](unsigned) { return keys[0]; });
}

/* Stores the winners, which are in the order of their columns, by their ranks. */
template <typename Key>
__device__ void winners_order(const Top<Key> &top, const Key *keys, const uint32_t *columns)
{
	unsigned k = top.step.k;
	for (unsigned own = threadIdx.x; own < k; own += blockDim.x) {
		Key key = keys[own];
		unsigned place = 0;
#pragma unroll 4
		for (unsigned i = 0; i < k; i++)
			place += keys[i] < key || (keys[i] == key && i < own);
		top.store(blockIdx.x, columns[own], place);
	}
}

__host__ __device__ inline bool top_is_ordered(const top_step &step)
{
	return !step.kth && step.k <= MAX_ORDERED_TOP;
}

template <typename Key>
__global__ __launch_bounds__(MOST_SELECT_THREADS,
			     2) void top_of_rows(const __grid_constant__ Top<Key> top,
						 const __grid_constant__ GroupTree<Key> tree,
						 SelectShape shape)
{
	earlier_kernel_await();
	if (top.watch->halted)
		return;
	uint32_t k = top.step.k;
	bool orders = top_is_ordered(top.step);
	Key *winner_keys = select_memory<Key>(shape.bins * sizeof(uint32_t)) + shape.staged_keys;
	uint32_t *lists = reinterpret_cast<uint32_t *>(winner_keys + (orders ? k : 0));
	const uint32_t *groups = nullptr;
	for (unsigned level = tree.top + 1; level--;) {
		uint32_t length = tree.lengths[level], *winners = lists + level % 2 * k;
		/* Only the row's last group can be short. */
		uint32_t count =
			groups ? (k - 1) * GROUP_KEYS +
					 min(length - groups[k - 1] * GROUP_KEYS, GROUP_KEYS)
			       : length;
		Candidates<Key> candidates = {
			shape, tree.levels[level].from((uint64_t)blockIdx.x * length), count,
			groups};
		Selected<Key> last = block_select(candidates, k - 1);
		winners_visit(candidates, last.key, k - last.lesser, {},
			      [&](uint32_t i, Key key, uint32_t place, bool is_last) {
				      uint32_t position = candidate_position(groups, i);
				      if (level || orders)
					      winners[place] = position;
				      else
					      top.winner_store(blockIdx.x, position, place,
							       is_last);
				      if (orders)
					      winner_keys[place] = key;
			      });
		groups = winners;
	}
	if (orders)
		winners_order(top, winner_keys, lists);
}

template <typename Key>
void tree_launch(const Top<Key> &top, Carver &carver, cudaStream_t stream)
{
	uint64_t rows = top.step.rows, k = top.step.k;
	GroupTree<Key> tree = {0, {(uint32_t)top.step.columns}, {top.keys}};
	for (; tree.lengths[tree.top] > max_u64(k * MOST_KEYS_PER_WINNER, MOST_UNGROUPED_KEYS);
	     tree.top++) {
		uint32_t length = tree.lengths[tree.top], groups = divide_up(length, GROUP_KEYS);
		char *least = carver.take<char>(rows * groups * top.keys.bytes);
		uint64_t runs = divide_up(groups, THREAD_KEYS<Key>);
		if (carver.scratch)
			launch_early(least_of_groups<Key>, divide_up(rows * runs, BLOCK_WARPS),
				     stream, tree.levels[tree.top], rows, length,
				     Divisor<uint64_t>::of(runs), least);
		tree.lengths[tree.top + 1] = groups;
		tree.levels[tree.top + 1] = Keys<Key>::stored(least, top.keys.bytes);
	}
	bool orders = top_is_ordered(top.step);
	unsigned lists = tree.top ? 2 : orders;
	SelectShape shape = SelectShape::of<Key>(
		rows, max_u64(tree.lengths[tree.top], tree.top ? k * GROUP_KEYS : 0),
		k * (lists * sizeof(uint32_t) + orders * sizeof(Key)));
	if (carver.scratch)
		launch_early(top_of_rows<Key>, shape.launch(rows), stream, top, tree, shape);
}
