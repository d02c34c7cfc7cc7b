/* Sorting one row of middling length, which a radix sort's eight launches would mostly wait for.
 *
 * Each block sorts a tile. Then runs are merged many at a time: an item's place is the sum of its
 * ranks in the runs of its group, so no thread waits for another. */
#include "cuda/sort/block_sort.cuh"
#include "cuda/sort/sort.cuh"

namespace
{

constexpr unsigned TILE_ITEMS = 2 * BATCH_THREADS;
constexpr unsigned GROUP_RUNS = 16;
static_assert(MAX_MERGE_SORT_ITEMS <= TILE_ITEMS * GROUP_RUNS * GROUP_RUNS, "two merges must do");

__global__ __launch_bounds__(BATCH_THREADS) void sort_tiles(step tile)
{
	__shared__ SortSpace space;
	uint64_t first = blockIdx.x * TILE_ITEMS, offset = first * dtype_bytes(tile.sort.dtype);
	tile.in = static_cast<const char *>(tile.in) + offset;
	tile.out = static_cast<char *>(tile.out) + offset;
	tile.sort.columns = min_u64(tile.sort.columns - first, TILE_ITEMS);
	block_sort(tile, space);
}

/* Takes bits that are flipped so that they ascend, as unsigned numbers or as floats. */
template <typename Bits, bool IS_FLOAT>
__device__ bool comes_before(Bits a, Bits b)
{
	if constexpr (!IS_FLOAT)
		return a < b;
	else if constexpr (sizeof(Bits) == sizeof(float))
		return !(__uint_as_float(a) >= __uint_as_float(b)) && !isnan(__uint_as_float(a));
	else
		return !(__longlong_as_double(a) >= __longlong_as_double(b)) &&
		       !isnan(__longlong_as_double(a));
}

/* `run_items` is a power of two. The searches of a thread go in step, so their loads overlap. */
template <typename Bits, bool IS_FLOAT>
__global__ void merge_runs(const Bits *__restrict__ in, Bits *__restrict__ out, unsigned count,
			   unsigned run_items, Bits flip)
{
	unsigned position = grid_first();
	if (position >= count)
		return;
	unsigned group = position & ~(GROUP_RUNS * run_items - 1);
	unsigned own_run = (position - group) / run_items;
	Bits mine = in[position] ^ flip;

	unsigned ranks[GROUP_RUNS] = {};
	for (unsigned stride = run_items; stride; stride /= 2) {
		Bits others[GROUP_RUNS];
		bool exists[GROUP_RUNS];
#pragma unroll
		for (unsigned run = 0; run < GROUP_RUNS; run++) {
			unsigned rank = ranks[run] + stride,
				 at = group + run * run_items + rank - 1;
			exists[run] = rank <= run_items && at < count;
			others[run] = exists[run] ? in[at] ^ flip : 0;
		}
#pragma unroll
		for (unsigned run = 0; run < GROUP_RUNS; run++) {
			bool is_ahead = run < own_run
						? !comes_before<Bits, IS_FLOAT>(mine, others[run])
						: comes_before<Bits, IS_FLOAT>(others[run], mine);
			ranks[run] += exists[run] && is_ahead ? stride : 0;
		}
	}

	unsigned place = group;
#pragma unroll
	for (unsigned run = 0; run < GROUP_RUNS; run++)
		place += run == own_run ? position & (run_items - 1) : ranks[run];
	out[place] = mine ^ flip;
}

template <typename Bits, bool IS_FLOAT>
cudaError_t merge_launch_as(const sort_step &sort, const void *in, void *out, unsigned run_items,
			    cudaStream_t stream)
{
	constexpr Bits all_bits = (Bits)~Bits{}, sign_bit = all_bits ^ (all_bits >> 1);
	Bits flip = !IS_FLOAT && dtype_is_signed(sort.dtype) ? sign_bit : 0;
	if (sort.descending)
		flip ^= IS_FLOAT ? sign_bit : all_bits;
	merge_runs<Bits, IS_FLOAT><<<blocks_for(sort.columns), BLOCK_THREADS, 0, stream>>>(
		static_cast<const Bits *>(in), static_cast<Bits *>(out), sort.columns, run_items,
		flip);
	return cudaGetLastError();
}

cudaError_t merge_launch(const sort_step &sort, const void *in, void *out, unsigned run_items,
			 cudaStream_t stream)
{
	if (sort.dtype == DTYPE_FLOAT32)
		return merge_launch_as<uint32_t, true>(sort, in, out, run_items, stream);
	if (sort.dtype == DTYPE_FLOAT64)
		return merge_launch_as<uint64_t, true>(sort, in, out, run_items, stream);
	return with_unsigned(dtype_bytes(sort.dtype), [&](auto bits) {
		return merge_launch_as<decltype(bits), false>(sort, in, out, run_items, stream);
	});
}

} // namespace

cudaError_t sort_by_merging(const step &step, size_t *scratch_bytes, cudaStream_t stream)
{
	uint64_t count = step.sort.columns;
	*scratch_bytes = round_up(count * dtype_bytes(step.sort.dtype), DEVICE_ALIGNMENT);
	if (!step.scratch)
		return cudaSuccess;

	bool merges_once = count > TILE_ITEMS && count <= TILE_ITEMS * GROUP_RUNS;
	struct step tiles = step;
	tiles.out = merges_once ? step.scratch : step.out;
	sort_tiles<<<blocks_for(count, TILE_ITEMS), BATCH_THREADS, 0, stream>>>(tiles);
	cudaError_t status = cudaGetLastError();

	void *runs = tiles.out;
	for (unsigned run_items = TILE_ITEMS; run_items < count && status == cudaSuccess;
	     run_items *= GROUP_RUNS) {
		void *merged = runs == step.out ? step.scratch : step.out;
		status = merge_launch(step.sort, runs, merged, run_items, stream);
		runs = merged;
	}
	return status;
}
