/* The baselines' kernels. They share a file because CUB's headers take most of the time to compile;
 * a program still loads only the kernels that it launches. */
#include "tests/bench/baseline/kernels.h"

#include <cub/block/block_scan.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

static constexpr uint32_t gather_block_threads = 256;
static constexpr uint32_t row_threads = KERNEL_ROW_LENGTH / 4;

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

cudaError_t kernel_sort_u32(void *scratch, size_t *scratch_bytes, const uint32_t *in, uint32_t *out,
			    uint32_t count, cudaStream_t stream)
{
	constexpr int key_bits = 8 * sizeof(uint32_t);
	return cub::DeviceRadixSort::SortKeys(scratch, *scratch_bytes, in, out, count, 0, key_bits,
					      stream);
}

static __global__ void scan_rows(const uint4 *__restrict__ in, uint4 *__restrict__ out)
{
	using block_scan = cub::BlockScan<uint32_t, row_threads, cub::BLOCK_SCAN_WARP_SCANS>;
	__shared__ block_scan::TempStorage storage;

	uint32_t i = blockIdx.x * row_threads + threadIdx.x;
	uint4 loaded = in[i];
	uint32_t items[4] = {loaded.x, loaded.y, loaded.z, loaded.w};
	block_scan(storage).InclusiveSum(items, items);
	out[i] = make_uint4(items[0], items[1], items[2], items[3]);
}

cudaError_t kernel_scan_rows(const uint32_t *in, uint32_t *out, uint32_t rows, cudaStream_t stream)
{
	scan_rows<<<rows, row_threads, 0, stream>>>(reinterpret_cast<const uint4 *>(in),
						    reinterpret_cast<uint4 *>(out));
	return cudaGetLastError();
}

static __global__ void interval_gather(const uint32_t *in, const int32_t *segments,
				       const int32_t *from, uint32_t segment_count, uint32_t *out,
				       uint32_t count)
{
	uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i >= count)
		return;

	uint32_t segment = 0;
	for (uint32_t end = segment_count; end - segment > 1;) {
		uint32_t middle = (segment + end) / 2;
		if (uint32_t(segments[middle]) <= i)
			segment = middle;
		else
			end = middle;
	}
	out[i] = in[from[segment] + i - segments[segment]];
}

cudaError_t kernel_interval_gather(const uint32_t *in, const int32_t *segments, const int32_t *from,
				   uint32_t segment_count, uint32_t *out, uint32_t count,
				   cudaStream_t stream)
{
	uint32_t blocks = (count + gather_block_threads - 1) / gather_block_threads;
	interval_gather<<<blocks, gather_block_threads, 0, stream>>>(in, segments, from,
								     segment_count, out, count);
	return cudaGetLastError();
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
