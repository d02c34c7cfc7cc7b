/* Select: each warp evaluates a span, and copies the results of the kept items to their rows. */
#include "cuda/map/interpreter.cuh"
#include "cuda/map/keeping.cuh"

#ifndef TUNABLE
#define TUNABLE constexpr
#define SELECT_BLOCKS 3
#endif

namespace
{

/* Three blocks whose warps have this much fit a multiprocessor of Hopper. */
constexpr unsigned WANTED_SPAN_BYTES = 8 * KIB + KIB / 2;

unsigned most_span_bytes = LEAST_AREA_BYTES;

/* Where one result of a span's items lies. */
struct SpanResults {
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

__device__ unsigned condition_bits(const SpanResults &conditions, unsigned count)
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

/* Up to this many rows, each lane copies its own. For more, the warp copies a lane's at a time, so
 * that its stores lie together. */
constexpr unsigned MOST_SPARSE_ROWS = 64;

template <typename Item>
__device__ void rows_write(const SpanResults &results, unsigned count, unsigned bits,
			   const Kept &kept, uint64_t origin, bool clears)
{
	auto out = reinterpret_cast<Item *>(origin);
	if (clears)
		kept.spare_rows_clear(out);
	out += kept.first_row;
	if (kept.count <= MOST_SPARSE_ROWS) {
		for (unsigned rank = kept.own_rank; bits && rank < kept.count; bits &= bits - 1)
			out[rank++] =
				*results.find<Item>(own_lane() * WORD_ITEMS + __ffs(bits) - 1);
		return;
	}
	constexpr unsigned AT_ONCE = 4;
#pragma unroll 1
	for (unsigned first = 0; first * WORD_ITEMS < count; first += AT_ONCE) {
		Item items[AT_ONCE];
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++)
			items[k] = *results.find<Item>(
				min((first + k) * WORD_ITEMS + own_lane(), count - 1));
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++) {
			unsigned word = __shfl_sync(WHOLE_WARP, bits, first + k);
			unsigned rank = __shfl_sync(WHOLE_WARP, kept.own_rank, first + k) +
					rank_among(word);
			if (word >> own_lane() & 1 && rank < kept.count)
				out[rank] = items[k];
		}
	}
}

__global__ __launch_bounds__(BLOCK_THREADS, SELECT_BLOCKS) void select_spans(
	const __grid_constant__ ProgramParameter parameter,
	const __grid_constant__ select_step select, unsigned strips,
	const TileStatus<KeptCount> status, const Watch *watch)
{
	extern __shared__ uint4 areas[];
	bool is_halted = watch->halted;
	const Program &program = program_open(parameter);
	const Span span =
		Span::of_warp(program, areas, strips, select.first, select.first + select.count);
	span.fetch(program);
	if (is_halted)
		return;
	for (Span rest = span; rest.count; rest = rest.after_first_strip(program))
		strip_run(program, rest.area);

	SpanResults results = {span.area + program.results_at[0], __ffs(program.strip_items) - 1U,
			       program.area_bytes};
	unsigned bits = condition_bits(results, span.count);
	Kept kept = kept_find(select, status, span.first, span.count, bits);
#pragma unroll 1
	for (unsigned i = 0; i < program.target_count; i++) {
		const View &target = program.views()[program.source_count + i];
		results.first = span.area + target.at;
		auto write = [&](auto item) {
			rows_write<decltype(item)>(results, span.count, bits, kept, target.origin,
						   select.cleared_targets >> i & 1);
		};
		if (target.item_log2 == 0)
			write(uint8_t{});
		else if (target.item_log2 == 1)
			write(uint16_t{});
		else if (target.item_log2 == 2)
			write(uint32_t{});
		else if (target.item_log2 == 3)
			write(uint64_t{});
		else
			write(uint4{});
	}
}

/* A lane's items must lie in one strip. */
unsigned span_strips(const Program &program)
{
	if (program.strip_items < WORD_ITEMS)
		return 1;
	return min_u64(most_span_bytes / program.area_bytes, MAX_SPAN_ITEMS / program.strip_items);
}

} // namespace

void select_open()
{
	if (shared_memory_ask(select_spans, BLOCK_WARPS * WANTED_SPAN_BYTES))
		most_span_bytes = WANTED_SPAN_BYTES;
}

cudaError_t select_launch(const step &step, const Watch *watch, LaneTileStatus *lane_tile_status,
			  size_t *scratch_bytes, cudaStream_t stream)
{
	Translation translation(*step.evaluation, most_span_bytes);
	const Program &program = translation.program();
	unsigned strips = span_strips(program);
	uint64_t tiles = divide_up(step.select.count, BLOCK_WARPS * strips * program.strip_items);
	Carver carver{static_cast<char *>(step.scratch)};
	auto tile_status = TileStatus<KeptCount>::carve(carver, tiles);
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
		       stream>>>(parameter, step.select, strips, tile_status, watch);
	return cudaGetLastError();
}
