/* Quantiles. A warp sorts short rows, a block selects from longer ones, and the longest are
 * narrowed down first. */
#include "cuda/sort/partition/network.cuh"
#include "cuda/top/narrowing.cuh"

namespace
{

constexpr unsigned LANE_KEYS = 16, WARP_KEYS = LANE_KEYS * WARP_THREADS;
/* For the medians of 2^26 float32, sorting takes 334 us and selecting 427 in rows of 256, but 398
 * and 285 in rows of 512 (H200). A sort serves further q for nothing. */
constexpr unsigned MOST_SORTED_FOR_ONE = 256;

/* How many keys of a sorted row come before this one. */
template <typename Key>
__device__ unsigned keys_before(Slots<Key> slots, unsigned first, unsigned count, Key key)
{
	if (slots[first + count - 1] < key)
		return count;
	unsigned before = 0;
	for (unsigned step = WARP_KEYS / 2; step; step /= 2)
		if (before + step < count && slots[first + before + step - 1] < key)
			before += step;
	return before;
}

/* Rows are padded to a power of two. */
template <typename Key>
__global__ __launch_bounds__(BLOCK_THREADS) void quantiles_of_short_rows(
	const __grid_constant__ Sought<Key> sought, unsigned width_log2, const Watch *watch)
{
	__shared__ Key all_slots[BLOCK_WARPS][WARP_KEYS];
	earlier_kernel_await();
	const quantile_step &quantile = sought.quantile;
	unsigned columns = quantile.columns, width = 1U << width_log2;
	uint64_t first_row =
		((uint64_t)blockIdx.x * BLOCK_WARPS + own_warp()) * (WARP_KEYS >> width_log2);
	if (first_row >= quantile.rows || watch->halted)
		return;
	unsigned rows = min_u64(quantile.rows - first_row, WARP_KEYS >> width_log2);

	auto slot = [](unsigned k) { return k * WARP_THREADS + own_lane(); };
	Key keys[LANE_KEYS];
	sought.keys.from(first_row * columns)
		.load(
			[&](unsigned k) {
				return min((slot(k) >> width_log2) * columns +
						   (slot(k) & (width - 1)),
					   rows * columns - 1);
			},
			keys);
	Slots<Key> slots = {all_slots[own_warp()]};
#pragma unroll
	for (unsigned k = 0; k < LANE_KEYS; k++)
		slots[slot(k)] = (slot(k) & (width - 1)) < columns ? keys[k] : GREATEST_KEY<Key>;
	network_sort<LANE_KEYS, Team::WARP>(slots, rows, width);

	for (unsigned i = own_lane(); i < rows * (unsigned)quantile.q_count; i += WARP_THREADS) {
		unsigned which = i / rows, row = i % rows, first = row << width_log2;
		unsigned numbers = sought.keys.infinity
					   ? keys_before(slots, first, columns, sought.keys.last())
					   : columns;
		Pair<uint32_t> ranks = sought.ranks(which, numbers);
		Pair<Key> found = {};
		if (ranks.lower != NO_RANK)
			found = {slots[first + ranks.lower], slots[first + ranks.upper]};
		sought.store(first_row + row, which, numbers, found);
	}
}

template <typename Key>
__global__ __launch_bounds__(MOST_SELECT_THREADS,
			     2) void quantiles_of_rows(const __grid_constant__ Sought<Key> sought,
						       SelectShape shape, const Watch *watch)
{
	earlier_kernel_await();
	if (watch->halted)
		return;
	uint32_t columns = sought.quantile.columns;
	Candidates<Key> candidates = {shape, sought.keys.from((uint64_t)blockIdx.x * columns),
				      columns};
	uint32_t numbers = candidates.numbers_count();
	for (unsigned which = 0; which < sought.quantile.q_count; which++) {
		Pair<Key> found = {};
		block_select_pair(candidates, sought.ranks(which, numbers), found);
		if (threadIdx.x == 0)
			sought.store(blockIdx.x, which, numbers, found);
	}
}

template <typename Key>
void quantile_launch_as(const step &step, Carver &carver, const Watch *watch, cudaStream_t stream)
{
	const quantile_step &quantile = step.quantile;
	Sought<Key> sought = {Keys<Key>::of(step.in, quantile.dtype, false), quantile, 0, step.out};
	if (quantile.columns > MOST_UNNARROWED_KEYS<Key>)
		return narrowing_launch(sought, carver, watch, stream);
	if (!step.scratch)
		return;
	if (quantile.columns <= (quantile.q_count == 1 ? MOST_SORTED_FOR_ONE : WARP_KEYS)) {
		unsigned width_log2 = log2_up(quantile.columns);
		return launch_early(quantiles_of_short_rows<Key>,
				    divide_up(quantile.rows, BLOCK_WARPS * WARP_KEYS >> width_log2),
				    stream, sought, width_log2, watch);
	}
	SelectShape shape = SelectShape::of<Key>(quantile.rows, quantile.columns);
	launch_early(quantiles_of_rows<Key>, shape.launch(quantile.rows), stream, sought, shape,
		     watch);
}

} // namespace

cudaError_t quantile_launch(const step &step, const Watch *watch, size_t *scratch_bytes,
			    cudaStream_t stream)
{
	/* A launcher is told from a query by its scratch, so it must have some. */
	Carver carver{static_cast<char *>(step.scratch), DEVICE_ALIGNMENT};
	if (dtype_bytes(step.quantile.dtype) == sizeof(uint64_t))
		quantile_launch_as<uint64_t>(step, carver, watch, stream);
	else
		quantile_launch_as<uint32_t>(step, carver, watch, stream);
	*scratch_bytes = carver.used_bytes;
	return step.scratch ? cudaGetLastError() : cudaSuccess;
}
