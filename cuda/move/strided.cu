/* Copies with strides. Where the input and the output run along different axes, as in a transpose,
 * tiles pass through shared memory, so that both reads and writes are coalesced. Other copies go
 * item by item. */
#include <utility>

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

constexpr unsigned TILE_BYTES = 16 * KIB, MAX_THREAD_WORDS = 16;

__host__ __device__ constexpr unsigned thread_words(unsigned word_bytes)
{
	return word_bytes <= 4 ? MAX_THREAD_WORDS : TILE_BYTES / BLOCK_THREADS / word_bytes;
}

/* How one side of the copy goes through a tile: in lines along the axis on which its memory runs.
 * Thread t takes the words t, t + BLOCK_THREADS and so on. All lengths are powers of two, so a
 * word's offset is that of word t plus a jump that is the same for every thread. */
struct TileSide {
	unsigned line_log2; /* of the words in a line */
	int64_t word_stride, line_stride;
	int64_t jumps[MAX_THREAD_WORDS];

	__host__ __device__ unsigned line_of(unsigned word) const
	{
		return word >> line_log2;
	}

	__host__ __device__ unsigned place_of(unsigned word) const
	{
		return word & ((1U << line_log2) - 1);
	}

	__host__ __device__ int64_t offset_of(unsigned word) const
	{
		return line_of(word) * line_stride + place_of(word) * word_stride;
	}
};

/* The input runs along a tile's columns, and the output along its rows. */
struct Tiling {
	walk tiles; /* from tile to tile; its last two axes are the rows and the columns */
	uint32_t count;
	uint64_t rows, columns; /* of the whole plane */
	unsigned rows_log2, columns_log2, swizzle_shift;
	TileSide in, out;

	/* Where a word of the input lies in shared memory. This spreads each column over the banks.
	 */
	__device__ unsigned swizzled(unsigned word) const
	{
		return word ^ (word >> swizzle_shift) % WARP_THREADS;
	}
};

template <typename Item, unsigned PACK, bool IS_PARTIAL>
__device__ void tile_copy(const Tiling &t, Word<Item, PACK> *tile, const char *in, char *out,
			  unsigned rows, unsigned columns)
{
	using Packed = Word<Item, PACK>;
	constexpr unsigned WORDS = thread_words(sizeof(Packed));
	in += t.in.offset_of(threadIdx.x);
	Packed words[WORDS] = {};
#pragma unroll
	for (unsigned k = 0; k < WORDS; k++) {
		unsigned word = threadIdx.x + k * BLOCK_THREADS;
		if (!IS_PARTIAL ||
		    (t.in.line_of(word) < rows && t.in.place_of(word) * PACK < columns))
			words[k] = *reinterpret_cast<const Packed *>(in + t.in.jumps[k]);
	}
#pragma unroll
	for (unsigned k = 0; k < WORDS; k++)
		tile[t.swizzled(threadIdx.x + k * BLOCK_THREADS)] = words[k];
	__syncthreads();

	out += t.out.offset_of(threadIdx.x);
#pragma unroll
	for (unsigned k = 0; k < WORDS; k++) {
		unsigned word = threadIdx.x + k * BLOCK_THREADS;
		unsigned column = t.out.line_of(word), row = t.out.place_of(word) * PACK;
		if (IS_PARTIAL && (row >= rows || column >= columns))
			continue;
		Packed packed;
#pragma unroll
		for (unsigned i = 0; i < PACK; i++)
			packed.items[i] =
				tile[t.swizzled(((row + i) << t.in.line_log2) + column / PACK)]
					.items[column % PACK];
		*reinterpret_cast<Packed *>(out + t.out.jumps[k]) = packed;
	}
}

