/* Maps: each warp evaluates a few strips, and stores their results. */
#include "cuda/map/interpreter.cuh"

namespace
{

constexpr unsigned MAP_WARPS = 4, MAP_THREADS = MAP_WARPS * WARP_THREADS;

/* What every GPU gives a block that does not ask for more. */
constexpr unsigned MAP_AREA_BYTES = (48 * KIB - MAX_PASSED_BYTES) / MAP_WARPS;

/* A warp takes further strips while their areas fit this much, which lets a multiprocessor of
 * Hopper hold as many warps as it has registers for. */
constexpr unsigned MAP_SPAN_BYTES = 10 * KIB, MOST_SPAN_STRIPS = 8;

/* With fewer, warps take single strips, so as to spread over the GPU. */
constexpr uint64_t LEAST_SPANS = 8192;

/* With registers for 6, spills make a * x + y take 860 us and not 745, for 2^28 float32 (H200). */
constexpr unsigned MAP_BLOCKS = 5;

__global__ __launch_bounds__(MAP_THREADS, MAP_BLOCKS) void map_strips(
	const __grid_constant__ ProgramParameter parameter, map_step map, unsigned strips,
	unsigned ahead, const Watch *watch)
{
	const Program &program = program_open(parameter);
	Span span = Span::of_warp(program, strips, map.first, map.first + map.count);
	strip_fetch(program, span.area, span.first, span.count);
	span.prefetch(program, ahead, map.first + map.count);
	bool is_halted = watch && watch->halted;
	strip_await();
	if (is_halted || !span.count)
		return;
	strip_run(program, span.area, strips);
	span = Span::of_warp(program, strips, map.first, map.first + map.count);
	strip_store(program, span.area, span.first, span.count);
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
		map_strips<<<(unsigned)divide_up(count, block_items), MAP_THREADS,
			     MAP_WARPS * strips * program.area_bytes, stream>>>(
			parameter, map_step{step.map.first + done, count}, (unsigned)strips,
			prefetch_items(program), watch);
	}
	return cudaGetLastError();
}
