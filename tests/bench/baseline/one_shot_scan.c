/* The one-shot scan of int32, in place. */
#include "tests/bench/baseline/cuda_check.h"
#include "tests/bench/baseline/kernels.h"
#include "tests/bench/baseline/one_shot.h"

void *one_shot_launch(const struct npy *array, void *device_in)
{
	uint32_t count = (uint32_t)array->shape[0];
	size_t scratch_bytes = 0;

	cuda_check(kernel_scan(NULL, &scratch_bytes, NULL, NULL, count, NULL), "size the scan");
	void *scratch = device_alloc(scratch_bytes);
	cuda_check(kernel_scan(scratch, &scratch_bytes, device_in, device_in, count, NULL), "scan");
	return device_in;
}
