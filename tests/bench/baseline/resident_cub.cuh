/* The baselines that are one call of CUB or Thrust. */
#pragma once

#include <cuda_runtime_api.h>

#include "tests/bench/kernel/work.h"

struct CubOperands {
	const void *items;
	const int32_t *offsets;
	const int32_t *positions;
	const float *values;
	int32_t *segment_keys;  /* a segmented scan's: the number of each item's segment */
	int64_t *first_indices; /* an argsort's: 0, 1, 2 and so on */
	void *sorted_keys;      /* an argsort's: room for them */
	int *kept_count;        /* a select's: room for it */
	void *scratch;
	size_t scratch_bytes;
};

/* With no scratch, launches nothing and only sets scratch_bytes. */
cudaError_t cub_launch(const kernel_work &work, CubOperands &operands, void *result,
		       cudaStream_t stream);
