/* The selects that need no interpreter: plain ones, and nonzero, whose rows may have an index for
 * each axis. */
#include "cuda/map/keeping.cuh"
#include "cuda/map/plain_select.cuh"
#include "cuda/map/strips.cuh"

namespace
{

/* The lane's word, for a stretch of `count` items of which the warp reads a word's at a time. */
template <typename Item, bool IS_WHOLE>
__device__ unsigned word_by_votes(const Item *stretch, unsigned count, const ItemTest &test)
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
				   test.passes(stretch[IS_WHOLE ? i : min_u64(i, count - 1)]);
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
__device__ unsigned word_find(const Item *stretch, unsigned count, const ItemTest &test)
{
	if (count < STRETCH_ITEMS)
		return word_by_votes<Item, false>(stretch, count, test);
	if constexpr (sizeof(Item) < sizeof(uint32_t))
		if (test.is_for_nonzero && (uintptr_t)stretch % CHUNK_BYTES == 0)
			return chunks_nonzero_bits<Item>(
				reinterpret_cast<const uint4 *>(stretch + own_lane() * WORD_ITEMS),
				(Item)test.mask * (UINT32_MAX / (Item)UINT32_MAX));
	return word_by_votes<Item, true>(stretch, count, test);
}

/* A warp's consecutive stretches. */
struct Stretches {
	uint64_t first;
	unsigned count;  /* of items, which may be 0 */
	uint32_t *words; /* the lane's first; it has one in each BLOCK_THREADS */

	/* The block's dynamic shared memory begins with the words. */
	__device__ static Stretches of_warp(const select_step &select, unsigned stretches)
	{
		extern __shared__ uint4 block_areas[];
		unsigned most = stretches * STRETCH_ITEMS;
		uint64_t before = grid_first() / WARP_THREADS * most;
		return {select.first + before,
			before < select.count ? (unsigned)min_u64(select.count - before, most) : 0,
			reinterpret_cast<uint32_t *>(block_areas) + threadIdx.x};
	}

	__device__ uint32_t &word(unsigned done) const
	{
		return words[done / STRETCH_ITEMS * BLOCK_THREADS];
	}

	/* A stretch of narrow items alone would keep too few bytes under way. */
	__device__ void prefetch(const char *items, unsigned item_bytes) const
	{
		if (own_lane() == 0 && count > STRETCH_ITEMS && item_bytes <= 2)
			prefetch_to_l2(items, count / CHUNK_BYTES * CHUNK_BYTES * item_bytes);
	}

	/* Sets the words, given the warp's own items. Returns how many bits the lane has set. */
	__device__ __forceinline__ unsigned test(const ItemTest &test, const char *items) const
	{
		unsigned own = 0;
		with_unit(__ffs(test.item_bytes) - 1, [&](auto item) {
#pragma unroll 1
			for (unsigned done = 0; done < count; done += STRETCH_ITEMS) {
				unsigned bits = word_find(
					reinterpret_cast<const decltype(item) *>(items) + done,
					min(count - done, STRETCH_ITEMS), test);
				word(done) = bits;
				own += __popc(bits);
			}
		});
		return own;
	}

	/* `write` takes the number of the warp's items before a stretch, the count of its own, the
	 * lane's word, and its rows. */
	template <typename Write>
	__device__ __forceinline__ void keep(const select_step &select, Keeper keeper,
					     Write write) const
	{
#pragma unroll 1
		for (unsigned done = 0; done < count && keeper.capacity; done += STRETCH_ITEMS) {
			unsigned bits = word(done), items = min(count - done, STRETCH_ITEMS);
			write(done, items, bits, keeper.next(select, first + done, items, bits));
		}
	}
};

constexpr unsigned STRETCH_WORDS_BYTES = BLOCK_THREADS * sizeof(uint32_t);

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
	const __grid_constant__ select_step select, const char *items,
	const __grid_constant__ ItemTest test, unsigned stretches,
	const __grid_constant__ Axes<Index> shape, const TileStatus<KeptCount> status, int64_t *out,
	const Watch *watch)
{
	bool is_halted = watch->halted;
	auto own = Stretches::of_warp(select, stretches);
	items += own.first * test.item_bytes;
	unsigned found = 0;
	if (!select.needed) {
		own.prefetch(items, test.item_bytes);
		found = own.test(test, items);
	}
#pragma unroll 1
	for (unsigned done = 0; done < own.count && select.found; done += STRETCH_ITEMS) {
		uint32_t &saved = select.found[(own.first + done) / WORD_ITEMS + own_lane()];
		if (select.needed)
			found += __popc(own.word(done) = saved);
		else
			saved = own.word(done);
	}
	if (is_halted)
		return;
	Keeper keeper = Keeper::begin(select, status, found);
	own.keep(select, keeper, [&](unsigned done, unsigned, unsigned bits, const Kept &kept) {
		if (select.cleared_targets)
			kept.spare_rows_clear(out, select.ndim);
		if (kept.count)
			indices_write(select.ndim, shape, own.first + done, bits, kept, out);
	});
}

