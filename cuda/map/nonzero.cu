/* Nonzero: a select that needs no interpreter, and whose rows may have an index for each axis. */
#include "cuda/map/keeping.cuh"
#include "cuda/runtime/divisor.cuh"

extern "C" {
#include "daemon/items/nonzero.h"
}

namespace
{

/* The lane's word, for a stretch of `count` items of which the warp reads a word's at a time. */
template <typename Item, bool IS_WHOLE>
__device__ unsigned word_by_votes(const Item *stretch, unsigned count, uint64_t mask)
{
	constexpr unsigned AT_ONCE = sizeof(Item) <= 4 ? 16 : 64 / sizeof(Item);
	unsigned bits = 0;
#pragma unroll 1
	for (unsigned first = 0; first < WARP_THREADS; first += AT_ONCE) {
		bool found[AT_ONCE];
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++) {
			uint64_t i = (uint64_t)(first * WORD_ITEMS + own_lane()) + k * WORD_ITEMS;
			found[k] = (IS_WHOLE || i < count) &
				   item_is_nonzero(stretch, sizeof(Item), mask,
						   IS_WHOLE ? i : min_u64(i, count - 1));
		}
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++) {
			unsigned word = __ballot_sync(WHOLE_WARP, found[k]);
			bits = own_lane() == first + k ? word : bits;
		}
	}
	return bits;
}

template <typename Item>
__device__ unsigned word_find(const void *items, uint64_t first, unsigned count, uint64_t mask)
{
	const Item *stretch = static_cast<const Item *>(items) + first;
	if (count < STRETCH_ITEMS)
		return word_by_votes<Item, false>(stretch, count, mask);
	if constexpr (sizeof(Item) < sizeof(uint32_t))
		if ((uintptr_t)stretch % CHUNK_BYTES == 0)
			return chunks_nonzero_bits<Item>(
				reinterpret_cast<const uint4 *>(stretch + own_lane() * WORD_ITEMS),
				(Item)mask * (UINT32_MAX / (Item)UINT32_MAX));
	return word_by_votes<Item, true>(stretch, count, mask);
}

