/* Maps: each warp evaluates a few strips, and stores their results. */
#include "cuda/map/interpreter.cuh"

#ifndef TUNABLE
#define TUNABLE constexpr
#define KERNEL map_strips<5>
#endif

namespace
{

constexpr unsigned MAP_WARPS = 4, MAP_THREADS = MAP_WARPS * WARP_THREADS;

/* What every GPU gives a block that does not ask for more. */
TUNABLE unsigned MAP_AREA_BYTES = (48 * KIB - MAX_PASSED_BYTES) / MAP_WARPS;

/* A warp takes further strips while their areas fit this much, which lets a multiprocessor of
 * Hopper hold as many warps as it has registers for. */
TUNABLE unsigned MAP_SPAN_BYTES = 8 * KIB, MOST_SPAN_STRIPS = 8;

TUNABLE unsigned MAP_AHEAD_BYTES = 0;

/* With fewer, warps take single strips, so as to spread over the GPU. */
constexpr uint64_t LEAST_SPANS = 8192;

template <unsigned MAP_BLOCKS>
__global__ __launch_bounds__(MAP_THREADS, MAP_BLOCKS) void map_strips(
	const __grid_constant__ ProgramParameter parameter, map_step map, unsigned strips,
	unsigned ahead, const Watch *watch)
{
	extern __shared__ uint4 areas[];
	bool is_halted = watch && watch->halted;
	const Program &program = program_open(parameter);
	Span span = Span::of_warp(program, areas, strips, map.first, map.first + map.count);
	span.fetch(program);
	span.prefetch(program, ahead, map.first + map.count);
	strip_await();
	if (is_halted)
		return;
	for (; span.count; span = span.after_first_strip(program)) {
		strip_run(program, span.area);
		strip_store(program, span.area, span.first, span.first_strip_count(program));
	}
}

} // namespace

cudaError_t map_launch(const step &step, const Watch *watch, cudaStream_t stream)
{
	Translation translation(*step.evaluation, MAP_AREA_BYTES);
	const Program &program = translation.program();
	ProgramParameter parameter;
	cudaError_t status = translation.deliver(step.scratch, stream, &parameter);
	if (status != cudaSuccess)
		return status;
	uint64_t strips = min_u64(MAP_SPAN_BYTES / program.area_bytes, MOST_SPAN_STRIPS);
	strips = max_u64(min_u64(strips, step.map.count / program.strip_items / LEAST_SPANS), 1);
	uint64_t block_items = MAP_WARPS * strips * program.strip_items;
	for (uint64_t done = 0, count; done < step.map.count; done += count) {
		count = min_u64(step.map.count - done, block_items * INT32_MAX);
		auto kernel = KERNEL;
		kernel<<<(unsigned)divide_up(count, block_items), MAP_THREADS,
			 MAP_WARPS * strips * program.area_bytes, stream>>>(
			parameter, map_step{step.map.first + done, count}, (unsigned)strips,
			items_in_bytes(program, MAP_AHEAD_BYTES), watch);
	}
	return cudaGetLastError();
}
