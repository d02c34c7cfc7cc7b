/* The batch kernel: each block runs the steps of one small program, with a barrier after each. */
#include <cub/block/block_scan.cuh>
#include <cuda/std/utility>

#include "cuda/map/block_map.cuh"
#include "cuda/reduce/block_reduce.cuh"
#include "cuda/scan/block_fold.cuh"
#include "cuda/scan/block_sum.cuh"
#include "cuda/scatter/block_deposit.cuh"
#include "cuda/sort/block_sort.cuh"

extern "C" {
#include "daemon/items/steps.h"
}

namespace
{

/* Steps that come with the launch save a lone job a read of the host's memory: 1 us of 15 (H200).
 */
constexpr unsigned LAUNCHED_STEPS = 4;
constexpr unsigned STEPS_AT_ONCE = 32;
constexpr unsigned NO_BAD_ITEM = UINT32_MAX;

struct Launch {
	batch *whole;
	step first_steps[LAUNCHED_STEPS];
	uint16_t ends[MAX_BATCH_PROGRAMS];
};

template <value_kind KIND>
using FoldScan = cub::BlockScan<Term<KIND>, BATCH_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;

union Space {
	SortSpace sort;
	MapSpace map;
	uint64_t sums[BATCH_WARPS];
	FoldScan<VALUE_COMPLEX>::TempStorage widest_fold;
};

__shared__ Space space;

/* The larger kinds of step are functions apart, so that one's registers do not spill another's. */
__device__ __noinline__ void block_sort_apart(const step &step)
{
	block_sort(step, space.sort);
}

template <value_kind KIND>
__device__ __noinline__ void block_fold_as(const step &step)
{
	auto &storage = reinterpret_cast<typename FoldScan<KIND>::TempStorage &>(space.widest_fold);
	Combine<KIND> combine{step.fold.op, step.fold.out_dtype};
	Term<KIND> carry{};
	/* The very first term begins a segment, so nothing is ever combined with that empty carry.
	 */
	for (unsigned first = 0, count = fold_count(&step.fold); first < count;
	     first += BATCH_THREADS) {
		unsigned j = first + threadIdx.x;
		Term<KIND> term{}, total;
		if (j < count)
			term = term_load<KIND>(step.fold, step.in, j);
		FoldScan<KIND>(storage).InclusiveScan(term, term, combine, total);
		if (j < count)
			fold_store(&step.fold, step.out, KIND, j, combine(carry, term).whole());
		carry = combine(carry, total);
		__syncthreads();
	}
}

__device__ void block_fold(const step &step)
{
	switch (value_kind_of(step.fold.out_dtype)) {
	case VALUE_INTEGER:
		return block_fold_as<VALUE_INTEGER>(step);
	case VALUE_REAL:
		return block_fold_as<VALUE_REAL>(step);
	default:
		return block_fold_as<VALUE_COMPLEX>(step);
	}
}

/* Returns this thread's first item that failed a check. */
template <step_kind KIND>
__device__ __noinline__ unsigned block_items(const step &step)
{
	for (unsigned i = threadIdx.x, count = step_count(KIND, &step); i < count;
	     i += BATCH_THREADS)
		if (!step_item(KIND, &step, i))
			return i;
	return NO_BAD_ITEM;
}

template <step_kind KIND>
__device__ unsigned block_own_step(const step &step)
{
	if constexpr (KIND == STEP_UPLOAD || KIND == STEP_DOWNLOAD || KIND == STEP_COPY) {
		block_copy(step.in, step.out, step.bytes);
	} else if constexpr (KIND == STEP_ZERO) {
		for (unsigned i = threadIdx.x; i < step.bytes; i += BATCH_THREADS)
			static_cast<char *>(step.out)[i] = 0;
	} else if constexpr (KIND == STEP_SCAN) {
		block_sum(step, space.sums);
	} else if constexpr (KIND == STEP_FOLD) {
		block_fold(step);
	} else if constexpr (KIND == STEP_MAP) {
		block_map(step, space.map);
	} else if constexpr (KIND == STEP_REDUCE) {
		block_reduce(step);
	} else if constexpr (KIND == STEP_DEPOSIT) {
		block_deposit(step);
	} else {
		static_assert(KIND == STEP_SORT,
			      "a step that is IN_BATCHES needs a form for one block");
		block_sort_apart(step);
	}
	return NO_BAD_ITEM;
}

/* A template, so that only the steps that are IN_BATCHES are compiled. */
template <step_kind KIND, unsigned TRAITS, bool BY_ITEMS>
__device__ unsigned block_step_as(const step &step)
{
	if constexpr (!(TRAITS & IN_BATCHES))
		return NO_BAD_ITEM;
	else if constexpr (BY_ITEMS)
		return block_items<KIND>(step);
	else
		return block_own_step<KIND>(step);
}

__device__ unsigned block_step(const step &step)
{
#define RUN_OWN(id, traits, weight)                                                                \
	case STEP_##id:                                                                            \
		return block_step_as<STEP_##id, traits, false>(step);
#define RUN_ITEMS(id, traits, weight)                                                              \
	case STEP_##id:                                                                            \
		return block_step_as<STEP_##id, traits, true>(step);
	switch (step.kind) {
		BACKEND_STEPS(RUN_OWN)
		SHORTCUT_STEPS(RUN_OWN)
		ITEM_STEPS(RUN_ITEMS)
	}
	return NO_BAD_ITEM;
}

__device__ __noinline__ void block_report(const step &step, unsigned bad_item, index_fault *fault)
{
	__shared__ unsigned first_bad;
	if (threadIdx.x == 0)
		first_bad = NO_BAD_ITEM;
	__syncthreads();
	atomicMin(&first_bad, bad_item);
	__syncthreads();
	if (bad_item == first_bad)
		*fault = {step.number, bad_item, column_load(&step.check.checked, bad_item)};
}

__device__ void steps_fetch(const Launch &launch, unsigned first, unsigned count, step *steps)
{
	const step *from =
		first + count <= LAUNCHED_STEPS ? launch.first_steps : launch.whole->steps;
	for (unsigned i = threadIdx.x; i < count * sizeof(step) / sizeof(uint64_t);
	     i += BATCH_THREADS)
		reinterpret_cast<uint64_t *>(steps)[i] =
			reinterpret_cast<const uint64_t *>(from + first)[i];
	__syncthreads();
}

__global__ __launch_bounds__(BATCH_THREADS, 2) void run_batch(const __grid_constant__ Launch launch)
{
	__shared__ step steps[STEPS_AT_ONCE];
	unsigned end = launch.ends[blockIdx.x];
	for (unsigned first = blockIdx.x ? launch.ends[blockIdx.x - 1] : 0; first < end;
	     first += STEPS_AT_ONCE) {
		unsigned count = min(end - first, STEPS_AT_ONCE);
		steps_fetch(launch, first, count, steps);
		for (const step *step = steps; step < steps + count; step++) {
			unsigned bad_item = block_step(*step);
			if (__syncthreads_or(bad_item != NO_BAD_ITEM))
				return block_report(*step, bad_item,
						    &launch.whole->faults[blockIdx.x]);
		}
	}
}

/* For the commonest lone jobs, these save 1 to 3 us of the kernel above (H200, small-sort). */
__global__ __launch_bounds__(BATCH_THREADS, 2) void run_batch_of_one_sum(const step step)
{
	__shared__ uint64_t sums[BATCH_WARPS];
	block_sum(step, sums);
}

__global__ __launch_bounds__(BATCH_THREADS, 2) void run_batch_of_one_sort(const step step)
{
	block_sort(step, space.sort);
}

} // namespace

