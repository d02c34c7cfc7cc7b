/* Checking many offsets. The general kernel, with one load under way for each thread, would take a
 * good part of the time of the scan or sort that they divide. */
#include "cuda/runtime/steps.cuh"

extern "C" {
#include "daemon/items/moves.h"
}

namespace
{

constexpr unsigned OFFSETS_PER_THREAD = 8;
constexpr unsigned TILE_OFFSETS = OFFSETS_PER_THREAD * BLOCK_THREADS;

template <typename Offset>
__global__ void check_offsets(check_step check, Watch *watch)
{
	auto offsets = static_cast<const Offset *>(check.checked.items);
	uint64_t last = check.checked.count - 1;
	for (uint64_t first = (uint64_t)blockIdx.x * TILE_OFFSETS + threadIdx.x; first <= last;
	     first += (uint64_t)gridDim.x * TILE_OFFSETS) {
		Offset own[OFFSETS_PER_THREAD], before[OFFSETS_PER_THREAD];
#pragma unroll
		for (unsigned k = 0; k < OFFSETS_PER_THREAD; k++) {
			uint64_t i = min(first + k * BLOCK_THREADS, last);
			own[k] = offsets[i];
			before[k] = offsets[i - (i > 0)];
		}
#pragma unroll
		for (unsigned k = 0; k < OFFSETS_PER_THREAD; k++) {
			uint64_t i = min(first + k * BLOCK_THREADS, last);
			if (offset_is_bad(&check, i, own[k], before[k]) && !watch->halted)
				note_bad_item(watch, i);
		}
	}
}

template <typename Offset>
cudaError_t check_as(const step &step, Watch *watch, cudaStream_t stream)
{
	check_offsets<Offset>
		<<<blocks_for(step.check.checked.count, TILE_OFFSETS), BLOCK_THREADS, 0, stream>>>(
			step.check, watch);
	return fault_launch(step, step.check.checked, watch, stream);
}

} // namespace

cudaError_t check_launch(const step &step, Watch *watch, cudaStream_t stream)
{
	const check_step &check = step.check;
	bool is_of_offsets = check.kind == CHECK_SEGMENTS || check.kind == CHECK_OPEN_SEGMENTS;
	if (!is_of_offsets || dtype_bytes(check.checked.dtype) < 4 || !own_kernel_pays(true))
		return items_launch(step, watch, stream);
	return check.checked.dtype == DTYPE_INT32    ? check_as<int32_t>(step, watch, stream)
	       : check.checked.dtype == DTYPE_UINT32 ? check_as<uint32_t>(step, watch, stream)
						     : check_as<uint64_t>(step, watch, stream);
}
