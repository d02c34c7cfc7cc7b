/* Device memory, from a pool where the GPU has pools, and the pinning of the host's memory. */
#include "cuda/runtime/memory.cuh"

#include <inttypes.h>

namespace
{

cudaMemPool_t pool; /* or null */
/* Nothing runs on this, so memory freed on it is free at once for every lane. */
cudaStream_t freeing_stream;

cudaError_t pool_reserve(uint64_t bytes)
{
	void *block = nullptr;
	cudaError_t status = cudaMallocFromPoolAsync(&block, bytes, pool, freeing_stream);
	if (status == cudaSuccess)
		status = cudaFreeAsync(block, freeing_stream);
	return status == cudaSuccess ? cudaStreamSynchronize(freeing_stream) : status;
}

} // namespace

cudaError_t pool_open(int device, uint64_t floor_bytes)
{
	cudaMemPoolProps properties = {};
	properties.allocType = cudaMemAllocationTypePinned;
	properties.location = {cudaMemLocationTypeDevice, device};
	uint64_t keep_all = UINT64_MAX;

	cudaError_t status = cudaMemPoolCreate(&pool, &properties);
	if (status == cudaSuccess)
		status = cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all);
	if (status == cudaSuccess)
		status = cudaStreamCreateWithFlags(&freeing_stream, cudaStreamNonBlocking);
	return status == cudaSuccess && floor_bytes ? pool_reserve(floor_bytes) : status;
}

void pool_close()
{
	if (!pool)
		return;
	cudaStreamSynchronize(freeing_stream);
	cudaStreamDestroy(freeing_stream);
	cudaMemPoolDestroy(pool);
}

uint64_t pool_reserved_bytes()
{
	uint64_t bytes = 0;
	if (pool &&
	    cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &bytes) != cudaSuccess)
		cudaGetLastError();
	return bytes;
}

/* An error here comes again when the job takes its memory, and is reported then. */
void pool_grow(uint64_t bytes)
{
	if (pool && pool_reserve(bytes) != cudaSuccess)
		cudaGetLastError();
}

/* The pool counts memory as free only once the host has seen its stream pass the free. */
void pool_trim(uint64_t kept_bytes)
{
	if (pool && (cudaStreamSynchronize(freeing_stream) != cudaSuccess ||
		     cudaMemPoolTrimTo(pool, kept_bytes) != cudaSuccess))
		cudaGetLastError();
}

int device_memory_new(uint64_t bytes, cudaStream_t stream, void **ret_memory, error *err)
{
	int status = cuda_check(pool ? cudaMallocFromPoolAsync(ret_memory, bytes, pool, stream)
				     : cudaMalloc(ret_memory, bytes),
				"taking device memory", err);
	if (status < 0 && err->code == ERROR_OUT_OF_MEMORY)
		return error_set(
			err, ERROR_OUT_OF_MEMORY,
			"this needs %" PRIu64
			" bytes of device memory, and the GPU has less free; nvidia-smi shows "
			"which programs fill it",
			bytes);
	return status;
}

/* Without a pool this waits for the steps that other lanes have under way. */
void device_memory_free(void *memory)
{
	if ((pool ? cudaFreeAsync(memory, freeing_stream) : cudaFree(memory)) != cudaSuccess)
		cudaGetLastError();
}

int host_pin(void *memory, uint64_t bytes, error *err)
{
	cudaError_t result = cudaHostRegister(memory, bytes, cudaHostRegisterMapped);
	int status = cuda_check(result, "pinning memory", err);
	switch (result) {
	case cudaErrorMemoryAllocation:
	case cudaErrorOperatingSystem:
	case cudaErrorInvalidValue:
		return error_set(err, err->code,
				 "the system refused to pin more of the host's memory: %s (CUDA "
				 "error %d); RAM is short, or WSL2 or a container limits what may "
				 "be pinned, so free some buffers or lower pinned_bytes",
				 cudaGetErrorString(result), result);
	case cudaErrorNotSupported:
		return error_set(err, err->code,
				 "this GPU or its driver cannot pin a program's memory (CUDA error "
				 "%d), which every transfer needs",
				 result);
	default:
		return status;
	}
}

void host_unpin(void *memory)
{
	if (cudaHostUnregister(memory) != cudaSuccess)
		cudaGetLastError();
}
