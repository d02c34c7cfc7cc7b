/* A bitonic sorting network. Each thread keeps neighbouring keys in registers, so that most
 * comparisons need no other thread, and most of the rest only its warp. */
#pragma once

#include "cuda/steps.cuh"

/* Where a slot lies in shared memory, so that neither a warp's consecutive slots nor the first of
 * each of its threads share a bank. */
template <typename Word>
__device__ unsigned spread(unsigned slot)
{
	constexpr unsigned WORDS_ACROSS_BANKS = 128 / sizeof(Word);
	return slot ^ (slot / WORDS_ACROSS_BANKS % WORDS_ACROSS_BANKS);
}

/* What the network needs of a key. */
template <typename Word>
struct BareKey {
	Word key;

	__device__ bool operator<(BareKey other) const
	{
		return key < other.key;
	}
	__device__ BareKey of_lane(unsigned mask) const
	{
		return {__shfl_xor_sync(WHOLE_WARP, key, mask)};
	}
	__device__ void put(void *space, unsigned slot) const
	{
		static_cast<Word *>(space)[spread<Word>(slot)] = key;
	}
	__device__ static BareKey get(const void *space, unsigned slot)
	{
		return {static_cast<const Word *>(space)[spread<Word>(slot)]};
	}
};

/* The threads that sort together. */
enum class Team {
	WARP,
	BLOCK
};

template <typename Key, unsigned KEYS, Team TEAM>
struct Network {
	Key keys[KEYS];
	void *space;
	unsigned member; /* this thread's number in its team */
	bool has_keys;   /* its warp has; the others only keep the barriers */

	__device__ static void sync()
	{
		if constexpr (TEAM == Team::BLOCK)
			__syncthreads();
		else
			__syncwarp();
	}

	__device__ void put() const
	{
#pragma unroll
		for (unsigned k = 0; k < KEYS; k++)
			keys[k].put(space, member * KEYS + k);
	}

	/* For 32 bits, this form is one instruction. */
	__device__ static void keep_one(Key &mine, Key other, bool keeps_lesser)
	{
		if constexpr (sizeof(Key) == sizeof(uint32_t))
			mine.key =
				keeps_lesser ? min(mine.key, other.key) : max(mine.key, other.key);
		else if ((other < mine) == keeps_lesser)
			mine = other;
	}

	/* A merge begins by comparing each key with its mirror image, and then halves the gap. */
	template <unsigned GAP, bool MIRRORS>
	__device__ __forceinline__ void merge_in_thread()
	{
#pragma unroll
		for (unsigned k = 0; k < KEYS; k++) {
			if (k & GAP)
				continue;
			Key &low = keys[k], &high = keys[k ^ (MIRRORS ? 2 * GAP - 1 : GAP)];
			Key lesser = high < low ? high : low;
			high = high < low ? low : high;
			low = lesser;
		}
		if constexpr (GAP > 1)
			merge_in_thread<GAP / 2, false>();
	}

	template <unsigned WIDTH = 2>
	__device__ __forceinline__ void sort_in_thread(unsigned width)
	{
		if constexpr (WIDTH <= KEYS) {
			if (width < WIDTH)
				return;
			merge_in_thread<WIDTH / 2, true>();
			sort_in_thread<2 * WIDTH>(width);
		}
	}

	/* The gap is in threads. */
	template <bool MIRRORS>
	__device__ __forceinline__ void exchange(unsigned gap)
	{
		unsigned mask = MIRRORS ? 2 * gap - 1 : gap;
		bool keeps_lesser = !(member & gap);
		if (TEAM == Team::BLOCK && gap >= WARP_THREADS) {
			if (has_keys)
				put();
			sync();
			if (has_keys) {
#pragma unroll
				for (unsigned k = 0; k < KEYS; k++)
					keep_one(keys[k],
						 Key::get(space,
							  (member ^ mask) * KEYS +
								  (MIRRORS ? KEYS - 1 - k : k)),
						 keeps_lesser);
			}
			sync();
		} else if (has_keys) {
#pragma unroll
			for (unsigned k = 0; k < KEYS / 2; k++) {
				Key &low = keys[k], &high = keys[KEYS - 1 - k];
				Key for_low = (MIRRORS ? high : low).of_lane(mask);
				Key for_high = (MIRRORS ? low : high).of_lane(mask);
				keep_one(low, for_low, keeps_lesser);
				keep_one(high, for_high, keeps_lesser);
			}
		}
	}
};

/* Sorts rows that the team has put side by side in `space`, which has KEYS slots for each thread.
 * `width` is a power of two. All of the team must call it, and need no barrier before or after. */
template <typename Key, unsigned KEYS, Team TEAM>
__device__ __forceinline__ void network_sort(void *space, unsigned rows, unsigned width)
{
	Network<Key, KEYS, TEAM> network;
	network.space = space;
	network.member = TEAM == Team::BLOCK ? threadIdx.x : own_lane();
	network.has_keys = TEAM == Team::WARP || own_warp() * WARP_THREADS * KEYS < rows * width;
	network.sync();
#pragma unroll
	for (unsigned k = 0; k < KEYS; k++)
		network.keys[k] = Key::get(space, network.member * KEYS + k);

	if (network.has_keys)
		network.sort_in_thread(width);
	for (unsigned half = 1; half * KEYS < width; half *= 2) {
		network.template exchange<true>(half);
		for (unsigned gap = half / 2; gap; gap /= 2)
			network.template exchange<false>(gap);
		if (network.has_keys)
			network.template merge_in_thread<KEYS / 2, false>();
	}
	network.put();
	network.sync();
}
