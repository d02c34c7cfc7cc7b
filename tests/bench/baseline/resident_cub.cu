/* The calls of CUB and Thrust, apart because they take long to compile. The width of the count
 * chooses CUB's tuning, and 32 bits are mostly the faster. */
#include "tests/bench/baseline/resident_cub.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cub/device/device_select.cuh>
#include <cuda/std/functional>
#include <thrust/binary_search.h>
#include <thrust/gather.h>
#include <thrust/system/cuda/execution_policy.h>

/* From here on a 64-bit count sorts uint32 faster: 5.4 ms against 6.3 for 2^28 (H200). */
constexpr int LEAST_WIDE_COUNT = 1 << 23;

template <typename Key, typename Count>
static cudaError_t sort(CubOperands &with, void *result, Count count, cudaStream_t stream)
{
	return cub::DeviceRadixSort::SortKeys(
		with.scratch, with.scratch_bytes, static_cast<const Key *>(with.items),
		static_cast<Key *>(result), count, 0, 8 * sizeof(Key), stream);
}

template <typename Key>
static cudaError_t argsort(CubOperands &with, void *result, int count, cudaStream_t stream)
{
	return cub::DeviceRadixSort::SortPairs(
		with.scratch, with.scratch_bytes, static_cast<const Key *>(with.items),
		static_cast<Key *>(with.sorted_keys), with.first_indices,
		static_cast<int64_t *>(result), count, 0, 8 * sizeof(Key), stream);
}

static cudaError_t sort_pairs(CubOperands &with, void *result, int count, cudaStream_t stream)
{
	return cub::DeviceRadixSort::SortPairs(
		with.scratch, with.scratch_bytes, static_cast<const uint32_t *>(with.items),
		static_cast<uint32_t *>(result), with.values, static_cast<float *>(result) + count,
		count, 0, 8 * sizeof(uint32_t), stream);
}

template <typename Item>
static cudaError_t scan(CubOperands &with, void *result, int count, cudaStream_t stream)
{
	return cub::DeviceScan::InclusiveSum(with.scratch, with.scratch_bytes,
					     static_cast<const Item *>(with.items),
					     static_cast<Item *>(result), count, stream);
}

static cudaError_t scan_by_key(CubOperands &with, void *result, int count, cudaStream_t stream)
{
	return cub::DeviceScan::InclusiveSumByKey(
		with.scratch, with.scratch_bytes, with.segment_keys,
		static_cast<const int32_t *>(with.items), static_cast<int32_t *>(result), count,
		cuda::std::equal_to<>(), stream);
}

static cudaError_t segmented_sort(CubOperands &with, void *result, int count, int segment_count,
				  cudaStream_t stream)
{
	return cub::DeviceSegmentedSort::StableSortKeys(
		with.scratch, with.scratch_bytes, static_cast<const float *>(with.items),
		static_cast<float *>(result), count, segment_count, with.offsets, with.offsets + 1,
		stream);
}

static cudaError_t gather(CubOperands &with, void *result, int count, cudaStream_t stream)
{
	if (with.scratch)
		thrust::gather(thrust::cuda::par_nosync.on(stream), with.positions,
			       with.positions + count, static_cast<const uint32_t *>(with.items),
			       static_cast<uint32_t *>(result));
	return cudaGetLastError();
}

static cudaError_t search(CubOperands &with, void *result, int count, int sorted_count,
			  cudaStream_t stream)
{
	const float *sorted = static_cast<const float *>(with.items);
	if (with.scratch)
		thrust::lower_bound(thrust::cuda::par_nosync.on(stream), sorted,
				    sorted + sorted_count, with.values, with.values + count,
				    static_cast<int64_t *>(result));
	return cudaGetLastError();
}

static cudaError_t sum(CubOperands &with, void *result, int count, cudaStream_t stream)
{
	return cub::DeviceReduce::Sum(with.scratch, with.scratch_bytes,
				      static_cast<const float *>(with.items),
				      static_cast<float *>(result), count, stream);
}

struct IsPositive {
	__host__ __device__ bool operator()(float item) const
	{
		return item > 0;
	}
};

static cudaError_t select_positive(CubOperands &with, void *result, int count, cudaStream_t stream)
{
	return cub::DeviceSelect::If(
		with.scratch, with.scratch_bytes, static_cast<const float *>(with.items),
		static_cast<float *>(result), with.kept_count, count, IsPositive(), stream);
}

cudaError_t cub_launch(const kernel_work &work, CubOperands &operands, void *result,
		       cudaStream_t stream)
{
	int count = int(work.count);

	switch (work.spec.op) {
	case KERNEL_SORT_U32:
		return count < LEAST_WIDE_COUNT
			       ? sort<uint32_t>(operands, result, count, stream)
			       : sort<uint32_t>(operands, result, work.count, stream);
	case KERNEL_SORT_F32:
		return sort<float>(operands, result, count, stream);
	case KERNEL_SORT_U64:
		return sort<uint64_t>(operands, result, count, stream);
	case KERNEL_ARGSORT:
		return argsort<float>(operands, result, count, stream);
	case KERNEL_ARGSORT_F64:
		return argsort<double>(operands, result, count, stream);
	case KERNEL_ARGSORT_I64:
		return argsort<int64_t>(operands, result, count, stream);
	case KERNEL_SORT_PAIRS:
		return sort_pairs(operands, result, count, stream);
	case KERNEL_SCAN_I32:
		return scan<int32_t>(operands, result, count, stream);
	case KERNEL_SCAN_F32:
		return scan<float>(operands, result, count, stream);
	case KERNEL_SEGSCAN:
		return scan_by_key(operands, result, count, stream);
	case KERNEL_SEGSORT:
		return segmented_sort(operands, result, count, int(work.segment_count), stream);
	case KERNEL_GATHER:
		return gather(operands, result, count, stream);
	case KERNEL_SEARCH:
		return search(operands, result, count, int(kernel_work_sorted_count(&work)),
			      stream);
	case KERNEL_ROW_SUM:
	case KERNEL_COLUMN_SUM:
	case KERNEL_SEGSUM:
		return sum(operands, result, count, stream);
	case KERNEL_SELECT:
		return select_positive(operands, result, count, stream);
	default:
		return cudaErrorInvalidValue;
	}
}
