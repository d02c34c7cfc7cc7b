/* The baselines' kernels. They share a file because CUB's headers take most of the time to compile;
 * a program still loads only the kernels that it launches. */
#include "tests/bench/baseline/kernels.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

static constexpr uint32_t gather_block_threads = 256;

cudaError_t kernel_scan(void *scratch, size_t *scratch_bytes, const uint32_t *in, uint32_t *out,
			uint32_t count, cudaStream_t stream)
{
	return cub::DeviceScan::InclusiveSum(scratch, *scratch_bytes, in, out, count, stream);
}

cudaError_t kernel_sort(void *scratch, size_t *scratch_bytes, const float *in, float *out,
			uint32_t count, cudaStream_t stream)
{
	constexpr int key_bits = 8 * sizeof(float);
	return cub::DeviceRadixSort::SortKeys(scratch, *scratch_bytes, in, out, count, 0, key_bits,
					      stream);
}

static __global__ void gather(const uint32_t *__restrict__ in, const int32_t *__restrict__ indices,
			      uint32_t *__restrict__ out, uint32_t count)
{
	uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < count)
		out[i] = in[indices[i]];
}

cudaError_t kernel_gather(const uint32_t *in, const int32_t *indices, uint32_t *out, uint32_t count,
			  cudaStream_t stream)
{
	uint32_t blocks = (count + gather_block_threads - 1) / gather_block_threads;
	gather<<<blocks, gather_block_threads, 0, stream>>>(in, indices, out, count);
	return cudaGetLastError();
}
