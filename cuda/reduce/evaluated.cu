/* The kernel that reduces an expression. It holds the interpreter once, for every reduction and
 * shape: warps evaluate a tile strip by strip, and the block folds it as it would an input's. */
#include "cuda/map/interpreter.cuh"
#include "cuda/reduce/lines.cuh"
#include "cuda/reduce/segments.cuh"

namespace
{

constexpr unsigned TILE_ROOM_BYTES = EVALUATED_TILE_BYTES + TILE_SLACK_BYTES;

/* Two blocks with areas of this size fit a multiprocessor of Hopper. */
constexpr unsigned WANTED_AREA_BYTES = 11 * KIB;

unsigned most_area_bytes = LEAST_AREA_BYTES;

#if __CUDA_ARCH__ >= 800
constexpr unsigned RESIDENT_BLOCKS = 3;
#else
constexpr unsigned RESIDENT_BLOCKS = 1;
#endif

/* May copy the rest of the last chunk too, which the tile has room for. */
__device__ void strip_copy(const char *from, char *to, unsigned bytes, bool is_by_chunks)
{
	if (is_by_chunks) {
#pragma unroll 2
		for (unsigned at = own_lane() * CHUNK_BYTES; at < bytes;
		     at += WARP_THREADS * CHUNK_BYTES)
			*reinterpret_cast<uint4 *>(to + at) =
				*reinterpret_cast<const uint4 *>(from + at);
	} else if (own_lane() < bytes) {
		to[own_lane()] = from[own_lane()];
	}
}

__global__ __launch_bounds__(BLOCK_THREADS, RESIDENT_BLOCKS) void reduce_evaluated(
	const __grid_constant__ Plan plan, const __grid_constant__ ProgramParameter parameter)
{
	extern __shared__ uint4 areas[];
	__shared__ SegmentLists lists;
	if (plan.watch->halted)
		return;
	const Program &program = program_open(parameter);
	char *area = reinterpret_cast<char *>(areas) + own_warp() * program.area_bytes;
	char *items = reinterpret_cast<char *>(areas) + BLOCK_WARPS * program.area_bytes;
	bool has_segments = plan.reduce.segments.count;
	LinesWork<GENERAL> work(plan);
	for (bool has_more = true; has_more;) {
		Tile tile =
			has_segments ? SegmentsWork<GENERAL>(plan).only_tile() : work.next_tile();
		unsigned strip_log2 = __ffs(program.strip_items) - 1;
		unsigned span_strips = (tile.span_items + program.strip_items - 1) >> strip_log2;
#pragma unroll 1
		for (unsigned strip = own_warp(); strip < tile.span_count * span_strips;
		     strip += BLOCK_WARPS) {
			unsigned span = tile.span_count == 1 ? 0 : strip / span_strips;
			unsigned first = (strip - span * span_strips) << strip_log2;
			unsigned count = min(tile.span_items - first, 1U << strip_log2);
			strip_fetch(program, area,
				    tile.first_item + span * plan.reduce.pitch + first, count);
			strip_await();
			strip_run(program, area);
			const char *results = area + program.results_at[0];
			if (plan.folds_strips)
				work.strip_fold(results, first, count);
			else
				strip_copy(results,
					   items + span * plan.row_bytes + first * plan.item_bytes,
					   count * plan.item_bytes,
					   plan.item_bytes << strip_log2 >= CHUNK_BYTES);
		}
		if (has_segments) {
			SegmentsWork<GENERAL> segments(plan);
			segments.prepare(items, lists);
			__syncthreads();
			return segments.fold(items, items, lists);
		}
		if (plan.folds_strips) {
			has_more = work.strips_end(lists.room);
		} else {
			__syncthreads();
			has_more = work.fold(items, items);
			__syncthreads();
		}
	}
}

} // namespace

void reduce_open()
{
	auto ask = [](unsigned area_bytes) {
		return shared_memory_ask(reduce_evaluated,
					 BLOCK_WARPS * area_bytes + TILE_ROOM_BYTES);
	};
	if (ask(WANTED_AREA_BYTES))
		most_area_bytes = WANTED_AREA_BYTES;
	else
		ask(LEAST_AREA_BYTES);
}

cudaError_t evaluated_launch(Plan plan, const evaluation &evaluation, void *program_scratch,
			     cudaStream_t stream)
{
	Translation translation(evaluation, most_area_bytes);
	ProgramParameter parameter;
	cudaError_t status = translation.deliver(program_scratch, stream, &parameter);
	if (status != cudaSuccess)
		return status;
	plan.folds_strips =
		!plan.reduce.segments.count && plan.reduce.pitch == 1 && plan.tile_slabs == 1;
	unsigned shared_bytes = BLOCK_WARPS * translation.program().area_bytes +
				(plan.folds_strips ? 0 : TILE_ROOM_BYTES);
	reduce_evaluated<<<plan.block_count, BLOCK_THREADS, shared_bytes, stream>>>(plan,
										    parameter);
	return cudaGetLastError();
}
