/* What the two ways to gather share. */
#pragma once

#include "cuda/runtime/checker.cuh"
#include "cuda/runtime/columns.cuh"

cudaError_t gather_by_parts(const step &step, Checker checker, cudaStream_t stream);

/* Finds where some indices of a tile point. The tile begins at index number `first`, and index k is
 * its number position(k). A bad one is noted, and points to item 0. */
template <unsigned COUNT, typename Position>
__device__ __forceinline__ void sources_find(const gather_step &gather, const column &tile,
					     uint64_t first, Position position, Checker checker,
					     uint64_t (&ret_sources)[COUNT])
{
	column_load_each(tile, position, ret_sources);
	if (!indices_resolve(ret_sources, tile.dtype, gather.in_count, gather.mode))
		checker.note_bad_item(
			gather.indices,
			first + bad_indices_clear(ret_sources, gather.in_count, position));
}
