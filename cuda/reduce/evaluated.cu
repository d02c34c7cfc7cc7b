/* The kernel that reduces an expression. It holds the interpreter once, for every reduction and
 * shape. Where a strip holds whole rows, each warp folds its strips where they lie. Otherwise warps
 * copy them into a tile, which the block folds as it would an input's. */
#include "cuda/map/interpreter.cuh"
#include "cuda/reduce/lines.cuh"
#include "cuda/reduce/segments.cuh"

namespace
{

constexpr unsigned TILE_ROOM_BYTES = EVALUATED_TILE_BYTES + TILE_SLACK_BYTES;

/* Two blocks with areas of this size fit a multiprocessor of Hopper. */
constexpr unsigned WANTED_AREA_BYTES = 11 * KIB;

/* Along a long line, a warp takes as many strips at a time as fit this. A sum of 2^28 maxima of
 * float32 then takes 334 us, and 371 with half as much (H200). */
constexpr unsigned SPAN_BYTES = 8 * KIB;

unsigned most_area_bytes = LEAST_AREA_BYTES;

/* With registers for three, spills around the interpreter cost most shapes more than the further
 * warps gain. */
constexpr unsigned RESIDENT_BLOCKS = 2;

/* Of a block whose warps each work alone. */
constexpr unsigned STRIP_WARPS = 4;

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

__device__ char *shared_memory()
{
	extern __shared__ uint4 areas[];
	return reinterpret_cast<char *>(areas);
}

/* Each warp has one area, or two so that it can fetch a strip while it runs another. */
struct Areas {
	unsigned warp_bytes, second_at; /* which is 0 if there is one */
	/* For a long line, the warp has this many areas, and after them a partial for each lane. */
	unsigned span_strips, partials_at;

