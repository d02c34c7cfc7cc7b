/* The last kernel of a partition sort: a block finishes a piece in shared memory.
 *
 * A piece spans so narrow a range that its keys mostly lie evenly in it. So they are dealt into
 * about as many bins as there are keys, and each then counts the lesser keys in its bin. */
#pragma once

#include "cuda/partition/network.cuh"
#include "cuda/partition/work.cuh"

/* An odd number keeps threads to different banks. */
constexpr unsigned THREAD_BINS = 15;
constexpr unsigned BINS = THREAD_BINS * BLOCK_THREADS;

/* Counting among more keys than this takes more instructions than the network does. */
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

/* Turns the counts into starts. Returns whether any bin is crowded. */
__device__ inline bool bins_place(uint32_t *edges)
{
	uint32_t *own = &edges[1 + threadIdx.x * THREAD_BINS];
	uint32_t counts[THREAD_BINS], total = 0, most = 0;
#pragma unroll
	for (unsigned k = 0; k < THREAD_BINS; k++) {
		counts[k] = own[k];
		total += counts[k];
		most = max(most, counts[k]);
	}
	uint32_t start = block_sum_before(total);
#pragma unroll
	for (unsigned k = 0; k < THREAD_BINS; start += counts[k++])
		own[k] = start;
	return __syncthreads_or(most > MAX_BIN_KEYS);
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

template <typename Keys, typename Key>
__device__ void finish_by_ranks(const Keys &keys, Stretch piece, const FinishSpace<Key> &space,
				const Binning<Key> &binning)
{
	for (unsigned place = threadIdx.x; place < piece.count; place += BLOCK_THREADS) {
		Key key = space.binned[place];
		const uint32_t *edges = &space.edges.items[binning.bin_of(key)];
		unsigned start = edges[0], end = edges[1], rank = place;
		if (end - start <= MAX_BIN_KEYS) {
			rank = start;
#pragma unroll 1
			for (unsigned i = start; i < end; i++) {
				Key other = space.binned[i];
				rank += other < key || (other == key && i < place);
			}
		}
		keys.finish(piece.begin + rank, key);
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
		bool is_crowded = bins_place(space.edges.items);
		piece.for_each_round<THREAD_KEYS<Key>>([&](unsigned k) {
			uint32_t place = space.edges.add(binning.bin_of(own[k]) + 1, piece.has(k));
			if (piece.has(k))
				space.binned[place] = own[k];
		});
		__syncthreads();

		if (binning.is_exact())
			piece.for_each_round<THREAD_KEYS<Key>>([&](unsigned k) {
				if (piece.has(k))
					keys.finish(piece.position(k),
						    space.binned[k * BLOCK_THREADS + threadIdx.x]);
			});
		else if (is_crowded && crowds_are_mixed(space, binning, piece.count))
			finish_by_network(keys, piece, space.binned);
		else
			finish_by_ranks(keys, piece, space, binning);
	}
}
