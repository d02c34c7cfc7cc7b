/* Running the steps that treat each item alone. */
#include "cuda/runtime/checker.cuh"

extern "C" {
#include "daemon/items/steps.h"
}

namespace
{

template <step_kind KIND>
__global__ void run_items(const __grid_constant__ step step, Watch *watch)
{
	Checker checker = {watch, step.number};
	if (checker.is_halted())
		return;
	for (uint64_t i = grid_first(), count = step_count(KIND, &step); i < count;
	     i += grid_stride())
		if (!step_item(KIND, &step, i))
			checker.note_bad_item(*step_checked(KIND, &step), i);
}

} // namespace

cudaError_t items_launch(const step &step, Watch *watch, cudaStream_t stream)
{
	unsigned blocks = blocks_for(step_likely_count(step.kind, &step));
#define LAUNCH_IF(id, ...)                                                                         \
	if (step.kind == STEP_##id)                                                                \
		run_items<STEP_##id><<<blocks, BLOCK_THREADS, 0, stream>>>(step, watch);
	ITEM_STEPS(LAUNCH_IF)
#undef LAUNCH_IF
	return cudaGetLastError();
}
