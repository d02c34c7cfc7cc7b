/* Copies with strides. Many large ones go to boxes.cu. The two kernels here start sooner. Where the
 * input and the output run along different axes, as in a transpose, tiles pass through shared
 * memory, so that both reads and writes are coalesced. Other copies go item by item. */
#include <initializer_list>
#include <type_traits>

#include "cuda/move/boxes.cuh"
#include "cuda/runtime/divisor.cuh"

namespace
{

struct ItemOffsets {
	int64_t in, out;
};

__device__ ItemOffsets offsets_of(const walk &walk, uint32_t number)
{
	ItemOffsets offsets = {0, 0};
	for (unsigned axis = walk.ndim; axis-- > 0;) {
		uint32_t index = number;
		if (axis) {
			uint32_t length = walk.axes[axis].length;
			number /= length;
			index -= number * length;
		}
		offsets.in += (int64_t)index * walk.axes[axis].in_stride;
		offsets.out += (int64_t)index * walk.axes[axis].out_stride;
	}
	return offsets;
}

template <typename Item>
constexpr unsigned ITEMS_AT_ONCE = sizeof(Item) <= 4 ? 8 : SECTOR_BYTES / sizeof(Item);

/* One side of a walk, for finding where its items are. Index is 32 bits wide wherever the count
 * allows. */
template <typename Index>
struct ItemSide {
	unsigned ndim;
	struct {
		Divisor<Index> length;
		int64_t stride;
	} axes[MAX_DIMS];

	/* Axes that run on into each other on this side are joined, which saves their divisions. */
	static ItemSide of(const walk &walk, int64_t walk_axis::*stride)
	{
		ItemSide side = {};
		for (unsigned i = 0; i < walk.ndim; i++) {
			const walk_axis &axis = walk.axes[i];
			Index length = axis.length;
			if (i && walk.axes[i - 1].*stride == axis.*stride * (int64_t)axis.length)
				length *= side.axes[--side.ndim].length.value;
			side.axes[side.ndim++] = {Divisor<Index>::of(length), axis.*stride};
		}
		return side;
	}

	/* Finds the offsets of a thread's items. Threads past the last item get that one again. */
	template <unsigned COUNT>
	__device__ __forceinline__ void offsets_find(Index first, Index last,
						     int64_t (&ret_offsets)[COUNT]) const
	{
		Index numbers[COUNT];
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++) {
			Index number = first + k * BLOCK_THREADS;
			numbers[k] = number < last ? number : last;
			ret_offsets[k] = 0;
		}
#pragma unroll 1
		for (unsigned axis = ndim - 1; axis > 0; axis--) {
#pragma unroll
			for (unsigned k = 0; k < COUNT; k++) {
				Index index;
				numbers[k] = axes[axis].length.divide(numbers[k], &index);
				ret_offsets[k] += (int64_t)index * axes[axis].stride;
			}
		}
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++)
			ret_offsets[k] += (int64_t)numbers[k] * axes[0].stride;
	}
};

template <typename Index>
struct ItemRange {
	Index first, last;
	ItemSide<Index> in, out;
};

template <typename Item, typename Index>
__global__ void copy_items(const __grid_constant__ ItemRange<Index> range, const char *in,
			   char *out, const Watch *watch)
{
	constexpr unsigned COUNT = ITEMS_AT_ONCE<Item>;
	/* Only the writing depends on this, so the reading need not wait for it. */
	bool is_halted = watch->halted;
	Index first = range.first + (Index)blockIdx.x * (COUNT * BLOCK_THREADS) + threadIdx.x;
	int64_t offsets[COUNT];
	Item items[COUNT];
	range.in.offsets_find(first, range.last, offsets);
#pragma unroll
	for (unsigned k = 0; k < COUNT; k++)
		items[k] = *reinterpret_cast<const Item *>(in + offsets[k]);
	range.out.offsets_find(first, range.last, offsets);
#pragma unroll
	for (unsigned k = 0; k < COUNT; k++)
		if (first + k * BLOCK_THREADS <= range.last && !is_halted)
			*reinterpret_cast<Item *>(out + offsets[k]) = items[k];
}

