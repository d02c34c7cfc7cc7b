/* Each segment has as many zeros after a sort as before it, so the input's nth zero belongs where
 * the output has its nth, and likewise for NaNs. They are collected in order, and then handed out.
 */
#include "cuda/sort_ties.cuh"

#include "cuda/partition/keys.cuh"

namespace
{

constexpr unsigned ROWS_AT_ONCE = 8;

/* Calls `use` on each zero and NaN of the warp's chunk, with its position, its bits and its place
 * in a list that has the zeros from the front and the NaNs from the back. Takes and returns how
 * many of each have been passed. */
template <typename Bits, typename Use>
__device__ uint2 for_each_tie(const Bits *items, uint32_t count, uint2 passed, Use use)
{
	uint64_t chunks = grid_stride() / WARP_THREADS, chunk = grid_first() / WARP_THREADS;
	uint32_t end = count * (chunk + 1) / chunks;
	for (uint32_t first = count * chunk / chunks; first < end;
	     first += ROWS_AT_ONCE * WARP_THREADS) {
		constexpr Bits NO_TIE = 1;
		Bits rows[ROWS_AT_ONCE];
#pragma unroll
		for (unsigned k = 0, i = first + own_lane(); k < ROWS_AT_ONCE;
		     k++, i += WARP_THREADS)
			rows[k] = i < end ? items[i] : NO_TIE;
#pragma unroll
		for (unsigned k = 0, i = first + own_lane(); k < ROWS_AT_ONCE;
		     k++, i += WARP_THREADS) {
			bool is_zero = !(rows[k] << 1), is_nan = KeyCode<Bits>::is_nan(rows[k]);
			unsigned zeros = __ballot_sync(WHOLE_WARP, is_zero);
			unsigned nans = __ballot_sync(WHOLE_WARP, is_nan);
			if (is_zero || is_nan)
				use(i, rows[k],
				    is_zero ? passed.x + rank_among(zeros)
					    : count - 1 - passed.y - rank_among(nans));
			passed = {passed.x + __popc(zeros), passed.y + __popc(nans)};
		}
	}
	return passed;
}

__device__ uint2 ties_before(const TieCounts *counts, bool of_output)
{
	uint2 sum = {};
	for (unsigned i = own_lane(); i < grid_first() / WARP_THREADS; i += WARP_THREADS) {
		uint2 ties = of_output ? counts[i].out : counts[i].in;
		sum = {sum.x + ties.x, sum.y + ties.y};
	}
	return {__shfl_sync(WHOLE_WARP, warp_running_sum(sum.x), WARP_THREADS - 1),
		__shfl_sync(WHOLE_WARP, warp_running_sum(sum.y), WARP_THREADS - 1)};
}

template <typename Bits>
struct Ties {
	const Bits *in;
	Bits *out, *list;
	uint32_t count;
	TieCounts *counts;
	const bool *are_hidden;
};

template <typename Bits>
__global__ void count_ties(Ties<Bits> ties)
{
	if (!*ties.are_hidden)
		return;
	auto pass = [](uint32_t, Bits, uint32_t) {};
	TieCounts counts = {for_each_tie(ties.in, ties.count, {}, pass),
			    for_each_tie(ties.out, ties.count, {}, pass)};
	if (own_lane() == 0)
		ties.counts[grid_first() / WARP_THREADS] = counts;
}

template <typename Bits>
__global__ void collect_ties(Ties<Bits> ties)
{
	if (*ties.are_hidden)
		for_each_tie(ties.in, ties.count, ties_before(ties.counts, false),
			     [&](uint32_t, Bits bits, uint32_t place) { ties.list[place] = bits; });
}

template <typename Bits>
__global__ void hand_out_ties(Ties<Bits> ties)
{
	if (*ties.are_hidden)
		for_each_tie(
			ties.out, ties.count, ties_before(ties.counts, true),
			[&](uint32_t i, Bits, uint32_t place) { ties.out[i] = ties.list[place]; });
}

template <typename Bits>
cudaError_t launch_as(const step &step, void *spare, TieCounts *counts, const bool *is_needed,
		      cudaStream_t stream)
{
	Ties<Bits> ties = {static_cast<const Bits *>(step.in),
			   static_cast<Bits *>(step.out),
			   static_cast<Bits *>(spare),
			   (uint32_t)(step.sort.rows * step.sort.columns),
			   counts,
			   is_needed};
	unsigned blocks = tie_chunks(ties.count) / BLOCK_WARPS;
	count_ties<<<blocks, BLOCK_THREADS, 0, stream>>>(ties);
	collect_ties<<<blocks, BLOCK_THREADS, 0, stream>>>(ties);
	hand_out_ties<<<blocks, BLOCK_THREADS, 0, stream>>>(ties);
	return cudaGetLastError();
}

} // namespace

cudaError_t sort_ties_launch(const step &step, void *spare, TieCounts *counts,
			     const bool *is_needed, cudaStream_t stream)
{
	return step.sort.dtype == DTYPE_FLOAT32
		       ? launch_as<uint32_t>(step, spare, counts, is_needed, stream)
		       : launch_as<uint64_t>(step, spare, counts, is_needed, stream);
}
