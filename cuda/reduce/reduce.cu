/* The launches of a reduction, and the small kernels before and after its large one. */
#include "cuda/map/program.cuh"
#include "cuda/reduce/block_reduce.cuh"
#include "cuda/reduce/segments.cuh"
#include "cuda/runtime/early_launch.cuh"

namespace
{

constexpr TileLimits PLAIN_LIMITS = {PLAIN_TILE_BYTES, KIB, false, BLOCK_THREADS};

__global__ __launch_bounds__(BATCH_THREADS) void reduce_in_block(const __grid_constant__ step step,
								 const Watch *watch)
{
	if (!watch->halted)
		block_reduce(step);
}

/* The first segment from `low` to `high` that does not end before a place. Each round has several
 * loads under way, and leaves one of WAYS parts. */
template <unsigned WAYS, typename BeginOf>
__device__ uint64_t segment_search(uint64_t place, uint64_t low, uint64_t high, BeginOf begin_of)
{
	while (low < high) {
		uint64_t first = low, gap = (high - low + WAYS - 1) / WAYS, last = high - 1;
		unsigned ended = 0;
#pragma unroll
		for (unsigned k = 1; k < WAYS; k++) {
			uint64_t segment = min_u64(first + k * gap - 1, last);
			ended += begin_of(segment + 1) + segment < place;
		}
		low = min_u64(first + ended * gap, high);
		high = ended == WAYS - 1 ? high : min_u64(first + (ended + 1) * gap - 1, last);
	}
	return low;
}

/* Finds the first segment of each tile, and of one after the last. */
__global__ void first_segments_find(const __grid_constant__ Plan plan)
{
	earlier_kernel_await();
	uint64_t tile = grid_first();
	if (tile > plan.tile_count || plan.watch->halted)
		return;
	const lines &lines = plan.reduce.lines;
	const column &offsets = plan.reduce.segments;
	uint64_t place = tile * plan.tile_rows;
	uint64_t high = min_u64(lines.outer * plan.slab_segments.value, place);
	uint64_t low = min_u64(place - min_u64(place, lines.outer * lines.length), high);
	auto search_among = [&](auto *begins) {
		return segment_search<4>(place, low, high, [&](uint64_t i) { return begins[i]; });
	};
	unsigned bytes = lines.outer == 1 ? dtype_bytes(offsets.dtype) : 0;
	plan.first_segments[tile] =
		bytes == 4   ? search_among(static_cast<const uint32_t *>(offsets.items))
		: bytes == 8 ? search_among(static_cast<const uint64_t *>(offsets.items))
			     : segment_search<2>(place, low, high, [&](uint64_t i) {
				       return segment_begin(plan, i);
			       });
}

/* The edges of a line in the segment that is first in a tile, if it ends there. */
struct Seam {
	uint64_t first_edge, edge_count, column, result;

	__device__ static Seam of(const Plan &plan, uint64_t number)
	{
		uint64_t inner = plan.reduce.lines.inner;
		uint64_t tile = number / inner, column = number - tile * inner;
		if (tile >= plan.tile_count)
			return {};
		uint64_t segment = plan.first_segments[tile];
		if (segment == plan.first_segments[tile + 1])
			return {};
		uint64_t first_tile = (segment_begin(plan, segment) + segment) / plan.tile_rows;
		uint64_t first_edge = 2 * first_tile + (first_tile != tile);
		return {first_edge, 2 * tile + 1 - first_edge, column, segment * inner + column};
	}

