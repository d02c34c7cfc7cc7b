/* Running the steps that treat each item alone, and reporting what a check found. */
#include "cuda/steps.cuh"

extern "C" {
#include "daemon/items/steps.h"
}

namespace
{

template <step_kind KIND>
__global__ void run_items(const __grid_constant__ step step, unsigned long long *first_bad)
{
	for (uint64_t i = grid_first(), count = step_count(KIND, &step); i < count;
	     i += grid_stride())
		if (!step_item(KIND, &step, i))
			note_bad_item(first_bad, i);
}

__global__ void report_fault(column checked, unsigned long long *first_bad, index_fault *fault)
{
	uint64_t position = *first_bad;
	fault->position = position;
	if (position != NO_FAULT) {
		fault->index = column_load(&checked, position);
		*first_bad = NO_FAULT;
	}
}

} // namespace

cudaError_t fault_launch(const step &step, const column &checked, unsigned long long *first_bad,
			 cudaStream_t stream)
{
	void *fault = nullptr;
	cudaError_t status = cudaGetLastError();
	if (status == cudaSuccess && step.fault)
		status = cudaHostGetDevicePointer(&fault, step.fault, 0);
	if (status != cudaSuccess || !fault)
		return status;
	report_fault<<<1, 1, 0, stream>>>(checked, first_bad, static_cast<index_fault *>(fault));
	return cudaGetLastError();
}

cudaError_t items_launch(const step &step, unsigned long long *first_bad, cudaStream_t stream)
{
	unsigned blocks = blocks_for(step_likely_count(step.kind, &step));
#define LAUNCH_IF(constant)                                                                        \
	if (step.kind == (constant))                                                               \
		run_items<constant><<<blocks, BLOCK_THREADS, 0, stream>>>(step, first_bad);
	FOR_EACH_ITEM_STEP(LAUNCH_IF)
#undef LAUNCH_IF
	return step.kind == STEP_CHECK ? fault_launch(step, step.check.checked, first_bad, stream)
				       : cudaGetLastError();
}
