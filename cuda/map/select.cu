/* Select: each warp evaluates a span, and copies the results of the kept items to their rows. */
#include "cuda/map/interpreter.cuh"
#include "cuda/map/keeping.cuh"
#include "cuda/map/plain_select.cuh"

namespace
{

/* This many blocks whose warps have this much fit a multiprocessor of Hopper. Three smaller ones
 * spill registers, and are as quick for float32 but 6% slower for float64 (H200). */
constexpr unsigned SELECT_BLOCKS = 2, WANTED_SPAN_BYTES = 13 * KIB;

unsigned most_span_bytes = LEAST_AREA_BYTES;

constexpr unsigned MOST_STRETCHES = 4, MOST_SPAN_ITEMS = MOST_STRETCHES * STRETCH_ITEMS;

/* Where one result of a stretch's items lies. */
struct StretchResults {
	const char *first;
	unsigned strip_log2, area_bytes;

	template <typename Item>
	__device__ const Item *find(unsigned item) const
	{
		unsigned strip = item >> strip_log2;
		return reinterpret_cast<const Item *>(first + strip * area_bytes) +
		       (item - (strip << strip_log2));
	}
};

__device__ unsigned condition_bits(const StretchResults &conditions, unsigned count)
{
	unsigned first = own_lane() * WORD_ITEMS, bits = 0;
	if (first + WORD_ITEMS <= count)
		return chunks_nonzero_bits<uint8_t>(
			reinterpret_cast<const uint4 *>(conditions.find<uint8_t>(first)));
#pragma unroll 1
	for (unsigned i = first; i < count; i++)
		bits |= (unsigned)(*conditions.find<uint8_t>(i) != 0) << (i - first);
	return bits;
}

template <typename Item>
__device__ void rows_write(const StretchResults &results, unsigned count, unsigned bits,
			   const Kept &kept, uint64_t origin, bool clears)
{
	auto out = reinterpret_cast<Item *>(origin);
	global_assume(out);
	if (clears)
		kept.spare_rows_clear(out);
	constexpr unsigned TOGETHER = 4;
	kept.rows_write<TOGETHER>(
		out, bits, count, 1U << results.strip_log2 < TOGETHER * WORD_ITEMS,
		[&](unsigned item, unsigned beyond) { return results.find<Item>(item)[beyond]; });
}

/* The results at this place of the areas, for the span's items from number `done` on. */
__device__ StretchResults results_from(const Program &program, const Span &span, unsigned done,
				       unsigned at)
{
	unsigned strip_log2 = __ffs(program.strip_items) - 1;
	return {span.area + (done >> strip_log2) * program.area_bytes + at, strip_log2,
		program.area_bytes};
}

__device__ __forceinline__ void span_keep(const Program &program, const select_step &select,
					  const TileStatus<KeptCount> &status, const Span &span)
{
	unsigned words[MOST_STRETCHES] = {}, own = 0;
#pragma unroll
	for (unsigned k = 0, done = 0; k < MOST_STRETCHES; k++, done += STRETCH_ITEMS)
		if (done < span.count) {
			words[k] = condition_bits(
				results_from(program, span, done, program.results_at[0]),
				min(span.count - done, STRETCH_ITEMS));
			own += __popc(words[k]);
		}
	Keeper keeper = Keeper::begin(select, status, own);
#pragma unroll 1
	for (unsigned done = 0; done < span.count && keeper.capacity; done += STRETCH_ITEMS) {
		unsigned count = min(span.count - done, STRETCH_ITEMS), bits = words[0];
#pragma unroll
		for (unsigned k = 1; k < MOST_STRETCHES; k++)
			words[k - 1] = words[k];
		Kept kept = keeper.next(select, span.first + done, count, bits);
#pragma unroll 1
		for (unsigned i = 0; i < program.target_count; i++) {
			const View &target = program.views()[program.source_count + i];
			with_unit(target.item_log2, [&](auto item) {
				rows_write<decltype(item)>(
					results_from(program, span, done, target.at), count, bits,
					kept, target.origin, select.cleared_targets >> i & 1);
			});
		}
	}
}

__global__ __launch_bounds__(BLOCK_THREADS, SELECT_BLOCKS) void select_spans(
	const __grid_constant__ ProgramParameter parameter,
	const __grid_constant__ select_step select, unsigned strips, unsigned ahead,
	const __grid_constant__ TileStatus<KeptCount> status, const Watch *watch)
{
	const Program &program = program_open(parameter);
	Span span = Span::of_warp(program, strips, select.first, select.first + select.count);
	strip_fetch(program, span.area, span.first, span.count);
	span.prefetch(program, ahead, select.first + select.count);
	bool is_halted = watch->halted;
	strip_await();
	if (is_halted)
		return;
	if (span.count)
		strip_run(program, span.area, strips);
	span = Span::of_warp(program, strips, select.first, select.first + select.count);
	span_keep(program, select, status, span);
}

/* A lane's items must lie in one strip. */
unsigned span_strips(const Program &program)
{
	if (program.strip_items < WORD_ITEMS)
		return 1;
	return min_u64(most_span_bytes / program.area_bytes, MOST_SPAN_ITEMS / program.strip_items);
}

} // namespace

void select_open()
{
	most_span_bytes = WANTED_SPAN_BYTES;
	while (most_span_bytes > LEAST_AREA_BYTES &&
	       !shared_memory_ask(select_spans, BLOCK_WARPS * most_span_bytes))
		most_span_bytes -= KIB;
}

cudaError_t select_launch(const step &step, const Watch *watch, LaneTileStatus *lane_tile_status,
			  size_t *scratch_bytes, cudaStream_t stream)
{
	PlainSelect plain = {};
	if (PlainSelect::find(*step.evaluation, &plain))
		return plain_select_launch(step, plain, watch, lane_tile_status, scratch_bytes,
					   stream);
	Translation translation(*step.evaluation, most_span_bytes);
	const Program &program = translation.program();
	unsigned strips = span_strips(program);
	uint64_t tiles = divide_up(step.select.count, BLOCK_WARPS * strips * program.strip_items);
	Carver carver{static_cast<char *>(step.scratch)};
	/* With fewer rows the select may turn out plain, and its scratch must not grow then. */
	uint64_t most_tiles = max_u64(tiles, divide_up(step.select.count, LEAST_PLAIN_TILE_ITEMS));
	auto tile_status = TileStatus<KeptCount>::carve(carver, step.scratch ? tiles : most_tiles);
	char *program_scratch = carver.take<char>(program_scratch_bytes(*step.evaluation));
	*scratch_bytes = carver.used_bytes;
	if (!step.scratch)
		return cudaSuccess;

	ProgramParameter parameter;
	cudaError_t status = translation.deliver(program_scratch, stream, &parameter);
	if (status == cudaSuccess)
		status = tile_status_begin(&tile_status, tiles, lane_tile_status, stream);
	if (status != cudaSuccess)
		return status;
	select_spans<<<(unsigned)tiles, BLOCK_THREADS, BLOCK_WARPS * strips * program.area_bytes,
		       stream>>>(parameter, step.select, strips, prefetch_items(program),
				 tile_status, watch);
	return cudaGetLastError();
}