template <typename Item, unsigned PACK>
__global__ __launch_bounds__(BLOCK_THREADS, 4) void copy_tiles(const __grid_constant__ Tiling t,
							       const char *in, char *out,
							       const Watch *watch)
{
	__shared__ Word<Item, PACK> tile[thread_words(sizeof(Item) * PACK) * BLOCK_THREADS];
	if (watch->halted)
		return;
	uint32_t across = t.tiles.axes[t.tiles.ndim - 1].length,
		 down = t.tiles.axes[t.tiles.ndim - 2].length;
	uint64_t first_row = (uint64_t)(blockIdx.x / across % down) << t.rows_log2,
		 first_column = (uint64_t)(blockIdx.x % across) << t.columns_log2;
	unsigned rows = min_u64(t.rows - first_row, 1U << t.rows_log2),
		 columns = min_u64(t.columns - first_column, 1U << t.columns_log2);
	Offsets offsets = offsets_of<uint32_t>(t.tiles, blockIdx.x);
	if (rows >> t.rows_log2 && columns >> t.columns_log2)
		tile_copy<Item, PACK, false>(t, tile, in + offsets.in, out + offsets.out, rows,
					     columns);
	else
		tile_copy<Item, PACK, true>(t, tile, in + offsets.in, out + offsets.out, rows,
					    columns);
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

/* The bits that are set in any address or stride, but for the strides of the two sides along the
 * axes where they run, of which the length counts. 1 if either side has gaps there. */
uint64_t alignment_bits(const walk &walk, const step &step, unsigned in_axis, unsigned out_axis)
{
	if (walk.axes[in_axis].in_stride != walk.item_bytes ||
	    walk.axes[out_axis].out_stride != walk.item_bytes)
		return 1;
	uint64_t bits = (uintptr_t)step.in | (uintptr_t)step.out;
	for (unsigned axis = 0; axis < walk.ndim; axis++) {
		const walk_axis &each = walk.axes[axis];
		bits |= axis == in_axis ? each.length * walk.item_bytes : each.in_stride;
		bits |= axis == out_axis ? each.length * walk.item_bytes : each.out_stride;
	}
	return bits;
}

/* Where both sides have unbroken rows, this moves those in items of up to 16 bytes. */
void items_widen(walk *walk, const step &step)
{
	unsigned last = walk->ndim - 1;
	uint64_t bits = alignment_bits(*walk, step, last, last) | sizeof(uint4);
	unsigned bytes = bits & -bits;
	if (bytes <= walk->item_bytes)
		return;
	walk->axes[last] = {walk->axes[last].length * walk->item_bytes / bytes, bytes, bytes};
	walk->item_bytes = bytes;
	walk_order_by_output(walk);
}

TileSide side_of(unsigned line_log2, int64_t word_stride, int64_t line_stride)
{
	TileSide side = {line_log2, word_stride, line_stride};
	for (unsigned k = 0; k < MAX_THREAD_WORDS; k++)
		side.jumps[k] = side.offset_of(k * BLOCK_THREADS);
	return side;
}

/* A tile is as square as the plane allows. Returns false if tiles would be mostly empty. */
bool tiling_find(const walk &walk, unsigned in_axis, unsigned pack, Tiling *t)
{
	const walk_axis &rows = walk.axes[walk.ndim - 1], &columns = walk.axes[in_axis];
	unsigned items_log2 = log2_up(thread_words(walk.item_bytes * pack) * BLOCK_THREADS * pack);
	if (rows.length * columns.length < (1U << items_log2) / 8)
		return false;
	t->rows = rows.length;
	t->columns = columns.length;
	t->columns_log2 = min_u64(log2_up(columns.length),
				  items_log2 - min_u64(log2_up(rows.length), (items_log2 + 1) / 2));
	t->rows_log2 = items_log2 - t->columns_log2;
	t->swizzle_shift = max_u64(t->columns_log2, log2_up(WARP_THREADS));
	t->in = side_of(t->columns_log2 - log2_up(pack), columns.in_stride * pack, rows.in_stride);
	t->out = side_of(t->rows_log2 - log2_up(pack), rows.out_stride * pack, columns.out_stride);

	t->tiles.ndim = 0;
	for (unsigned axis = 0; axis < walk.ndim - 1; axis++)
		if (axis != in_axis)
			t->tiles.axes[t->tiles.ndim++] = walk.axes[axis];
	for (auto [axis, log2] : {std::pair{rows, t->rows_log2}, {columns, t->columns_log2}})
		t->tiles.axes[t->tiles.ndim++] = {divide_up(axis.length, 1U << log2),
						  axis.in_stride * (1 << log2),
						  axis.out_stride * (1 << log2)};
	uint64_t count = 1;
	for (unsigned axis = 0; axis < t->tiles.ndim; axis++)
		count *= t->tiles.axes[axis].length;
	t->count = count;
	return count <= INT32_MAX;
}

template <typename Item, unsigned PACK>
bool tiles_launch(const walk &walk, const step &step, const Watch *watch, cudaStream_t stream)
{
	unsigned in_axis = input_axis(walk), out_axis = walk.ndim - 1;
	Tiling tiling;
	if (in_axis == out_axis ||
	    (PACK > 1 && alignment_bits(walk, step, in_axis, out_axis) % (sizeof(Item) * PACK)) ||
	    !tiling_find(walk, in_axis, PACK, &tiling))
		return false;
	copy_tiles<Item, PACK><<<tiling.count, BLOCK_THREADS, 0, stream>>>(
		tiling, static_cast<const char *>(step.in), static_cast<char *>(step.out), watch);
	return true;
}

template <typename Item>
void items_launch(const walk &walk, const step &step, uint64_t first, uint64_t count,
		  const Watch *watch, cudaStream_t stream)
{
	auto kernel = first + count <= UINT32_MAX ? copy_items<Item, uint32_t>
						  : copy_items<Item, uint64_t>;
	kernel<<<blocks_for(count, BLOCK_ITEMS), BLOCK_THREADS, 0, stream>>>(
		walk, static_cast<const char *>(step.in), static_cast<char *>(step.out), first,
		first + count, watch);
}

uint64_t count_of(const walk &walk)
{
	uint64_t count = 1;
	for (unsigned axis = 0; axis < walk.ndim; axis++)
		count *= walk.axes[axis].length;
	return count;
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
