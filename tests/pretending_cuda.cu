/* Linked with the CUDA backend's own objects, this makes a real GPU pass for other people's.
 *
 * Each of these variables, if set, has the runtime behave as it does there:
 *   PRETEND_WSL2         only cudaMemcpyAsync can be given the address of registered memory
 *   PRETEND_NO_POOLS     a fractional vGPU, which has no memory pools
 *   PRETEND_SHARED_KIB   the most shared memory that a block can ask for
 *   PRETEND_CARD_MIB     the size of the card, of which the context has taken CONTEXT_BYTES
 *   PRETEND_PIN_ERROR    the error with which pinning fails, once PRETEND_PIN_MIB are pinned
 *   PRETEND_CUFFT_ERROR  the error with which planning fails */
#include <cuda_runtime.h>
#include <cufft.h>
#include <limits.h>
#include <stdlib.h>

namespace
{

constexpr size_t KIB = 1 << 10, MIB = 1 << 20, CONTEXT_BYTES = 300 * MIB;

size_t pinned_bytes;

/* The variable's number, or 0. */
int pretence(const char *variable)
{
	const char *value = getenv(variable);
	return value ? atoi(value) : 0;
}

} // namespace

extern "C" {

decltype(cudaDeviceGetAttribute) __real_cudaDeviceGetAttribute;
cudaError_t __real_cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute attribute, int value);
decltype(cudaMemGetInfo) __real_cudaMemGetInfo;
decltype(cudaMemPoolCreate) __real_cudaMemPoolCreate;
decltype(cufftMakePlanMany64) __real_cufftMakePlanMany64;
cudaError_t __real_cudaHostRegister(void *memory, size_t bytes, unsigned flags);
cudaError_t __real_cudaHostUnregister(void *memory);

cudaError_t __wrap_cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device)
{
	cudaError_t status = __real_cudaDeviceGetAttribute(value, attribute, device);
	if (attribute == cudaDevAttrCanUseHostPointerForRegisteredMem && pretence("PRETEND_WSL2"))
		*value = 0;
	if (attribute == cudaDevAttrMemoryPoolsSupported && pretence("PRETEND_NO_POOLS"))
		*value = 0;
	if (attribute == cudaDevAttrMaxSharedMemoryPerBlockOptin && pretence("PRETEND_SHARED_KIB"))
		*value = pretence("PRETEND_SHARED_KIB") * KIB;
	return status;
}

cudaError_t __wrap_cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute attribute, int value)
{
	int most_bytes = pretence("PRETEND_SHARED_KIB") * KIB;
	bool is_refused = attribute == cudaFuncAttributeMaxDynamicSharedMemorySize && most_bytes &&
			  value > most_bytes;
	return __real_cudaFuncSetAttribute(kernel, attribute, is_refused ? INT_MAX : value);
}

cudaError_t __wrap_cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
	size_t card_bytes = pretence("PRETEND_CARD_MIB") * MIB;
	if (!card_bytes)
		return __real_cudaMemGetInfo(free_bytes, total_bytes);
	*total_bytes = card_bytes;
	*free_bytes = card_bytes - CONTEXT_BYTES;
	return cudaSuccess;
}

cudaError_t __wrap_cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *properties)
{
	return pretence("PRETEND_NO_POOLS") ? cudaErrorNotSupported
					    : __real_cudaMemPoolCreate(pool, properties);
}

/* Memory that is not registered at all faults a kernel as WSL2's does, yet can be copied. */
cudaError_t __wrap_cudaHostRegister(void *memory, size_t bytes, unsigned flags)
{
	pinned_bytes += bytes;
	if (pretence("PRETEND_PIN_ERROR") && pinned_bytes > pretence("PRETEND_PIN_MIB") * MIB)
		return (cudaError_t)pretence("PRETEND_PIN_ERROR");
	return pretence("PRETEND_WSL2") ? cudaSuccess
					: __real_cudaHostRegister(memory, bytes, flags);
}

cudaError_t __wrap_cudaHostUnregister(void *memory)
{
	return pretence("PRETEND_WSL2") ? cudaSuccess : __real_cudaHostUnregister(memory);
}

#if CUDART_VERSION >= 13000
cudaError_t __real_cudaMemcpyBatchAsync(void *const *to, const void *const *from,
					const size_t *bytes, size_t count,
					cudaMemcpyAttributes *attributes, size_t *firsts,
					size_t attribute_count, cudaStream_t stream);

cudaError_t __wrap_cudaMemcpyBatchAsync(void *const *to, const void *const *from,
					const size_t *bytes, size_t count,
					cudaMemcpyAttributes *attributes, size_t *firsts,
					size_t attribute_count, cudaStream_t stream)
{
	if (pretence("PRETEND_WSL2"))
		return cudaErrorIllegalAddress;
	return __real_cudaMemcpyBatchAsync(to, from, bytes, count, attributes, firsts,
					   attribute_count, stream);
}
#endif

cufftResult __wrap_cufftMakePlanMany64(cufftHandle plan, int rank, long long *lengths,
				       long long *in_shape, long long in_stride, long long in_pitch,
				       long long *out_shape, long long out_stride,
				       long long out_pitch, cufftType type, long long batch,
				       size_t *scratch_bytes)
{
	if (pretence("PRETEND_CUFFT_ERROR"))
		return (cufftResult)pretence("PRETEND_CUFFT_ERROR");
	return __real_cufftMakePlanMany64(plan, rank, lengths, in_shape, in_stride, in_pitch,
					  out_shape, out_stride, out_pitch, type, batch,
					  scratch_bytes);
}

} // extern "C"
