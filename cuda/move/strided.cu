/* Copies with strides. Where the input and the output run along different axes, as in a transpose,
 * tiles pass through shared memory, so that both reads and writes are coalesced. Other copies go
 * item by item. */
#include <initializer_list>
#include <type_traits>

#include "cuda/runtime/steps.cuh"

namespace
{

struct Offsets {
	int64_t in, out;
};

/* Index is 32 bits wide wherever the count allows, since division in 64 bits is slow. */
template <typename Index>
__device__ Offsets offsets_of(const walk &walk, Index number)
{
	Offsets offsets = {0, 0};
	for (unsigned axis = walk.ndim; axis-- > 0;) {
		Index index = number;
		if (axis) {
			Index length = walk.axes[axis].length;
			number /= length;
			index -= number * length;
		}
		offsets.in += (int64_t)index * walk.axes[axis].in_stride;
		offsets.out += (int64_t)index * walk.axes[axis].out_stride;
	}
	return offsets;
}

constexpr unsigned ITEMS_AT_ONCE = 4;
constexpr unsigned BLOCK_ITEMS = ITEMS_AT_ONCE * BLOCK_THREADS;

template <typename Item, typename Index>
__global__ void copy_items(const __grid_constant__ walk walk, const char *in, char *out,
			   uint64_t first, uint64_t end, const Watch *watch)
{
	if (watch->halted)
		return;
	for (uint64_t i = first + (uint64_t)blockIdx.x * BLOCK_ITEMS + threadIdx.x; i < end;
	     i += (uint64_t)gridDim.x * BLOCK_ITEMS) {
		Item items[ITEMS_AT_ONCE];
		int64_t places[ITEMS_AT_ONCE];
#pragma unroll
		for (unsigned k = 0; k < ITEMS_AT_ONCE; k++) {
			Offsets offsets =
				offsets_of<Index>(walk, min_u64(i + k * BLOCK_THREADS, end - 1));
			items[k] = *reinterpret_cast<const Item *>(in + offsets.in);
			places[k] = offsets.out;
		}
#pragma unroll
		for (unsigned k = 0; k < ITEMS_AT_ONCE; k++)
			if (i + k * BLOCK_THREADS < end)
				*reinterpret_cast<Item *>(out + places[k]) = items[k];
	}
}

/* A thread moves words, each of which holds PACK neighbouring items. */
template <typename Item, unsigned PACK>
struct alignas(sizeof(Item) * PACK) Word {
	Item items[PACK];
};

constexpr unsigned SECTOR_BYTES = 32, TILE_BYTES = 16 * KIB, MAX_THREAD_WORDS = 16;

/* Shorter lines would gain too little from sharing rows. */
constexpr unsigned LEAST_SHARING_BYTES = 1024;

__host__ __device__ constexpr unsigned thread_words(unsigned word_bytes)
{
	return word_bytes <= 4 ? MAX_THREAD_WORDS : TILE_BYTES / BLOCK_THREADS / word_bytes;
}

/* Where a word is: in the tile, in global memory and in shared memory. */
struct Spot {
	int line, place;
	int64_t offset;
	int slot;
};

/* How one side of the copy goes through a tile: in lines along the axis on which its memory runs.
 * Thread t takes the words t, t + BLOCK_THREADS and so on. All lengths are powers of two, so a
 * word's spot is that of word t plus a jump that is the same for every thread. Working those out
 * on the device would take longer than moving the words. */
struct TileSide {
	unsigned line_log2; /* of the words in a line */
	int64_t word_stride, line_stride;
	int word_pitch, line_pitch; /* the same in shared memory */
	int padding;                /* there, after every so many lines as a word has items */
	Spot jumps[MAX_THREAD_WORDS];

