/* How a large reduction is shared out among blocks.
 *
 * The items are slabs of rows of columns, and a line is one column of a slab. A block brings a tile
 * of them into shared memory, from the input or from the interpreter, and folds it there. So memory
 * is read alike for every shape, and only the runs that threads take through the tile differ.
 *
 * A unit is the threads that share tiles. It is a block, or a warp whose tiles are the strips that
 * it evaluates. */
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
	const char *in, *last_chunk_end; /* of the whole chunks that hold its items */
	void *out;
	const Watch *watch;
	uint64_t item_end; /* the number after its last item's */
	unsigned item_bytes;

	/* A tile has several slabs only if they are whole. A band is the columns of one tile. */
	unsigned tile_slabs, tile_rows;
	SmallDivisor tile_columns;
	unsigned row_bytes; /* from one row of a tile to the next */
	Divisor<uint32_t> bands;

	/* For whole lines. A unit folds a part of each of its lines, and if there are several it
	 * leaves partials, which are the items of a further launch. */
	Divisor<uint32_t> parts;
	unsigned part_rows;
	Team team;
	unsigned unit_slabs; /* more than a tile's only if lines are whole and have one band */
	bool is_direct;      /* lanes find each result from one tile */

	/* For segments; see segments.cuh. */
	Divisor<uint64_t> slab_segments;
	uint64_t tile_count;
	uint64_t *first_segments;
	void *edges;

	unsigned unit_count, unit_threads;

	__host__ __device__ bool has_whole_rows() const
	{
		return tile_columns.value == reduce.pitch;
	}
};

/* Where a tile's items come from: runs of consecutive ones, which lie `row_bytes` apart in it. */
struct Tile {
	uint64_t first_item;
	unsigned span_count, span_items;

	__device__ static Tile of(const Plan &plan, uint64_t first, unsigned rows, unsigned columns)
	{
		return plan.has_whole_rows() ? Tile{first, rows != 0, rows * columns}
					     : Tile{first, rows, columns};
	}
};

/* What the tiles of a source can hold. */
struct TileLimits {
	unsigned bytes;
	unsigned band_bytes; /* of a row, where lines are long */
	bool is_evaluated;
	unsigned unit_threads;
};

Plan lines_plan(const step &step, TileLimits limits);
Plan segments_plan(const step &step, TileLimits limits);

constexpr int ANY_KIND = -1;

/* What a kernel takes as constant: the kind of partial, and perhaps the dtype. A fixed dtype goes
 * with no cast and no skipping, and halves the instructions of a short line. */
template <int KIND, dtype DTYPE = DTYPE_NONE>
struct Folder {
	static constexpr bool IS_FIXED = DTYPE != DTYPE_NONE, IS_GENERAL = KIND == ANY_KIND;

	__host__ __device__ static bool suits(const Plan &plan)
	{
		const reducer &reducer = plan.reduce.reducer;
		if (reducer.kind != KIND || reducer.is_complex ||
		    plan.rule.reading >= Reading::ANY_ITEMS)
			return KIND == ANY_KIND;
		return !IS_FIXED || (reducer.in_dtype == DTYPE && !reducer.skip_nan &&
				     (reducer.out_dtype == DTYPE || KIND == PARTIAL_EXTREME) &&
				     (!plan.reduce.segments.count || plan.reduce.pitch == 1));
	}

	__device__ __forceinline__ static reducer reducer_of(const Plan &plan)
	{
		reducer reducer = plan.reduce.reducer;
		if constexpr (KIND != ANY_KIND) {
			reducer.kind = (partial_kind)KIND;
			reducer.is_complex = false;
		}
		if constexpr (IS_FIXED) {
			bool gives_position = KIND == PARTIAL_EXTREME &&
					      reduction_gives_position(reducer.reduction);
			reducer.in_dtype = DTYPE;
			reducer.out_dtype = gives_position ? DTYPE_INT64 : DTYPE;
			reducer.skip_nan = false;
		}
		return reducer;
	}

	__device__ __forceinline__ static unsigned item_bytes(const Plan &plan)
	{
		return IS_FIXED ? dtype_bytes(DTYPE) : plan.item_bytes;
	}

	__device__ __forceinline__ static partial fold(const Plan &plan, const Run &run)
	{
		constexpr RunRule fixed = {DTYPE == DTYPE_FLOAT32 ? Reading::FLOAT32
								  : Reading::FLOAT64};
		if constexpr (IS_FIXED)
			return run_fold<false>(reducer_of(plan), fixed, run);
		else
			return run_fold<IS_GENERAL>(reducer_of(plan), plan.rule, run);
	}
};

using SingleSums = Folder<PARTIAL_SHORT_SUM, DTYPE_FLOAT32>;
using DoubleSums = Folder<PARTIAL_LONG_SUM, DTYPE_FLOAT64>;
using SingleExtremes = Folder<PARTIAL_EXTREME, DTYPE_FLOAT32>;
using SingleMoments = Folder<PARTIAL_MOMENTS, DTYPE_FLOAT32>;

/* plain.cu */
void plain_launch(const Plan &plan, cudaStream_t stream);

/* evaluated.cu */
class Translation;
unsigned evaluated_area_bytes();
TileLimits evaluated_limits(const reduce_step &reduce, const Translation &translation);
cudaError_t evaluated_launch(const Plan &plan, const Translation &translation,
			     void *program_scratch, cudaStream_t stream);
