/* A plain running sum in one block. Each warp takes a run of the items and reads it coalesced, as
 * the host's memory needs, and all of it before any result is written. */
#pragma once

#include <cuda/std/type_traits>

#include "cuda/runtime/block.cuh"

template <typename Sum>
__device__ void sum_store(void *out, dtype out_dtype, unsigned i, Sum sum)
{
	if constexpr (cuda::std::is_floating_point_v<Sum>)
		static_cast<Sum *>(out)[i] = sum;
	else
		bits_store(out, dtype_bytes(out_dtype), i,
			   out_dtype == DTYPE_BOOL ? sum != 0 : sum);
}

template <typename Item, typename Sum>
__device__ __forceinline__ void block_sum_as(const step &step, void *shared)
{
	const scan_step scan = step.scan;
	auto in = static_cast<const Item *>(step.in);
	void *out = step.out;
	/* For floats, -0.0 adds nothing even to -0.0. */
	const Sum nothing = -Sum{};
	unsigned warp = own_warp(), lane = own_lane();
	unsigned count = scan.count, rounds = (count + BATCH_THREADS - 1) / BATCH_THREADS;
	unsigned first = warp * rounds * WARP_THREADS + lane;

	Item items[ITEMS_PER_BATCH_THREAD];
#pragma unroll
	for (unsigned k = 0; k < ITEMS_PER_BATCH_THREAD; k++)
		items[k] = k < rounds && first + k * WARP_THREADS < count
				   ? in[first + k * WARP_THREADS]
				   : Item{};

	Sum sums[ITEMS_PER_BATCH_THREAD], total = nothing;
#pragma unroll
	for (unsigned k = 0; k < ITEMS_PER_BATCH_THREAD && k < rounds; k++) {
		Sum sum = total +
			  warp_running_sum<Sum>(sizeof(Item) == 1 && scan.in_dtype == DTYPE_BOOL
							? items[k] != 0
							: items[k]);
		Sum before = __shfl_up_sync(WHOLE_WARP, sum, 1);
		sums[k] = !scan.exclusive ? sum : lane ? before : total;
		total = __shfl_sync(WHOLE_WARP, sum, WARP_THREADS - 1);
	}

	auto totals = static_cast<Sum *>(shared);
	if (lane == 0)
		totals[warp] = total;
	__syncthreads();
	Sum carry = warp_running_sum(lane < warp ? totals[lane] : nothing);
	carry = __shfl_sync(WHOLE_WARP, carry, WARP_THREADS - 1);
#pragma unroll
	for (unsigned k = 0; k < ITEMS_PER_BATCH_THREAD && k < rounds; k++) {
		unsigned i = first + k * WARP_THREADS;
		if (i < count)
			sum_store(out, scan.out_dtype, i,
				  scan.exclusive && i == 0 ? Sum{} : carry + sums[k]);
	}
}

/* `shared` has room for a sum for each warp. */
__device__ __forceinline__ void block_sum(const step &step, void *shared)
{
	bool widens = step.scan.in_dtype != step.scan.out_dtype;
	switch (step.scan.in_dtype) {
	case DTYPE_INT8:
		return block_sum_as<int8_t, uint64_t>(step, shared);
	case DTYPE_BOOL:
	case DTYPE_UINT8:
		return block_sum_as<uint8_t, uint32_t>(step, shared);
	case DTYPE_INT16:
		return block_sum_as<int16_t, uint64_t>(step, shared);
	case DTYPE_UINT16:
		return block_sum_as<uint16_t, uint32_t>(step, shared);
	case DTYPE_INT32:
		return widens ? block_sum_as<int32_t, uint64_t>(step, shared)
			      : block_sum_as<uint32_t, uint32_t>(step, shared);
	case DTYPE_UINT32:
		return widens ? block_sum_as<uint32_t, uint64_t>(step, shared)
			      : block_sum_as<uint32_t, uint32_t>(step, shared);
	case DTYPE_FLOAT32:
		return block_sum_as<float, float>(step, shared);
	case DTYPE_FLOAT64:
		return block_sum_as<double, double>(step, shared);
	default:
		return block_sum_as<uint64_t, uint64_t>(step, shared);
	}
}
