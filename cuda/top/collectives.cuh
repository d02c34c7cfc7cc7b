/* Sums and ranges over a block whose size is chosen at its launch. It has a power of two of warps,
 * and all its threads must call these. */
#pragma once

#include "cuda/runtime/steps.cuh"

constexpr unsigned MOST_SELECT_THREADS = 512;

template <typename Key>
__device__ Key warp_least(Key key)
{
#if __CUDA_ARCH__ >= 800
	if constexpr (sizeof(Key) == sizeof(uint32_t))
		key = __reduce_min_sync(WHOLE_WARP, key);
	else
#endif
		for (unsigned gap = WARP_THREADS / 2; gap; gap /= 2)
			key = min(key, __shfl_xor_sync(WHOLE_WARP, key, gap));
	return key;
}

/* Gives every thread the least `least` and the greatest `most`. A barrier must lie between calls.
 */
template <typename Key>
__device__ void block_range(Key &least, Key &most)
{
	__shared__ Key ranges[MOST_SELECT_THREADS / WARP_THREADS][2];
	least = warp_least(least);
	most = ~warp_least<Key>(~most);
	if (blockDim.x == WARP_THREADS)
		return;
	if (own_lane() == 0)
		ranges[own_warp()][0] = least, ranges[own_warp()][1] = most;
	__syncthreads();
	const Key *range = ranges[own_lane() & (blockDim.x / WARP_THREADS - 1)];
	least = warp_least(range[0]);
	most = ~warp_least<Key>(~range[1]);
}

template <typename Sum>
struct BlockSum {
	Sum before, total;
};

/* A barrier must lie between calls. */
template <typename Sum>
__device__ BlockSum<Sum> block_running_sum(Sum own)
{
	__shared__ Sum warp_sums[MOST_SELECT_THREADS / WARP_THREADS];
	Sum running = warp_running_sum(own);
	if (blockDim.x == WARP_THREADS)
		return {running - own, __shfl_sync(WHOLE_WARP, running, WARP_THREADS - 1)};
	if (own_lane() == WARP_THREADS - 1)
		warp_sums[own_warp()] = running;
	__syncthreads();
	Sum of_warp = own_lane() < blockDim.x / WARP_THREADS ? warp_sums[own_lane()] : 0;
	Sum warps = warp_running_sum(of_warp);
	return {__shfl_sync(WHOLE_WARP, warps - of_warp, own_warp()) + running - own,
		__shfl_sync(WHOLE_WARP, warps, WARP_THREADS - 1)};
}
