/* What select and nonzero share: finding, in one pass, the rows that the kept items go to.
 *
 * A warp takes a few stretches of up to 1,024 consecutive items. For each, a lane has a word with a
 * bit for 32 of them. */
#pragma once

#include "cuda/scan/look_back.cuh"

constexpr unsigned WORD_ITEMS = 32, STRETCH_ITEMS = WORD_ITEMS * WARP_THREADS;

/* Without the interpreter, a tile has a stretch for each warp at least. */
constexpr uint64_t LEAST_PLAIN_TILE_ITEMS = BLOCK_WARPS * STRETCH_ITEMS;

/* Up to this many rows of a stretch, each lane copies its own. For more, the warp copies a lane's
 * at a time, so that its stores lie together. */
constexpr unsigned MOST_SPARSE_ROWS = 64;

using KeptCount = PartialSum<uint32_t, false>;
static_assert(MAX_SELECT_ITEMS <= UINT32_MAX);

/* A bit for each item of 1 or 2 bytes in this word. */
template <typename Item>
__device__ unsigned packed_nonzero_bits(uint32_t word)
{
	constexpr bool IS_BYTE = sizeof(Item) == 1;
	constexpr uint32_t TOPS = IS_BYTE ? 0x80808080 : 0x80008000;
	/* The sum carries into an item's top bit, and the product gathers those bits. */
	uint32_t tops = (((word & ~TOPS) + ~TOPS) | word) & TOPS;
	return IS_BYTE ? tops * 0x00204081 >> 28 : tops * 0x00008001 >> 30;
}

/* The same for 32 such items in aligned chunks, of which only the bits in `mask` count. */
template <typename Item>
__device__ unsigned chunks_nonzero_bits(const uint4 *chunks, uint32_t mask = UINT32_MAX)
{
	constexpr unsigned PACK = sizeof(uint32_t) / sizeof(Item), CHUNKS = WORD_ITEMS / PACK / 4;
	unsigned bits = 0;
#pragma unroll
	for (unsigned k = 0; k < CHUNKS; k++) {
		uint4 chunk = chunks[k];
		const uint32_t words[] = {chunk.x, chunk.y, chunk.z, chunk.w};
#pragma unroll
		for (unsigned i = 0; i < 4; i++)
			bits |= packed_nonzero_bits<Item>(words[i] & mask) << (4 * k + i) * PACK;
	}
	return bits;
}

/* What a warp writes for a stretch. */
struct Kept {
	uint64_t first_row;
	unsigned count;    /* of the rows that there is room for */
	unsigned own_rank; /* among the stretch's, of the lane's first kept item */
	/* For each item that it drops, a warp clears one row. Those are counted from the end, so
	 * the warps together clear all that lie past the result. */
	uint64_t first_spare_row;
	unsigned spare_count;
	bool is_cut; /* some kept items have no room */

	template <typename Item>
	__device__ void spare_rows_clear(Item *out, unsigned columns = 1) const
	{
		out += first_spare_row * columns;
#pragma unroll 1
		for (unsigned i = own_lane(); i < spare_count * columns; i += WARP_THREADS)
			out[i] = {};
	}

	/* `read` takes an item's number in the stretch, and how far beyond that item to read.
	 * Unless `by_lanes`, it is asked for runs of TOGETHER words, which begin at multiples of
	 * that. */
	template <unsigned TOGETHER, typename Item, typename Read>
	__device__ void rows_write(Item *out, unsigned bits, unsigned item_count, bool by_lanes,
				   Read read) const
	{
		out += first_row;
		if (by_lanes || count <= MOST_SPARSE_ROWS || is_cut) {
			for (unsigned rank = own_rank; bits && rank < count; bits &= bits - 1)
				out[rank++] = read(own_lane() * WORD_ITEMS + __ffs(bits) - 1, 0);
			return;
		}
		unsigned own_bit = 1U << own_lane();
#pragma unroll 1
		for (unsigned first = 0; first * WORD_ITEMS < item_count; first += TOGETHER) {
			Item items[TOGETHER];
			unsigned words[TOGETHER];
#pragma unroll
			for (unsigned k = 0; k < TOGETHER; k++) {
				words[k] = __shfl_sync(WHOLE_WARP, bits, first + k);
				items[k] = words[k] & own_bit
						   ? read(first * WORD_ITEMS + own_lane(),
							  k * WORD_ITEMS)
						   : Item{};
			}
#pragma unroll
			for (unsigned k = 0; k < TOGETHER; k++) {
				unsigned rank = __shfl_sync(WHOLE_WARP, own_rank, first + k) +
						__popc(words[k] & (own_bit - 1));
				if (words[k] & own_bit)
					out[rank] = items[k];
			}
		}
	}
};

/* Hands out rows to a warp's stretches, in their order. */
struct Keeper {
	uint64_t row, capacity;

	/* The whole block calls this, once, with the bits that are set in all of the lane's words.
	 */
	__device__ static Keeper begin(const select_step &select,
				       const TileStatus<KeptCount> &status, unsigned own)
	{
		__shared__ LookBackSpace<KeptCount> space;
		uint64_t earlier = select.earlier ? *select.earlier : 0;
		bool fits = !select.needed || *select.needed <= select.capacity;
		auto add = [](KeptCount a, KeptCount b) { return KeptCount{a.sum + b.sum}; };
		unsigned before =
			threads_before(KeptCount{own}, KeptCount{}, status, add, space).sum;
		if (blockIdx.x == gridDim.x - 1 && threadIdx.x == BLOCK_THREADS - 1)
			*select.total = earlier + before + own;
		return {earlier + __shfl_sync(WHOLE_WARP, before, 0), fits ? select.capacity : 0};
	}

	__device__ unsigned with_room(uint64_t from, unsigned rows) const
	{
		return from < capacity ? (unsigned)min_u64(capacity - from, rows) : 0;
	}

	/* For a stretch of `count` items from number `first` on. */
	__device__ Kept next(const select_step &select, uint64_t first, unsigned count,
			     unsigned bits)
	{
		unsigned own = __popc(bits), through = warp_running_sum(own);
		unsigned kept = __shfl_sync(WHOLE_WARP, through, WARP_THREADS - 1);
		uint64_t first_row = row;
		row += kept;
		uint64_t spare_row = select.all_count - (first + count - row);
		return {first_row, with_room(first_row, kept),         through - own,
			spare_row, with_room(spare_row, count - kept), row > capacity};
	}
};
