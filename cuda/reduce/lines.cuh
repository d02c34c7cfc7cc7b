/* A unit's work on whole lines. A team of threads takes each line of a tile, and its members take
 * the rows in turn. Lines that pass through several tiles are few enough to have a team each. */
#pragma once

#include "cuda/reduce/plan.cuh"

template <typename Folder, unsigned UNIT_THREADS = BLOCK_THREADS>
struct LinesWork {
	const Plan &plan;
	uint64_t first_item, first_result; /* of the present tile */
	unsigned row, end_row;             /* in the slab */
	unsigned slabs_left, columns;
	partial so_far;
	bool has_earlier_tiles = false;

	__device__ LinesWork(const Plan &plan, uint32_t unit) : plan(plan)
	{
		const lines &lines = plan.reduce.lines;
		uint32_t band, part;
		unsigned slab = plan.parts.divide(plan.bands.divide(unit, &band), &part);
		uint64_t column = (uint64_t)band * plan.tile_columns.value;
		slab *= plan.unit_slabs;
		row = part * plan.part_rows;
		end_row = min(row + plan.part_rows, (unsigned)lines.length);
		first_item = plan.reduce.first_item + column +
			     (slab * (unsigned)lines.length + row) * plan.reduce.pitch;
		first_result = (slab * plan.parts.value + part) * lines.inner + column;
		slabs_left = min(plan.unit_slabs, (unsigned)lines.outer - slab);
		columns = min_u64(plan.tile_columns.value, lines.inner - column);
	}

	__device__ unsigned rows() const
	{
		return min(plan.tile_rows, end_row - row);
	}
	__device__ unsigned slabs() const
	{
		return min(plan.tile_slabs, slabs_left);
	}
	__device__ bool tile_ends_lines() const
	{
		return end_row - row <= plan.tile_rows;
	}
	__device__ bool has_later_tiles() const
	{
		return !tile_ends_lines() || slabs_left > plan.tile_slabs;
	}
	__device__ Tile tile() const
	{
		return Tile::of(plan, first_item, slabs() * rows(), columns);
	}
	__device__ uint64_t next_first_item() const
	{
		return first_item + slabs() * rows() * plan.reduce.pitch;
	}

	/* Returns false if there is no further tile. */
	__device__ bool advance()
	{
		if (!has_later_tiles())
			return false;
		first_item = next_first_item();
		has_earlier_tiles = !tile_ends_lines();
		row = has_earlier_tiles ? row + plan.tile_rows : 0;
		if (!has_earlier_tiles) {
			first_result += plan.tile_slabs * columns;
			slabs_left -= plan.tile_slabs;
		}
		return true;
	}

	/* Passes the first rows of a single line, of which the caller has folded its share. */
	__device__ void skip(unsigned skipped_rows, partial folded)
	{
		first_item += skipped_rows;
		row += skipped_rows;
		so_far = folded;
		has_earlier_tiles = true;
	}

	/* The caller's share of the tile's first line. */
	__device__ Run first_run(const char *items) const
	{
		const reduce_step &reduce = plan.reduce;
		unsigned rank = plan.team.rank(), size_log2 = plan.team.size_log2();
		return {items + rank * plan.row_bytes,
			(rows() + (1U << size_log2) - 1 - rank) >> size_log2,
			plan.row_bytes << size_log2,
			reduce.first_position + (row + rank) * reduce.position_stride,
			reduce.position_stride << size_log2};
	}

	/* Calls `use` with the caller's run and its line, and whether there is such a line. */
	template <typename Use>
	__device__ __forceinline__ void lines_visit(const char *items, Use use) const
	{
		unsigned teams = UNIT_THREADS >> plan.team.size_log2(), count = slabs() * columns;
		unsigned number = plan.team.number() & (teams - 1),
			 slab_gap = (rows() - 1) * columns;
		const Run first = first_run(items);
#pragma unroll 1
		for (unsigned line = number; line < count + number; line += teams) {
			Run run = first;
			run.first += (line + plan.tile_columns.into(line) * slab_gap) *
				     Folder::item_bytes(plan);
			run.count = line < count ? run.count : 0;
			use(run, line, line < count);
		}
	}

	/* A block's `room` is the memory of the tile. A warp needs none. */
	__device__ __forceinline__ void fold(const char *items, void *room)
	{
		const reducer reducer = Folder::reducer_of(plan);
		Team team = {plan.team.lanes_log2,
			     UNIT_THREADS == WARP_THREADS ? 0 : plan.team.warps_log2};
		bool leads = team.rank() == 0;
		if (Folder::IS_FIXED && plan.is_direct) {
			char *out = static_cast<char *>(plan.out) +
				    first_result * dtype_bytes(reducer.out_dtype);
			return lines_visit(items, [&](const Run &run, unsigned line, bool exists) {
				partial whole = lanes_merge(reducer, Folder::fold(plan, run),
							    1U << team.lanes_log2);
				if (exists && leads)
					partial_finish(&reducer, whole, out, line);
			});
		}
		lines_visit(items, [&](const Run &run, unsigned line, bool exists) {
			partial own = Folder::fold(plan, run);
			so_far = has_earlier_tiles ? partial_merge(&reducer, so_far, own) : own;
			if (!tile_ends_lines())
				return;
			partial whole = team.merge(reducer, so_far, room);
			if (exists && leads)
				reduce_deliver(&plan.reduce, &reducer, whole, plan.out,
					       first_result + line);
		});
	}
};
