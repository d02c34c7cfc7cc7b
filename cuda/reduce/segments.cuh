/* A block's work on segments.
 *
 * The segments of all slabs are numbered as one list. Each takes a place for each of its rows and
 * one more for its end, and a tile is plan.tile_rows places, so empty segments are shared out as
 * evenly as long ones. A tile's first and last segments may go on in other tiles. It leaves their
 * partials as its two edges, each a row of partials, for a later kernel to join.
 *
 * Short segments have a thread each. Longer ones are put off to lists, for larger teams. */
#pragma once

#include "cuda/reduce/plan.cuh"

/* The first row of a segment, counted through all slabs. */
__device__ inline uint64_t segment_begin(const Plan &plan, uint64_t segment)
{
	const reduce_step &reduce = plan.reduce;
	uint64_t slab = reduce.lines.outer == 1 ? 0 : plan.slab_segments.divide(segment, &segment);
	/* They have been checked, so none is negative. */
	return slab * reduce.lines.length +
	       bits_load(reduce.segments.items, dtype_bytes(reduce.segments.dtype), segment);
}

/* Tier 0 has the segments of up to this many rows, and each later one up to eight times as many. */
constexpr unsigned SHORT_SEGMENT_ROWS = 64, TIER_COUNT = 4;

/* With this many columns the lines of even one segment keep enough threads busy. */
constexpr unsigned MANY_COLUMNS = 32;

struct SegmentLists {
	static constexpr unsigned LONGEST = MAX_SEGMENT_TILE_ITEMS / SHORT_SEGMENT_ROWS;

	uint64_t room[BLOCK_WARPS * MAX_PARTIAL_WORDS];
	unsigned counts[TIER_COUNT];
	uint16_t segments[LONGEST + LONGEST / 8 + LONGEST / 64];

	__device__ uint16_t *list(unsigned tier)
	{
		return segments + (tier > 1 ? LONGEST : 0) + (tier > 2 ? LONGEST / 8 : 0);
	}
	__device__ void add(unsigned segment, unsigned rows)
	{
		unsigned tier =
			1 + (rows > 8 * SHORT_SEGMENT_ROWS) + (rows > 64 * SHORT_SEGMENT_ROWS);
		list(tier)[atomicAdd(&counts[tier], 1)] = segment;
	}
	__device__ static Team team_of(unsigned tier)
	{
		return team_of_size(tier == 1 ? 3 : tier == 2 ? WARP_LOG2 : BLOCK_LOG2);
	}
};

/* A folder with a fixed dtype is given only one column. */
template <typename Folder>
struct SegmentsWork {
	static constexpr bool IS_NARROW = Folder::IS_FIXED;

	const Plan &plan;
	uint32_t tile_number = blockIdx.x;
	uint64_t first_segment, row, column = 0;
	unsigned last; /* of the tile's segments, counted from its first */
	unsigned rows, columns = 1;

	__device__ explicit SegmentsWork(const Plan &plan) : plan(plan)
	{
		const lines &lines = plan.reduce.lines;
		if constexpr (!IS_NARROW) {
			uint32_t band;
			tile_number = plan.bands.divide(blockIdx.x, &band);
			column = (uint64_t)band * plan.tile_columns.value;
			columns = min_u64(plan.tile_columns.value, lines.inner - column);
		}
		first_segment = plan.first_segments[tile_number];
		last = plan.first_segments[tile_number + 1] - first_segment;
		row = (uint64_t)tile_number * plan.tile_rows - first_segment;
		rows = min_u64(plan.tile_rows - last, lines.outer * lines.length - row);
	}

	__device__ Tile tile() const
	{
		return Tile::of(plan, plan.reduce.first_item + row * plan.reduce.pitch + column,
				rows, columns);
	}
	__device__ unsigned row_bytes() const
	{
		return IS_NARROW ? Folder::item_bytes(plan) : plan.row_bytes;
	}
	__device__ bool is_put_off(unsigned length) const
	{
		return length > SHORT_SEGMENT_ROWS && columns < MANY_COLUMNS;
	}

	/* Each segment's first row in the tile, and then the end. They lie after the items. */
	__device__ uint16_t *bounds_in(char *memory) const
	{
		return reinterpret_cast<uint16_t *>(
			memory + ((rows * row_bytes() + 3 * CHUNK_BYTES) & ~(CHUNK_BYTES - 1)));
	}

	/* `begin_of` need only be right in its low bits. */
	template <unsigned AT_ONCE, typename BeginOf>
	__device__ __forceinline__ void bounds_load(uint16_t *bounds, BeginOf begin_of) const
	{
#pragma unroll 1
		for (unsigned first = 1 + threadIdx.x; first <= last;
		     first += AT_ONCE * BLOCK_THREADS) {
			uint32_t begins[AT_ONCE];
#pragma unroll
			for (unsigned k = 0; k < AT_ONCE; k++)
				begins[k] = begin_of(min(first + k * BLOCK_THREADS, last));
#pragma unroll
			for (unsigned k = 0; k < AT_ONCE; k++)
				if (first + k * BLOCK_THREADS <= last)
					bounds[first + k * BLOCK_THREADS] =
						begins[k] - (uint32_t)row;
		}
	}