/* Tested items that are also kept wait in this much shared memory for each warp. */
constexpr unsigned STAGE_BYTES = STRETCH_ITEMS * MOST_STAGED_ITEM_BYTES;

/* Starts to load these items if they are whole chunks, and returns where the warp will find them.
 */
__device__ const char *items_stage(const char *items, unsigned bytes, unsigned stretches)
{
	extern __shared__ uint4 block_areas[];
	if (((uintptr_t)items | bytes) % CHUNK_BYTES)
		return items;
	char *stage = reinterpret_cast<char *>(block_areas) + stretches * STRETCH_WORDS_BYTES +
		      own_warp() * STAGE_BYTES;
#pragma unroll
	for (unsigned row = 0; row < STAGE_BYTES; row += WARP_THREADS * CHUNK_BYTES)
		if (unsigned at = row + own_lane() * CHUNK_BYTES; at < bytes)
			__pipeline_memcpy_async(stage + at, items + at, CHUNK_BYTES);
	__pipeline_commit();
	return stage;
}

/* `read` is as for Kept::rows_write, but with numbers among all the warp's items. */
template <typename Item, typename Read>
__device__ __forceinline__ void target_write(const select_step &select, const Stretches &own,
					     Keeper keeper, uint64_t target, bool clears, Read read)
{
	constexpr unsigned TOGETHER = sizeof(Item) <= 4 ? 4 : CHUNK_BYTES / sizeof(Item);
	auto out = reinterpret_cast<Item *>(target);
	global_assume(out);
	own.keep(select, keeper,
		 [&](unsigned done, unsigned count, unsigned bits, const Kept &kept) {
			 if (clears)
				 kept.spare_rows_clear(out);
			 kept.rows_write<TOGETHER>(out, bits, count, false,
						   [&](unsigned item, unsigned beyond) {
							   return read(done + item, beyond);
						   });
		 });
}

__global__ __launch_bounds__(BLOCK_THREADS, SCAN_BLOCKS<uint64_t>) void select_plainly(
	const __grid_constant__ select_step select, const __grid_constant__ PlainSelect plain,
	unsigned stretches, const __grid_constant__ TileStatus<KeptCount> status,
	const Watch *watch)
{
	bool is_halted = watch->halted;
	auto own = Stretches::of_warp(select, stretches);
	unsigned item_bytes = plain.test.item_bytes, bytes = own.count * item_bytes;
	const char *source = plain.tested + own.first * item_bytes;
	const char *tested = source;
	if (plain.keeps_tested) {
		tested = items_stage(source, bytes, stretches);
		/* This is for a later block. */
		uint64_t bytes_left = (select.first + select.count - own.first) * item_bytes;
		if (own_lane() == 0 && bytes && bytes_left >= PREFETCH_BYTES + bytes)
			prefetch_to_l2(source + PREFETCH_BYTES, bytes);
		strip_await();
	} else {
		own.prefetch(source, item_bytes);
	}
	unsigned found = own.test(plain.test, tested);
	if (is_halted)
		return;
	Keeper keeper = Keeper::begin(select, status, found);
#pragma unroll 1
	for (unsigned i = 0; i < plain.copy_count; i++) {
		const PlainSelect::Copy &copy = plain.copies[i];
		bool clears = select.cleared_targets >> i & 1;
		uint64_t place =
			copy.is_tested ? (uintptr_t)tested : copy.origin + own.first * copy.stride;
		if (copy.is_index) {
			target_write<uint64_t>(select, own, keeper, copy.target, clears,
					       [&](unsigned item, unsigned beyond) {
						       return place + (item + beyond) * copy.stride;
					       });
			continue;
		}
		with_unit(copy.item_log2, [&](auto unit) {
			using Item = decltype(unit);
			target_write<Item>(select, own, keeper, copy.target, clears,
					   [&](unsigned item, unsigned beyond) {
						   return (reinterpret_cast<const Item *>(place) +
							   item)[beyond];
					   });
		});
	}
}

