/* Counting and finding the items that are not zero. A warp takes each run of TALLY_ITEMS, and a
 * lane each row of 32 items in it. The items are read once: the tally leaves a bit for each. */
#include "cuda/runtime/divisor.cuh"

extern "C" {
#include "daemon/items/nonzero.h"
}

namespace
{

constexpr unsigned ROW_ITEMS = 32;
static_assert(TALLY_ITEMS == ROW_ITEMS * WARP_THREADS, "each lane has the bits of one row");

/* The bits of the lane's row, in a run of `count` items that the warp reads a row at a time. */
template <typename Item, bool IS_WHOLE>
__device__ unsigned row_by_votes(const Item *run, unsigned count, uint64_t mask)
{
	constexpr unsigned AT_ONCE = sizeof(Item) <= 4 ? 16 : 64 / sizeof(Item);
	unsigned bits = 0;
#pragma unroll 1
	for (unsigned first = 0; first < WARP_THREADS; first += AT_ONCE) {
		bool found[AT_ONCE];
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++) {
			uint64_t i = (uint64_t)(first * ROW_ITEMS + own_lane()) + k * ROW_ITEMS;
			found[k] = (IS_WHOLE || i < count) &
				   item_is_nonzero(run, sizeof(Item), mask,
						   IS_WHOLE ? i : min_u64(i, count - 1));
		}
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++) {
			unsigned row = __ballot_sync(WHOLE_WARP, found[k]);
			bits = own_lane() == first + k ? row : bits;
		}
	}
	return bits;
}

/* A bit for each item of 1 or 2 bytes in this word. */
template <typename Item>
__device__ unsigned word_bits(uint32_t word)
{
	constexpr bool IS_BYTE = sizeof(Item) == 1;
	constexpr uint32_t TOPS = IS_BYTE ? 0x80808080 : 0x80008000;
	/* The sum carries into an item's top bit, and the product gathers those bits. */
	uint32_t tops = (((word & ~TOPS) + ~TOPS) | word) & TOPS;
	return IS_BYTE ? tops * 0x00204081 >> 28 : tops * 0x00008001 >> 30;
}

/* The same for a whole and aligned run of small integers, in which each lane reads its own row. */
template <typename Item>
__device__ unsigned row_by_words(const Item *run)
{
	constexpr unsigned PACK = sizeof(uint32_t) / sizeof(Item), CHUNKS = ROW_ITEMS / PACK / 4;
	const uint4 *row = reinterpret_cast<const uint4 *>(run) + own_lane() * CHUNKS;
	unsigned bits = 0;
#pragma unroll
	for (unsigned k = 0; k < CHUNKS; k++) {
		uint4 chunk = row[k];
		const uint32_t words[] = {chunk.x, chunk.y, chunk.z, chunk.w};
#pragma unroll
		for (unsigned i = 0; i < 4; i++)
			bits |= word_bits<Item>(words[i]) << (4 * k + i) * PACK;
	}
	return bits;
}

template <typename Item>
__device__ unsigned row_bits(const Item *run, unsigned count, uint64_t mask)
{
	if (count < TALLY_ITEMS)
		return row_by_votes<Item, false>(run, count, mask);
	if constexpr (sizeof(Item) < sizeof(uint32_t))
		if ((uintptr_t)run % sizeof(uint4) == 0)
			return row_by_words(run);
	return row_by_votes<Item, true>(run, count, mask);
}

template <typename Item>
__global__ void tally_runs(const nonzero_step nonzero, const Item *items, uint64_t *tallies)
{
	for (uint64_t run = grid_first() / WARP_THREADS; run < tally_count(nonzero.count);
	     run += grid_stride() / WARP_THREADS) {
		uint64_t first = run * TALLY_ITEMS;
		unsigned bits = 0;
		if (first < nonzero.count) {
			bits = row_bits(items + first, min_u64(nonzero.count - first, TALLY_ITEMS),
					value_bits(nonzero.dtype));
			nonzero.found[run * WARP_THREADS + own_lane()] = bits;
		}
		unsigned total = warp_running_sum<unsigned>(__popc(bits));
		if (own_lane() == WARP_THREADS - 1)
			tallies[run] = total;
	}
}

