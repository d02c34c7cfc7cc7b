/* Sorts of keys alone, spread over files because CUB's sorts compile slowly. */
#pragma once

#include <cub/device/device_radix_sort.cuh>

#include "cuda/runtime/steps.cuh"

/* One row, and only its keys. */
cudaError_t sort_by_merging(const step &step, size_t *scratch_bytes, cudaStream_t stream);
cudaError_t sort_integers(const step &step, size_t *scratch_bytes, cudaStream_t stream);
cudaError_t sort_floats(const step &step, size_t *scratch_bytes, cudaStream_t stream);

template <typename Key, typename Count>
cudaError_t radix_sort_counted(const step &step, Count count, void *scratch, size_t *scratch_bytes,
			       cudaStream_t stream)
{
	auto in = static_cast<const Key *>(step.in);
	auto out = static_cast<Key *>(step.out);
	constexpr int bits = 8 * sizeof(Key);
	if (step.sort.descending)
		return cub::DeviceRadixSort::SortKeysDescending(scratch, *scratch_bytes, in, out,
								count, 0, bits, stream);
	return cub::DeviceRadixSort::SortKeys(scratch, *scratch_bytes, in, out, count, 0, bits,
					      stream);
}

/* A 32-bit count has kernels of its own. They are slow to compile, so only float32 has them. */
template <typename Key>
cudaError_t radix_sort_keys(const step &step, void *scratch, size_t *scratch_bytes,
			    cudaStream_t stream)
{
	uint64_t count = step.sort.columns;
	if constexpr (std::is_same_v<Key, float>)
		if (count <= INT32_MAX)
			return radix_sort_counted<Key>(step, (int)count, scratch, scratch_bytes,
						       stream);
	return radix_sort_counted<Key>(step, count, scratch, scratch_bytes, stream);
}
