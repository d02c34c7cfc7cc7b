/* A running sum over the threads of a block. */
#pragma once

#include "cuda/runtime/steps.cuh"

/* The sum over the threads before this one. There is a barrier inside, and must be one before the
 * next call. */
template <unsigned THREADS = BLOCK_THREADS>
__device__ uint32_t block_sum_before(uint32_t own)
{
	__shared__ uint32_t warp_totals[THREADS / WARP_THREADS];
	uint32_t through = warp_running_sum(own);
	if (own_lane() == WARP_THREADS - 1)
		warp_totals[own_warp()] = through;
	__syncthreads();
	uint32_t warps = warp_running_sum(own_lane() < own_warp() ? warp_totals[own_lane()] : 0);
	return __shfl_sync(WHOLE_WARP, warps, WARP_THREADS - 1) + through - own;
}
