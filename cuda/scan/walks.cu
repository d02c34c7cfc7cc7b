/* A scan along an axis other than the last, of so many lines that they fill the GPU. Each thread
 * walks down lines of its own, so an item takes one operation, and none goes through shared memory.
 *
 * Long lines are cut into levels. A block waits for the one on the level above, which began long
 * before. */
#include "cuda/scan/look_back.cuh"
#include "cuda/scan/reading.cuh"

namespace
{

/* More would keep a block for too long, and the bound on a sum's error allows no fewer. */
constexpr unsigned LEVEL_ROWS = 64;

/* A thread's lines, and the rows of each that it loads at once. Vectors of neighbouring lines are
 * quicker only for items of 1 or 2 bytes in lines of a few rows (H100). */
constexpr unsigned MOST_THREAD_LINES = 2;
template <typename Item>
constexpr unsigned THREAD_LINES = sizeof(Item) <= 4 ? MOST_THREAD_LINES : 1;
template <typename Item>
constexpr unsigned ROWS_AT_ONCE = sizeof(Item) <= 2 ? 8 : 4;

/* The blocks that share a multiprocessor; the compiler must leave registers for them. */
template <typename Item>
constexpr unsigned WALK_BLOCKS =
#if __CUDA_ARCH__ == 900
	sizeof(Item) <= 2 ? 4 : 6;
#else
	1;
#endif

/* One for each line, stamped with the level that may read it. */
template <typename Sum>
using LineSlot = Slot<PartialSum<Sum, false>>;

/* A thread's way down one line. */
template <typename Op>
struct Walk {
	using Sum = typename Op::Sum;

	Running<Op> running;
	bool is_there;
	unsigned line, from, to; /* the last two are where the line begins in each array */

	__device__ static Walk of(const fold_step &fold, Op op, Sum start, unsigned line)
	{
		using Item = decltype(op.math.item_of(Sum{}));
		unsigned inner = fold.lines.inner, plane = line / inner, column = line % inner;
		auto beginning = [&](unsigned length) {
			return (plane * length + (fold.reverse ? length - 1 : 0)) * inner + column;
		};
		if (fold.carry)
			start = op.math.sum_of(static_cast<const Item *>(fold.carry)[column]);
		return {{op, fold_is_shifted(&fold), start, start, op.math.nothing},
			plane < fold.lines.outer,
			line,
			beginning(fold.lines.length),
			beginning(fold_out_length(&fold))};
	}

	__device__ void take_over(const LineSlot<Sum> *slots, unsigned level)
	{
		PartialSum<Sum, false> above;
		for (unsigned polls = 0; !slots[line].read(&above, level);)
			poll_again(polls);
		if constexpr (Op::SWALLOWS)
			running.before = above.sum;
		else
			running.since = above.sum;
	}

