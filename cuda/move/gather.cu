/* The checked gather. */
#include "cuda/runtime/steps.cuh"

namespace
{

/* A thread starts this many loads before it uses the first, to hide their latency. */
constexpr unsigned ITEMS_PER_THREAD = 4;
constexpr unsigned TILE_ITEMS = ITEMS_PER_THREAD * BLOCK_THREADS;

template <typename Item>
__global__ void gather_items(gather_step gather, bool is_signed, const Item *__restrict__ in,
			     Item *__restrict__ out, Watch *watch)
{
	if (watch->halted)
		return;
	for (uint64_t first = (uint64_t)blockIdx.x * TILE_ITEMS + threadIdx.x;
	     first < gather.indices.count; first += (uint64_t)gridDim.x * TILE_ITEMS) {
		uint64_t sources[ITEMS_PER_THREAD];
		Item items[ITEMS_PER_THREAD];
#pragma unroll
		for (unsigned k = 0; k < ITEMS_PER_THREAD; k++) {
			uint64_t i = first + k * BLOCK_THREADS;
			sources[k] = i < gather.indices.count ? column_load(&gather.indices, i) : 0;
		}
#pragma unroll
		for (unsigned k = 0; k < ITEMS_PER_THREAD; k++) {
			sources[k] =
				index_resolve(sources[k], is_signed, gather.in_count, gather.mode);
			items[k] = sources[k] < gather.in_count ? in[sources[k]] : Item{};
		}
#pragma unroll
		for (unsigned k = 0; k < ITEMS_PER_THREAD; k++) {
			uint64_t i = first + k * BLOCK_THREADS;
			if (i < gather.indices.count)
				out[i] = items[k];
			if (sources[k] >= gather.in_count)
				note_bad_item(watch, i);
		}
	}
}

} // namespace

cudaError_t gather_launch(const step &step, Watch *watch, cudaStream_t stream)
{
	const gather_step &gather = step.gather;
	auto launch = [&](auto item) {
		using Item = decltype(item);
		gather_items<<<blocks_for(gather.indices.count, TILE_ITEMS), BLOCK_THREADS, 0,
			       stream>>>(gather, dtype_is_signed(gather.indices.dtype),
					 static_cast<const Item *>(step.in),
					 static_cast<Item *>(step.out), watch);
		return gather.mode == GATHER_RAISE
			       ? fault_launch(step, gather.indices, watch, stream)
			       : cudaGetLastError();
	};
	return gather.item_bytes == sizeof(uint4) ? launch(uint4{})
						  : with_unsigned(gather.item_bytes, launch);
}
