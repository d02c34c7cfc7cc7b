/* A table of values of any size, reduced to a bounded number of cells. Each cell keeps the least
 * and the greatest value of the block that it covers, so that no peak is lost. */
#pragma once

#include <math.h>

#include "proto/base/base.h"

/* Up to this many rows are kept apart and in more detail, as they are drawn as lines. */
#define GRID_FEW_ROWS 6

/* Holds nothing while low > high. */
struct extent {
	double low;
	double high;
};

#define EXTENT_EMPTY ((struct extent){INFINITY, -INFINITY})

static inline bool extent_is_empty(struct extent extent)
{
	return extent.low > extent.high;
}

/* A NaN changes nothing. */
static inline void extent_merge(struct extent *extent, struct extent other)
{
	if (other.low < extent->low)
		extent->low = other.low;
	if (other.high > extent->high)
		extent->high = other.high;
}

static inline void extent_add_finite(struct extent *extent, double value)
{
	if (isfinite(value))
		extent_merge(extent, (struct extent){value, value});
}

struct grid_side {
	uint64_t count; /* of values; for rows, only those that have been reached */
	uint64_t step;  /* values to a cell */
	uint64_t cell_count;
};

struct grid {
	struct grid_side rows;
	struct grid_side columns;
	struct extent finite; /* of all values */
	struct extent *cells;
};

/* Part `index` of a side that is cut into `count` equal ones. */
struct grid_part {
	uint64_t index;
	uint64_t count;
};

/* `row_count` may be UINT64_MAX if it is not known. */
int grid_init(struct grid *grid, uint64_t row_count, uint64_t column_count);

void grid_add(struct grid *grid, uint64_t row, uint64_t column, double value);

/* What lies in a part of the rows and a part of the columns. Every cell is in some part. */
struct extent grid_extent(const struct grid *grid, struct grid_part rows, struct grid_part columns);

/* Accepts a zeroed grid. */
void grid_done(struct grid *grid);
