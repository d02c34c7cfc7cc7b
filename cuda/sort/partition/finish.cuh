/* The last kernel of a partition sort: a block finishes a piece in shared memory.
 *
 * A piece spans so narrow a range that its keys mostly lie evenly in it. So they are dealt into
 * about as many bins as there are keys, and a few rounds of swaps put each bin in order. */
#pragma once

#include "cuda/runtime/early_launch.cuh"
#include "cuda/sort/partition/network.cuh"
#include "cuda/sort/partition/work.cuh"

/* An odd number keeps threads to different banks. */
constexpr unsigned THREAD_BINS = 15;
constexpr unsigned BINS = THREAD_BINS * BLOCK_THREADS;

/* A bin of more keys is crowded. Its rounds of swaps would cost about as much as the network. */
constexpr unsigned MAX_BIN_KEYS = 48;

template <typename Key>
struct FinishSpace {
	Key binned[TILE_KEYS<Key>];
	/* Entry b + 1 is bin b's count, then its next place, and so at last its end. */
	Counters<BINS + 1> edges;
};

template <typename Key>
struct Binning {
	static constexpr unsigned KEY_BITS = 8 * sizeof(Key);
	Key least;
	unsigned unused_bits;
	uint32_t scale;

	__device__ explicit Binning(Bounds<Key> bounds) : least(bounds.least)
	{
		unused_bits = KEY_BITS - bit_length((bounds.most - least) | 1);
		/* One less than the quotient, which may have been rounded up. */
		scale = (uint32_t)(BINS * 0x1p32f / (float)(fraction(bounds.most) | 1U << 31)) - 1;
	}
	__device__ uint32_t fraction(Key key) const
	{
		return (key - least) << unused_bits >> (KEY_BITS - 32);
	}
	/* Whether each bin holds copies of one key, as happens where the keys are dense. */
	__device__ bool is_exact() const
	{
		return bin_of(least + 1) > 0;
	}
	__device__ unsigned bin_of(Key key) const
	{
		return __umulhi(fraction(key), scale);
	}
};

struct Crowding {
	bool is_crowded;  /* any of the block's bins */
	unsigned fullest; /* the keys in the fullest of the thread's bins that is not crowded */
};

/* Turns the counts into starts. */
__device__ inline Crowding bins_place(uint32_t *edges)
{
	uint32_t *own = &edges[1 + threadIdx.x * THREAD_BINS];
	uint32_t counts[THREAD_BINS], total = 0, most = 0, fullest = 0;
#pragma unroll
	for (unsigned k = 0; k < THREAD_BINS; k++) {
		counts[k] = own[k];
		total += counts[k];
		most = max(most, counts[k]);
		if (counts[k] <= MAX_BIN_KEYS)
			fullest = max(fullest, counts[k]);
	}
	uint32_t start = block_sum_before(total);
#pragma unroll
	for (unsigned k = 0; k < THREAD_BINS; start += counts[k++])
		own[k] = start;
	return {__syncthreads_or(most > MAX_BIN_KEYS) != 0, fullest};
}

/* A crowded bin is in order already if it holds copies of one key, as it often does. */
template <typename Key>
__device__ bool crowds_are_mixed(const FinishSpace<Key> &space, const Binning<Key> &binning,
				 unsigned count)
{
	bool is_mixed = false;
	for (unsigned place = threadIdx.x; place < count; place += BLOCK_THREADS) {
		Key key = space.binned[place];
		const uint32_t *edges = &space.edges.items[binning.bin_of(key)];
		is_mixed |= edges[1] - edges[0] > MAX_BIN_KEYS && key != space.binned[edges[0]];
	}
	return __syncthreads_or(is_mixed);
}

/* Rounds of odd-even transposition over a warp's worth of keys. A lane has KEYS neighbours, which
 * is an even number. No key leaves its bin, and n rounds sort each bin of up to n. */
template <unsigned KEYS, typename Key>
__device__ __forceinline__ void neighbours_swap(Key *keys, unsigned count, unsigned rounds)
{
	Key own[KEYS], *slots = keys + own_lane() * KEYS;
	int left = count - own_lane() * KEYS;
#pragma unroll
	for (int k = 0; k < (int)KEYS; k++)
		own[k] = k < left ? slots[k] : ~Key{};
#pragma unroll 1
	for (unsigned round = 0; round < rounds; round += 2) {
#pragma unroll
		for (unsigned k = 0; k < KEYS; k += 2)
			pair_order(own[k], own[k + 1]);
		Key before = __shfl_up_sync(WHOLE_WARP, own[KEYS - 1], 1);
		Key after = __shfl_down_sync(WHOLE_WARP, own[0], 1);
#pragma unroll
		for (unsigned k = 1; k < KEYS - 1; k += 2)
			pair_order(own[k], own[k + 1]);
		if (own_lane() > 0)
			own[0] = max(own[0], before);
		if (own_lane() < WARP_THREADS - 1)
			own[KEYS - 1] = min(own[KEYS - 1], after);
	}
#pragma unroll
	for (int k = 0; k < (int)KEYS; k++)
		if (k < left)
			slots[k] = own[k];
}