	__host__ __device__ Spot spot_of(unsigned word, unsigned pack) const
	{
		int line = word >> line_log2, place = word & ((1U << line_log2) - 1);
		return {line, place, line * line_stride + place * word_stride,
			line * line_pitch + (int)(line / pack) * padding + place * word_pitch};
	}
};

/* The input's lines are a tile's rows, and the output's are its columns.
 *
 * Writing parts of sectors is slow: 0.61 of a plain copy, against 0.81 (H200, float32). So where
 * the output's lines are not aligned, a tile shares its first rows with the one above it, and each
 * line is divided between the two where a sector begins. */
struct Tiling {
	walk tiles; /* from tile to tile; its last two axes go down and across */
	uint64_t plane_rows, plane_columns;
	int rows, columns, shared_rows;
	TileSide in, out;
};

/* The part of a tile that lies within the plane. */
struct TileBounds {
	int first_row, end_row, columns;
};

template <typename Item, unsigned PACK, bool IS_WHOLE>
__device__ void tile_read(const Tiling &t, const char *in, char *tile, TileBounds bounds)
{
	using Packed = Word<Item, PACK>;
	constexpr unsigned WORDS = thread_words(sizeof(Packed));
	Spot own = t.in.spot_of(threadIdx.x, PACK);
	int first_line = bounds.first_row - own.line, end_line = bounds.end_row - own.line,
	    end_place = bounds.columns / PACK - own.place;
	in += own.offset;
	Packed words[WORDS] = {};
#pragma unroll
	for (unsigned k = 0; k < WORDS; k++) {
		const Spot &jump = t.in.jumps[k];
		if (IS_WHOLE ||
		    (jump.line >= first_line && jump.line < end_line && jump.place < end_place))
			words[k] = *reinterpret_cast<const Packed *>(in + jump.offset);
	}
#pragma unroll
	for (unsigned k = 0; k < WORDS; k++)
		*reinterpret_cast<Packed *>(tile + own.slot + t.in.jumps[k].slot) = words[k];
}

template <typename Item, unsigned PACK, bool IS_WHOLE, bool SHARES_ROWS>
__device__ void tile_write(const Tiling &t, const char *tile, char *out, TileBounds bounds)
{
	using Packed = Word<Item, PACK>;
	using Bits = std::conditional_t<PACK == 1, Item, uint32_t>;
	Spot own = t.out.spot_of(threadIdx.x, PACK);
	int end_line = bounds.columns - own.line,
	    end_place = (t.rows - t.shared_rows) / PACK - own.place;
	int first_word = bounds.first_row / PACK - own.place,
	    end_word = bounds.end_row / PACK - own.place;
	out += own.offset;
	unsigned first_line_bits = (uintptr_t)out - own.place * sizeof(Packed);
#pragma unroll
	for (unsigned k = 0; k < thread_words(sizeof(Packed)); k++) {
		const Spot &jump = t.out.jumps[k];
		/* A jump along a line is whole sectors. */
		unsigned skew = SHARES_ROWS ? -(first_line_bits + (unsigned)jump.offset) %
						      SECTOR_BYTES / sizeof(Packed)
					    : 0;
		int word = jump.place + skew;
		bool is_own = !SHARES_ROWS || jump.place < end_place;
		bool is_within = IS_WHOLE || (jump.line < end_line && word < end_word &&
					      (!SHARES_ROWS || word >= first_word));
		const char *from = tile + own.slot + jump.slot + skew * t.out.word_pitch;
		Bits bits = *reinterpret_cast<const Item *>(from);
		if constexpr (PACK > 1) {
#pragma unroll
			for (unsigned i = 1; i < PACK; i++)
				bits += (Bits) * reinterpret_cast<const Item *>(from +
										i * t.in.line_pitch)
					<< 8 * sizeof(Item) * i;
		}
		if (is_own && is_within)
			reinterpret_cast<Bits *>(out + jump.offset)[skew] = bits;
	}
}

template <typename Item, unsigned PACK, bool IS_WHOLE>
__device__ void tile_copy(const Tiling &t, const char *in, char *tile, char *out, TileBounds bounds)
{
	tile_read<Item, PACK, IS_WHOLE>(t, in - t.shared_rows * t.in.line_stride, tile, bounds);
	__syncthreads();
	if (t.shared_rows)
		tile_write<Item, PACK, IS_WHOLE, true>(t, tile, out - SECTOR_BYTES, bounds);
	else
		tile_write<Item, PACK, IS_WHOLE, false>(t, tile, out, bounds);
}

template <typename Item, unsigned PACK>
__global__ __launch_bounds__(BLOCK_THREADS, 3) void copy_tiles(const __grid_constant__ Tiling t,
							       const char *in, char *out,
							       const Watch *watch)
{
	/* Padding takes at most half as much again, with two columns. Lines are also read, and not
	 * used, for up to a sector past their ends. */
	constexpr unsigned WORD_BYTES = sizeof(Item) * PACK;
	__shared__ alignas(
		uint4) char tile[thread_words(WORD_BYTES) * WORD_BYTES * BLOCK_THREADS * 3 / 2 +
				 8 * SECTOR_BYTES];
	if (watch->halted)
		return;
	uint32_t across = t.tiles.axes[t.tiles.ndim - 1].length,
		 down = t.tiles.axes[t.tiles.ndim - 2].length;
	uint64_t rows_above = (uint64_t)(blockIdx.x / across % down) * (t.rows - t.shared_rows),
		 columns_before = (uint64_t)(blockIdx.x % across) * t.columns;
	TileBounds bounds = {rows_above ? 0 : t.shared_rows,
			     (int)min_u64(t.plane_rows + t.shared_rows - rows_above, t.rows),
			     (int)min_u64(t.plane_columns - columns_before, t.columns)};
	Offsets offsets = offsets_of<uint32_t>(t.tiles, blockIdx.x);
	if (bounds.first_row == 0 && bounds.end_row == t.rows && bounds.columns == t.columns)
		tile_copy<Item, PACK, true>(t, in + offsets.in, tile, out + offsets.out, bounds);
	else
		tile_copy<Item, PACK, false>(t, in + offsets.in, tile, out + offsets.out, bounds);
}

uint64_t count_of(const walk &walk)
{
	uint64_t count = 1;
	for (unsigned axis = 0; axis < walk.ndim; axis++)
		count *= walk.axes[axis].length;
	return count;
}

unsigned log2_up(uint64_t value)
{
	return value > 1 ? 64 - __builtin_clzll(value - 1) : 0;
}

/* The axis along which the input runs, given a walk in the output's order. */
unsigned input_axis(const walk &walk)
{
	unsigned best = walk.ndim - 1;
	for (unsigned axis = 0; axis < walk.ndim; axis++)
		if (walk.axes[axis].in_stride &&
		    llabs(walk.axes[axis].in_stride) < llabs(walk.axes[best].in_stride))
			best = axis;
	return best;
}

/* The bits that are set in any address at which one side begins a line along this axis. */
uint64_t line_start_bits(const walk &walk, const void *first, int64_t walk_axis::*stride,
			 unsigned axis)
{
	uint64_t bits = (uintptr_t)first;
	for (unsigned other = 0; other < walk.ndim; other++)
		bits |= other == axis ? 0 : walk.axes[other].*stride;
	return bits;
}

/* Where both sides have unbroken rows, this moves those in items of up to 16 bytes. */
void items_widen(walk *walk, const step &step)
{
	unsigned last = walk->ndim - 1;
	walk_axis &row = walk->axes[last];
	uint64_t row_bytes = row.length * walk->item_bytes;
	uint64_t bits = line_start_bits(*walk, step.in, &walk_axis::in_stride, last) |
			line_start_bits(*walk, step.out, &walk_axis::out_stride, last) | row_bytes |
			sizeof(uint4);
	unsigned bytes = bits & -bits;
	if (row.in_stride != walk->item_bytes || row.out_stride != walk->item_bytes ||
	    bytes <= walk->item_bytes)
		return;
	row = {row_bytes / bytes, bytes, bytes};
	walk->item_bytes = bytes;
	walk_order_by_output(walk);
}

void sides_find(const walk_axis &rows, const walk_axis &columns, int item_bytes, unsigned pack,
		Tiling *t)
{
	/* The padding spreads the words that a warp gathers for the output over the banks. */
	int word_bytes = item_bytes * pack, row_bytes = t->columns * item_bytes;
	int padding = max_u64(WARP_THREADS * pack / t->rows, 1) * word_bytes;
	t->in = {log2_up(t->columns / pack),
		 columns.in_stride * pack,
		 rows.in_stride,
		 word_bytes,
		 row_bytes,
		 padding};
	t->out = {log2_up(t->rows / pack),
		  rows.out_stride * pack,
		  columns.out_stride,
		  (int)pack * row_bytes + padding,
		  item_bytes,
		  0};
	for (TileSide *side : {&t->in, &t->out})
		for (unsigned k = 0; k < MAX_THREAD_WORDS; k++)
			side->jumps[k] = side->spot_of(k * BLOCK_THREADS, pack);
}

/* A tile is as square as the plane allows, or taller if the output's lines are not aligned. Returns
 * false if tiles would be mostly empty, or if the items cannot be moved `pack` at a time. */
bool tile_shape_find(const walk &walk, const step &step, unsigned in_axis, unsigned pack, Tiling *t)
{
	unsigned out_axis = walk.ndim - 1, item_bytes = walk.item_bytes,
		 word_bytes = item_bytes * pack;
	const walk_axis &rows = walk.axes[out_axis], &columns = walk.axes[in_axis];
	unsigned items = thread_words(word_bytes) * BLOCK_THREADS * pack;
	uint64_t in_bits = line_start_bits(walk, step.in, &walk_axis::in_stride, in_axis),
		 out_bits = line_start_bits(walk, step.out, &walk_axis::out_stride, out_axis);
	bool packs = rows.out_stride == item_bytes && columns.in_stride == item_bytes &&
		     (in_bits | out_bits) % word_bytes == 0 &&
		     (rows.length | columns.length) % pack == 0;
	if (rows.length * columns.length < items / 8 || (pack > 1 && !packs))
		return false;

	bool cuts_sectors = word_bytes >= sizeof(uint32_t) && rows.out_stride == item_bytes &&
			    out_bits % SECTOR_BYTES;
	bool shares_rows = cuts_sectors && rows.length * item_bytes >= LEAST_SHARING_BYTES &&
			   columns.length * item_bytes > SECTOR_BYTES;
	unsigned rows_log2 = min_u64(log2_up(rows.length), (log2_up(items) + 1) / 2 + cuts_sectors);
	t->plane_rows = rows.length;
	t->plane_columns = columns.length;
	t->columns = 1U << min_u64(log2_up(columns.length), log2_up(items) - rows_log2);
	t->rows = items / t->columns;
	t->shared_rows = shares_rows ? SECTOR_BYTES / item_bytes : 0;
	sides_find(rows, columns, item_bytes, pack, t);
	return true;
}

walk_axis tiles_along(const walk_axis &axis, unsigned items_before, unsigned items_per_tile)
{
	return {divide_up(items_before + axis.length, items_per_tile),
		axis.in_stride * items_per_tile, axis.out_stride * items_per_tile};
}

template <typename Item, unsigned PACK>
bool tiles_launch(const walk &walk, const step &step, const Watch *watch, cudaStream_t stream)
{
	unsigned in_axis = input_axis(walk), out_axis = walk.ndim - 1;
	Tiling t;
	if (in_axis == out_axis || !tile_shape_find(walk, step, in_axis, PACK, &t))
		return false;
	t.tiles.ndim = 0;
	for (unsigned axis = 0; axis < out_axis; axis++)
		if (axis != in_axis)
			t.tiles.axes[t.tiles.ndim++] = walk.axes[axis];
	t.tiles.axes[t.tiles.ndim++] =
		tiles_along(walk.axes[out_axis], t.shared_rows, t.rows - t.shared_rows);
	t.tiles.axes[t.tiles.ndim++] = tiles_along(walk.axes[in_axis], 0, t.columns);
	if (count_of(t.tiles) > INT32_MAX)
		return false;
	copy_tiles<Item, PACK><<<count_of(t.tiles), BLOCK_THREADS, 0, stream>>>(
		t, static_cast<const char *>(step.in), static_cast<char *>(step.out), watch);
	return true;
}

template <typename Item>
void items_launch(const walk &walk, const step &step, uint64_t first, uint64_t count,
		  const Watch *watch, cudaStream_t stream)
{
	/* Even a few items need the lengths of the whole walk's axes. */
	auto kernel = count_of(walk) <= UINT32_MAX ? copy_items<Item, uint32_t>
						   : copy_items<Item, uint64_t>;
	kernel<<<blocks_for(count, BLOCK_ITEMS), BLOCK_THREADS, 0, stream>>>(
		walk, static_cast<const char *>(step.in), static_cast<char *>(step.out), first,
		first + count, watch);
}

/* All the items, which may go in any order. */
cudaError_t walk_launch(walk walk, const step &step, const Watch *watch, cudaStream_t stream)
{
	walk_order_by_output(&walk);
	items_widen(&walk, step);
	return with_item(walk.item_bytes, [&](auto item) {
		using Item = decltype(item);
		constexpr unsigned PACK = sizeof(Item) < 4 ? 4 / sizeof(Item) : 1;
		if (!tiles_launch<Item, PACK>(walk, step, watch, stream) &&
		    !tiles_launch<Item, 1>(walk, step, watch, stream))
			items_launch<Item>(walk, step, 0, count_of(walk), watch, stream);
		return cudaGetLastError();
	});
}

} // namespace

cudaError_t strided_launch(const step &step, const Watch *watch, cudaStream_t stream)
{
	const strided_step &strided = step.strided;
	walk walk;
	walk_init(&walk, &strided.copy);
	if (strided.count == count_of(walk))
		return walk_launch(walk, step, watch, stream);
	return with_item(walk.item_bytes, [&](auto item) {
		items_launch<decltype(item)>(walk, step, strided.first, strided.count, watch,
					     stream);
		return cudaGetLastError();
	});
}

cudaError_t transpose_launch(const step &step, const Watch *watch, cudaStream_t stream)
{
	const lines &lines = step.transpose.lines;
	int64_t item = step.transpose.item_bytes, row = item * lines.inner;
	const uint64_t shape[] = {lines.outer, lines.inner, lines.length};
	const int64_t strides[] = {row * (int64_t)lines.length, item, row};
	const strided_copy copy = {shape, strides, nullptr, 3, step.transpose.item_bytes};
	walk walk;
	walk_init(&walk, &copy);
	return walk_launch(walk, step, watch, stream);
}