	__device__ char *own(unsigned at) const
	{
		return shared_memory() + own_warp() * warp_bytes + at;
	}
	__device__ char *after() const
	{
		return shared_memory() + BLOCK_WARPS * warp_bytes;
	}
};

/* Evaluates the strip that was last fetched, at `at`, and gives its results to `use`. As soon as it
 * can, it calls `fetch_next` with the area for the next one. */
template <typename FetchNext, typename Use>
__device__ __forceinline__ void strip_take(const Program &program, const Areas &own_areas,
					   unsigned &at, FetchNext fetch_next, Use use)
{
	strip_await();
	if (own_areas.second_at)
		fetch_next(own_areas.own(at ^ own_areas.second_at));
	strip_run(program, own_areas.own(at));
	use(own_areas.own(at) + program.results_at[0]);
	if (!own_areas.second_at)
		fetch_next(own_areas.own(0));
	at ^= own_areas.second_at;
}

/* Folds all tiles but the last of a line whose tiles are whole strips, a span of them at a time.
 * The interpreter leaves few registers, so the partials wait in shared memory. */
template <typename Folder>
__device__ __forceinline__ void spans_fold(const Plan &plan, const Program &program,
					   const Areas &own_areas,
					   LinesWork<Folder, WARP_THREADS> &work)
{
	const reduce_step &reduce = plan.reduce;
	const reducer reducer = Folder::reducer_of(plan);
	unsigned strip_items = plan.tile_rows, item_bytes = Folder::item_bytes(plan);
	unsigned rows = (work.end_row - work.row - 1) & ~(strip_items - 1);
	auto span_items = [&](unsigned done) {
		return min(rows - done, own_areas.span_strips * strip_items);
	};
	char *partials = own_areas.own(own_areas.partials_at);
	partial_store(&reducer, partials, own_lane(), partial_begin(&reducer));
#pragma unroll 1
	for (unsigned done = 0; done < rows;) {
		unsigned count = span_items(done);
		strip_fetch(program, own_areas.own(0), work.first_item + done, count);
		Span{nullptr, work.first_item + done, count}.prefetch(
			program, count, work.first_item + (work.end_row - work.row));
		strip_await();
		strip_run(program, own_areas.own(0), count >> (__ffs(strip_items) - 1));
		const char *items = own_areas.own(program.results_at[0]) + own_lane() * item_bytes;
		partial so_far = partial_load(&reducer, partials, own_lane());
#pragma unroll 1
		for (unsigned end = done + span_items(done); done < end;
		     done += strip_items, items += program.area_bytes) {
			Run run = {items, strip_items / WARP_THREADS, WARP_THREADS * item_bytes,
				   reduce.first_position +
					   (work.row + done + own_lane()) * reduce.position_stride,
				   WARP_THREADS * reduce.position_stride};
			so_far = partial_merge(&reducer, so_far, Folder::fold(plan, run));
		}
		partial_store(&reducer, partials, own_lane(), so_far);
	}
	work.skip(rows, partial_load(&reducer, partials, own_lane()));
}

template <typename Folder>
__device__ __forceinline__ void strips_fold(const Plan &plan, const Program &program,
					    const Areas &own_areas)
{
	unsigned unit = blockIdx.x * STRIP_WARPS + own_warp(), at = 0;
	if (unit >= plan.unit_count)
		return;
	LinesWork<Folder, WARP_THREADS> work(plan, unit);
	if constexpr (!Folder::IS_GENERAL)
		if (own_areas.span_strips)
			spans_fold(plan, program, own_areas, work);
	/* A short tile is fetched with the items that follow it, which does no harm. */
	auto fetch = [&](char *area, uint64_t first) {
		unsigned left = plan.item_end - first;
		strip_fetch(program, area, first,
			    min(plan.tile_slabs * plan.tile_rows * plan.tile_columns.value, left));
	};
	fetch(own_areas.own(0), work.first_item);
	do {
		bool has_next = work.has_later_tiles();
		strip_take(
			program, own_areas, at,
			[&](char *area) {
				if (has_next)
					fetch(area, work.next_first_item());
			},
			[&](const char *results) { work.fold(results, nullptr); });
	} while (work.advance());
}

/* A barrier must follow. It is a function apart, so that its caller's values are put aside once
 * for the whole tile. */
__device__ __noinline__ void tile_evaluate(const Program &program, Areas own_areas, Tile tile,
					   uint64_t pitch, unsigned row_bytes, unsigned item_bytes)
{
	unsigned strip_log2 = __ffs(program.strip_items) - 1, at = 0;
	unsigned span_strips = (tile.span_items + program.strip_items - 1) >> strip_log2;
	/* Calls `use` with a strip's span, its first item in that, and its count. */
	auto place = [&](unsigned strip, auto use) {
		unsigned span = span_strips == 1       ? strip
				: tile.span_count == 1 ? 0
						       : strip / span_strips;
		unsigned first = (strip - span * span_strips) << strip_log2;
		if (strip < tile.span_count * span_strips)
			use(span, first, min(tile.span_items - first, 1U << strip_log2));
	};
	auto fetch = [&](char *area, unsigned strip) {
		place(strip, [&](unsigned span, unsigned first, unsigned count) {
			strip_fetch(program, area, tile.first_item + span * pitch + first, count);
		});
	};
	auto copy = [&](const char *results, unsigned strip) {
		place(strip, [&](unsigned span, unsigned first, unsigned count) {
			strip_copy(results,
				   own_areas.after() + span * row_bytes + first * item_bytes,
				   count * item_bytes, item_bytes << strip_log2 >= CHUNK_BYTES);
		});
	};
	if (!span_strips)
		return;
	fetch(own_areas.own(0), own_warp());
#pragma unroll 1
	for (unsigned strip = own_warp(); strip < tile.span_count * span_strips;
	     strip += BLOCK_WARPS)
		strip_take(
			program, own_areas, at,
			[&](char *area) { fetch(area, strip + BLOCK_WARPS); },
			[&](const char *results) { copy(results, strip); });
}

/* Strips are fetched by whole chunks if they begin and end at multiples of this. */
constexpr unsigned ALIGNED_ITEMS = CHUNK_BYTES;

/* Takes in items at both ends of a tile of whole rows, and returns how many at its start. */
__device__ unsigned tile_widen(const Plan &plan, Tile &tile)
{
	if (!plan.has_whole_rows())
		return 0;
	unsigned before = tile.first_item % ALIGNED_ITEMS;
	tile.first_item -= before;
	tile.span_items =
		min_u64((before + tile.span_items + ALIGNED_ITEMS - 1) & ~(ALIGNED_ITEMS - 1),
			plan.item_end - tile.first_item);
	return before;
}

template <typename Folder>
__device__ __forceinline__ void fold_by(const Plan &plan, const Program &program,
					const Areas &own_areas, SegmentLists &lists)
{
	auto evaluate = [&](const Tile &tile) {
		tile_evaluate(program, own_areas, tile, plan.reduce.pitch, plan.row_bytes,
			      plan.item_bytes);
		__syncthreads();
	};
	char *items = own_areas.after();
	if (plan.unit_threads == WARP_THREADS)
		return strips_fold<Folder>(plan, program, own_areas);
	if (plan.reduce.segments.count) {
		SegmentsWork<Folder> work(plan);
		Tile tile = work.tile();
		unsigned added_before = tile_widen(plan, tile);
		char *memory = items + 2 * ALIGNED_ITEMS * plan.item_bytes;
		work.prepare(memory, lists);
		evaluate(tile);
		return work.fold(items + added_before * plan.item_bytes, memory, lists);
	}
	for (LinesWork<Folder> work(plan, blockIdx.x);; __syncthreads()) {
		evaluate(work.tile());
		work.fold(items, items);
		if (!work.advance())
			return;
	}
}

__global__ __launch_bounds__(BLOCK_THREADS, RESIDENT_BLOCKS) void reduce_evaluated(
	const __grid_constant__ Plan plan, const __grid_constant__ ProgramParameter parameter,
	const __grid_constant__ Areas own_areas)
{
	__shared__ SegmentLists lists;
	bool is_halted = plan.watch->halted;
	const Program &program = program_open(parameter);
	if (is_halted)
		return;
	if (SingleSums::suits(plan))
		fold_by<SingleSums>(plan, program, own_areas, lists);
	else if (DoubleSums::suits(plan))
		fold_by<DoubleSums>(plan, program, own_areas, lists);
	else if (plan.unit_threads == WARP_THREADS && Folder<PARTIAL_INTEGER_SUM>::suits(plan))
		strips_fold<Folder<PARTIAL_INTEGER_SUM>>(plan, program, own_areas);
	else if (plan.unit_threads == WARP_THREADS && SingleExtremes::suits(plan))
		strips_fold<SingleExtremes>(plan, program, own_areas);
	else if (plan.unit_threads == WARP_THREADS && SingleMoments::suits(plan))
		strips_fold<SingleMoments>(plan, program, own_areas);
	else
		fold_by<Folder<ANY_KIND>>(plan, program, own_areas, lists);
}

Areas areas_for(const Plan &plan, const Program &program)
{
	unsigned area_bytes = program.area_bytes;
	bool has_two = 2 * area_bytes <= most_area_bytes;
	Areas areas = {(1 + has_two) * area_bytes, has_two * area_bytes};
	bool has_long_line = plan.unit_threads == WARP_THREADS && plan.reduce.pitch == 1 &&
			     plan.unit_slabs == 1 && plan.reduce.lines.length > plan.tile_rows;
	if (!has_long_line || plan.tile_rows != program.strip_items ||
	    plan.tile_rows < WARP_THREADS)
		return areas;
	areas.span_strips = max_u64(SPAN_BYTES / area_bytes, 1);
	areas.partials_at = max_u64(areas.warp_bytes, areas.span_strips * area_bytes);
	areas.warp_bytes = areas.partials_at + WARP_THREADS * partial_bytes(&plan.reduce.reducer);
	return areas;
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

unsigned evaluated_area_bytes()
{
	return most_area_bytes;
}

TileLimits evaluated_limits(const reduce_step &reduce, const Translation &translation)
{
	const lines &lines = reduce.lines;
	unsigned strip_items = translation.program().strip_items;
	bool has_lane_for_each_line = lines.inner <= min_u64(WARP_THREADS, strip_items);
	if (!reduce.segments.count && reduce.pitch == lines.inner &&
	    (has_lane_for_each_line || lines.length * lines.inner <= strip_items))
		return {strip_items * dtype_bytes(reduce.reducer.in_dtype), KIB, true,
			WARP_THREADS};
	/* The interpreter is quickest for long strips, and a row of a tile is one. */
	unsigned added_bytes = 2 * ALIGNED_ITEMS * dtype_bytes(reduce.reducer.in_dtype);
	return {EVALUATED_TILE_BYTES - (reduce.segments.count ? added_bytes : 0), 2 * KIB, true,
		BLOCK_THREADS};
}

cudaError_t evaluated_launch(const Plan &plan, const Translation &translation,
			     void *program_scratch, cudaStream_t stream)
{
	ProgramParameter parameter;
	cudaError_t status = translation.deliver(program_scratch, stream, &parameter);
	if (status != cudaSuccess)
		return status;
	Areas own_areas = areas_for(plan, translation.program());
	unsigned tile_bytes = plan.unit_threads == WARP_THREADS ? 0 : TILE_ROOM_BYTES;
	unsigned warps = tile_bytes ? BLOCK_WARPS : STRIP_WARPS;
	unsigned blocks = divide_up(plan.unit_count, warps * WARP_THREADS / plan.unit_threads);
	reduce_evaluated<<<blocks, warps * WARP_THREADS, warps * own_areas.warp_bytes + tile_bytes,
			   stream>>>(plan, parameter, own_areas);
	return cudaGetLastError();
}