__device__ unsigned word_read(const select_step &select, const void *items, uint64_t first,
			      unsigned count)
{
	uint64_t mask = value_bits(select.dtype);
	switch (dtype_bytes(select.dtype)) {
	case 1:
		return word_find<uint8_t>(items, first, count, mask);
	case 2:
		return word_find<uint16_t>(items, first, count, mask);
	case 4:
		return word_find<uint32_t>(items, first, count, mask);
	case 8:
		return word_find<uint64_t>(items, first, count, mask);
	default:
		return word_find<uint4>(items, first, count, mask);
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

/* Where a position is in its stretch's list. Unpadded, a dense stretch would use only two banks. */
__host__ __device__ constexpr unsigned padded(unsigned rank)
{
	return rank + rank / WORD_ITEMS * 2;
}

/* The warp lists a stretch's positions in shared memory. Then each lane keeps to one axis, so that
 * neighbouring lanes write neighbouring indices. */
template <typename Index>
__device__ void indices_write(unsigned ndim, const Axes<Index> &shape, uint64_t first,
			      unsigned bits, const Kept &kept, int64_t *out)
{
	__shared__ uint16_t lists[BLOCK_WARPS][padded(STRETCH_ITEMS)];
	uint16_t *list = lists[own_warp()];
	for (unsigned rank = kept.own_rank; bits; bits &= bits - 1)
		list[padded(rank++)] = own_lane() * WORD_ITEMS + __ffs(bits) - 1;
	__syncwarp();
	out += kept.first_row * ndim;
	if (ndim == 1) {
		for (unsigned i = own_lane(); i < kept.count; i += WARP_THREADS)
			out[i] = first + list[padded(i)];
	} else {
		unsigned at_once = WARP_THREADS / ndim, own_rank = own_lane() / ndim,
			 own_axis = own_lane() % ndim;
		Axis<Index> axis = shape.axes[own_axis];
		for (unsigned i = own_rank; own_rank < at_once && i < kept.count; i += at_once)
			out[i * ndim + own_axis] = axis.index_of((Index)first + list[padded(i)]);
	}
	__syncwarp();
}

/* A block spends several microseconds in looking back, so it reads up to this many bytes first,
 * provided that there are still enough tiles to fill a large GPU. */
constexpr uint64_t WANTED_TILE_BYTES = 128 * KIB, LEAST_TILES = 2048;
constexpr unsigned MAX_STRETCHES = 8;

template <typename Index>
__global__ __launch_bounds__(BLOCK_THREADS, SCAN_BLOCKS<uint64_t>) void find_nonzero(
	const __grid_constant__ select_step select, const void *items, unsigned stretches,
	const __grid_constant__ Axes<Index> shape, const TileStatus<KeptCount> status, int64_t *out,
	const Watch *watch)
{
	__shared__ uint32_t words[MAX_STRETCHES][BLOCK_THREADS];
	bool is_halted = watch->halted;
	unsigned most = stretches * STRETCH_ITEMS, own = 0;
	uint64_t before = grid_first() / WARP_THREADS * most, first = select.first + before;
	unsigned count = before < select.count ? min_u64(select.count - before, most) : 0;
	if (own_lane() == 0 && count > STRETCH_ITEMS && !select.needed &&
	    dtype_bytes(select.dtype) <= 2)
		prefetch_to_l2(static_cast<const char *>(items) + first * dtype_bytes(select.dtype),
			       count / CHUNK_BYTES * CHUNK_BYTES * dtype_bytes(select.dtype));
#pragma unroll 1
	for (unsigned done = 0; done < count; done += STRETCH_ITEMS) {
		uint64_t word = (first + done) / WORD_ITEMS + own_lane();
		unsigned bits = select.needed ? select.found[word]
					      : word_read(select, items, first + done,
							  min(count - done, STRETCH_ITEMS));
		if (select.found && !select.needed)
			select.found[word] = bits;
		words[done / STRETCH_ITEMS][threadIdx.x] = bits;
		own += __popc(bits);
	}
	if (is_halted)
		return;
	Keeper keeper = Keeper::begin(select, status, own);
#pragma unroll 1
	for (unsigned done = 0; done < count && keeper.capacity; done += STRETCH_ITEMS) {
		unsigned bits = words[done / STRETCH_ITEMS][threadIdx.x];
		Kept kept =
			keeper.next(select, first + done, min(count - done, STRETCH_ITEMS), bits);
		if (select.cleared_targets)
			kept.spare_rows_clear(out, select.ndim);
		if (kept.count)
			indices_write(select.ndim, shape, first + done, bits, kept, out);
	}
}

unsigned stretches_for(const select_step &select)
{
	constexpr uint64_t LEAST_TILE_ITEMS = BLOCK_WARPS * STRETCH_ITEMS;
	uint64_t wanted =
		min_u64(WANTED_TILE_BYTES / dtype_bytes(select.dtype), select.count / LEAST_TILES);
	return max_u64(min_u64(wanted / LEAST_TILE_ITEMS, MAX_STRETCHES), 1);
}

template <typename Index>
void launch_as(const step &step, unsigned tiles, const TileStatus<KeptCount> &status,
	       const Watch *watch, cudaStream_t stream)
{
	const select_step &select = step.select;
	Axes<Index> shape = {};
	uint64_t stride = 1;
	for (unsigned axis = select.ndim; select.ndim > 1 && axis-- > 0;) {
		shape.axes[axis] = {Divisor<Index>::of(stride),
				    Divisor<Index>::of(select.shape[axis])};
		stride *= select.shape[axis];
	}
	find_nonzero<<<tiles, BLOCK_THREADS, 0, stream>>>(select, step.in, stretches_for(select),
							  shape, status,
							  static_cast<int64_t *>(step.out), watch);
}

} // namespace

cudaError_t nonzero_launch(const step &step, const Watch *watch, LaneTileStatus *lane_tile_status,
			   size_t *scratch_bytes, cudaStream_t stream)
{
	/* The scratch is for the shortest tiles, so that it never grows as the count falls. */
	unsigned most_tiles = divide_up(step.select.count, BLOCK_WARPS * STRETCH_ITEMS);
	unsigned tiles = divide_up(most_tiles, stretches_for(step.select));
	Carver carver{static_cast<char *>(step.scratch)};
	auto tile_status = TileStatus<KeptCount>::carve(carver, step.scratch ? tiles : most_tiles);
	*scratch_bytes = carver.used_bytes;
	if (!step.scratch)
		return cudaSuccess;
	cudaError_t status = tile_status_begin(&tile_status, tiles, lane_tile_status, stream);
	if (status != cudaSuccess)
		return status;
	(step.select.all_count <= UINT32_MAX
		 ? launch_as<uint32_t>
		 : launch_as<uint64_t>)(step, tiles, tile_status, watch, stream);
	return cudaGetLastError();
}
