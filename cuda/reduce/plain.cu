/* The kernels that reduce items which lie in global memory. */
#include <cuda_pipeline_primitives.h>

#include "cuda/reduce/lines.cuh"
#include "cuda/reduce/segments.cuh"
#include "cuda/runtime/early_launch.cuh"

namespace
{

#if __CUDA_ARCH__ >= 800
constexpr bool MAY_HAVE_SIX_BLOCKS = true;
#else
constexpr bool MAY_HAVE_SIX_BLOCKS = false;
#endif

/* Six tiles fit a multiprocessor of Hopper, but larger partials need more registers than that
 * leaves.
 */
template <int KIND, dtype DTYPE>
constexpr unsigned resident_blocks(Folder<KIND, DTYPE>, bool has_segments)
{
	unsigned wanted = KIND == ANY_KIND          ? 3
			  : KIND == PARTIAL_MOMENTS ? 4
						    : 5 + (has_segments && DTYPE);
	return MAY_HAVE_SIX_BLOCKS ? wanted : 1;
}

constexpr unsigned TILE_CHUNKS = (PLAIN_TILE_BYTES + 2 * TILE_SLACK_BYTES) / CHUNK_BYTES;

/* Starts to copy the aligned chunks that hold `bytes` from `from`, some of which each of THREADS
 * takes. `to` is as far from a multiple of 16 as `from`. */
template <unsigned THREADS, unsigned AT_ONCE>
__device__ __forceinline__ void chunks_fetch(const char *from, char *to, int bytes, unsigned rank)
{
	constexpr int STRIDE = THREADS * CHUNK_BYTES;
#pragma unroll 1
	for (int at = rank * CHUNK_BYTES - (uintptr_t)from % CHUNK_BYTES; at < bytes;
	     at += AT_ONCE * STRIDE) {
		const char *own_from = from + at;
#pragma unroll
		for (int k = 0; k < (int)AT_ONCE; k++)
			if (k * STRIDE < bytes - at)
				__pipeline_memcpy_async(to + at + k * STRIDE, own_from + k * STRIDE,
							CHUNK_BYTES);
	}
}

/* For a tile whose chunks pass an end of the input. It reads only items, and those outside whole
 * chunks by bytes. */
__device__ void end_tile_fetch(const Plan &plan, const Tile &tile, const char *first, char *items)
{
	unsigned bytes = tile.span_items * plan.item_bytes;
#pragma unroll 1
	for (unsigned span = 0; span < tile.span_count; span++) {
		const char *from = first + span * plan.reduce.pitch * plan.item_bytes;
		char *to = items + span * plan.row_bytes;
		bool is_first = span == 0, is_last = span + 1 == tile.span_count;
		unsigned head = is_first ? min_u64(-(uintptr_t)from % CHUNK_BYTES, bytes) : 0;
		unsigned tail =
			is_last ? min_u64((uintptr_t)(from + bytes) % CHUNK_BYTES, bytes - head)
				: 0;
		if (head + tail < bytes)
			chunks_fetch<BLOCK_THREADS, 1>(from + head, to + head, bytes - head - tail,
						       threadIdx.x);
		unsigned at = threadIdx.x < head ? threadIdx.x : bytes - 1 - (threadIdx.x - head);
		if (threadIdx.x < head + tail)
			to[at] = from[at];
	}
}

/* Starts to copy a tile, and returns where its first item will be. Asking the L2 cache for later
 * tiles too would slow rows of 1,024 float32 from 236 to 268 us a GiB (H200). */
__device__ __forceinline__ const char *tile_fetch(const Plan &plan, const Tile &tile, uint4 *chunks)
{
	const char *first = plan.in + tile.first_item * plan.item_bytes;
	unsigned skew = (uintptr_t)first % CHUNK_BYTES, bytes = tile.span_items * plan.item_bytes;
	char *items = reinterpret_cast<char *>(chunks) + skew;
	uint64_t pitch_bytes = plan.has_whole_rows() ? 0 : plan.reduce.pitch * plan.item_bytes;
	const char *end = first + (tile.span_count - 1) * pitch_bytes + bytes;
	if (!tile.span_count || first - skew < plan.in || end > plan.last_chunk_end) {
		end_tile_fetch(plan, tile, first, items);
	} else if (plan.has_whole_rows()) {
		chunks_fetch<BLOCK_THREADS, 9>(first, items, bytes, threadIdx.x);
	} else {
#pragma unroll 1
		for (unsigned span = own_warp(); span < tile.span_count; span += BLOCK_WARPS)
			chunks_fetch<WARP_THREADS, 3>(first + span * pitch_bytes,
						      items + span * plan.row_bytes, bytes,
						      own_lane());
	}
	__pipeline_commit();
	return items;
}

__device__ void tile_await()
{
	__pipeline_wait_prior(0);
	__syncthreads();
}

template <typename Folder>
__global__ __launch_bounds__(BLOCK_THREADS, resident_blocks(Folder{}, false)) void reduce_lines(
	const __grid_constant__ Plan plan)
{
	__shared__ uint4 chunks[TILE_CHUNKS];
	earlier_kernel_await();
	bool is_halted = plan.watch->halted;
	for (LinesWork<Folder> work(plan, blockIdx.x);; __syncthreads()) {
		const char *items = tile_fetch(plan, work.tile(), chunks);
		tile_await();
		if (is_halted)
			return;
		work.fold(items, chunks);
		if (!work.advance())
			return;
	}
}

template <typename Folder>
__global__ __launch_bounds__(BLOCK_THREADS, resident_blocks(Folder{}, true)) void reduce_segments(
	const __grid_constant__ Plan plan)
{
	__shared__ uint4 chunks[TILE_CHUNKS];
	__shared__ SegmentLists lists;
	earlier_kernel_await();
	bool is_halted = plan.watch->halted;
	SegmentsWork<Folder> work(plan);
	if (is_halted)
		return;
	const char *items = tile_fetch(plan, work.tile(), chunks);
	work.prepare(reinterpret_cast<char *>(chunks), lists);
	tile_await();
	work.fold(items, reinterpret_cast<char *>(chunks), lists);
}

/* With the first of these folders that suits the plan. */
template <typename Folder, typename... Others>
void launch_by(const Plan &plan, cudaStream_t stream)
{
	if constexpr (sizeof...(Others) > 0)
		if (!Folder::suits(plan))
			return launch_by<Others...>(plan, stream);
	auto kernel = plan.reduce.segments.count ? reduce_segments<Folder> : reduce_lines<Folder>;
	launch_early(kernel, plan.unit_count, stream, plan);
}

} // namespace

void plain_launch(const Plan &plan, cudaStream_t stream)
{
	launch_by<SingleSums, DoubleSums, SingleExtremes, SingleMoments,
		  Folder<PARTIAL_INTEGER_SUM>, Folder<PARTIAL_SHORT_SUM>, Folder<PARTIAL_LONG_SUM>,
		  Folder<PARTIAL_EXTREME>, Folder<PARTIAL_MOMENTS>, Folder<ANY_KIND>>(plan, stream);
}