/* A thread moves words, each of which holds PACK neighbouring items. */
template <typename Item, unsigned PACK>
struct alignas(sizeof(Item) * PACK) Word {
	Item items[PACK];
};

constexpr unsigned TILE_BYTES = 16 * KIB, MAX_THREAD_WORDS = 16;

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

/* The input's lines are a tile's rows, and the output's are its columns. */
struct Tiling {
	walk tiles; /* from tile to tile; its last two axes go down and across */
	uint64_t plane_rows, plane_columns;
	uint64_t out_start_bits; /* set in any address at which a column of the plane begins */
	int rows, columns;
	TileSide in, out;
};

/* The part of a tile that lies within the plane. */
struct TileBounds {
	int rows, columns;
};

template <typename Item, unsigned PACK, bool IS_WHOLE>
__device__ void tile_read(const Tiling &t, const char *in, char *tile, TileBounds bounds)
{
	using Packed = Word<Item, PACK>;
	constexpr unsigned WORDS = thread_words(sizeof(Packed));
	Spot own = t.in.spot_of(threadIdx.x, PACK);
	int end_line = bounds.rows - own.line, end_place = bounds.columns / PACK - own.place;
	in += own.offset;
	Packed words[WORDS] = {};
#pragma unroll
	for (unsigned k = 0; k < WORDS; k++) {
		const Spot &jump = t.in.jumps[k];
		if (IS_WHOLE || (jump.line < end_line && jump.place < end_place))
			words[k] = *reinterpret_cast<const Packed *>(in + jump.offset);
	}
#pragma unroll
	for (unsigned k = 0; k < WORDS; k++)
		*reinterpret_cast<Packed *>(tile + own.slot + t.in.jumps[k].slot) = words[k];
}

template <typename Item, unsigned PACK, bool IS_WHOLE>
__device__ void tile_write(const Tiling &t, const char *tile, char *out, TileBounds bounds)
{
	using Packed = Word<Item, PACK>;
	using Bits = std::conditional_t<PACK == 1, Item, uint32_t>;
	Spot own = t.out.spot_of(threadIdx.x, PACK);
	int end_line = bounds.columns - own.line, end_place = bounds.rows / PACK - own.place;
	out += own.offset;
#pragma unroll
	for (unsigned k = 0; k < thread_words(sizeof(Packed)); k++) {
		const Spot &jump = t.out.jumps[k];
		const char *from = tile + own.slot + jump.slot;
		Bits bits = *reinterpret_cast<const Item *>(from);
		if constexpr (PACK > 1) {
#pragma unroll
			for (unsigned i = 1; i < PACK; i++)
				bits += (Bits) * reinterpret_cast<const Item *>(from +
										i * t.in.line_pitch)
					<< 8 * sizeof(Item) * i;
		}
		if (IS_WHOLE || (jump.line < end_line && jump.place < end_place))
			*reinterpret_cast<Bits *>(out + jump.offset) = bits;
	}
}

template <typename Item, unsigned PACK, bool IS_WHOLE>
__device__ void tile_copy(const Tiling &t, const char *in, char *tile, char *out, TileBounds bounds)
{
	tile_read<Item, PACK, IS_WHOLE>(t, in, tile, bounds);
	__syncthreads();
	tile_write<Item, PACK, IS_WHOLE>(t, tile, out, bounds);
}

