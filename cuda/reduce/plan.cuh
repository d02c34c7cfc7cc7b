/* How a large reduction is shared out among blocks.
 *
 * The items are slabs of rows of columns, and a line is one column of a slab. A block brings a tile
 * of them into shared memory, from the input or from the interpreter, and folds it there. So memory
 * is read alike for every shape, and only the runs that threads take through the tile differ. */
#pragma once

#include "cuda/reduce/runs.cuh"
#include "cuda/runtime/divisor.cuh"

constexpr unsigned PLAIN_TILE_BYTES = 32 * KIB, EVALUATED_TILE_BYTES = 16 * KIB;

/* A tile of the input lies as far from a multiple of 16 bytes as it does in global memory. */
constexpr unsigned TILE_SLACK_BYTES = 4 * CHUNK_BYTES;

/* Places in a tile of segments have 16 bits. */
constexpr unsigned MAX_SEGMENT_TILE_ITEMS = 16384;

struct Plan {
	reduce_step reduce;
	RunRule rule;
	const char *in;
	void *out;
	const Watch *watch;
	unsigned item_bytes;

	/* A tile has several slabs only if they are whole. A band is the columns of one tile. */
	unsigned tile_slabs, tile_rows;
	SmallDivisor tile_columns;
	unsigned row_bytes; /* from one row of a tile to the next */
	Divisor<uint32_t> bands;

	/* For whole lines. A block folds a part of each of its lines, and if there are several it
	 * leaves partials, which are the items of a further launch. */
	Divisor<uint32_t> parts;
	uint64_t part_rows;
	Team team;
	bool folds_strips; /* each warp folds what it has evaluated where that lies */

	/* For segments; see segments.cuh. */
	Divisor<uint64_t> slab_segments;
	uint64_t tile_count;
	uint64_t *first_segments;
	void *edges;

	unsigned block_count;

	__host__ __device__ bool has_whole_rows() const
	{
		return tile_columns.value == reduce.pitch;
	}
};

/* Where a tile's items come from: runs of consecutive ones, which lie `row_bytes` apart in it. */
struct Tile {
	uint64_t first_item;
	unsigned span_count, span_items;

	__device__ static Tile of(const Plan &plan, uint64_t row, uint64_t column, unsigned rows,
				  unsigned columns)
	{
		uint64_t first = plan.reduce.first_item + row * plan.reduce.pitch + column;
		return plan.has_whole_rows() ? Tile{first, rows != 0, rows * columns}
					     : Tile{first, rows, columns};
	}
};

/* What the tiles of a source can hold. */
struct TileLimits {
	unsigned bytes;
	unsigned band_bytes; /* of a row, where lines are long */
	bool is_evaluated;
};

Plan lines_plan(const step &step, TileLimits limits);
Plan segments_plan(const step &step, TileLimits limits);

/* The kernels. GENERAL stands for any kind of partial, and else the kind is a constant. */
constexpr int GENERAL = -1;

template <int KIND>
__device__ __forceinline__ reducer reducer_of(const Plan &plan)
{
	reducer reducer = plan.reduce.reducer;
	if constexpr (KIND != GENERAL) {
		reducer.kind = (partial_kind)KIND;
		reducer.is_complex = false;
	}
	return reducer;
}

void plain_launch(const Plan &plan, cudaStream_t stream);

/* Also finds whether warps fold their strips. */
cudaError_t evaluated_launch(Plan plan, const evaluation &evaluation, void *program_scratch,
			     cudaStream_t stream);
