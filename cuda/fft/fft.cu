/* Transforms through cuFFT. A plan owns no work area; each run is given its job's scratch. */
#include <cufft.h>
#include <cufftXt.h>
#include <inttypes.h>

#include "cuda/runtime/steps.cuh"

namespace
{

/* The driver takes memory 2 MiB at a time, so most plans appear to hold none. */
constexpr uint64_t LEAST_PLAN_BYTES = 64 * KIB;

/* No plan's tables are larger; a greater drop in free memory is another program's doing. */
constexpr uint64_t MOST_TABLE_BYTES_PER_POINT = 128;

/* These go by number because older toolkits lack their names. */
constexpr int MISSING_DEPENDENCY = 17, NVRTC_FAILURE = 18, NVJITLINK_FAILURE = 19;

const char *cause_of(int result)
{
	switch (result) {
	case MISSING_DEPENDENCY:
		return "cuFFT cannot load NVRTC or nvJitLink, with which it compiles its kernels; "
		       "install the libnvrtc and libnvJitLink of its CUDA release beside it, or "
		       "where the dynamic linker finds them";
	case NVRTC_FAILURE:
	case NVJITLINK_FAILURE:
		return "NVRTC or nvJitLink failed to compile a kernel; libnvrtc and libnvJitLink "
		       "must come from cuFFT's own CUDA release";
	case CUFFT_INTERNAL_ERROR:
		return "cuFFT failed inside, as it does if the GPU's memory is short, or if the "
		       "driver, NVRTC or nvJitLink is missing or older than cuFFT";
	case CUFFT_SETUP_FAILED:
		return "cuFFT cannot start with this GPU and driver";
	case CUFFT_EXEC_FAILED:
		return "the GPU did not run cuFFT's kernel";
	case CUFFT_INVALID_SIZE:
	case CUFFT_NOT_IMPLEMENTED:
	case CUFFT_NOT_SUPPORTED:
		return "this cuFFT has no transform of that size";
	default:
		return "cuFFT refused the call, which is a fault in Griddle";
	}
}

int cufft_check(cufftResult result, const char *action, const plan_key &key, error *err)
{
	if (result == CUFFT_SUCCESS)
		return 0;
	/* cuFFT has no code for a lost device, but the runtime remembers one. */
	int status = cuda_check(cudaGetLastError(), action, err);
	if (status < 0 && err->code == ERROR_DEVICE_LOST)
		return status;
	if (result == CUFFT_ALLOC_FAILED)
		return error_set(err, ERROR_OUT_OF_MEMORY,
				 "%s of length %" PRIu64 ": the GPU has no memory left", action,
				 key.length);
	return error_set(err, ERROR_DEVICE_ERROR, "%s of length %" PRIu64 ": %s (cuFFT error %d)",
			 action, key.length, cause_of(result), result);
}

cufftType type_of(const plan_key &key)
{
	switch (key.kind) {
	case FFT_FROM_REAL:
		return key.single ? CUFFT_R2C : CUFFT_D2Z;
	case FFT_TO_REAL:
		return key.single ? CUFFT_C2R : CUFFT_Z2D;
	default:
		return key.single ? CUFFT_C2C : CUFFT_Z2Z;
	}
}

cufftResult plan_make(cufftHandle plan, const plan_key &key, size_t *ret_scratch_bytes)
{
	long long length = key.length, half = length / 2 + 1, pitch = fft_real_pitch(key.length);
	cufftResult result = cufftSetAutoAllocation(plan, false);
	if (result != CUFFT_SUCCESS)
		return result;
	if (key.kind == FFT_COMPLEX || pitch == length)
		return cufftMakePlanMany64(plan, 1, &length, nullptr, 1, 0, nullptr, 1, 0,
					   type_of(key), key.batch, ret_scratch_bytes);
	long long in_pitch = key.kind == FFT_FROM_REAL ? pitch : half;
	long long out_pitch = key.kind == FFT_FROM_REAL ? half : pitch;
	return cufftMakePlanMany64(plan, 1, &length, &in_pitch, 1, in_pitch, &out_pitch, 1,
				   out_pitch, type_of(key), key.batch, ret_scratch_bytes);
}

uint64_t free_device_bytes()
{
	size_t free_bytes = 0, total_bytes;
	cudaMemGetInfo(&free_bytes, &total_bytes);
	return free_bytes;
}

cufftHandle handle_of(void *plan)
{
	return (cufftHandle) reinterpret_cast<intptr_t>(plan);
}

} // namespace

int fft_plan_new(const plan_key *key, backend_plan *ret_plan, error *err)
{
	/* Asking is slow, and short plans hold too little for it to tell. */
	uint64_t most_bytes = key->length * MOST_TABLE_BYTES_PER_POINT;
	uint64_t free_before = most_bytes > MIB ? free_device_bytes() : 0;

	cufftHandle plan;
	size_t scratch_bytes = 0;
	cufftResult result = cufftCreate(&plan);
	if (result == CUFFT_SUCCESS &&
	    (result = plan_make(plan, *key, &scratch_bytes)) != CUFFT_SUCCESS)
		cufftDestroy(plan);
	if (result != CUFFT_SUCCESS)
		return cufft_check(result, "planning a transform", *key, err);

	uint64_t held_bytes = most_bytes;
	if (free_before)
		held_bytes = min_u64(free_before - min_u64(free_device_bytes(), free_before),
				     most_bytes);
	*ret_plan = {reinterpret_cast<void *>((intptr_t)plan),
		     max_u64(held_bytes, LEAST_PLAN_BYTES), scratch_bytes};
	return 0;
}

void fft_plan_free(const plan_key *, void *handle)
{
	cufftDestroy(handle_of(handle));
}

int fft_launch(const step &step, cudaStream_t stream, error *err)
{
	cufftHandle plan = handle_of(step.fft.plan);
	cufftResult result = cufftSetStream(plan, stream);
	if (result == CUFFT_SUCCESS && step.scratch_bytes)
		result = cufftSetWorkArea(plan, step.scratch);
	if (result == CUFFT_SUCCESS)
		result = cufftXtExec(plan, const_cast<void *>(step.in), step.out,
				     step.fft.inverse ? CUFFT_INVERSE : CUFFT_FORWARD);
	return cufft_check(result, "running a transform", step.fft.key, err);
}
