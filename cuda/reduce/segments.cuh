/* A block's work on segments.
 *
 * The segments of all slabs are numbered as one list. Each takes a place for each of its rows and
 * one more for its end, and a tile is plan.tile_rows places, so empty segments are shared out as
 * evenly as long ones. A tile's first and last segments may go on in other tiles. It leaves their
 * partials as its two edges, for a later kernel to join.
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

/* Where the edge of a tile is among the stored partials. */
__device__ inline uint64_t edge_place(const Plan &plan, uint64_t edge, uint64_t column)
{
	return edge * plan.reduce.lines.inner + column;
}

/* Tier 0 has all of a tile's lines, and each later one is a list of those with more rows. */
constexpr unsigned TIER_COUNT = 4, SHORT_SEGMENT_ROWS = 32;

/* With this many columns the lines of even one segment keep enough threads busy. */
constexpr unsigned MANY_COLUMNS = 32;

struct SegmentLists {
	static constexpr unsigned LONGEST = MAX_SEGMENT_TILE_ITEMS / SHORT_SEGMENT_ROWS;

	uint64_t room[BLOCK_WARPS * MAX_PARTIAL_WORDS];
	unsigned counts[TIER_COUNT];
	uint16_t lines[LONGEST + LONGEST / 8 + LONGEST / 64];

	/* Each tier's lines have eight times the rows of the one before. */
	__device__ static unsigned tier_of(unsigned rows)
	{
		return 1 + (rows > 8 * SHORT_SEGMENT_ROWS) + (rows > 64 * SHORT_SEGMENT_ROWS);
	}
	__device__ uint16_t *list(unsigned tier)
	{
		return lines + (tier > 1 ? LONGEST : 0) + (tier > 2 ? LONGEST / 8 : 0);
	}
	__device__ static Team team_of(unsigned tier)
	{
		return team_of_size(tier == 1 ? 3 : tier == 2 ? WARP_LOG2 : BLOCK_LOG2);
	}
};

template <int KIND>
struct SegmentsWork {
	const Plan &plan;
	uint32_t tile;
	uint64_t first_segment, row, column;
	unsigned last; /* of the tile's segments, counted from its first */
	unsigned rows, columns;

	__device__ explicit SegmentsWork(const Plan &plan) : plan(plan)
	{
		const lines &lines = plan.reduce.lines;
		uint32_t band;
		tile = plan.bands.divide(blockIdx.x, &band);
		column = (uint64_t)band * plan.tile_columns.value;
		columns = min_u64(plan.tile_columns.value, lines.inner - column);
		first_segment = plan.first_segments[tile];
		last = plan.first_segments[tile + 1] - first_segment;
		row = (uint64_t)tile * plan.tile_rows - first_segment;
		rows = min_u64(plan.tile_rows - last, lines.outer * lines.length - row);
	}

	__device__ Tile only_tile() const
	{
		return Tile::of(plan, row, column, rows, columns);
	}

	/* Each segment's first row in the tile, and then the end. They lie after the items. */
	__device__ uint16_t *bounds_in(char *memory) const
	{
		return reinterpret_cast<uint16_t *>(
			memory + ((rows * plan.row_bytes + 3 * CHUNK_BYTES) & ~(CHUNK_BYTES - 1)));
	}

	/* A barrier must follow. */
	__device__ void prepare(char *memory, SegmentLists &lists) const
	{
		constexpr unsigned AT_ONCE = 4;
		uint16_t *bounds = bounds_in(memory);
#pragma unroll 1
		for (unsigned first = 1 + threadIdx.x; first <= last;
		     first += AT_ONCE * BLOCK_THREADS) {
			uint32_t begins[AT_ONCE];
#pragma unroll
			for (unsigned k = 0; k < AT_ONCE; k++)
				begins[k] = segment_begin(
					plan, first_segment + min(first + k * BLOCK_THREADS, last));
#pragma unroll
			for (unsigned k = 0; k < AT_ONCE; k++)
				if (first + k * BLOCK_THREADS <= last)
					bounds[first + k * BLOCK_THREADS] =
						begins[k] - (uint32_t)row;
		}
		if (threadIdx.x < TIER_COUNT)
			lists.counts[threadIdx.x] = 0;
		if (threadIdx.x == 0) {
			bounds[0] = 0;
			bounds[last + 1] = rows;
		}
	}