/* Gives a position's index along one axis. Index is 32 bits wide wherever the count allows. */
template <typename Index>
struct Axis {
	Divisor<Index> stride, length;

	__device__ Index index_of(Index position) const
	{
		Index rest;
		length.divide(stride.divide(position, &rest), &rest);
		return rest;
	}
};

template <typename Index>
struct Axes {
	Axis<Index> axes[MAX_DIMS];
};

/* Where a position is in its run's list. Unpadded, a dense run would use only two banks. */
__host__ __device__ constexpr unsigned padded(unsigned rank)
{
	return rank + rank / ROW_ITEMS * 2;
}

/* The warp lists the run's positions in shared memory. Then each lane keeps to one axis, so that
 * neighbouring lanes write neighbouring indices. */
template <typename Index>
__global__ void write_positions(const nonzero_step nonzero,
				const __grid_constant__ Axes<Index> shape, int64_t *out)
{
	__shared__ uint16_t lists[BLOCK_WARPS][padded(TALLY_ITEMS)];
	uint16_t *list = lists[own_warp()];
	unsigned ndim = nonzero.ndim, at_once = WARP_THREADS / ndim, own_rank = own_lane() / ndim,
		 own_axis = own_lane() % ndim;
	for (uint64_t run = grid_first() / WARP_THREADS; run * TALLY_ITEMS < nonzero.count;
	     run += grid_stride() / WARP_THREADS) {
		unsigned bits = nonzero.found[run * WARP_THREADS + own_lane()];
		uint64_t start = nonzero.starts[run];
		unsigned count = nonzero.starts[run + 1] - start;
		unsigned rank = warp_running_sum<unsigned>(__popc(bits)) - __popc(bits);
		for (; bits; bits &= bits - 1)
			list[padded(rank++)] = own_lane() * ROW_ITEMS + __ffs(bits) - 1;
		__syncwarp();

		Axis<Index> axis = shape.axes[own_axis];
		int64_t *indices = out + start * ndim + own_axis;
		if (own_rank < at_once)
			for (unsigned i = own_rank; i < count; i += at_once)
				indices[i * ndim] =
					axis.index_of((Index)run * TALLY_ITEMS + list[padded(i)]);
		__syncwarp();
	}
}

template <typename Index>
void positions_launch(const step &step, unsigned blocks, cudaStream_t stream)
{
	const nonzero_step &nonzero = step.nonzero;
	if (!nonzero.count)
		return;
	Axes<Index> shape = {};
	uint64_t stride = 1;
	for (unsigned axis = nonzero.ndim; axis-- > 0;) {
		/* A flat position has one axis, whatever the input's shape. */
		uint64_t length = axis ? nonzero.shape[axis] : nonzero.count / stride;
		shape.axes[axis] = {Divisor<Index>::of(stride), Divisor<Index>::of(length)};
		stride *= length;
	}
	write_positions<<<blocks, BLOCK_THREADS, 0, stream>>>(nonzero, shape,
							      static_cast<int64_t *>(step.out));
}

} // namespace

cudaError_t nonzero_launch(const step &step, cudaStream_t stream)
{
	const nonzero_step &nonzero = step.nonzero;
	unsigned blocks = blocks_for(tally_count(nonzero.count), BLOCK_WARPS);
	if (step.kind == STEP_POSITIONS) {
		(nonzero.count <= UINT32_MAX ? positions_launch<uint32_t>
					     : positions_launch<uint64_t>)(step, blocks, stream);
		return cudaGetLastError();
	}
	return with_item(dtype_bytes(nonzero.dtype), [&](auto item) {
		tally_runs<<<blocks, BLOCK_THREADS, 0, stream>>>(
			nonzero, static_cast<const decltype(item) *>(step.in),
			static_cast<uint64_t *>(step.out));
		return cudaGetLastError();
	});
}
