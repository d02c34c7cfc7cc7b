/* The checked gather. It stores its result as streaming, which leaves the cache to the source. */
#include "cuda/move/gather.cuh"

namespace
{

/* A thread starts this many loads before it uses the first, to hide their latency. For 2^25 bytes
 * from a small table, eight take 81 us and four 95 (H200). */
template <typename Item>
constexpr unsigned ITEMS_PER_THREAD = sizeof(Item) == 1 ? 8 : 4;

template <typename Item>
__global__ void gather_items(gather_step gather, const Item *__restrict__ in,
			     Item *__restrict__ out, Checker checker)
{
	constexpr unsigned COUNT = ITEMS_PER_THREAD<Item>, TILE_ITEMS = COUNT * BLOCK_THREADS;
	if (checker.is_halted())
		return;
	for (uint64_t first = (uint64_t)blockIdx.x * TILE_ITEMS; first < gather.indices.count;
	     first += (uint64_t)gridDim.x * TILE_ITEMS) {
		column tile = column_part(gather.indices, first, TILE_ITEMS);
		/* Threads past the end gather the last item again. */
		auto position = [&](unsigned k) {
			return min(k * BLOCK_THREADS + threadIdx.x, (unsigned)tile.count - 1);
		};
		uint64_t sources[COUNT];
		Item items[COUNT];
		sources_find(gather, tile, first, position, checker, sources);
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++)
			items[k] = gather.in_count ? in[sources[k]] : Item{};
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++)
			__stcs(&out[first + position(k)], items[k]);
	}
}

cudaError_t gather_directly(const step &step, Checker checker, cudaStream_t stream)
{
	const gather_step &gather = step.gather;
	return with_item(gather.item_bytes, [&](auto item) {
		using Item = decltype(item);
		unsigned blocks =
			blocks_for(gather.indices.count, ITEMS_PER_THREAD<Item> * BLOCK_THREADS);
		gather_items<<<blocks, BLOCK_THREADS, 0, stream>>>(
			gather, static_cast<const Item *>(step.in), static_cast<Item *>(step.out),
			checker);
		return cudaGetLastError();
	});
}

} // namespace

cudaError_t gather_launch(const step &step, Watch *watch, cudaStream_t stream)
{
	Checker checker = {watch, step.number};
	return step.scratch_bytes ? gather_by_parts(step, checker, stream)
				  : gather_directly(step, checker, stream);
}