	/* Threads whose segments have one length, a multiple of many bytes, would all read the same
	 * banks. So then each segment has a lane for every 16 bytes of that multiple. */
	__device__ Team first_team(const uint16_t *bounds) const
	{
		if (last < 3 || columns > 1)
			return {};
		unsigned length = bounds[2] - bounds[1];
		if (length != (unsigned)(bounds[3] - bounds[2]) || length > SHORT_SEGMENT_ROWS)
			return {};
		unsigned chunks_log2 = max(__ffs(length * plan.item_bytes) - 5, 0);
		return {min(chunks_log2, 3U), 0};
	}

	__device__ __forceinline__ void deliver(const reducer &reducer, partial whole,
						unsigned segment, uint64_t own_column) const
	{
		if (segment && segment != last) {
			partial_finish(&reducer, whole, plan.out,
				       (first_segment + segment) * plan.reduce.lines.inner +
					       own_column);
			return;
		}
		if (reducer.kind == PARTIAL_EXTREME && !segment && whole.position != NO_POSITION)
			whole.position += row - segment_begin(plan, first_segment);
		partial_store(&reducer, plan.edges,
			      edge_place(plan, 2 * (uint64_t)tile + (segment == last), own_column),
			      whole);
		if (!last)
			partial_store(&reducer, plan.edges,
				      edge_place(plan, 2 * (uint64_t)tile, own_column),
				      partial_begin(&reducer));
	}

	__device__ __forceinline__ void fold(const char *items, char *memory,
					     SegmentLists &lists) const
	{
		const reducer reducer = reducer_of<KIND>(plan);
		const uint16_t *bounds = bounds_in(memory);
#pragma unroll 1
		for (unsigned tier = 0; tier < TIER_COUNT; tier++) {
			if (tier == 1)
				__syncthreads();
			unsigned count =
				tier ? lists.counts[tier] : (last + 1) * plan.tile_columns.value;
			Team team = tier ? lists.team_of(tier) : first_team(bounds);
			unsigned size_log2 = team.size_log2(), teams = BLOCK_THREADS >> size_log2;
			unsigned rank = team.rank(), number = team.number();
			/* The first warps are the busiest with tier 1. */
			number = tier == 2 ? teams - 1 - number : number;
			unsigned warps_first = number & ~((WARP_THREADS >> team.lanes_log2) - 1);
#pragma unroll 1
			for (unsigned first = 0; first + warps_first < count; first += teams) {
				unsigned line = first + number;
				bool is_taken = line < count;
				line = !is_taken ? 0 : tier ? lists.list(tier)[line] : line;
				unsigned segment = line,
					 own_column = plan.tile_columns.peel(segment);
				unsigned begin = bounds[segment],
					 length = bounds[segment + 1] - begin;
				is_taken &= own_column < columns;
				if (!tier && is_taken && length > SHORT_SEGMENT_ROWS &&
				    columns < MANY_COLUMNS) {
					unsigned later = lists.tier_of(length);
					if (rank == 0)
						lists.list(
							later)[atomicAdd(&lists.counts[later], 1)] =
							line;
					is_taken = false;
				}
				Run run = {items + (begin + rank) * plan.row_bytes +
						   own_column * plan.item_bytes,
					   is_taken ? (length + (1U << size_log2) - 1 - rank) >>
							      size_log2
						    : 0,
					   plan.row_bytes << size_log2, rank, 1U << size_log2};
				partial whole = team.merge(
					reducer, run_fold<KIND == GENERAL>(reducer, plan.rule, run),
					lists.room);
				if (is_taken && rank == 0)
					deliver(reducer, whole, segment, column + own_column);
			}
		}
	}
};
