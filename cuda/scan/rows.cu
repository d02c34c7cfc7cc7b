/* Any scan along the last axis, in one pass over the results as they lie in memory. A tile waits
 * for those before it in shared memory and not in registers, so that more of them can be on their
 * way meanwhile. A reverse scan takes the tiles, and all within them, from the other end. */
#include "cuda/scan/heads.cuh"
#include "cuda/scan/look_back.cuh"
#include "cuda/scan/reading.cuh"

namespace
{

template <typename Item>
struct alignas(CHUNK_BYTES) Chunk {
	static constexpr unsigned ITEMS = CHUNK_BYTES / sizeof(Item);
	Item items[ITEMS];

	__device__ Chunk mirrored_if(bool is_mirrored) const
	{
		Chunk chunk = *this;
		if (is_mirrored)
#pragma unroll
			for (unsigned i = 0; i < ITEMS; i++)
				chunk.items[i] = items[ITEMS - 1 - i];
		return chunk;
	}
};

/* The part of a tile that one warp loads, scans and stores, so that it need wait for no other. Each
 * thread scans a run of consecutive chunks. */
template <typename Item>
struct WarpTile {
	static constexpr unsigned RUN_CHUNKS = sizeof(Item) == 1 ? 4 : 8;
	static constexpr unsigned RUN_ITEMS = RUN_CHUNKS * Chunk<Item>::ITEMS;
	static constexpr unsigned CHUNKS = RUN_CHUNKS * WARP_THREADS;
	static constexpr unsigned ITEMS = RUN_ITEMS * WARP_THREADS;
	Chunk<Item> *chunks;
	uint64_t first;

	/* Neither consecutive chunks nor the first of each run share a bank. */
	__device__ Chunk<Item> &chunk(unsigned number) const
	{
		return chunks[number ^ (number / 8 % RUN_CHUNKS)];
	}
	__device__ Item &item(unsigned i) const
	{
		return chunk(i / Chunk<Item>::ITEMS).items[i % Chunk<Item>::ITEMS];
	}
	__device__ Chunk<Item> &own_chunk(unsigned k, bool reverse) const
	{
		return chunk((own_lane() * RUN_CHUNKS + k) ^ (reverse ? CHUNKS - 1 : 0));
	}

	/* Calls `visit` with each item of the thread's run, in the scan's order, and with whether
	 * it is a head. */
	template <bool CHANGES_ITEMS, typename Visit>
	__device__ void run_visit(bool reverse, Heads<RUN_ITEMS> heads, Visit visit) const
	{
#pragma unroll
		for (unsigned k = 0; k < RUN_CHUNKS; k++) {
			Chunk<Item> chunk = own_chunk(k, reverse).mirrored_if(reverse);
			unsigned chunk_heads = heads >> k * Chunk<Item>::ITEMS;
#pragma unroll
			for (unsigned i = 0; i < Chunk<Item>::ITEMS; i++)
				visit(chunk.items[i], chunk_heads >> i & 1);
			if constexpr (CHANGES_ITEMS)
				own_chunk(k, reverse) = chunk.mirrored_if(reverse);
		}
	}

	/* How many of an array's items lie in this tile. */
	__device__ unsigned items_among(uint64_t count) const
	{
		return min(count - min(first, count), (uint64_t)ITEMS);
	}
	__device__ bool moves_in_chunks(const void *items, uint64_t count) const
	{
		return items_among(count) == ITEMS &&
		       reinterpret_cast<uintptr_t>(items) % sizeof(Chunk<Item>) == 0;
	}

	__device__ void chunks_load(const Item *in) const
	{
#pragma unroll
		for (unsigned k = 0, i = own_lane(); k < RUN_CHUNKS; k++, i += WARP_THREADS)
			__pipeline_memcpy_async(&chunk(i), in + first + i * Chunk<Item>::ITEMS,
						sizeof(Chunk<Item>));
	}

