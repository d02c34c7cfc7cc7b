/* The kernels that reduce items which lie in global memory. */
#include <cuda_pipeline_primitives.h>

#include "cuda/reduce/lines.cuh"
#include "cuda/reduce/segments.cuh"

namespace
{

#if __CUDA_ARCH__ >= 800
constexpr unsigned RESIDENT_BLOCKS = 5;
#else
constexpr unsigned RESIDENT_BLOCKS = 1;
#endif

constexpr unsigned resident_blocks(int kind)
{
	return kind == GENERAL && RESIDENT_BLOCKS > 1 ? 3 : RESIDENT_BLOCKS;
}

constexpr unsigned TILE_CHUNKS = (PLAIN_TILE_BYTES + 2 * TILE_SLACK_BYTES) / CHUNK_BYTES;

/* Starts to copy the aligned chunks that hold a tile, and returns where its first item will be. At
 * the ends of the input, only the bytes of items are read. */
__device__ __forceinline__ const char *tile_fetch(const Plan &plan, const Tile &tile, uint4 *chunks)
{
	const char *first = plan.in + tile.first_item * plan.item_bytes;
	unsigned skew = (uintptr_t)first % CHUNK_BYTES, bytes = tile.span_items * plan.item_bytes;
	char *items = reinterpret_cast<char *>(chunks) + skew;
	uint64_t pitch_bytes = plan.reduce.pitch * plan.item_bytes;
	/* The block shares one span, and a warp takes each of several. */
	bool is_one = plan.has_whole_rows();
	unsigned threads = is_one ? BLOCK_THREADS : WARP_THREADS;
	unsigned rank = is_one ? threadIdx.x : own_lane();
#pragma unroll 1
	for (unsigned span = is_one ? 0 : own_warp(); span < tile.span_count; span += BLOCK_WARPS) {
		const char *from = first + span * pitch_bytes;
		char *to = items + span * plan.row_bytes;
		int begin = -(int)((uintptr_t)from % CHUNK_BYTES), end = bytes;
		if (span == 0 && begin) {
			begin += CHUNK_BYTES;
			if (rank < min((unsigned)begin, bytes))
				to[rank] = from[rank];
		}
		if (span + 1 == tile.span_count && end > begin) {
			end -= (end - begin) % CHUNK_BYTES;
			if (end + (int)rank >= 0 && end + (int)rank < (int)bytes)
				to[end + (int)rank] = from[end + (int)rank];
		}
#pragma unroll 4
		for (int at = begin + rank * CHUNK_BYTES; at < end; at += threads * CHUNK_BYTES)
			__pipeline_memcpy_async(to + at, from + at, CHUNK_BYTES);
	}
	__pipeline_commit();
	return items;
}

__device__ void tile_await()
{
	__pipeline_wait_prior(0);
	__syncthreads();
}

template <int KIND>
__global__
__launch_bounds__(BLOCK_THREADS,
		  resident_blocks(KIND)) void reduce_lines(const __grid_constant__ Plan plan)
{
	__shared__ uint4 chunks[TILE_CHUNKS];
	bool is_halted = plan.watch->halted;
	LinesWork<KIND> work(plan);
	for (;;) {
		const char *items = tile_fetch(plan, work.next_tile(), chunks);
		tile_await();
		if (is_halted || !work.fold(items, chunks))
			return;
		__syncthreads();
	}
}

template <int KIND>
__global__
__launch_bounds__(BLOCK_THREADS,
		  resident_blocks(KIND)) void reduce_segments(const __grid_constant__ Plan plan)
{
	__shared__ uint4 chunks[TILE_CHUNKS];
	__shared__ SegmentLists lists;
	bool is_halted = plan.watch->halted;
	SegmentsWork<KIND> work(plan);
	if (is_halted)
		return;
	const char *items = tile_fetch(plan, work.only_tile(), chunks);
	work.prepare(reinterpret_cast<char *>(chunks), lists);
	tile_await();
	work.fold(items, reinterpret_cast<char *>(chunks), lists);
}

template <int KIND>
void launch_as(const Plan &plan, cudaStream_t stream)
{
	auto kernel = plan.reduce.segments.count ? reduce_segments<KIND> : reduce_lines<KIND>;
	kernel<<<plan.block_count, BLOCK_THREADS, 0, stream>>>(plan);
}

} // namespace

void plain_launch(const Plan &plan, cudaStream_t stream)
{
	const reducer &reducer = plan.reduce.reducer;
	if (reducer.is_complex || plan.rule.reading >= Reading::ANY_ITEMS)
		return launch_as<GENERAL>(plan, stream);
	switch (reducer.kind) {
	case PARTIAL_INTEGER_SUM:
		return launch_as<PARTIAL_INTEGER_SUM>(plan, stream);
	case PARTIAL_SHORT_SUM:
		return launch_as<PARTIAL_SHORT_SUM>(plan, stream);
	case PARTIAL_LONG_SUM:
		return launch_as<PARTIAL_LONG_SUM>(plan, stream);
	case PARTIAL_EXTREME:
		return launch_as<PARTIAL_EXTREME>(plan, stream);
	case PARTIAL_MOMENTS:
		return launch_as<PARTIAL_MOMENTS>(plan, stream);
	case PARTIAL_INTEGER_PRODUCT:
	case PARTIAL_PRODUCT:
		return launch_as<GENERAL>(plan, stream);
	}
}
