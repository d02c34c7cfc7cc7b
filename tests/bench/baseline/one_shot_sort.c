/* The one-shot sort of float32. */
#include "tests/bench/baseline/cuda_check.h"
#include "tests/bench/baseline/kernels.h"
#include "tests/bench/baseline/one_shot.h"

void *one_shot_launch(const struct npy *array, void *device_in)
{
	uint32_t count = (uint32_t)array->shape[0];
	size_t scratch_bytes = 0;

	cuda_check(kernel_sort(NULL, &scratch_bytes, NULL, NULL, count, NULL), "size the sort");

	/* One allocation holds both. CUB aligns its scratch itself. */
	float *out = device_alloc(array->bytes + scratch_bytes);
	cuda_check(kernel_sort(out + count, &scratch_bytes, device_in, out, count, NULL), "sort");
	return out;
}
