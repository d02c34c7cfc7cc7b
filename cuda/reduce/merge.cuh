/* Merging the partials of several threads, always in the same order. */
#pragma once

#include "cuda/runtime/steps.cuh"

extern "C" {
#include "daemon/items/reduction.h"
}

/* Each group of `lanes` neighbours, a power of two, leaves its partials merged in its first lane.
 */
__device__ __forceinline__ partial lanes_merge(const reducer &reducer, partial own, unsigned lanes)
{
	unsigned words = partial_words(&reducer);
#pragma unroll 1
	for (unsigned distance = 1; distance < lanes; distance *= 2) {
		auto next = [&](auto word) { return __shfl_down_sync(WHOLE_WARP, word, distance); };
		partial later = own;
		later.integer = next(own.integer);
		/* A sum needs its count only for a mean. */
		if (words > 1 && reducer.reduction != REDUCE_SUM)
			later.count = next(own.count);
		if (words > 2)
			later.real_rest = next(own.real_rest);
		if (words > 3)
			later.squares = next(own.squares);
		if (words > 4) {
			later.imaginary = next(own.imaginary);
			later.imaginary_rest = next(own.imaginary_rest);
		}
		own = partial_merge(&reducer, own, later);
	}
	return own;
}

/* The threads that share a line: neighbouring lanes, in each of some neighbouring warps. */
struct Team {
	unsigned lanes_log2, warps_log2;

	__host__ __device__ unsigned size_log2() const
	{
		return lanes_log2 + warps_log2;
	}
	/* Which of the block's teams the caller is in. */
	__device__ unsigned number() const
	{
		return ((own_warp() >> warps_log2) * WARP_THREADS + own_lane()) >> lanes_log2;
	}
	/* The caller's place in it. */
	__device__ unsigned rank() const
	{
		return (own_warp() & ((1U << warps_log2) - 1)) << lanes_log2 |
		       (own_lane() & ((1U << lanes_log2) - 1));
	}

	/* Leaves the result with rank 0. The whole block calls it. A team of several warps needs
	 * shared `room` for a partial of each team's each warp, which may be in use until the call.
	 */
	__device__ __forceinline__ partial merge(const reducer &reducer, partial own,
						 void *room) const
	{
		own = lanes_merge(reducer, own, 1U << lanes_log2);
		if (!warps_log2)
			return own;
		unsigned place = threadIdx.x >> lanes_log2;
		__syncthreads();
		if (place << lanes_log2 == threadIdx.x)
			partial_store(&reducer, room, place, own);
		__syncthreads();
		if (rank() != 0)
			return own;
#pragma unroll 1
		for (unsigned warp = 1; warp < 1U << warps_log2; warp++) {
			place += WARP_THREADS >> lanes_log2;
			own = partial_merge(&reducer, own, partial_load(&reducer, room, place));
		}
		return own;
	}
};

constexpr unsigned WARP_LOG2 = log2_up(WARP_THREADS), BLOCK_LOG2 = log2_up(BLOCK_THREADS);

/* With as many lanes as it can have. */
__host__ __device__ inline Team team_of_size(unsigned size_log2)
{
	unsigned lanes_log2 = size_log2 < WARP_LOG2 ? size_log2 : WARP_LOG2;
	return {lanes_log2, size_log2 - lanes_log2};
}
