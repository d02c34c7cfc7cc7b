/* A small reduction by one block, alone or in a batch. Its code is kept short, not quick. */
#pragma once

#include "cuda/reduce/merge.cuh"
#include "cuda/runtime/block.cuh"

inline bool reduce_fits_block(const step &step)
{
	const reduce_step &reduce = step.reduce;
	return !step.evaluation && !reduce.takes_partials &&
	       reduce.lines.outer * reduce.lines.length * reduce.lines.inner <= BATCH_ITEMS &&
	       reduce_result_count(&reduce) <= BATCH_ITEMS;
}

static __device__ __noinline__ void block_reduce(const step &step)
{
	__shared__ uint64_t room[BATCH_WARPS * MAX_PARTIAL_WORDS];
	const reduce_step &reduce = step.reduce;
	const reducer reducer = reduce.reducer;
	unsigned results = reduce_result_count(&reduce), size_log2 = 0;
	while (results << size_log2 <= BATCH_THREADS / 2 && 1U << size_log2 < reduce.lines.length)
		size_log2++;
	Team team = team_of_size(size_log2);
	for (unsigned first = 0; first < results; first += BATCH_THREADS >> size_log2) {
		unsigned result = first + team.number();
		stretch items = result < results ? stretch_of_result(&reduce, result) : stretch{};
		partial own = partial_begin(&reducer);
#pragma unroll 1
		for (unsigned k = team.rank(); k < items.count; k += 1U << size_log2)
			own = partial_add(&reducer, own, step.in,
					  items.first_item + k * reduce.pitch,
					  reduce.first_position + k * reduce.position_stride);
		own = team.merge(reducer, own, room);
		if (result < results && team.rank() == 0)
			reduce_deliver(&reduce, &reducer, own, step.out, result);
	}
}