	/* Finds the bounds and fills the lists, while the items may still be on their way. A
	 * barrier must follow. */
	__device__ __forceinline__ void prepare(char *memory, SegmentLists &lists) const
	{
		uint16_t *bounds = bounds_in(memory);
		unsigned words = dtype_bytes(plan.reduce.segments.dtype) / sizeof(uint32_t);
		auto *offsets = static_cast<const uint32_t *>(plan.reduce.segments.items);
		if (words && plan.reduce.lines.outer == 1)
			bounds_load<4>(bounds, [&](unsigned segment) {
				return (offsets + first_segment * words)[segment * words];
			});
		else
			bounds_load<1>(bounds, [&](unsigned segment) {
				return segment_begin(plan, first_segment + segment);
			});
		if (threadIdx.x < TIER_COUNT) {
			lists.counts[threadIdx.x] = 0;
			if (threadIdx.x < 2)
				bounds[threadIdx.x * (last + 1)] = threadIdx.x * rows;
		}
		__syncthreads();
#pragma unroll 1
		for (unsigned segment = threadIdx.x; segment <= last; segment += BLOCK_THREADS) {
			unsigned length = bounds[segment + 1] - bounds[segment];
			if (is_put_off(length))
				lists.add(segment, length);
		}
	}

	/* Threads whose segments have one length, a multiple of many bytes, would all read the same
	 * banks. So then each segment has a lane for every 32 bytes of that multiple. */
	__device__ Team first_team(const uint16_t *bounds) const
	{
		if (last < 4 || columns > 1)
			return {};
		unsigned length = bounds[2] - bounds[1];
		if (2 * length != (unsigned)(bounds[4] - bounds[2]) || length > SHORT_SEGMENT_ROWS)
			return {};
		unsigned lanes_log2 = max(__ffs(length * Folder::item_bytes(plan)) - 6, 0);
		return {min(lanes_log2, 2U), 0};
	}

	__device__ __forceinline__ void deliver(const reducer &reducer, partial whole,
						unsigned segment, uint64_t own_column) const
	{
		uint64_t inner = IS_NARROW ? 1 : plan.reduce.lines.inner;
		if (segment && segment != last)
			return partial_finish(&reducer, whole, plan.out,
					      (first_segment + segment) * inner + own_column);
		if (reducer.kind == PARTIAL_EXTREME && !segment && whole.position != NO_POSITION)
			whole.position += row - segment_begin(plan, first_segment);
		uint64_t first_edge = 2 * (uint64_t)tile_number * inner + own_column;
		partial_store(&reducer, plan.edges, first_edge + (segment == last) * inner, whole);
		if (!last)
			partial_store(&reducer, plan.edges, first_edge, partial_begin(&reducer));
	}

	__device__ __forceinline__ void tier_fold(unsigned tier, Team team, const char *items,
						  const uint16_t *bounds, SegmentLists &lists) const
	{
		const reducer reducer = Folder::reducer_of(plan);
		unsigned count = tier ? lists.counts[tier] : last + 1;
		count *= IS_NARROW ? 1 : plan.tile_columns.value;
		if (!count)
			return;
		unsigned size_log2 = team.size_log2(), teams = BLOCK_THREADS >> size_log2;
		/* Tiers begin with different warps, as few have work for all. */
		unsigned rank = team.rank(), number = team.number();
		number ^= tier == 1 ? teams - 1 : tier == 2 ? teams / 2 : 0;
		unsigned in_warp = number & ((WARP_THREADS >> team.lanes_log2) - 1);
#pragma unroll 1
		for (unsigned line = number; line < count + in_warp; line += teams) {
			unsigned segment = min(line, count - 1);
			unsigned own_column = IS_NARROW ? 0 : plan.tile_columns.peel(segment);
			segment = tier ? lists.list(tier)[segment] : segment;
			unsigned begin = bounds[segment], length = bounds[segment + 1] - begin;
			bool is_taken = line < count && own_column < columns &&
					(tier || !is_put_off(length));
			Run run = {items + (begin + rank) * row_bytes() +
					   own_column * Folder::item_bytes(plan),
				   is_taken ? (length + (1U << size_log2) - 1 - rank) >> size_log2
					    : 0,
				   row_bytes() << size_log2, rank, 1U << size_log2};
			partial whole = team.merge(reducer, Folder::fold(plan, run), lists.room);
			if (is_taken && rank == 0)
				deliver(reducer, whole, segment, column + own_column);
		}
	}

	__device__ __forceinline__ void fold(const char *items, char *memory,
					     SegmentLists &lists) const
	{
		const uint16_t *bounds = bounds_in(memory);
		Team first = first_team(bounds);
		/* Where runs are little code, each size of team has a copy of its own. */
		if constexpr (Folder::IS_FIXED) {
			if (first.lanes_log2)
				tier_fold(0, {first.lanes_log2, 0}, items, bounds, lists);
			else
				tier_fold(0, {}, items, bounds, lists);
#pragma unroll
			for (unsigned tier = 1; tier < TIER_COUNT; tier++)
				tier_fold(tier, lists.team_of(tier), items, bounds, lists);
		} else {
#pragma unroll 1
			for (unsigned tier = 0; tier < TIER_COUNT; tier++)
				tier_fold(tier, tier ? lists.team_of(tier) : first, items, bounds,
					  lists);
		}
	}
};