template <typename Item, unsigned PACK>
__global__ __launch_bounds__(BLOCK_THREADS, 3) void copy_tiles(const __grid_constant__ Tiling t,
							       const char *in, char *out,
							       const Watch *watch)
{
	/* Padding takes at most half as much again, with two columns. */
	constexpr unsigned WORD_BYTES = sizeof(Item) * PACK;
	constexpr unsigned BYTES = thread_words(WORD_BYTES) * WORD_BYTES * BLOCK_THREADS * 3 / 2;
	__shared__ alignas(uint4) char tile[BYTES];
	if (watch->halted)
		return;
	uint32_t across = t.tiles.axes[t.tiles.ndim - 1].length,
		 down = t.tiles.axes[t.tiles.ndim - 2].length;
	uint64_t rows_above = (uint64_t)(blockIdx.x / across % down) * t.rows,
		 columns_before = (uint64_t)(blockIdx.x % across) * t.columns;
	TileBounds bounds = {(int)min_u64(t.plane_rows - rows_above, t.rows),
			     (int)min_u64(t.plane_columns - columns_before, t.columns)};
	ItemOffsets offsets = offsets_of(t.tiles, blockIdx.x);
	if (bounds.rows == t.rows && bounds.columns == t.columns)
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

/* A tile is as square as the plane allows. Returns false if the copy is no transpose, if tiles
 * would be mostly empty, or if the items cannot be moved `pack` at a time. */
bool tile_shape_find(const walk &walk, const step &step, unsigned pack, Tiling *t)
{
	unsigned in_axis = input_axis(walk), out_axis = walk.ndim - 1;
	if (in_axis == out_axis)
		return false;
	unsigned item_bytes = walk.item_bytes, word_bytes = item_bytes * pack;
	const walk_axis &rows = walk.axes[out_axis], &columns = walk.axes[in_axis];
	unsigned items = thread_words(word_bytes) * BLOCK_THREADS * pack;
	uint64_t in_bits = line_start_bits(walk, step.in, &walk_axis::in_stride, in_axis),
		 out_bits = line_start_bits(walk, step.out, &walk_axis::out_stride, out_axis);
	bool packs = rows.out_stride == item_bytes && columns.in_stride == item_bytes &&
		     (in_bits | out_bits) % word_bytes == 0 &&
		     (rows.length | columns.length) % pack == 0;
	if (rows.length * columns.length < items / 8 || (pack > 1 && !packs))
		return false;

	unsigned rows_log2 = min_u64(log2_up(rows.length), (log2_up(items) + 1) / 2);
	t->out_start_bits = out_bits;
	t->plane_rows = rows.length;
	t->plane_columns = columns.length;
	t->columns = 1U << min_u64(log2_up(columns.length), log2_up(items) - rows_log2);
	t->rows = items / t->columns;
	sides_find(rows, columns, item_bytes, pack, t);
	return true;
}

walk_axis tiles_along(const walk_axis &axis, unsigned items_per_tile)
{
	return {divide_up(axis.length, items_per_tile), axis.in_stride * items_per_tile,
		axis.out_stride * items_per_tile};
}

template <typename Item, unsigned PACK>
bool tiles_launch(const walk &walk, const step &step, const Watch *watch, cudaStream_t stream)
{
	Tiling t;
	if (!tile_shape_find(walk, step, PACK, &t))
		return false;
	unsigned in_axis = input_axis(walk), out_axis = walk.ndim - 1;
	t.tiles.ndim = 0;
	for (unsigned axis = 0; axis < out_axis; axis++)
		if (axis != in_axis)
			t.tiles.axes[t.tiles.ndim++] = walk.axes[axis];
	t.tiles.axes[t.tiles.ndim++] = tiles_along(walk.axes[out_axis], t.rows);
	t.tiles.axes[t.tiles.ndim++] = tiles_along(walk.axes[in_axis], t.columns);
	if (count_of(t.tiles) > INT32_MAX)
		return false;
	copy_tiles<Item, PACK><<<count_of(t.tiles), BLOCK_THREADS, 0, stream>>>(
		t, static_cast<const char *>(step.in), static_cast<char *>(step.out), watch);
	return true;
}

template <typename Item>
void item_copy_launch(const walk &walk, const step &step, uint64_t first, uint64_t count,
		      const Watch *watch, cudaStream_t stream)
{
	auto launch = [&](auto index) {
		using Index = decltype(index);
		ItemRange<Index> range = {(Index)first, (Index)(first + count - 1),
					  ItemSide<Index>::of(walk, &walk_axis::in_stride),
					  ItemSide<Index>::of(walk, &walk_axis::out_stride)};
		copy_items<Item, Index>
			<<<divide_up(count, ITEMS_AT_ONCE<Item> * BLOCK_THREADS), BLOCK_THREADS, 0,
			   stream>>>(range, static_cast<const char *>(step.in),
				     static_cast<char *>(step.out), watch);
	};
	/* Even a few items need the lengths of the whole walk's axes. The last block counts on past
	 * the end. */
	if (count_of(walk) <= UINT32_MAX - ITEMS_AT_ONCE<Item> * BLOCK_THREADS)
		launch(uint32_t{});
	else
		launch(uint64_t{});
}

/* Whether a transpose moves whole words, writes whole sectors and fills its tiles. A square then
 * runs at 0.87 of a plain copy in tiles, and at 0.79 in boxes (H200, uint8). */
bool suits_tiles(const walk &walk, const step &step)
{
	Tiling t;
	if (!tile_shape_find(walk, step, divide_up(sizeof(uint32_t), walk.item_bytes), &t))
		return false;
	bool is_aligned = t.out_start_bits % SECTOR_BYTES == 0;
	bool is_unbroken = t.plane_rows <= (uint64_t)t.rows &&
			   t.out.line_stride == (int64_t)t.plane_rows * walk.item_bytes;
	uint64_t room = round_up(t.plane_rows, t.rows) * round_up(t.plane_columns, t.columns);
	return (is_aligned || is_unbroken) && t.plane_rows * t.plane_columns >= room / 16 * 15;
}

/* Whether the input has its axes in the output's order, apart from those that are broadcast. */
bool axes_keep_order(const walk &walk)
{
	int64_t inner_stride = 0;
	for (unsigned axis = walk.ndim; axis-- > 0;) {
		int64_t stride = llabs(walk.axes[axis].in_stride);
		if (stride && stride < inner_stride)
			return false;
		inner_stride = stride ? stride : inner_stride;
	}
	return true;
}

/* Where reading item by item is coalesced, it needs no plan and ends 2 to 6 us before boxes do.
 * Boxes make that up only with millions of items that are smaller than a word (H200). */
bool suits_items(const walk &walk)
{
	constexpr uint64_t LONG_ROW_BYTES = 256, MOST_SMALL_ITEMS = 1 << 22;
	bool has_long_rows = input_axis(walk) == walk.ndim - 1 &&
			     walk.axes[walk.ndim - 1].length * walk.item_bytes >= LONG_ROW_BYTES;
	/* A single axis needs no division. */
	bool are_few = count_of(walk) <= MOST_SMALL_ITEMS * (walk.ndim == 1 ? 2 : 1);
	return (has_long_rows || axes_keep_order(walk)) &&
	       (walk.item_bytes >= sizeof(uint32_t) || are_few);
}

/* Where the input is mostly gaps, reading it takes so long that boxes gain nothing. */
bool input_is_dense(const walk &walk)
{
	for (unsigned axis = 0; axis < walk.ndim; axis++)
		if (int64_t stride = llabs(walk.axes[axis].in_stride);
		    stride && stride <= 4 * walk.item_bytes)
			return true;
	return false;
}

bool boxes_pay(const walk &walk, const step &step)
{
	return count_of(walk) * walk.item_bytes >= LEAST_BOXED_BYTES && input_is_dense(walk) &&
	       !suits_items(walk) && !suits_tiles(walk, step);
}

/* All the items, which may go in any order. */
cudaError_t walk_launch(walk walk, const step &step, const Watch *watch, cudaStream_t stream)
{
	walk_order_by_output(&walk);
	items_widen(&walk, step);
	if (boxes_pay(walk, step) && boxes_launch(walk, step, watch, stream))
		return cudaGetLastError();
	return with_item(walk.item_bytes, [&](auto item) {
		using Item = decltype(item);
		constexpr unsigned PACK = sizeof(Item) < 4 ? 4 / sizeof(Item) : 1;
		if (!tiles_launch<Item, PACK>(walk, step, watch, stream) &&
		    !tiles_launch<Item, 1>(walk, step, watch, stream))
			item_copy_launch<Item>(walk, step, 0, count_of(walk), watch, stream);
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
		item_copy_launch<decltype(item)>(walk, step, strided.first, strided.count, watch,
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