	/* Every other edge is empty, being the first of a tile that lies within the segment. */
	__device__ partial fold(const Plan &plan, unsigned rank, unsigned threads) const
	{
		const reducer &reducer = plan.reduce.reducer;
		partial own = partial_begin(&reducer);
#pragma unroll 2
		for (uint64_t k = 2 * rank; k <= edge_count; k += 2 * threads) {
			uint64_t edge = first_edge + min_u64(k, edge_count - 1);
			own = partial_merge(&reducer, own,
					    partial_load(&reducer, plan.edges,
							 edge * plan.reduce.lines.inner + column));
		}
		return own;
	}
};

/* A thread joins this many edges itself, and a warp this many for each lane. */
constexpr unsigned FEW_EDGES = 12;

__global__ __launch_bounds__(BLOCK_THREADS) void seams_join(const __grid_constant__ Plan plan)
{
	__shared__ uint64_t room[BLOCK_WARPS * MAX_PARTIAL_WORDS];
	__shared__ unsigned longest_lanes[BLOCK_WARPS];
	earlier_kernel_await();
	if (plan.watch->halted)
		return;
	const reducer &reducer = plan.reduce.reducer;
	uint64_t first = (uint64_t)blockIdx.x * BLOCK_THREADS;
	Seam own = Seam::of(plan, first + threadIdx.x);
	if (own.edge_count && own.edge_count <= FEW_EDGES)
		partial_finish(&reducer, own.fold(plan, 0, 1), plan.out, own.result);
	auto join = [&](unsigned thread, Team team) {
		Seam seam = Seam::of(plan, first + thread);
		partial whole = team.merge(
			reducer, seam.fold(plan, team.rank(), 1U << team.size_log2()), room);
		if (team.rank() == 0)
			partial_finish(&reducer, whole, plan.out, seam.result);
	};
	unsigned longest = __ballot_sync(WHOLE_WARP, own.edge_count > FEW_EDGES * WARP_THREADS);
	unsigned longer = __ballot_sync(WHOLE_WARP, own.edge_count > FEW_EDGES) & ~longest;
	for (; longer; longer &= longer - 1)
		join(own_warp() * WARP_THREADS + __ffs(longer) - 1, team_of_size(WARP_LOG2));
	if (own_lane() == 0)
		longest_lanes[own_warp()] = longest;
	__syncthreads();
#pragma unroll 1
	for (unsigned warp = 0; warp < BLOCK_WARPS; warp++)
		for (unsigned lanes = longest_lanes[warp]; lanes; lanes &= lanes - 1)
			join(warp * WARP_THREADS + __ffs(lanes) - 1, team_of_size(BLOCK_LOG2));
}

/* With no scratch it launches nothing, and only finds the size of that. */
struct Launcher {
	Carver carver;
	bool is_measuring;
	const Watch *watch;
	cudaStream_t stream;
	const Translation *translation; /* of the first launch's evaluation, if it has one */

	TileLimits limits_for(const step &step) const
	{
		return step.evaluation ? evaluated_limits(step.reduce, *translation) : PLAIN_LIMITS;
	}

	cudaError_t tiles_fold(const step &step, const Plan &plan)
	{
		char *program = carver.take<char>(
			step.evaluation ? program_scratch_bytes(*step.evaluation) : 0);
		if (is_measuring)
			return cudaSuccess;
		if (step.evaluation)
			return evaluated_launch(plan, *translation, program, stream);
		plain_launch(plan, stream);
		return cudaGetLastError();
	}

	cudaError_t lines_fold(const step &step)
	{
		const reduce_step &reduce = step.reduce;
		Plan plan = lines_plan(step, limits_for(step));
		plan.watch = watch;
		if (plan.parts.value == 1)
			return tiles_fold(step, plan);
		plan.out = carver.take<char>(reduce_result_count(&reduce) * plan.parts.value *
					     partial_bytes(&reduce.reducer));
		plan.reduce.earlier = nullptr;
		plan.reduce.leaves_partials = true;
		cudaError_t status = tiles_fold(step, plan);

		struct step rest = step;
		rest.in = plan.out;
		rest.evaluation = nullptr;
		rest.reduce.lines.length = plan.parts.value;
		rest.reduce.pitch = reduce.lines.inner;
		rest.reduce.first_item = rest.reduce.first_position = 0;
		rest.reduce.position_stride = 0;
		rest.reduce.takes_partials = true;
		return status == cudaSuccess ? lines_fold(rest) : status;
	}

	cudaError_t segments_fold(const step &step)
	{
		Plan plan = segments_plan(step, limits_for(step));
		uint64_t seams = plan.tile_count * plan.reduce.lines.inner;
		plan.watch = watch;
		plan.first_segments = carver.take<uint64_t>(plan.tile_count + 1);
		plan.edges = carver.take<char>(2 * seams * partial_bytes(&plan.reduce.reducer));
		if (is_measuring)
			return tiles_fold(step, plan);
		launch_early(first_segments_find, divide_up(plan.tile_count + 1, BLOCK_THREADS),
			     stream, plan);
		cudaError_t status = tiles_fold(step, plan);
		if (status != cudaSuccess)
			return status;
		launch_early(seams_join, divide_up(seams, BLOCK_THREADS), stream, plan);
		return cudaGetLastError();
	}

	cudaError_t fold(const step &step)
	{
		if (step.evaluation && !translation) {
			Translation made(*step.evaluation, evaluated_area_bytes());
			translation = &made;
			cudaError_t status = fold(step);
			translation = nullptr;
			return status;
		}
		return step.reduce.segments.count ? segments_fold(step) : lines_fold(step);
	}
};

} // namespace

uint64_t reduce_scratch_bytes(const step &step)
{
	Launcher launcher = {{}, true};
	if (!reduce_fits_block(step))
		launcher.fold(step);
	return launcher.carver.used_bytes;
}

cudaError_t reduce_launch(const step &step, const Watch *watch, cudaStream_t stream)
{
	if (!reduce_fits_block(step))
		return Launcher{{static_cast<char *>(step.scratch)}, false, watch, stream}.fold(
			step);
	reduce_in_block<<<1, BATCH_THREADS, 0, stream>>>(step, watch);
	return cudaGetLastError();
}
