/* What the threads and tiles of a scan hand to later ones. */
#pragma once

#include "cuda/runtime/steps.cuh"

/* The sum of some items, under any operator. If one of them is a head, which begins a line or a
 * segment, it is the sum from the last head on. */
template <typename Sum, bool HAS_HEADS>
struct PartialSum {
	static constexpr unsigned WORDS = sizeof(Sum) / sizeof(uint32_t);
	Sum sum;
	bool has_head;

	__device__ bool begins_anew() const
	{
		return HAS_HEADS && has_head;
	}

	__device__ PartialSum of_lane(unsigned lane) const
	{
		uint32_t words[WORDS];
		memcpy(words, &sum, sizeof sum);
#pragma unroll
		for (uint32_t &word : words)
			word = __shfl_sync(WHOLE_WARP, word, lane);
		PartialSum other;
		memcpy(&other.sum, words, sizeof sum);
		other.has_head = HAS_HEADS && __shfl_sync(WHOLE_WARP, (int)has_head, lane);
		return other;
	}
};
