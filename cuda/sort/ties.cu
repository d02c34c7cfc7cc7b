/* Each segment has as many zeros after a sort as before it, so the input's nth zero belongs where
 * the output has its nth, and likewise for NaNs. They are collected in order, and then handed out.
 */
#include "cuda/sort/ties.cuh"

#include "cuda/runtime/early_launch.cuh"

namespace
{

constexpr unsigned ROWS_AT_ONCE = 8;

constexpr uint32_t NO_PLACE = UINT32_MAX;

__device__ uint64_t own_chunk()
{
	return grid_first() / WARP_THREADS;
}

template <typename Bits>
struct Ties {
	const Bits *in;
	Bits *out, *list;
	uint32_t count;
	Bits infinity;
	TieCounts *counts;
	const bool *are_hidden;
};

/* One item from each of some rows of a warp. */
template <typename Bits>
struct LaneItems {
	uint32_t first;
	Bits bits[ROWS_AT_ONCE];
	/* In a list that has the zeros from the front and the NaNs from the back. */
	uint32_t places[ROWS_AT_ONCE];
};

/* Calls `use` on all items of the warp's chunk. Takes and returns how many zeros and NaNs have been
 * passed. */
template <typename Bits, typename Use>
__device__ uint2 chunk_walk(const Ties<Bits> &ties, const Bits *items, uint2 passed, Use use)
{
	uint32_t count = ties.count;
	uint64_t chunks = grid_stride() / WARP_THREADS;
	uint32_t end = count * (own_chunk() + 1) / chunks;
	for (uint32_t first = count * own_chunk() / chunks; first < end;
	     first += ROWS_AT_ONCE * WARP_THREADS) {
		constexpr Bits NO_TIE = 1;
		LaneItems<Bits> own = {first + own_lane()};
#pragma unroll
		for (unsigned k = 0, i = own.first; k < ROWS_AT_ONCE; k++, i += WARP_THREADS)
			own.bits[k] = i < end ? items[i] : NO_TIE;
#pragma unroll
		for (unsigned k = 0; k < ROWS_AT_ONCE; k++) {
			Bits magnitude = (Bits)(own.bits[k] << 1) >> 1;
			bool is_zero = !magnitude, is_nan = magnitude > ties.infinity;
			unsigned zeros = __ballot_sync(WHOLE_WARP, is_zero);
			unsigned nans = __ballot_sync(WHOLE_WARP, is_nan);
			own.places[k] = is_zero  ? passed.x + rank_among(zeros)
					: is_nan ? count - 1 - passed.y - rank_among(nans)
						 : NO_PLACE;
			passed = {passed.x + __popc(zeros), passed.y + __popc(nans)};
		}
		use(own);
	}
	return passed;
}

__device__ uint2 ties_before(const TieCounts *counts, bool of_output)
{
	uint2 sum = {};
	for (unsigned i = own_lane(); i < own_chunk(); i += WARP_THREADS) {
		uint2 ties = of_output ? counts[i].out : counts[i].in;
		sum = {sum.x + ties.x, sum.y + ties.y};
	}
	return {__shfl_sync(WHOLE_WARP, warp_running_sum(sum.x), WARP_THREADS - 1),
		__shfl_sync(WHOLE_WARP, warp_running_sum(sum.y), WARP_THREADS - 1)};
}

template <typename Bits>
__global__ void count_ties(Ties<Bits> ties)
{
	earlier_kernel_await();
	if (!*ties.are_hidden)
		return;
	auto pass = [](LaneItems<Bits> &) {};
	TieCounts counts = {chunk_walk(ties, ties.in, {}, pass),
			    chunk_walk<Bits>(ties, ties.out, {}, pass)};
	if (own_lane() == 0)
		ties.counts[own_chunk()] = counts;
}

__device__ bool has_any(uint2 ties)
{
	return ties.x || ties.y;
}

template <typename Bits>
__global__ void collect_ties(Ties<Bits> ties)
{
	earlier_kernel_await();
	if (!*ties.are_hidden || !has_any(ties.counts[own_chunk()].in))
		return;
	chunk_walk(ties, ties.in, ties_before(ties.counts, false), [&](LaneItems<Bits> &own) {
#pragma unroll
		for (unsigned k = 0; k < ROWS_AT_ONCE; k++)
			if (own.places[k] != NO_PLACE)
				ties.list[own.places[k]] = own.bits[k];
	});
}

template <typename Bits>
__global__ void hand_out_ties(Ties<Bits> ties)
{
	earlier_kernel_await();
	if (!*ties.are_hidden || !has_any(ties.counts[own_chunk()].out))
		return;
	chunk_walk<Bits>(ties, ties.out, ties_before(ties.counts, true), [&](LaneItems<Bits> &own) {
#pragma unroll
		for (unsigned k = 0; k < ROWS_AT_ONCE; k++)
			if (own.places[k] != NO_PLACE)
				own.bits[k] = ties.list[own.places[k]];
#pragma unroll
		for (unsigned k = 0; k < ROWS_AT_ONCE; k++)
			if (own.places[k] != NO_PLACE)
				ties.out[own.first + k * WARP_THREADS] = own.bits[k];
	});
}

template <typename Bits>
cudaError_t launch_as(const step &step, void *spare, TieCounts *counts, const bool *is_needed,
		      cudaStream_t stream)
{
	Ties<Bits> ties = {static_cast<const Bits *>(step.in),
			   static_cast<Bits *>(step.out),
			   static_cast<Bits *>(spare),
			   (uint32_t)(step.sort.rows * step.sort.columns),
			   (Bits)key_rule_for(step.sort.dtype, false).infinity,
			   counts,
			   is_needed};
	unsigned blocks = tie_chunks(ties.count) / BLOCK_WARPS;
	launch_early(count_ties<Bits>, blocks, stream, ties);
	launch_early(collect_ties<Bits>, blocks, stream, ties);
	launch_early(hand_out_ties<Bits>, blocks, stream, ties);
	return cudaGetLastError();
}

} // namespace

cudaError_t sort_ties_launch(const step &step, void *spare, TieCounts *counts,
			     const bool *is_needed, cudaStream_t stream)
{
	if (dtype_is_half(step.sort.dtype))
		return launch_as<uint16_t>(step, spare, counts, is_needed, stream);
	return step.sort.dtype == DTYPE_FLOAT32
		       ? launch_as<uint32_t>(step, spare, counts, is_needed, stream)
		       : launch_as<uint64_t>(step, spare, counts, is_needed, stream);
}
