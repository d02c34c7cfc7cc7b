/* Marking where the runs of equal keys begin. */
#include "cuda/group/key_loads.cuh"

namespace
{

constexpr unsigned COUNT = 4, TILE_KEYS = COUNT * BLOCK_THREADS;
static_assert(MARKS_PER_WORD == WARP_THREADS, "a warp votes on a word of marks");

/* `order` has no items if the keys are sorted. */
__global__ void mark_runs(const __grid_constant__ KeyColumns keys, column order, uint64_t *tallies,
			  uint32_t *marks, const Watch *watch)
{
	if (watch->halted)
		return;
	if (grid_first() == 0)
		tallies[mark_word_count(keys.count)] = 0;
	for (uint64_t first = (uint64_t)blockIdx.x * TILE_KEYS + threadIdx.x;
	     first - threadIdx.x < keys.count; first += (uint64_t)gridDim.x * TILE_KEYS) {
		/* Each key, and then each one's predecessor. Past the end, both are the last. */
		auto rank = [&](unsigned k) {
			uint64_t own = first + k % COUNT * BLOCK_THREADS;
			return min_u64(own - (k >= COUNT && own), keys.count - 1);
		};
		uint64_t positions[2 * COUNT], loaded[2 * COUNT];
#pragma unroll
		for (unsigned k = 0; k < 2 * COUNT; k++)
			positions[k] = rank(k);
		if (order.items)
			column_load_each(order, rank, positions);
		unsigned begins = first == 0;
		for (unsigned number = 0; number < keys.columns; number++) {
			keys.load(
				number, 0, [&](unsigned k) { return positions[k]; }, loaded);
#pragma unroll
			for (unsigned k = 0; k < COUNT; k++)
				begins |= (loaded[k] != loaded[COUNT + k]) << k;
		}
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++) {
			uint64_t own = first + k * BLOCK_THREADS;
			unsigned word = __ballot_sync(WHOLE_WARP, begins >> k & 1);
			if (own_lane() == 0 && own < keys.count) {
				marks[own / MARKS_PER_WORD] = word;
				tallies[own / MARKS_PER_WORD] = __popc(word);
			}
		}
	}
}

} // namespace

cudaError_t mark_runs_launch(const step &step, const Watch *watch, cudaStream_t stream)
{
	const runs_step &runs = step.runs;
	column order = {step.in, runs.position_bytes == 4 ? DTYPE_UINT32 : DTYPE_UINT64,
			runs.keys.count};
	mark_runs<<<blocks_for(runs.keys.count, TILE_KEYS), BLOCK_THREADS, 0, stream>>>(
		KeyColumns(runs.keys), order, runs.tallies, run_marks(&runs), watch);
	return cudaGetLastError();
}
