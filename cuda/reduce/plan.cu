/* Choosing a reduction's tiles, teams and runs. */
#include "cuda/reduce/plan.cuh"

namespace
{

/* Long lines are cut into parts until there are about this many units. With 8,192 columns of
 * float32, 1 GiB takes 278 us, and 305 with four times as many (H200). */
constexpr uint64_t WANTED_BLOCKS = 2048;

/* A block folds this many tiles sooner than a further launch would begin. */
constexpr uint64_t FEW_TILES = 3;

/* The edges of a tile of segments grow with its columns. */
constexpr unsigned SEGMENT_BAND_COLUMNS = 128;

/* Whether runs of this reducer can do without partial_add. */
bool has_quick_runs(const reducer &reducer)
{
	enum dtype in = reducer.in_dtype, out = reducer.out_dtype;
	bool is_exact = value_kind_of(in) == VALUE_INTEGER;
	if (dtype_is_complex(in) != reducer.is_complex || (reducer.is_complex && reducer.skip_nan))
		return false;
	bool is_cast_exactly = in == out || real_dtype_of(out) == DTYPE_FLOAT64 ||
			       (out == DTYPE_FLOAT32 && dtype_bytes(in) <= 2);
	switch (reducer.kind) {
	case PARTIAL_INTEGER_SUM:
		return is_exact || reduction_tests_items(reducer.reduction);
	case PARTIAL_INTEGER_PRODUCT:
		return is_exact;
	case PARTIAL_SHORT_SUM:
	case PARTIAL_LONG_SUM:
		return is_cast_exactly;
	case PARTIAL_PRODUCT:
		return is_cast_exactly && dtype_is_float(in);
	case PARTIAL_EXTREME:
		return !reducer.is_complex;
	case PARTIAL_MOMENTS:
		break;
	}
	return true;
}

uint64_t infinity_bits(enum dtype dtype)
{
	return dtype_is_half(dtype) ? half_infinity(dtype) : key_rule_for(dtype, false).infinity;
}

RunRule run_rule_for(const reduce_step &reduce)
{
	const reducer &reducer = reduce.reducer;
	if (reduce.takes_partials || !has_quick_runs(reducer))
		return {reduce.takes_partials ? Reading::PARTIALS : Reading::ANY_ITEMS};
	enum dtype dtype = real_dtype_of(reducer.in_dtype);
	uint64_t top_bit = (uint64_t)1 << (8 * dtype_bytes(dtype) - 1);
	RunRule rule = {(Reading)log2_up(dtype_bytes(dtype)),
			reduction_tests_items(reducer.reduction),
			(uint8_t)(dtype == DTYPE_BOOL ? 1 : UINT8_MAX),
			dtype_is_signed(dtype) ? top_bit : 0};
	rule.limit = rule.mask = dtype_is_float(dtype) ? top_bit - 1 : top_bit | (top_bit - 1);
	/* A NaN that `all` skips is as good as true. */
	if (reducer.skip_nan && reducer.reduction != REDUCE_ALL)
		rule.limit = infinity_bits(dtype);
	if (dtype_is_float(dtype) && !rule.counts)
		rule.reading = dtype == DTYPE_FLOAT16    ? Reading::FLOAT16
			       : dtype == DTYPE_BFLOAT16 ? Reading::BFLOAT16
			       : dtype == DTYPE_FLOAT32  ? Reading::FLOAT32
							 : Reading::FLOAT64;
	return rule;
}

Plan plan_begin(const step &step, const TileLimits &limits)
{
	const reduce_step &reduce = step.reduce;
	Plan plan = {reduce, run_rule_for(reduce), static_cast<const char *>(step.in), nullptr,
		     step.out};
	plan.item_bytes = reduce.takes_partials ? partial_bytes(&reduce.reducer)
						: dtype_bytes(reduce.reducer.in_dtype);
	plan.item_end = reduce.first_item + reduce.lines.inner +
			(reduce.lines.outer * reduce.lines.length - 1) * reduce.pitch;
	uintptr_t end = (uintptr_t)step.in + plan.item_end * plan.item_bytes;
	plan.last_chunk_end = reinterpret_cast<const char *>(end - end % CHUNK_BYTES);
	plan.unit_threads = limits.unit_threads;
	plan.tile_slabs = 1;
	plan.parts = Divisor<uint32_t>::of(1);
	return plan;
}

/* Tiles begin at multiples of 16 bytes where that costs little. */
uint64_t rounded_down(uint64_t count)
{
	return count < 32 ? count : count - count % (count < 128 ? 4 : CHUNK_BYTES);
}

/* Makes bands of about one width. `most_columns` is a multiple of a warp's threads. */
void bands_choose(Plan &plan, uint64_t most_columns, const TileLimits &limits)
{
	uint64_t inner = plan.reduce.lines.inner;
	uint64_t even = divide_up(inner, divide_up(inner, most_columns));
	unsigned columns = min_u64(inner, round_up(even, WARP_THREADS));
	plan.tile_columns = SmallDivisor::of(columns);
	plan.bands = Divisor<uint32_t>::of(divide_up(inner, columns));
	plan.row_bytes = columns * plan.item_bytes;
	if (plan.has_whole_rows())
		return;
	/* Each row of the input keeps its alignment, and shares no chunk with the next. */
	unsigned skew = plan.reduce.pitch * plan.item_bytes % CHUNK_BYTES;
	plan.row_bytes = round_up(plan.row_bytes, CHUNK_BYTES);
	if (!limits.is_evaluated)
		plan.row_bytes += CHUNK_BYTES + skew;
}

unsigned band_columns(const Plan &plan, const TileLimits &limits)
{
	return min_u64(round_up(limits.band_bytes / plan.item_bytes, WARP_THREADS), BLOCK_THREADS);
}

/* How many turns shared memory takes to give a warp the first items of its runs. */
unsigned bank_turns(const Plan &plan, unsigned lanes_log2)
{
	constexpr unsigned BANKS = 32;
	unsigned turns[BANKS] = {}, last_words[BANKS], most = 0;
	unsigned columns = plan.tile_columns.value;
	for (unsigned lane = 0; lane < WARP_THREADS; lane++) {
		unsigned line = lane >> lanes_log2, rank = lane - (line << lanes_log2);
		unsigned word = ((line / columns * plan.tile_rows + rank) * plan.row_bytes +
				 line % columns * plan.item_bytes) /
				sizeof(uint32_t);
		unsigned bank = word % BANKS;
		turns[bank] += !turns[bank] || last_words[bank] != word;
		last_words[bank] = word;
		most = max_u64(most, turns[bank]);
	}
	return most;
}

/* Teams are as small as keeps all threads busy, since merging costs more than taking items. */
Team team_choose(const Plan &plan)
{
	unsigned columns = plan.tile_columns.value, lines_log2 = log2_up(plan.tile_slabs * columns);
	unsigned unit_log2 = log2_up(plan.unit_threads);
	unsigned size_log2 = unit_log2 - min_u64(lines_log2, unit_log2);
	unsigned columns_log2 = min_u64(log2_up(columns), WARP_LOG2);
	unsigned lanes_log2 = min_u64(size_log2, WARP_LOG2 - columns_log2);
	/* Rows of 32 float32 take 364 us a GiB, 435 with half these turns and 572 with twice
	 * (H200). */
	unsigned most_turns = 2 * plan.item_bytes;
	while (plan.tile_slabs > 1 && lanes_log2 < WARP_LOG2 &&
	       bank_turns(plan, lanes_log2) > most_turns)
		lanes_log2++;
	return {lanes_log2, size_log2 > lanes_log2 ? size_log2 - lanes_log2 : 0};
}

/* Narrow lines leave few partials, and so may have more parts. */
uint64_t wanted_units(const Plan &plan)
{
	if (plan.unit_threads == WARP_THREADS)
		return 4 * WANTED_BLOCKS;
	return plan.tile_columns.value <= 16 ? 8 * WANTED_BLOCKS : WANTED_BLOCKS;
}

void parts_choose(Plan &plan, uint64_t whole_units)
{
	const reduce_step &reduce = plan.reduce;
	uint64_t tiles = divide_up(reduce.lines.length, plan.tile_rows);
	uint64_t bytes_a_part = reduce_result_count(&reduce) * partial_bytes(&reduce.reducer);
	/* Later launches take far less scratch than the first. */
	uint64_t parts = min_u64(min_u64(wanted_units(plan) / whole_units, tiles),
				 reduce.most_scratch_bytes / bytes_a_part);
	uint64_t part_tiles = tiles <= FEW_TILES ? tiles : divide_up(tiles, max_u64(parts, 1));
	plan.part_rows = max_u64(part_tiles, 1) * plan.tile_rows;
	plan.parts =
		Divisor<uint32_t>::of(max_u64(divide_up(reduce.lines.length, plan.part_rows), 1));
}

} // namespace

