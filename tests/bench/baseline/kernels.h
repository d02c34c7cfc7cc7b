/* The baselines' kernels, callable from C. As in CUB, a call with no scratch launches nothing and
 * only reports the scratch it needs. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Unsigned sums wrap to the bits that int32 sums would. `out` may be `in`. */
cudaError_t kernel_scan(void *scratch, size_t *scratch_bytes, const uint32_t *in, uint32_t *out,
			uint32_t count, cudaStream_t stream);

cudaError_t kernel_sort(void *scratch, size_t *scratch_bytes, const float *in, float *out,
			uint32_t count, cudaStream_t stream);

/* Trusts its indices, where Griddle checks them. */
cudaError_t kernel_gather(const uint32_t *in, const int32_t *indices, uint32_t *out, uint32_t count,
			  cudaStream_t stream);

#ifdef __cplusplus
}
#endif
