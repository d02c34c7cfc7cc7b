/* Select: each warp evaluates a span, and copies the results of the kept items to their rows. */
#include "cuda/map/interpreter.cuh"
#include "cuda/map/keeping.cuh"

#ifndef TUNABLE
#define TUNABLE constexpr
#define SELECT_KERNEL select_spans<3>
#endif

namespace
{

/* Three blocks whose warps have this much fit a multiprocessor of Hopper. */
constexpr unsigned WANTED_SPAN_BYTES = 8 * KIB + KIB / 2;

unsigned most_span_bytes = LEAST_AREA_BYTES;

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

/* Up to this many rows, each lane copies its own. For more, the warp copies a lane's at a time, so
 * that its stores lie together. */
constexpr unsigned MOST_SPARSE_ROWS = 64;

template <typename Item>
__device__ void rows_write(const StretchResults &results, unsigned count, unsigned bits,
			   const Kept &kept, uint64_t origin, bool clears)
{
	auto out = reinterpret_cast<Item *>(origin);
	global_assume(out);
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

/* The results at this place of the areas, for the span's items from number `done` on. */
__device__ StretchResults results_from(const Program &program, const Span &span, unsigned done,
				       unsigned at)
{
	unsigned strip_log2 = __ffs(program.strip_items) - 1;
	return {span.area + (done >> strip_log2) * program.area_bytes + at, strip_log2,
		program.area_bytes};
}

__device__ __forceinline__ void span_keep(const Program &program, const select_step &select,
					  const TileStatus<KeptCount> &status, Span span)
{
	shared_assume(span.area);
	auto bits_from = [&](unsigned done) {
		return condition_bits(results_from(program, span, done, program.results_at[0]),
				      min(span.count - done, STRETCH_ITEMS));
	};
	unsigned own = 0;
#pragma unroll 1
	for (unsigned done = 0; done < span.count; done += STRETCH_ITEMS)
		own += __popc(bits_from(done));
	Keeper keeper = Keeper::begin(select, status, own);
#pragma unroll 1
	for (unsigned done = 0; done < span.count && keeper.capacity; done += STRETCH_ITEMS) {
		unsigned count = min(span.count - done, STRETCH_ITEMS), bits = bits_from(done);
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

template <unsigned SELECT_BLOCKS>
__global__ __launch_bounds__(BLOCK_THREADS, SELECT_BLOCKS) void select_spans(
	const __grid_constant__ ProgramParameter parameter,
	const __grid_constant__ select_step select, unsigned strips, unsigned ahead,
	const __grid_constant__ TileStatus<KeptCount> status, const Watch *watch)
{
	extern __shared__ uint4 areas[];
	bool is_halted = watch->halted;
	const Program &program = program_open(parameter);
	auto own_span = [&] {
		return Span::of_warp(program, areas, strips, select.first,
				     select.first + select.count);
	};
	Span span = own_span();
	span.fetch(program);
	span.prefetch(program, ahead, select.first + select.count);
	strip_await();
	if (is_halted)
		return;
	for (; span.count; span = span.after_first_strip(program))
		strip_run(program, span.area);
	/* Finding the span again leaves its registers to the interpreter. */
	span_keep(program, select, status, own_span());
}

TUNABLE unsigned SELECT_AHEAD_BYTES = 0;
constexpr unsigned MOST_SPAN_ITEMS = 4096;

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
	if (shared_memory_ask(SELECT_KERNEL, BLOCK_WARPS * WANTED_SPAN_BYTES))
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
	auto kernel = SELECT_KERNEL;
	kernel<<<(unsigned)tiles, BLOCK_THREADS, BLOCK_WARPS * strips * program.area_bytes,
		 stream>>>(parameter, step.select, strips,
			   items_in_bytes(program, SELECT_AHEAD_BYTES), tile_status, watch);
	return cudaGetLastError();
}