/* Each warp sorts its threads' bins, but for the crowded ones. */
template <typename Key>
__device__ void bins_sort(FinishSpace<Key> &space, unsigned own_fullest)
{
	/* A warp's share of half a tile, with room for chance. */
	constexpr unsigned KEYS = THREAD_KEYS<Key> / 2 + 2, AT_ONCE = KEYS * WARP_THREADS;
	constexpr unsigned WARP_BINS = BINS / BLOCK_WARPS;
	unsigned fullest = Bounds<uint32_t>{0, own_fullest}.of_warp().most;
	if (fullest < 2)
		return;
	const uint32_t *edges = &space.edges.items[own_warp() * WARP_BINS];
	/* The turns overlap, so that each bin lies whole in one of them. */
	for (uint32_t begin = edges[0], end = edges[WARP_BINS];; begin += AT_ONCE - fullest) {
		neighbours_swap<KEYS>(&space.binned[begin], end - begin, fullest);
		if (end - begin <= AT_ONCE)
			return;
		__syncwarp();
	}
}

template <typename Keys, typename Key>
__device__ void finish_by_network(const Keys &keys, Stretch piece, Key *binned)
{
	Key own[THREAD_KEYS<Key>];
#pragma unroll
	for (unsigned k = 0; k < THREAD_KEYS<Key>; k++)
		own[k] = piece.has(k) ? binned[k * BLOCK_THREADS + threadIdx.x] : ~Key{};
	__syncwarp();
	Slots<Key> slots = {binned};
#pragma unroll
	for (unsigned k = 0; k < THREAD_KEYS<Key>; k++)
		slots[k * BLOCK_THREADS + threadIdx.x] = own[k];
	network_sort<THREAD_KEYS<Key>, Team::BLOCK>(slots, 1, 1 << bit_length(piece.count - 1));
	for (unsigned slot = threadIdx.x; slot < piece.count; slot += BLOCK_THREADS)
		keys.finish(piece.begin + slot, slots[slot]);
}

template <typename Keys, typename Key = typename Keys::Key>
__global__ __launch_bounds__(BLOCK_THREADS, SORT_BLOCKS) void finish_pieces(Keys keys,
									    Pieces pieces)
{
	__shared__ FinishSpace<Key> space;
	earlier_kernel_await();
	for (uint32_t number = blockIdx.x, count = *pieces.count; number < count;
	     number += gridDim.x, __syncthreads()) {
		const Stretch piece = pieces.items[number];
		Key own[THREAD_KEYS<Key>];
		keys.load(own, piece.home, piece);
		for (unsigned edge = threadIdx.x; edge <= BINS; edge += BLOCK_THREADS)
			space.edges.items[edge] = 0;
		auto bounds = Bounds<Key>::none();
		piece.for_each_round<THREAD_KEYS<Key>>([&](unsigned k) {
			if (piece.has(k))
				bounds.include({own[k], own[k]});
		});
		const Binning<Key> binning(bounds.of_block());

		piece.for_each_round<THREAD_KEYS<Key>>([&](unsigned k) {
			space.edges.add(binning.bin_of(own[k]) + 1, piece.has(k));
		});
		__syncthreads();
		Crowding crowding = bins_place(space.edges.items);
		piece.for_each_round<THREAD_KEYS<Key>>([&](unsigned k) {
			uint32_t place = space.edges.add(binning.bin_of(own[k]) + 1, piece.has(k));
			if (piece.has(k))
				space.binned[place] = own[k];
		});
		__syncthreads();

		if (!binning.is_exact()) {
			if (crowding.is_crowded && crowds_are_mixed(space, binning, piece.count)) {
				finish_by_network(keys, piece, space.binned);
				continue;
			}
			bins_sort(space, crowding.fullest);
			__syncthreads();
		}
		piece.for_each_round<THREAD_KEYS<Key>>([&](unsigned k) {
			if (piece.has(k))
				keys.finish(piece.position(k),
					    space.binned[k * BLOCK_THREADS + threadIdx.x]);
		});
	}
}
