/* One block finds the key of a given rank among its candidates.
 *
 * It counts the keys in bins that divide their range evenly, and goes on with the bin that holds
 * the rank, until few keys or only equal ones are left. All its threads must call these functions.
 */
#pragma once

#include "cuda/top/candidates.cuh"

/* So few are ranked by comparing each with every other. */
constexpr unsigned FEW_KEYS = 64;

template <typename Key>
struct Selected {
	Key key;
	uint32_t lesser; /* how many keys are */
	bool knows_next;
	Key next; /* that of the following rank */
};

/* The keys from `low` to `low + width`, before which come `lesser` others. After range_fit there
 * may be more than `count`. */
template <typename Key>
struct KeyRange {
	Key low, width;
	uint32_t lesser, count;

	__device__ bool holds(Key key) const
	{
		return key - low <= width;
	}
};

template <typename Key>
__device__ __forceinline__ Selected<Key> select_among_few(Candidates<Key> &candidates,
							  KeyRange<Key> range, uint32_t rank)
{
	__shared__ Key few[FEW_KEYS], found[2];
	__shared__ uint32_t gathered, lesser_found;
	if (threadIdx.x == 0)
		gathered = 0;
	__syncthreads();
	candidates.visit([&](Key key) {
		if (range.holds(key))
			few[atomicAdd(&gathered, 1)] = key;
	});
	__syncthreads();
	rank -= range.lesser;
	if (threadIdx.x < range.count) {
		Key own = few[threadIdx.x];
		unsigned lesser = 0, earlier_ties = 0;
		for (unsigned i = 0; i < range.count; i++) {
			lesser += few[i] < own;
			earlier_ties += few[i] == own && i < threadIdx.x;
		}
		unsigned past_rank = lesser + earlier_ties - rank;
		if (past_rank < 2)
			found[past_rank] = own;
		if (past_rank == 0)
			lesser_found = lesser;
	}
	__syncthreads();
	return {found[0], range.lesser + lesser_found, rank + 1 < range.count, found[1]};
}

/* The bin of the range that holds this rank. */
template <typename Key>
__device__ __forceinline__ KeyRange<Key> range_narrow(Candidates<Key> &candidates,
						      KeyRange<Key> range, uint32_t rank)
{
	__shared__ KeyRange<Key> narrowed;
	uint32_t *bins = select_memory<uint32_t>(0);
	unsigned first_bin = threadIdx.x * THREAD_BINS;
	bool has_bins = first_bin < candidates.shape.bins;
	uint4 *own_bins = reinterpret_cast<uint4 *>(bins + first_bin);
	if (has_bins)
		own_bins[0] = own_bins[1] = {};
	__syncthreads();
	int shift = max(65 - __clzll(range.width) - __ffs(candidates.shape.bins), 0);
	candidates.visit([&](Key key) {
		if (range.holds(key))
			atomicAdd(&bins[(key - range.low) >> shift], 1);
	});
	__syncthreads();

	uint4 a = has_bins ? own_bins[0] : uint4{}, b = has_bins ? own_bins[1] : uint4{};
	const uint32_t counts[THREAD_BINS] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w};
	uint32_t own = a.x + a.y + a.z + a.w + b.x + b.y + b.z + b.w;
	uint32_t lesser = range.lesser + block_running_sum(own).before;
#pragma unroll
	for (unsigned k = 0; k < THREAD_BINS; lesser += counts[k++]) {
		if (rank - lesser < counts[k]) {
			Key start = (Key)(first_bin + k) << shift;
			narrowed = {range.low + start,
				    min(range.width - start, ((Key)1 << shift) - 1), lesser,
				    counts[k]};
		}
	}
	__syncthreads();
	return narrowed;
}

/* Shrinks a range to its least and greatest keys, which may leave out some beyond this rank. */
template <typename Key>
__device__ __forceinline__ KeyRange<Key> range_fit(Candidates<Key> &candidates, KeyRange<Key> range,
						   uint32_t rank)
{
	Key least = GREATEST_KEY<Key>, most = 0;
	if (range.count < candidates.count) {
		candidates.visit([&](Key key) {
			if (range.holds(key))
				least = min(least, key), most = max(most, key);
		});
	} else {
		candidates.visit([&](Key key) { least = min(least, key), most = max(most, key); });
		/* The threads' least keys may be enough to hold the rank, and are close to it. */
		unsigned threads =
			min(blockDim.x, min(candidates.count, candidates.shape.staged_keys) /
						KeyChunk<Key>::KEYS);
		if (rank < threads) {
			most = threadIdx.x < threads ? least : 0;
			range.count = threads;
		}
	}
	block_range(least, most);
	return {least, most - least, range.lesser, range.count};
}

template <typename Key>
__device__ __forceinline__ Selected<Key> block_select(Candidates<Key> &candidates, uint32_t rank)
{
	KeyRange<Key> range = {0, GREATEST_KEY<Key>, 0, candidates.count};
	for (bool fits = true; range.count > min(blockDim.x, FEW_KEYS);) {
		uint32_t count = range.count;
		if (fits)
			range = range_fit(candidates, range, rank);
		if (range.width == 0) {
			__syncthreads();
			return {range.low, range.lesser, rank + 1 < range.lesser + range.count,
				range.low};
		}
		range = range_narrow(candidates, range, rank);
		/* A bin that has most of the keys may well have only one value. */
		fits = range.count > count / 2;
	}
	return select_among_few(candidates, range, rank);
}

constexpr uint32_t NO_RANK = UINT32_MAX;

template <typename Value>
struct Pair {
	Value lower, upper;
};

/* Replaces each key that has a rank. */
template <typename Key>
__device__ __forceinline__ void block_select_pair(Candidates<Key> &candidates, Pair<uint32_t> ranks,
						  Pair<Key> &keys)
{
	while (ranks.lower != NO_RANK || ranks.upper != NO_RANK) {
		uint32_t rank = min(ranks.lower, ranks.upper);
		Selected<Key> found = block_select(candidates, rank);
		if (ranks.lower == rank)
			keys.lower = found.key, ranks.lower = NO_RANK;
		if (ranks.upper == rank || (ranks.upper == rank + 1 && found.knows_next))
			keys.upper = ranks.upper == rank ? found.key : found.next,
			ranks.upper = NO_RANK;
	}
}
