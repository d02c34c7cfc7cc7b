/* The one-shot transform of rows of complex64, in place. */
#include "tests/bench/baseline/cufft_check.h"
#include "tests/bench/baseline/one_shot.h"

void *one_shot_launch(const struct npy *array, void *device_in)
{
	int rows = (int)array->shape[0];
	int length = (int)array->shape[1];
	cufftHandle plan;

	cufft_check(cufftPlan1d(&plan, length, CUFFT_C2C, rows), "plan");
	cufft_check(cufftExecC2C(plan, device_in, device_in, CUFFT_FORWARD), "transform");
	return device_in;
}
