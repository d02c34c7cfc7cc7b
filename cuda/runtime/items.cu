/* Running the steps that treat each item alone, and reporting what a check found. */
#include "cuda/runtime/steps.cuh"

extern "C" {
#include "daemon/items/steps.h"
}

namespace
{

template <step_kind KIND>
__global__ void run_items(const __grid_constant__ step step, Watch *watch)
{
	if (watch->halted)
		return;
	for (uint64_t i = grid_first(), count = step_count(KIND, &step); i < count;
	     i += grid_stride())
		if (!step_item(KIND, &step, i))
			note_bad_item(watch, i);
}

__global__ void report_fault(uint32_t step_number, column checked, Watch *watch)
{
	uint64_t position = watch->first_bad;
	if (position == NO_FAULT)
		return;
	*watch->fault = {step_number, position, column_load(&checked, position)};
	watch->first_bad = NO_FAULT;
	watch->halted = true;
}

} // namespace

cudaError_t fault_launch(const step &step, const column &checked, Watch *watch, cudaStream_t stream)
{
	cudaError_t status = cudaGetLastError();
	if (status != cudaSuccess)
		return status;
	report_fault<<<1, 1, 0, stream>>>(step.number, checked, watch);
	return cudaGetLastError();
}

cudaError_t items_launch(const step &step, Watch *watch, cudaStream_t stream)
{
	unsigned blocks = blocks_for(step_likely_count(step.kind, &step));
#define LAUNCH_IF(id, ...)                                                                         \
	if (step.kind == STEP_##id)                                                                \
		run_items<STEP_##id><<<blocks, BLOCK_THREADS, 0, stream>>>(step, watch);
	ITEM_STEPS(LAUNCH_IF)
#undef LAUNCH_IF
	return step.kind == STEP_CHECK ? fault_launch(step, step.check.checked, watch, stream)
				       : cudaGetLastError();
}