	/* With include_initial, each line is scanned as an exclusive one with a gap at its end. */
	template <typename Reader>
	__device__ void items_load(const fold_step &fold, Reader reader, Item padding) const
	{
		bool has_gaps = fold.include_initial;
		uint64_t length = fold.lines.length, count = fold_count(&fold);
		uint64_t gap = !has_gaps ? UINT64_MAX : fold.reverse ? 0 : length;
		Cursor<uint64_t> cursor(first + own_lane(), WARP_THREADS,
					has_gaps ? length + 1 : INT64_MAX, gap ? 0 : -1, 1, length);
		unsigned end = items_among(count);
		bool meets_gap = has_gaps && (cursor.place == gap || cursor.place + ITEMS > length);
		if (end == ITEMS && !meets_gap) {
#pragma unroll Reader::AT_ONCE
			for (unsigned i = 0; i < ITEMS; i += WARP_THREADS)
				reader.read(cursor.position + i, &item(i + own_lane()));
			return;
		}
#pragma unroll Reader::FEW_AT_ONCE
		for (unsigned k = 0; k < RUN_ITEMS; k++, cursor.advance()) {
			unsigned i = k * WARP_THREADS + own_lane();
			if (i < end && cursor.place != gap)
				reader.read(cursor.position, &item(i));
			else
				item(i) = padding;
		}
	}

