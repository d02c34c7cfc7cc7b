/* Sorting a few thousand keys by comparing all with all. That is little work for a whole GPU, and
 * takes one launch in which no block waits for another. */
#include "cuda/runtime/key_code.cuh"

namespace
{

/* Each block holds all keys. 7 us for 2^10 uint32 and 18 for 2^13, where the other kernels take 11
 * and 23 (H200). */
constexpr unsigned MAX_KEY_BYTES = 32 * KIB;

/* The keys of one group of 32 that come before a lane's. Of equal ones, the first `ties` do. */
template <typename Bits>
__device__ __forceinline__ unsigned count_before(const Bits *group, Bits own, unsigned ties)
{
	unsigned count = 0;
#pragma unroll
	for (unsigned i = 0; i < WARP_THREADS; i++)
		count += i < ties ? group[i] <= own : group[i] < own;
	return count;
}

/* A block places one group. Each of its warps compares that with a share of all groups. */
template <typename Bits>
__global__ __launch_bounds__(BLOCK_THREADS) void rank_keys(const Bits *in, void *out,
							   unsigned count, KeyCode<Bits> code,
							   bool indices)
{
	constexpr unsigned AT_ONCE = 8;
	__shared__ __align__(16) Bits keys[MAX_KEY_BYTES / sizeof(Bits)];
	__shared__ unsigned ranks[BLOCK_WARPS][WARP_THREADS];
	for (unsigned first = threadIdx.x; first < gridDim.x * WARP_THREADS;
	     first += AT_ONCE * BLOCK_THREADS) {
		Bits items[AT_ONCE];
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++)
			items[k] = in[min(first + k * BLOCK_THREADS, count - 1)];
		code.encode(items);
#pragma unroll
		for (unsigned k = 0, i = first; k < AT_ONCE; k++, i += BLOCK_THREADS)
			keys[i] = i < count ? items[k] : code.ALL;
	}
	__syncthreads();

	unsigned position = blockIdx.x * WARP_THREADS + own_lane(), rank = 0;
	Bits own = keys[position];
	for (unsigned number = own_warp(); number < gridDim.x; number += BLOCK_WARPS) {
		const Bits *group = &keys[number * WARP_THREADS];
		if (number < blockIdx.x)
			rank += count_before(group, own, WARP_THREADS);
		else if (number > blockIdx.x)
			rank += count_before(group, own, 0);
		else
			rank += count_before(group, own, own_lane());
	}
	ranks[own_warp()][own_lane()] = rank;
	__syncthreads();

	if (own_warp() > 0 || position >= count)
		return;
	for (unsigned warp = 1; warp < BLOCK_WARPS; warp++)
		rank += ranks[warp][own_lane()];
	if (indices)
		static_cast<int64_t *>(out)[rank] = position;
	else
		static_cast<Bits *>(out)[rank] = in[position];
}

template <typename Bits>
cudaError_t launch_as(const step &step, cudaStream_t stream)
{
	const sort_step &sort = step.sort;
	rank_keys<<<divide_up(sort.columns, WARP_THREADS), BLOCK_THREADS, 0, stream>>>(
		static_cast<const Bits *>(step.in), step.out, sort.columns, KeyCode<Bits>::of(sort),
		sort.indices);
	return cudaGetLastError();
}

} // namespace

/* It reads each key many times, so they must be near and must not change. */
bool rank_sort_pays(const sort_step &sort)
{
	unsigned item_bytes = dtype_bytes(sort.dtype);
	return sort.rows == 1 && !sort.segments.count && !sort.may_reach_host && item_bytes >= 4 &&
	       sort.columns * item_bytes <= MAX_KEY_BYTES && own_kernel_pays(true);
}

cudaError_t sort_by_ranks(const step &step, cudaStream_t stream)
{
	return dtype_bytes(step.sort.dtype) == 4 ? launch_as<uint32_t>(step, stream)
						 : launch_as<uint64_t>(step, stream);
}
