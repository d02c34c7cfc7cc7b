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

cudaError_t kernel_sort_u32(void *scratch, size_t *scratch_bytes, const uint32_t *in, uint32_t *out,
			    uint32_t count, cudaStream_t stream);

#define KERNEL_ROW_LENGTH 1024

/* Scans each row of KERNEL_ROW_LENGTH items, all in one launch and with no scratch. */
cudaError_t kernel_scan_rows(const uint32_t *in, uint32_t *out, uint32_t rows, cudaStream_t stream);

/* out[i] = in[from[s] + i - segments[s]] for item i of segment s. Trusts its intervals. */
cudaError_t kernel_interval_gather(const uint32_t *in, const int32_t *segments, const int32_t *from,
				   uint32_t segment_count, uint32_t *out, uint32_t count,
				   cudaStream_t stream);

/* Trusts its indices, where Griddle checks them. */
cudaError_t kernel_gather(const uint32_t *in, const int32_t *indices, uint32_t *out, uint32_t count,
			  cudaStream_t stream);

#ifdef __cplusplus
}
#endif