	__device__ void store(Item *out, uint64_t count) const
	{
		if (moves_in_chunks(out, count)) {
#pragma unroll
			for (unsigned k = 0, i = own_lane(); k < RUN_CHUNKS; k++, i += WARP_THREADS)
				reinterpret_cast<Chunk<Item> *>(out + first)[i] = chunk(i);
		} else {
			for (unsigned i = own_lane(), end = items_among(count); i < end;
			     i += WARP_THREADS)
				out[first + i] = item(i);
		}
	}
};

template <typename Item>
constexpr unsigned TILE_ITEMS = WarpTile<Item>::ITEMS *BLOCK_WARPS;

/* A tile holds up all later ones until it is loaded, so an earlier block fetches it into L2. For
 * 2^28 int32: 663 us without, about 610 from 96 to 256 tiles ahead, 755 at 512 (H200). */
constexpr unsigned PREFETCH_TILES = 128;

template <typename Item>
__device__ void later_tile_prefetch(const fold_step &fold, const void *in, uint64_t first)
{
	constexpr uint64_t DISTANCE = PREFETCH_TILES * TILE_ITEMS<Item>;
	uint64_t later = fold.reverse ? first - DISTANCE : first + DISTANCE;
	uint64_t count = fold.lines.outer * fold.lines.length;
	unsigned bytes = dtype_bytes(fold.in_dtype);
	if (own_lane() == 0 && later < count && count - later >= WarpTile<Item>::ITEMS)
		prefetch_to_l2(static_cast<const char *>(in) + later * bytes,
			       WarpTile<Item>::ITEMS * bytes);
}

/* `run` counts through the tile in the order of memory, and the result is in the scan's order. */
template <typename Item, unsigned ITEMS = WarpTile<Item>::RUN_ITEMS>
__device__ Heads<ITEMS> heads_find(const fold_step &fold, const TileSegments &segments,
				   unsigned tile, unsigned run)
{
	uint64_t first = (uint64_t)tile * TILE_ITEMS<Item> + run * ITEMS + fold.reverse;
	Heads<ITEMS> heads = 0;
	if (segments.offsets.count)
		heads = heads_of_segments<ITEMS>(segments, tile, run, fold.reverse);
	else if (fold.heads)
		heads = heads_of_flags<ITEMS>(fold.heads, fold.lines.length, first);
	else if (fold.lines.outer > 1)
		heads = heads_of_lines<ITEMS>(first, fold_out_length(&fold));
	return fold.reverse ? heads_mirrored<ITEMS>(heads) : heads;
}

/* May run in place, if the items keep their size and include_initial does not move them. */
template <typename Math, typename Term, bool HAS_HEADS>
__global__ __launch_bounds__(BLOCK_THREADS, SCAN_BLOCKS<typename Math::Sum>) void scan_rows(
	const __grid_constant__ fold_step fold, const void *in, typename Math::Item *out,
	const __grid_constant__ Math math, TileSegments segments, TileStatus<Term> tile_status)
{
	using Item = typename Math::Item;
	using Sum = typename Math::Sum;
	using Tile = WarpTile<Item>;
	__shared__ Chunk<Item> chunks[Tile::CHUNKS * BLOCK_WARPS];
	__shared__ LookBackSpace<Term> space;
	bool reverse = fold.reverse;
	unsigned number = reverse ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
	unsigned run = reverse ? BLOCK_THREADS - 1 - threadIdx.x : threadIdx.x;
	uint64_t count = fold_count(&fold);
	Tile tile = {chunks + own_warp() * Tile::CHUNKS,
		     (uint64_t)number * TILE_ITEMS<Item> + run / WARP_THREADS * Tile::ITEMS};
	Item padding = math.item_of(math.nothing);
	if (keeps_bits(fold) && !fold.include_initial && tile.moves_in_chunks(in, count))
		tile.chunks_load(static_cast<const Item *>(in));
	else
		with_reader<Item>(fold, in,
				  [&](auto reader) { tile.items_load(fold, reader, padding); });
	__pipeline_commit();
	later_tile_prefetch<Item>(fold, in, tile.first);

	Heads<Tile::RUN_ITEMS> heads = 0;
	bool is_halted = false;
	if constexpr (HAS_HEADS) {
		is_halted = segments.offsets.count && segments.watch->halted;
		heads = heads_find<Item>(fold, segments, number, run);
	}
	Sum restart = start_at_heads(fold, math);
	Sum start = fold.carry ? math.sum_of(*static_cast<const Item *>(fold.carry)) : restart;
	__pipeline_wait_prior(0);
	if (is_halted)
		return;
	__syncwarp();
	if (fold_carry_holds_first_item(&fold)) {
		uint64_t i = (reverse ? count - 1 : 0) - tile.first;
		if (i < Tile::ITEMS && own_lane() == 0)
			tile.item(i) = padding;
		__syncwarp();
	}

	math.with_operator([&](auto op) {
		Sum total = math.nothing;
		tile.template run_visit<false>(reverse, heads, [&](Item item, bool is_head) {
			total = op.with_item(is_head ? math.nothing : total, item);
		});

		Term before = threads_before(Term{total, heads != 0}, Term{math.nothing, false},
					     tile_status, op, space);
		Running<decltype(op)> running = {op, fold_is_shifted(&fold), restart,
						 before.begins_anew() ? restart : start,
						 before.sum};
		tile.template run_visit<true>(reverse, heads, [&](Item &item, bool is_head) {
			item = running.next(item, is_head);
		});
	});
	__syncwarp();

	tile.store(out, fold.total ? count - 1 : count);
	if (fold.total && count - 1 - tile.first < Tile::ITEMS && own_lane() == 0)
		*static_cast<Item *>(fold.total) = tile.item(count - 1 - tile.first);
}

template <bool HAS_HEADS, typename Math>
cudaError_t rows_launch(const step &step, const Math &math, const Watch *watch,
			LaneTileStatus *lane_tile_status, size_t *scratch_bytes,
			cudaStream_t stream)
{
	using Item = typename Math::Item;
	using Term = PartialSum<typename Math::Sum, HAS_HEADS>;
	const fold_step &fold = step.fold;
	uint64_t tiles = divide_up(fold_count(&fold), TILE_ITEMS<Item>);
	Carver carver{static_cast<char *>(step.scratch)};
	auto tile_status = TileStatus<Term>::carve(carver, tiles);
	TileSegments segments = {Offsets::of(fold.segments),
				 carver.take<uint32_t>(fold.segments.count ? tiles + 1 : 0), watch};
	*scratch_bytes = carver.used_bytes;
	if (!step.scratch)
		return cudaSuccess;

	if (fold.segments.count) {
		if constexpr (HAS_HEADS)
			prepare_segment_tiles<<<tiles / BLOCK_THREADS + 1, BLOCK_THREADS, 0,
						stream>>>(tile_status, segments, tiles,
							  TILE_ITEMS<Item>, fold.reverse);
	} else {
		cudaError_t status =
			tile_status_begin(&tile_status, tiles, lane_tile_status, stream);
		if (status != cudaSuccess)
			return status;
	}
	scan_rows<Math, Term, HAS_HEADS><<<tiles, BLOCK_THREADS, 0, stream>>>(
		fold, step.in, static_cast<Item *>(step.out), math, segments, tile_status);
	return cudaGetLastError();
}

} // namespace

cudaError_t row_scan_launch(const step &step, const Watch *watch, LaneTileStatus *lane_tile_status,
			    size_t *scratch_bytes, cudaStream_t stream)
{
	const fold_step &fold = step.fold;
	bool has_heads = fold.lines.outer > 1 || fold.heads || fold.segments.count;
	return with_arithmetic(fold, [&](auto math) {
		return has_heads ? rows_launch<true>(step, math, watch, lane_tile_status,
						     scratch_bytes, stream)
				 : rows_launch<false>(step, math, watch, lane_tile_status,
						      scratch_bytes, stream);
	});
}
