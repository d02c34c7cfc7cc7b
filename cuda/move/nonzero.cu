/* Counting and finding the items that are not zero. A warp takes each run of TALLY_ITEMS. */
#include "cuda/runtime/steps.cuh"

extern "C" {
#include "daemon/items/nonzero.h"
}

namespace
{

constexpr unsigned ROWS = TALLY_ITEMS / WARP_THREADS;
static_assert(ROWS == WARP_THREADS, "each lane keeps the votes of one row");

/* Lane r gets a bit for each item of the run's row r that is not zero. */
template <typename Item>
__device__ unsigned run_votes(const nonzero_step &nonzero, const void *items, uint64_t run)
{
	constexpr unsigned AT_ONCE = 8;
	uint64_t mask = value_bits(nonzero.dtype);
	unsigned votes = 0;
	for (unsigned first = 0; first < ROWS; first += AT_ONCE) {
		bool found[AT_ONCE];
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++) {
			uint64_t i = run * TALLY_ITEMS + (first + k) * WARP_THREADS + own_lane();
			found[k] = item_is_nonzero(items, sizeof(Item), mask,
						   min_u64(i, nonzero.count - 1)) &
				   (i < nonzero.count);
		}
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++) {
			unsigned row = __ballot_sync(WHOLE_WARP, found[k]);
			votes = own_lane() == first + k ? row : votes;
		}
	}
	return votes;
}

template <typename Item>
__global__ void tally_runs(const nonzero_step nonzero, const void *items, uint64_t *tallies)
{
	for (uint64_t run = grid_first() / WARP_THREADS; run < tally_count(nonzero.count);
	     run += grid_stride() / WARP_THREADS) {
		unsigned votes = run * TALLY_ITEMS < nonzero.count
					 ? run_votes<Item>(nonzero, items, run)
					 : 0;
		unsigned total = warp_running_sum<unsigned>(__popc(votes));
		if (own_lane() == WARP_THREADS - 1)
			tallies[run] = total;
	}
}

/* A step only points to its shape, in the host's memory. */
struct Shape {
	uint64_t lengths[MAX_DIMS];
};

template <typename Item>
__global__ void write_positions(const nonzero_step nonzero, const __grid_constant__ Shape shape,
				const void *items, int64_t *out)
{
	for (uint64_t run = grid_first() / WARP_THREADS; run * TALLY_ITEMS < nonzero.count;
	     run += grid_stride() / WARP_THREADS) {
		uint64_t next = nonzero.starts[run], end = nonzero.starts[run + 1];
		if (next == end)
			continue;
		unsigned votes = run_votes<Item>(nonzero, items, run);
		for (unsigned row = 0; row < ROWS; row++) {
			unsigned found = __shfl_sync(WHOLE_WARP, votes, row);
			uint64_t place = next + rank_among(found);
			if (found >> own_lane() & 1 && place < end)
				position_store(shape.lengths, nonzero.ndim, out, place,
					       run * TALLY_ITEMS + row * WARP_THREADS + own_lane());
			next += __popc(found);
		}
	}
}

} // namespace

cudaError_t nonzero_launch(const step &step, cudaStream_t stream)
{
	const nonzero_step &nonzero = step.nonzero;
	unsigned blocks = blocks_for(tally_count(nonzero.count), BLOCK_WARPS);
	Shape shape = {};
	memcpy(shape.lengths, nonzero.shape, nonzero.ndim * sizeof shape.lengths[0]);
	return with_item(dtype_bytes(nonzero.dtype), [&](auto item) {
		using Item = decltype(item);
		if (step.kind == STEP_TALLY)
			tally_runs<Item><<<blocks, BLOCK_THREADS, 0, stream>>>(
				nonzero, step.in, static_cast<uint64_t *>(step.out));
		else
			write_positions<Item><<<blocks, BLOCK_THREADS, 0, stream>>>(
				nonzero, shape, step.in, static_cast<int64_t *>(step.out));
		return cudaGetLastError();
	});
}