unsigned stretches_for(const select_step &select, unsigned item_bytes, uint64_t tile_bytes)
{
	uint64_t wanted = min_u64(tile_bytes / item_bytes, select.count / LEAST_TILES);
	return max_u64(min_u64(wanted / LEAST_PLAIN_TILE_ITEMS, MAX_STRETCHES), 1);
}

/* Sizes the scratch, and if the step has it, calls `launch` with the tiles and their status. */
template <typename Launch>
cudaError_t tiles_launch(const step &step, unsigned stretches, LaneTileStatus *lane_tile_status,
			 size_t *scratch_bytes, cudaStream_t stream, Launch launch)
{
	/* The scratch is for the shortest tiles, so that it never grows as the count falls. */
	unsigned most_tiles = divide_up(step.select.count, LEAST_PLAIN_TILE_ITEMS);
	unsigned tiles = divide_up(most_tiles, stretches);
	Carver carver{static_cast<char *>(step.scratch)};
	auto tile_status = TileStatus<KeptCount>::carve(carver, step.scratch ? tiles : most_tiles);
	*scratch_bytes = carver.used_bytes;
	if (!step.scratch)
		return cudaSuccess;
	cudaError_t status = tile_status_begin(&tile_status, tiles, lane_tile_status, stream);
	if (status != cudaSuccess)
		return status;
	launch(tiles, tile_status);
	return cudaGetLastError();
}

template <typename Index>
void launch_as(const step &step, unsigned stretches, unsigned tiles,
	       const TileStatus<KeptCount> &status, const Watch *watch, cudaStream_t stream)
{
	const select_step &select = step.select;
	Axes<Index> shape = {};
	uint64_t stride = 1;
	for (unsigned axis = select.ndim; select.ndim > 1 && axis-- > 0;) {
		shape.axes[axis] = {Divisor<Index>::of(stride),
				    Divisor<Index>::of(select.shape[axis])};
		stride *= select.shape[axis];
	}
	find_nonzero<<<tiles, BLOCK_THREADS, stretches * STRETCH_WORDS_BYTES, stream>>>(
		select, static_cast<const char *>(step.in), ItemTest::for_nonzero(select.dtype),
		stretches, shape, status, static_cast<int64_t *>(step.out), watch);
}

} // namespace

cudaError_t nonzero_launch(const step &step, const Watch *watch, LaneTileStatus *lane_tile_status,
			   size_t *scratch_bytes, cudaStream_t stream)
{
	unsigned stretches =
		stretches_for(step.select, dtype_bytes(step.select.dtype), WANTED_TILE_BYTES);
	auto launch =
		step.select.all_count <= UINT32_MAX ? launch_as<uint32_t> : launch_as<uint64_t>;
	return tiles_launch(step, stretches, lane_tile_status, scratch_bytes, stream,
			    [&](unsigned tiles, const TileStatus<KeptCount> &status) {
				    launch(step, stretches, tiles, status, watch, stream);
			    });
}

cudaError_t plain_select_launch(const step &step, const PlainSelect &plain, const Watch *watch,
				LaneTileStatus *lane_tile_status, size_t *scratch_bytes,
				cudaStream_t stream)
{
	unsigned staged_bytes = plain.keeps_tested ? BLOCK_WARPS * STAGE_BYTES : 0;
	unsigned stretches = stretches_for(step.select, plain.test.item_bytes,
					   staged_bytes ? staged_bytes : WANTED_TILE_BYTES);
	unsigned shared_bytes = stretches * STRETCH_WORDS_BYTES + staged_bytes;
	return tiles_launch(step, stretches, lane_tile_status, scratch_bytes, stream,
			    [&](unsigned tiles, const TileStatus<KeptCount> &status) {
				    select_plainly<<<tiles, BLOCK_THREADS, shared_bytes, stream>>>(
					    step.select, plain, stretches, status, watch);
			    });
}
