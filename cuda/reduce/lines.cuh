/* A block's work on whole lines. A team of threads takes each line of a tile, and its members take
 * the rows in turn. Lines that pass through several tiles are few enough to have a team each. */
#pragma once

#include "cuda/reduce/plan.cuh"

template <int KIND>
struct LinesWork {
	const Plan &plan;
	uint64_t slab_row, column, first_result;
	uint64_t row, end_row; /* in the slab */
	unsigned slabs, rows, columns;
	partial so_far;
	bool has_earlier_tiles = false;

	__device__ explicit LinesWork(const Plan &plan)
	    : plan(plan), so_far(partial_begin(&plan.reduce.reducer))
	{
		const lines &lines = plan.reduce.lines;
		uint32_t band, part;
		uint64_t slab = plan.parts.divide(plan.bands.divide(blockIdx.x, &band), &part);
		slab *= plan.tile_slabs;
		slab_row = slab * lines.length;
		column = (uint64_t)band * plan.tile_columns.value;
		first_result = (slab * plan.parts.value + part) * lines.inner + column;
		row = part * plan.part_rows;
		end_row = min_u64(row + plan.part_rows, lines.length);
		slabs = min_u64(plan.tile_slabs, lines.outer - slab);
		columns = min_u64(plan.tile_columns.value, lines.inner - column);
	}

	__device__ Tile next_tile()
	{
		rows = min_u64(plan.tile_rows, end_row - row);
		return Tile::of(plan, slab_row + row, column, slabs * rows, columns);
	}

	/* The caller's share of `count` rows, the first of which is at `items`. */
	__device__ Run run_of(const char *items, uint64_t first_row, unsigned count, unsigned rank,
			      unsigned size_log2) const
	{
		const reduce_step &reduce = plan.reduce;
		return {items + rank * plan.row_bytes,
			(count + (1U << size_log2) - 1 - rank) >> size_log2,
			plan.row_bytes << size_log2,
			reduce.first_position + (first_row + rank) * reduce.position_stride,
			reduce.position_stride << size_log2};
	}

	__device__ __forceinline__ void take(const reducer &reducer, const Run &run)
	{
		partial own = run_fold<KIND == GENERAL>(reducer, plan.rule, run);
		so_far = has_earlier_tiles ? partial_merge(&reducer, so_far, own) : own;
	}

	__device__ __forceinline__ void deliver(const reducer &reducer, unsigned line, void *room)
	{
		partial whole = plan.team.merge(reducer, so_far, room);
		if (line < slabs * columns && plan.team.rank() == 0)
			reduce_deliver(&plan.reduce, &reducer, whole, plan.out,
				       first_result + line);
	}

	/* Returns whether another tile follows. `room` is the memory of the tile. */
	__device__ __forceinline__ bool fold(const char *items, void *room)
	{
		const reducer reducer = reducer_of<KIND>(plan);
		unsigned size_log2 = plan.team.size_log2(), line_count = slabs * columns;
		unsigned number = plan.team.number();
		bool is_last = row + rows == end_row;
		const Run first_run = run_of(items, row, rows, plan.team.rank(), size_log2);
#pragma unroll 1
		for (unsigned first = 0; first < line_count; first += BLOCK_THREADS >> size_log2) {
			unsigned line = first + number, slab = plan.tile_columns.into(line);
			Run run = first_run;
			run.first += (line + slab * (rows - 1) * columns) * plan.item_bytes;
			run.count = line < line_count ? run.count : 0;
			take(reducer, run);
			if (is_last)
				deliver(reducer, line, room);
		}
		row += rows;
		has_earlier_tiles = true;
		return !is_last;
	}

	/* Where the tile is all of one line, each warp may fold `count` of its rows apart. */
	__device__ __forceinline__ void strip_fold(const char *items, unsigned first,
						   unsigned count)
	{
		take(reducer_of<KIND>(plan),
		     run_of(items, row + first, count, own_lane(), WARP_LOG2));
		has_earlier_tiles = true;
	}

	/* Then this stands for `fold`. */
	__device__ __forceinline__ bool strips_end(void *room)
	{
		row += rows;
		if (row == end_row)
			deliver(reducer_of<KIND>(plan), 0, room);
		return row != end_row;
	}
};