Plan lines_plan(const step &step, TileLimits limits)
{
	Plan plan = plan_begin(step, limits);
	const lines &lines = plan.reduce.lines;
	uint64_t length = max_u64(lines.length, 1), tile_items = limits.bytes / plan.item_bytes;
	if (length * lines.inner <= tile_items && plan.reduce.pitch == lines.inner) {
		bands_choose(plan, round_up(lines.inner, WARP_THREADS), limits);
		plan.tile_slabs =
			min_u64(rounded_down(tile_items / (length * lines.inner)), lines.outer);
		plan.tile_rows = length;
	} else {
		/* A tile that has all rows may be wider than a block. */
		uint64_t row_bytes = limits.bytes / length;
		uint64_t widest = (row_bytes - min_u64(row_bytes, 2 * CHUNK_BYTES)) /
				  plan.item_bytes / WARP_THREADS * WARP_THREADS;
		bands_choose(plan, max_u64(widest, band_columns(plan, limits)), limits);
		uint64_t most_rows = limits.bytes / plan.row_bytes;
		most_rows = length <= most_rows ? length : rounded_down(most_rows);
		uint64_t even_rows = divide_up(length, divide_up(length, most_rows));
		plan.tile_rows = min_u64(most_rows, round_up(even_rows, limits.unit_threads));
	}
	plan.team = team_choose(plan);
	/* A warp's tile is too little to be worth its start. */
	uint64_t slab_tiles = divide_up(lines.outer, plan.tile_slabs), unit_tiles = 1;
	if (limits.unit_threads == WARP_THREADS)
		unit_tiles = max_u64(slab_tiles / (2 * wanted_units(plan)), 1);
	plan.unit_slabs = unit_tiles * plan.tile_slabs;
	uint64_t whole_units = divide_up(lines.outer, plan.unit_slabs) * plan.bands.value;
	parts_choose(plan, whole_units);
	plan.unit_count = whole_units * plan.parts.value;
	plan.is_direct = lines.length <= plan.tile_rows && !plan.team.warps_log2 &&
			 !plan.reduce.earlier && !plan.reduce.leaves_partials;
	return plan;
}

Plan segments_plan(const step &step, TileLimits limits)
{
	Plan plan = plan_begin(step, limits);
	const lines &lines = plan.reduce.lines;
	unsigned most_columns = band_columns(plan, limits);
	if (!limits.is_evaluated && plan.item_bytes > 1)
		most_columns = min_u64(most_columns, SEGMENT_BAND_COLUMNS);
	bands_choose(plan, most_columns, limits);
	/* A place holds a row, or a segment's bound. */
	plan.tile_rows = limits.bytes / max_u64(plan.row_bytes, sizeof(uint16_t));
	plan.tile_rows = min_u64(plan.tile_rows, MAX_SEGMENT_TILE_ITEMS / plan.tile_columns.value);
	plan.slab_segments = Divisor<uint64_t>::of(plan.reduce.segments.count - 1);
	plan.tile_count =
		divide_up(lines.outer * (lines.length + plan.slab_segments.value), plan.tile_rows);
	plan.unit_count = plan.tile_count * plan.bands.value;
	return plan;
}
