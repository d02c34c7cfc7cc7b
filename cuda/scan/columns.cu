/* Any scan along an axis other than the last, with no transpose.
 *
 * Each plane, which is one index of the outer axes, is cut into strips of neighbouring lines. A
 * tile is as much of a strip as fits in shared memory, or a stack of several short strips. There
 * each thread scans a run of rows in one column.
 *
 * A long strip has tiles on several levels. If there are many strips, each tile waits for the one
 * above it, which began long before. If there are few, that would be a long queue, so a first pass
 * finds each tile's totals, and those are scanned in the same way. */
#include "cuda/scan/heads.cuh"
#include "cuda/scan/look_back.cuh"
#include "cuda/scan/reading.cuh"

namespace
{

/* With one more than the items that fill the banks, no two threads of a warp share a bank. */
template <typename Item>
constexpr unsigned RUN_ROWS = (sizeof(Item) <= 4 ? 32 : 128 / sizeof(Item)) + 1;

/* Each level adds a rounding, so the bound on a sum's error needs 64 rows or more in a tile. */
template <typename Item>
constexpr unsigned MOST_COLUMNS = sizeof(Item) == 16 ? 32 : 64;

struct Tiling {
	unsigned columns, runs;                  /* a tile's threads across and down */
	unsigned rows;                           /* of a strip, in one tile */
	unsigned stacked_strips, stacked_planes; /* at least one of them is 1 */
	unsigned across, planes, levels;         /* tiles, in the order of their blocks */

	__device__ bool stacks() const
	{
		return stacked_strips * stacked_planes > 1;
	}
};

/* How a tile learns the sums of the levels above it. */
enum Relay {
	RELAY_BY_WAITING,
	RELAY_FINDS_TOTALS, /* and does nothing else */
	RELAY_READS_TOTALS  /* which have been scanned since */
};

template <typename Sum>
struct Levels {
	Relay relay;
	/* One for each line, stamped with the level that may read it. */
	Slot<PartialSum<Sum, false>> *slots;
	Sum *totals; /* by plane, level and column */
};

/* A thread's column of its tile. */
struct Place {
	uint64_t plane, column, first_row;
	unsigned level, run, rows; /* the rows of all the stacked strips that have this column */

	__device__ Place(const fold_step &fold, const Tiling &t, unsigned tile)
	{
		run = threadIdx.x / t.columns;
		level = tile / t.across / t.planes;
		plane = (uint64_t)(tile / t.across % t.planes) * t.stacked_planes;
		column = (uint64_t)(tile % t.across) * t.stacked_strips * t.columns +
			 threadIdx.x % t.columns;
		first_row = (uint64_t)level * t.rows;
		unsigned width = min_u64(fold.lines.inner - min_u64(column, fold.lines.inner),
					 t.stacked_strips * t.columns);
		unsigned strips = (width + t.columns - 1) / t.columns *
				  (unsigned)min_u64(fold.lines.outer - plane, t.stacked_planes);
		rows = strips * (unsigned)min_u64(fold_out_length(&fold) - first_row, t.rows);
	}

	/* With one strip, whose rows are evenly spaced. That saves half of the instructions. */
	template <typename Item>
	__device__ bool fills_tile(const Tiling &t) const
	{
		return !t.stacks() && rows == t.runs * RUN_ROWS<Item>;
	}

