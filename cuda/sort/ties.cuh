/* Gives a sort's zeros and NaNs their own bits back, in their input order. */
#pragma once

#include "cuda/runtime/steps.cuh"

struct TieCounts {
	uint2 in, out; /* the zeros and the NaNs in one chunk of each */
};

constexpr uint64_t MAX_TIED_ITEMS = (uint64_t)1 << 31;

/* A warp has a chunk. There are few enough to leave room on the GPU for small jobs. */
inline unsigned tie_chunks(uint64_t count)
{
	return min_u64(divide_up(count, 16 * BLOCK_THREADS), 512) * BLOCK_WARPS;
}

/* Follows a sort of up to MAX_TIED_ITEMS floats, and does nothing unless that sets `*is_needed`.
 * `spare` has room for all items, and `counts` for each chunk. */
cudaError_t sort_ties_launch(const step &step, void *spare, TieCounts *counts,
			     const bool *is_needed, cudaStream_t stream);