cudaError_t block_step_launch(const step &step, cudaStream_t stream)
{
	if (step.kind == STEP_SCAN)
		run_batch_of_one_sum<<<1, BATCH_THREADS, 0, stream>>>(step);
	else if (step.kind == STEP_SORT)
		run_batch_of_one_sort<<<1, BATCH_THREADS, 0, stream>>>(step);
	else
		run_batch<<<1, BATCH_THREADS, 0, stream>>>(Launch{nullptr, {step}, {1}});
	return cudaGetLastError();
}

cudaError_t batch_kernel_launch(batch *batch, cudaStream_t stream)
{
	const step &first = batch->steps[0];
	bool is_one_step = batch->count == 1 && batch->ends[0] == 1;
	if (is_one_step && first.kind == STEP_SORT && rank_sort_pays(first.sort))
		return sort_by_ranks(first, stream);
	if (is_one_step && (first.kind == STEP_SCAN || first.kind == STEP_SORT))
		return block_step_launch(first, stream);
	if (is_one_step && first.kind == STEP_MAP && !program_scratch_bytes(*first.evaluation))
		return map_launch(first, nullptr, stream);
	for (step *step = batch->steps; step < batch->steps + batch->ends[batch->count - 1]; step++)
		if (step->kind == STEP_MAP)
			block_map_prepare(*step);
	Launch launch = {batch};
	memcpy(launch.first_steps, batch->steps, sizeof launch.first_steps);
	memcpy(launch.ends, batch->ends, batch->count * sizeof batch->ends[0]);
	run_batch<<<batch->count, BATCH_THREADS, 0, stream>>>(launch);
	return cudaGetLastError();
}