	/* Over the rows that the thread loads or stores, in an array of lines of this length. */
	__device__ Cursor<unsigned> cursor(const fold_step &fold, const Tiling &t,
					   uint64_t length) const
	{
		int64_t inner = fold.lines.inner;
		int64_t row = plane * length + (fold.reverse ? length - 1 - first_row : first_row);
		return {run,
			t.runs,
			t.rows,
			row * inner + (int64_t)column,
			fold.reverse ? -inner : inner,
			t.stacked_strips > 1 ? t.columns : (int64_t)length * inner};
	}
};

/* With include_initial, each line is scanned as an exclusive one with a gap at its end. */
template <typename Item, typename Reader>
__device__ void tile_load(const fold_step &fold, const Tiling &t, const Place &place, Reader reader,
			  Item padding, Item *tile)
{
	Cursor<unsigned> cursor = place.cursor(fold, t, fold.lines.length);
	unsigned first = place.level == 0 && fold_carry_holds_first_item(&fold);
	unsigned count = min_u64(fold.lines.length - place.first_row, t.rows) - first;
	tile += threadIdx.x;
	if (place.fills_tile<Item>(t) && count == t.rows) {
#pragma unroll Reader::AT_ONCE
		for (unsigned k = 0; k < RUN_ROWS<Item>; k++, cursor.position += cursor.step_items)
			reader.read(cursor.position, &tile[k * blockDim.x]);
		return;
	}
#pragma unroll Reader::FEW_AT_ONCE
	for (unsigned k = 0; k < RUN_ROWS<Item>; k++, cursor.advance()) {
		if (k * t.runs + place.run < place.rows && cursor.place - first < count)
			reader.read(cursor.position, &tile[k * blockDim.x]);
		else
			tile[k * blockDim.x] = padding;
	}
}

template <typename Item>
__device__ void tile_store(const fold_step &fold, const Tiling &t, const Place &place,
			   const Item *tile, Item *out)
{
	Cursor<unsigned> cursor = place.cursor(fold, t, fold_out_length(&fold));
	tile += threadIdx.x;
	if (place.fills_tile<Item>(t)) {
		out += cursor.position;
#pragma unroll
		for (unsigned k = 0; k < RUN_ROWS<Item>; k++, out += cursor.step_items)
			*out = tile[k * blockDim.x];
		return;
	}
#pragma unroll 4
	for (unsigned row = place.run; row < place.rows; row += t.runs, tile += blockDim.x) {
		out[cursor.position] = *tile;
		cursor.advance();
	}
}

/* Takes the total of the caller's run. Afterwards `through` has that of its column so far. */
template <typename Term, typename Op>
__device__ void runs_scan(Term own, const Tiling &t, Op op, Term *through)
{
	through[threadIdx.x] = own;
	__syncthreads();
	for (unsigned distance = t.columns; distance < blockDim.x; distance *= 2) {
		if (threadIdx.x >= distance)
			own = op(through[threadIdx.x - distance], own);
		__syncthreads();
		through[threadIdx.x] = own;
		__syncthreads();
	}
}

/* Hands a column's total in this tile on, and returns that of the tiles above. */
template <typename Op, typename Sum>
__device__ Sum levels_above(const Levels<Sum> &levels, const Tiling &t, const Place &place,
			    uint64_t inner, Op op, Sum total)
{
	PartialSum<Sum, false> above = {op.math.nothing};
	if (levels.relay == RELAY_BY_WAITING) {
		auto &slot = levels.slots[place.plane * inner + place.column];
		for (unsigned polls = 0; place.level && !slot.read(&above, place.level);)
			poll_again(polls);
		if (place.level + 1 < t.levels)
			slot.publish({op(above.sum, total)}, place.level + 1);
		return above.sum;
	}
	uint64_t own = (place.plane * t.levels + place.level) * inner + place.column;
	if (levels.relay == RELAY_FINDS_TOTALS)
		levels.totals[own] = total;
	else if (place.level)
		return levels.totals[own - inner];
	return above.sum;
}

/* May run in place, if the items keep their size and include_initial does not move them. */
template <typename Math>
__global__ __launch_bounds__(BLOCK_THREADS, SCAN_BLOCKS<typename Math::Sum>) void scan_columns(
	const __grid_constant__ fold_step fold, const void *in, typename Math::Item *out,
	const __grid_constant__ Math math, const __grid_constant__ Tiling t,
	Levels<typename Math::Sum> levels)
{
	using Item = typename Math::Item;
	using Sum = typename Math::Sum;
	using Term = PartialSum<Sum, true>;
	constexpr unsigned ROWS = RUN_ROWS<Item>;
	__shared__ Item tile[ROWS * BLOCK_THREADS];
	__shared__ Term through[BLOCK_THREADS];
	/* The pass for totals goes backwards, so that the next begins with what L2 still holds. */
	bool finds_totals = levels.relay == RELAY_FINDS_TOTALS;
	Place place(fold, t, finds_totals ? gridDim.x - 1 - blockIdx.x : blockIdx.x);
	if (place.rows)
		with_reader<Item>(fold, in, [&](auto reader) {
			tile_load(fold, t, place, reader, math.item_of(math.nothing), tile);
		});
	__pipeline_commit();

	Heads<ROWS> heads = 0;
	if (t.stacks())
		heads = heads_of_lines<ROWS>(place.run * ROWS, t.rows);
	Sum start = fold.carry && place.rows
			    ? math.sum_of(static_cast<const Item *>(fold.carry)[place.column])
			    : start_at_heads(fold, math);
	__pipeline_wait_prior(0);
	__syncthreads();

	Item *run = &tile[threadIdx.x + place.run * (ROWS - 1) * t.columns];
	math.with_operator([&](auto op) {
		Sum total = math.nothing;
#pragma unroll
		for (unsigned k = 0; k < ROWS; k++)
			total = op.with_item(heads >> k & 1 ? math.nothing : total,
					     run[k * t.columns]);
		runs_scan(Term{total, heads != 0}, t, op, through);

		Sum before = place.run ? through[threadIdx.x - t.columns].sum : math.nothing;
		if (t.levels > 1) {
			/* No run comes after the last, so its place is free for the sum above. */
			Sum &last = through[threadIdx.x + (t.runs - 1 - place.run) * t.columns].sum;
			if (place.run == t.runs - 1 && place.rows)
				last = levels_above(levels, t, place, fold.lines.inner, op, last);
			if (finds_totals)
				return;
			__syncthreads();
			before = op(last, before);
		}

		Running<decltype(op)> running = {op, fold_is_shifted(&fold), start, start, before};
#pragma unroll
		for (unsigned k = 0; k < ROWS; k++)
			run[k * t.columns] = running.next(run[k * t.columns], heads >> k & 1);
	});
	if (finds_totals)
		return;
	__syncthreads();
	tile_store(fold, t, place, tile, out);
}

template <typename Item>
Tiling tiling_of(const fold_step &fold)
{
	const lines &lines = fold.lines;
	uint64_t length = fold_out_length(&fold);
	uint64_t strips = divide_up(lines.inner, MOST_COLUMNS<Item>);
	Tiling t;
	t.columns = strips == 1
			    ? lines.inner
			    : round_up(divide_up(lines.inner, strips), SECTOR_BYTES / sizeof(Item));
	t.runs = BLOCK_THREADS / t.columns;
	t.rows = min_u64(length, t.runs * RUN_ROWS<Item>);
	/* A thread has one start for all its heads, and each line has a carry of its own. */
	unsigned stacked = fold.carry ? 1 : t.runs * RUN_ROWS<Item> / t.rows;
	t.stacked_strips = strips > lines.outer ? stacked : 1;
	t.stacked_planes = strips > lines.outer ? 1 : stacked;
	t.across = divide_up(lines.inner, t.columns * t.stacked_strips);
	t.planes = divide_up(lines.outer, t.stacked_planes);
	t.levels = divide_up(length, t.rows);
	return t;
}

/* Waiting takes 0.6 us for each level. Two passes take 15 us, and 0.03 for each tile (H200). */
bool waiting_pays(const Tiling &t)
{
	return t.levels <= 24 + (uint64_t)t.across * t.planes * t.levels / 20;
}

/* The arithmetic of a scan whose items are another's sums. */
template <typename Math, typename Sum = typename Math::Sum>
auto arithmetic_of_sums(const Math &math)
{
	using Pair = std::conditional_t<sizeof(Sum) == sizeof(float2), float2, double2>;
	using Item = std::conditional_t<IS_COMPLEX<Sum>, Pair, Sum>;
	return Arithmetic<Item, Sum>{math.rule, math.least, 0, 0, math.nothing, math.identity};
}

template <typename Math>
cudaError_t columns_launch(const fold_step &fold, const void *in, void *out, const Math &math,
			   Carver &carver, cudaStream_t stream)
{
	using Item = typename Math::Item;
	using Sum = typename Math::Sum;
	Tiling t = tiling_of<Item>(fold);
	uint64_t lines = fold.lines.outer * fold.lines.inner;
	auto launch = [&](Levels<Sum> levels) {
		if (carver.scratch)
			scan_columns<<<t.across * t.planes * t.levels, t.columns * t.runs, 0,
				       stream>>>(fold, in, static_cast<Item *>(out), math, t,
						 levels);
	};
	cudaError_t status = cudaSuccess;
	if (t.levels == 1) {
		launch({});
	} else if (waiting_pays(t)) {
		auto slots = carver.take<Slot<PartialSum<Sum, false>>>(lines);
		if (carver.scratch)
			status = tile_status_clear(slots, slots + lines, stream);
		if (status == cudaSuccess)
			launch({RELAY_BY_WAITING, slots});
	} else {
		Sum *totals = carver.take<Sum>(lines * t.levels);
		launch({RELAY_FINDS_TOTALS, nullptr, totals});
		fold_step of_totals = {fold.out_dtype, fold.out_dtype, fold.op};
		of_totals.lines = {fold.lines.outer, t.levels, fold.lines.inner};
		status = columns_launch(of_totals, totals, totals, arithmetic_of_sums(math), carver,
					stream);
		if (status == cudaSuccess)
			launch({RELAY_READS_TOTALS, nullptr, totals});
	}
	return status == cudaSuccess && carver.scratch ? cudaGetLastError() : status;
}

} // namespace

cudaError_t column_scan_launch(const step &step, size_t *scratch_bytes, cudaStream_t stream)
{
	Carver carver{static_cast<char *>(step.scratch)};
	cudaError_t status = with_arithmetic(step.fold, [&](auto math) {
		return columns_launch(step.fold, step.in, step.out, math, carver, stream);
	});
	*scratch_bytes = carver.used_bytes;
	return status;
}
