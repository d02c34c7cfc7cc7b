/* Reduces values to cells as they arrive. When rows outgrow the cells, neighbours merge. */
#include "plot_grid.h"

#include "util/report.h"

/* About the pixels across a picture, which makes a full grid 16 MiB. */
#define MAP_CELLS 1024
/* Lines are cheap, and several cells to a pixel put a peak in the right one. */
#define LINE_CELLS 8192

static struct grid_side side_of(uint64_t count, uint64_t max_cells)
{
	uint64_t step = max_u64(divide_up(count, max_cells), 1);
	return (struct grid_side){count, step, max_u64(divide_up(count, step), 1)};
}

static void clear_cells(struct extent *cells, uint64_t count)
{
	for (uint64_t i = 0; i < count; i++)
		cells[i] = EXTENT_EMPTY;
}

int grid_init(struct grid *grid, uint64_t row_count, uint64_t column_count)
{
	*grid = (struct grid){
		.rows = side_of(row_count == UINT64_MAX ? MAP_CELLS : row_count, MAP_CELLS),
		.columns =
			side_of(column_count, row_count <= GRID_FEW_ROWS ? LINE_CELLS : MAP_CELLS),
		.finite = EXTENT_EMPTY,
	};
	grid->rows.count = 0;

	uint64_t count = grid->rows.cell_count * grid->columns.cell_count;
	grid->cells = calloc(count, sizeof *grid->cells);
	if (!grid->cells)
		return FAIL_ERRNO("cannot make a plot");
	clear_cells(grid->cells, count);
	return 0;
}

static void merge_row_pairs(struct grid *grid)
{
	uint64_t width = grid->columns.cell_count;
	for (uint64_t row = 1; row < grid->rows.cell_count; row++) {
		struct extent *from = grid->cells + row * width;
		struct extent *to = grid->cells + row / 2 * width;
		for (uint64_t column = 0; column < width; column++)
			extent_merge(&to[column], from[column]);
		clear_cells(from, width);
	}
	grid->rows.step *= 2;
}

void grid_add(struct grid *grid, uint64_t row, uint64_t column, double value)
{
	if (row >= grid->rows.count) {
		grid->rows.count = row + 1;
		while (row / grid->rows.step >= grid->rows.cell_count)
			merge_row_pairs(grid);
	}
	struct extent *cells = grid->cells + row / grid->rows.step * grid->columns.cell_count;
	extent_merge(&cells[column / grid->columns.step], (struct extent){value, value});
	extent_add_finite(&grid->finite, value);
}

/* The cell boundary nearest to where a part starts. */
static uint64_t boundary(const struct grid_side *side, uint64_t index, uint64_t count)
{
	if (index == count)
		return divide_up(side->count, side->step);
	unsigned __int128 cell_width = (unsigned __int128)count * side->step;
	return (uint64_t)(((unsigned __int128)index * side->count + cell_width / 2) / cell_width);
}

struct cell_range {
	uint64_t first;
	uint64_t end;
};

/* A part has the cells whose middles are in it, or else the one that its own middle is in. */
static struct cell_range cells_in(const struct grid_side *side, struct grid_part part)
{
	struct cell_range range = {boundary(side, part.index, part.count),
				   boundary(side, part.index + 1, part.count)};
	if (range.first < range.end || side->count == 0)
		return range;
	unsigned __int128 middle = (unsigned __int128)(2 * part.index + 1) * side->count;
	uint64_t cell = (uint64_t)(middle / 2 / part.count / side->step);
	return (struct cell_range){cell, cell + 1};
}

struct extent grid_extent(const struct grid *grid, struct grid_part rows, struct grid_part columns)
{
	struct cell_range down = cells_in(&grid->rows, rows);
	struct cell_range across = cells_in(&grid->columns, columns);
	struct extent extent = EXTENT_EMPTY;
	for (uint64_t row = down.first; row < down.end; row++) {
		for (uint64_t column = across.first; column < across.end; column++)
			extent_merge(&extent, grid->cells[row * grid->columns.cell_count + column]);
	}
	return extent;
}

void grid_done(struct grid *grid)
{
	free(grid->cells);
	grid->cells = NULL;
}