	__device__ void hand_on(LineSlot<Sum> *slots, unsigned level) const
	{
		Sum total =
			Op::SWALLOWS ? running.op(running.before, running.since) : running.since;
		slots[line].publish({total}, level + 1);
	}
};

/* Scans ROWS rows of each line, or those that are left. With include_initial, each line is scanned
 * as an exclusive one with a gap at its end. */
template <unsigned ROWS, unsigned LINES, typename Op, typename Item>
__device__ __forceinline__ void rows_walk(const fold_step &fold, const Item *in, Item *out,
					  unsigned row, Item padding, Walk<Op> *walks)
{
	/* Positions are unsigned, so a reverse scan's fall by wrapping round. */
	unsigned stride = fold.reverse ? -fold.lines.inner : fold.lines.inner;
	unsigned first = fold_carry_holds_first_item(&fold), length = fold.lines.length;
	Item items[ROWS][LINES];
#pragma unroll
	for (unsigned k = 0; k < ROWS; k++)
#pragma unroll
		for (unsigned i = 0; i < LINES; i++) {
			items[k][i] = padding;
			if (walks[i].is_there && row + k - first < length - first)
				items[k][i] = in[walks[i].from + (row + k) * stride];
		}
#pragma unroll
	for (unsigned k = 0; k < ROWS; k++) {
		if (row + k >= length + fold.include_initial)
			break;
#pragma unroll
		for (unsigned i = 0; i < LINES; i++) {
			Item result = walks[i].running.next(items[k][i], false);
			if (walks[i].is_there)
				out[walks[i].to + (row + k) * stride] = result;
		}
	}
}

/* May run in place, if the items keep their size and include_initial does not move them. */
template <typename Math>
__global__ __launch_bounds__(BLOCK_THREADS, WALK_BLOCKS<typename Math::Item>) void walk_columns(
	const __grid_constant__ fold_step fold, const typename Math::Item *in,
	typename Math::Item *out, const __grid_constant__ Math math,
	LineSlot<typename Math::Sum> *slots)
{
	using Item = typename Math::Item;
	constexpr unsigned LINES = THREAD_LINES<Item>, ROWS = ROWS_AT_ONCE<Item>;
	unsigned level = blockIdx.y, line = blockIdx.x * LINES * BLOCK_THREADS + threadIdx.x;
	unsigned end = min((level + 1) * LEVEL_ROWS, (unsigned)fold_out_length(&fold));
	auto start = start_at_heads(fold, math);
	math.with_operator([&](auto op) {
		using OpWalk = Walk<decltype(op)>;
		OpWalk walks[MOST_THREAD_LINES] = {
			OpWalk::of(fold, op, start, line),
			OpWalk::of(fold, op, start, line + BLOCK_THREADS)};
#pragma unroll
		for (unsigned i = 0; i < LINES; i++)
			if (level && walks[i].is_there)
				walks[i].take_over(slots, level);
#pragma unroll 1
		for (unsigned row = level * LEVEL_ROWS; row < end; row += ROWS)
			rows_walk<ROWS, LINES>(fold, in, out, row, math.item_of(math.nothing),
					       walks);
#pragma unroll
		for (unsigned i = 0; i < LINES; i++)
			if (level + 1 < gridDim.y && walks[i].is_there)
				walks[i].hand_on(slots, level);
	});
}

} // namespace

/* For 2^25 items in lines of 64, tiles take 102 us for bytes and walks 46; for float32 100 and 81;
 * for products of complex64 185 and 147. Other wide items gain little or lose (H100). */
bool column_walk_pays(const fold_step &fold)
{
	unsigned bytes = dtype_bytes(fold.out_dtype);
	bool multiplies_complex = fold.out_dtype == DTYPE_COMPLEX64 && fold.op == SCAN_PROD;
	if ((bytes > 4 && !multiplies_complex) || !keeps_bits(fold) ||
	    fold_count(&fold) > INT32_MAX)
		return false;

	/* Narrow rows are written in parts of sectors. With 4-byte items, where tiles are at their
	 * best, that makes rows of 35 take 124 us rather than 104, but 67 take 116 for 129. */
	uint64_t inner = fold.lines.inner, length = fold_out_length(&fold);
	uint64_t least_inner = bytes == 4 && inner * bytes % SECTOR_BYTES ? 64 : 16;
	/* Levels lose if the GPU holds two at once, as it does of 2^17 lines. */
	uint64_t least_lines = length > LEVEL_ROWS ? 1 << 18 : 1024 * length;
	return inner >= least_inner && fold.lines.outer * inner >= least_lines;
}

cudaError_t column_walk_launch(const step &step, size_t *scratch_bytes, cudaStream_t stream)
{
	const fold_step &fold = step.fold;
	uint64_t lines = fold.lines.outer * fold.lines.inner;
	unsigned levels = divide_up(fold_out_length(&fold), LEVEL_ROWS);
	return with_arithmetic(fold, [&](auto math) {
		using Item = typename decltype(math)::Item;
		Carver carver{static_cast<char *>(step.scratch)};
		auto slots =
			carver.take<LineSlot<typename decltype(math)::Sum>>(levels > 1 ? lines : 0);
		*scratch_bytes = carver.used_bytes;
		if (!step.scratch)
			return cudaSuccess;
		cudaError_t status =
			levels > 1 ? tile_status_clear(slots, slots + lines, stream) : cudaSuccess;
		if (status != cudaSuccess)
			return status;
		dim3 blocks(divide_up(lines, THREAD_LINES<Item> * BLOCK_THREADS), levels);
		if constexpr (sizeof(Item) <= 4 || decltype(math)::ONLY_MULTIPLIES)
			walk_columns<<<blocks, BLOCK_THREADS, 0, stream>>>(
				fold, static_cast<const Item *>(step.in),
				static_cast<Item *>(step.out), math, slots);
		return cudaGetLastError();
	});
}
