/* Choosing a kernel for a scan. None is CUB's, whose floats differ from run to run. */
#include "cuda/runtime/offsets.cuh"

extern "C" {
#include "daemon/items/fold.h"
}

namespace
{

/* A step with no scratch might have a null pointer to it, and so be taken for a question. */
constexpr size_t LEAST_SCRATCH_BYTES = 1;

/* A sum may be exclusive and in place, which a fold in a batch may not, but scan_rows can do. */
step fold_of_sum(step step)
{
	scan_step scan = step.scan;
	step.fold = {scan.in_dtype, scan.out_dtype, SCAN_SUM};
	step.fold.lines = {1, scan.count, 1};
	step.fold.exclusive = scan.exclusive;
	return step;
}

/* Such a scan must give a batch's bits, so it runs the batch's code. A batch's largest has a term
 * for each item, and one for a stream's total. */
bool fits_batch(const step &step)
{
	return step.kind == STEP_SCAN ? step.scan.count <= BATCH_ITEMS
				      : fold_count(&step.fold) <= BATCH_ITEMS + 1;
}

} // namespace

bool segment_scan_pays(const step &step)
{
	return !fits_batch(step) && Offsets::can_hold(step.fold.segments);
}

cudaError_t scan_launch(const step &step, const Watch *watch, LaneTileStatus *lane_tile_status,
			size_t *scratch_bytes, cudaStream_t stream)
{
	if (fits_batch(step)) {
		*scratch_bytes = LEAST_SCRATCH_BYTES;
		return step.scratch ? block_step_launch(step, stream) : cudaSuccess;
	}
	struct step general = step.kind == STEP_SCAN ? fold_of_sum(step) : step;
	cudaError_t status;
	if (general.fold.lines.inner == 1)
		status = row_scan_launch(general, watch, lane_tile_status, scratch_bytes, stream);
	else if (column_walk_pays(general.fold))
		status = column_walk_launch(general, scratch_bytes, stream);
	else
		status = column_scan_launch(general, scratch_bytes, stream);
	*scratch_bytes = max_u64(*scratch_bytes, LEAST_SCRATCH_BYTES);
	return status;
}
