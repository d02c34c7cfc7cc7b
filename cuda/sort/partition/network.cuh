/* A bitonic sorting network for many keys a thread. Each keeps neighbouring ones in registers, so
 * that most comparisons need no other thread. That is the quicker way while the GPU is full; for
 * one small job block_sort.cuh's is, by 1.2 us of 11 (H200). */
#pragma once

#include <type_traits>

#include "cuda/runtime/steps.cuh"

/* Keys in shared memory, placed so that neither a warp's consecutive slots nor the first of each of
 * its threads share a bank. Each stays among the same 32. */
template <typename Key>
struct Slots {
	Key *keys;

	__device__ Key &operator[](unsigned slot) const
	{
		constexpr unsigned ACROSS_BANKS = 128 / sizeof(Key);
		return keys[slot ^ (slot / ACROSS_BANKS % ACROSS_BANKS)];
	}
};

template <typename Key>
__device__ __forceinline__ void pair_order(Key &low, Key &high)
{
	Key lesser = high < low ? high : low;
	high = high < low ? low : high;
	low = lesser;
}

template <typename Key>
__device__ Key key_of_lane(Key key, unsigned mask)
{
	if constexpr (std::is_integral_v<Key>)
		return __shfl_xor_sync(WHOLE_WARP, key, mask);
	else
		return key.of_lane(mask);
}

/* The threads that sort together. */
enum class Team {
	WARP,
	BLOCK
};

template <typename Key, unsigned KEYS, Team TEAM>
struct Network {
	Slots<Key> slots;
	unsigned member; /* this thread's number in its team */
	bool has_keys;   /* its warp has; the others only keep the barriers */
	Key keys[KEYS];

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
			slots[member * KEYS + k] = keys[k];
	}

	/* For 32 bits, the first form is one instruction. */
	__device__ static void keep_one(Key &mine, Key other, bool keeps_lesser)
	{
		if constexpr (sizeof(Key) == sizeof(uint32_t))
			mine = keeps_lesser ? min(mine, other) : max(mine, other);
		else if ((other < mine) == keeps_lesser)
			mine = other;
	}

	/* A merge begins by comparing each key with its mirror image, and then halves the gap. */
	template <unsigned GAP, bool MIRRORS>
	__device__ __forceinline__ void merge_in_thread()
	{
#pragma unroll
		for (unsigned k = 0; k < KEYS; k++) {
			if (!(k & GAP))
				pair_order(keys[k], keys[k ^ (MIRRORS ? 2 * GAP - 1 : GAP)]);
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
						 slots[(member ^ mask) * KEYS +
						       (MIRRORS ? KEYS - 1 - k : k)],
						 keeps_lesser);
			}
			sync();
		} else if (has_keys) {
#pragma unroll
			for (unsigned k = 0; k < KEYS / 2; k++) {
				Key &low = keys[k], &high = keys[KEYS - 1 - k];
				Key for_low = key_of_lane(MIRRORS ? high : low, mask);
				Key for_high = key_of_lane(MIRRORS ? low : high, mask);
				keep_one(low, for_low, keeps_lesser);
				keep_one(high, for_high, keeps_lesser);
			}
		}
	}
};

/* Sorts rows that the team has put side by side in the slots, of which there are KEYS for each
 * thread. `width` is a power of two. All of the team must call it, and need no barrier before or
 * after. */
template <unsigned KEYS, Team TEAM, typename Key>
__device__ __forceinline__ void network_sort(Slots<Key> slots, unsigned rows, unsigned width)
{
	Network<Key, KEYS, TEAM> network = {slots, TEAM == Team::BLOCK ? threadIdx.x : own_lane(),
					    TEAM == Team::WARP || own_warp() * WARP_THREADS * KEYS <
									  rows * width};
	network.sync();
#pragma unroll
	for (unsigned k = 0; k < KEYS; k++)
		network.keys[k] = slots[network.member * KEYS + k];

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
