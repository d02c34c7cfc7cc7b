/* Decides what a result's axes mean in a picture, and takes its items to their places in a grid. */
#include "plot.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "format/number_kind.h"
#include "plot_figure.h"
#include "plot_libs.h"
#include "proto/base/printable.h"
#include "util/arithmetic.h"
#include "util/report.h"

/* One axis of the result. A step along it moves across the grid, down it, or neither: then the
 * values fall on each other, and the highest shows. */
struct dimension {
	uint64_t length;
	uint64_t rotation; /* added to an index, modulo the length, to put frequencies in order */
	uint64_t row_stride;
	uint64_t column_stride;
	uint64_t place; /* of the next item: its rotated index */
};

struct plot {
	struct sink sink;
	int (*canvas_new)(struct canvas **ret_canvas);
	struct figure figure;
	uint32_t dtype;
	uint32_t ndim;
	struct dimension dimensions[GRIDDLE_MAX_DIMS];
	uint64_t row; /* of the next item */
	uint64_t column;
};

int plot_open(const char *path, struct plot **ret_plot)
{
	const char *extension = strrchr(path, '.');
	bool png = extension && strcasecmp(extension, ".png") == 0;
	if (!png && !(extension && strcasecmp(extension, ".svg") == 0))
		return FAIL_USAGE("--plot takes a file whose name ends in .png or .svg, not %s",
				  path);

	int status = plot_libs_load();
	if (status)
		return status;
	struct plot *plot = calloc(1, sizeof *plot);
	if (!plot)
		return FAIL_ERRNO("cannot make a plot");
	plot->canvas_new = png ? png_canvas_new : svg_canvas_new;

	status = sink_open(&plot->sink, path);
	if (status)
		plot_done(plot);
	else
		*ret_plot = plot;
	return status;
}

static bool is_inverse(const struct plot_description *description)
{
	return description->op == GRIDDLE_IFFT || description->op == GRIDDLE_IRFFT;
}

/* `first` and `step` are in samples. */
static struct quantity time_quantity(double rate_hz, double first, double step)
{
	if (rate_hz > 0)
		return (struct quantity){"Time", "s", true, false, first / rate_hz, step / rate_hz};
	return (struct quantity){"Time", "samples", false, true, first, step};
}

/* `first_bin` is negative where there are two sides. */
static struct quantity frequency_quantity(double rate_hz, double first_bin, uint64_t length)
{
	bool hertz = rate_hz > 0;
	double step = (hertz ? rate_hz : 1) / (double)max_u64(length, 1);
	const char *unit = hertz ? "Hz" : "cycles per sample";
	return (struct quantity){"Frequency", unit, hertz, false, first_bin * step, step};
}

/* Says what a transformed axis measures, and puts its negative frequencies first. */
static struct quantity arrange_transformed(struct dimension *dimension,
					   const struct plot_description *description, bool last)
{
	if (is_inverse(description))
		return time_quantity(description->rate_hz, 0, 1);

	bool spectrum = description->op == GRIDDLE_SPECTRUM;
	if (spectrum ? description->one_sided : description->op == GRIDDLE_RFFT && last) {
		uint64_t even = 2 * (max_u64(dimension->length, 1) - 1);
		return frequency_quantity(description->rate_hz, 0,
					  description->length ? description->length : even);
	}
	uint64_t negative_count = dimension->length / 2;
	dimension->rotation = spectrum && description->shifted ? 0 : negative_count;
	return frequency_quantity(description->rate_hz, -(double)negative_count, dimension->length);
}

/* A row's time is the middle of the samples that went into it. */
static struct quantity frame_times(const struct plot_description *description)
{
	double length = (double)description->length;
	double hop = description->hop ? (double)description->hop : length;
	double frames = (double)max_u64(description->average, 1);
	return time_quantity(description->rate_hz, ((frames - 1) * hop + length) / 2, frames * hop);
}

static void name_axis(struct quantity *quantity, uint32_t axis)
{
	size_t used = strlen(quantity->name);
	snprintf(quantity->name + used, sizeof quantity->name - used, " along axis %u", axis);
}

/* How many rows all axes but the columns' make together. */
static uint64_t count_rows(const struct plot *plot)
{
	uint64_t count = 1;
	for (uint32_t axis = 0; axis < plot->ndim; axis++) {
		if (!plot->dimensions[axis].column_stride)
			count = multiply_saturating(count, plot->dimensions[axis].length);
	}
	return count;
}

/* Makes each separate transform a row, or two if its parts are shown. Returns their number. */
static uint64_t arrange_series(struct plot *plot, const struct plot_description *description)
{
	struct figure *figure = &plot->figure;
	figure->series = true;
	figure->parts = description->op == GRIDDLE_IFFT && count_rows(plot) <= GRID_FEW_ROWS / 2;

	uint64_t stride = figure->parts ? 2 : 1;
	for (uint32_t axis = plot->ndim; axis-- > 0;) {
		struct dimension *dimension = &plot->dimensions[axis];
		if (dimension->column_stride)
			continue;
		dimension->row_stride = stride;
		stride = multiply_saturating(stride, dimension->length);
	}

	/* Counted from 1, as --column counts. */
	bool columns = plot->ndim == 2 && plot->dimensions[0].column_stride;
	figure->rows = (struct quantity){.whole = true, .first = 1, .step = 1};
	snprintf(figure->rows.name, sizeof figure->rows.name, "%s", columns ? "Column" : "Row");
	return stride;
}

/* Makes one axis the rows, on which any others fall. Returns their number. */
static uint64_t arrange_surface(struct plot *plot, uint32_t row_axis)
{
	uint64_t layer_count = 1;
	for (uint32_t axis = 0; axis < plot->ndim; axis++) {
		if (axis != row_axis && !plot->dimensions[axis].column_stride)
			layer_count =
				multiply_saturating(layer_count, plot->dimensions[axis].length);
	}
	if (layer_count > 1)
		snprintf(plot->figure.note, sizeof plot->figure.note,
			 "the peak of %" PRIu64 " channels", layer_count);
	plot->dimensions[row_axis].row_stride = 1;
	return plot->dimensions[row_axis].length;
}

static uint64_t arrange_rows(struct plot *plot, const struct plot_description *description,
			     uint32_t column_axis)
{
	struct figure *figure = &plot->figure;
	if (description->axis_count == 2) {
		uint32_t axis = description->axes[0];
		figure->rows = arrange_transformed(&plot->dimensions[axis], description, false);
		name_axis(&figure->rows, axis);
		name_axis(&figure->columns, column_axis);
		return arrange_surface(plot, axis);
	}

	bool frames = description->op == GRIDDLE_SPECTRUM && column_axis > 0 &&
		      description->average != GRIDDLE_AVERAGE_ALL;
	if (!frames)
		return arrange_series(plot, description);
	figure->rows = frame_times(description);
	figure->rows_across = true;
	return arrange_surface(plot, column_axis - 1);
}

static void describe_values(struct figure *figure, const struct plot_description *description)
{
	bool spectrum = description->op == GRIDDLE_SPECTRUM;
	figure->decibels = spectrum && description->decibels;
	figure->signal = description->op == GRIDDLE_IRFFT || figure->parts;
	figure->values.unit = figure->decibels ? "dB" : NULL;
	const char *name = figure->signal ? "Amplitude" : "Magnitude";
	snprintf(figure->values.name, sizeof figure->values.name, "%s", spectrum ? "Power" : name);
}

int plot_begin(struct plot *plot, const struct plot_description *description)
{
	const struct griddle_layout *layout = &description->layout;
	if (description->axis_count > 2)
		return FAIL_USAGE("--plot draws a transform along one or two axes, not %u",
				  description->axis_count);
	if (layout->ndim == 0)
		return FAIL("--plot cannot draw a result that has no axes");

	plot->dtype = layout->dtype;
	plot->ndim = layout->ndim;
	for (uint32_t axis = 0; axis < layout->ndim; axis++)
		plot->dimensions[axis].length = layout->shape[axis];

	struct figure *figure = &plot->figure;
	uint32_t column_axis = description->axis_count
				       ? description->axes[description->axis_count - 1]
				       : layout->ndim - 1;
	struct dimension *columns = &plot->dimensions[column_axis];
	columns->column_stride = 1;
	figure->columns = arrange_transformed(columns, description, true);
	uint64_t row_count = arrange_rows(plot, description, column_axis);
	describe_values(figure, description);
	figure_set_title(figure, description->title ? description->title : "");

	for (uint32_t axis = 0; axis < layout->ndim; axis++) {
		struct dimension *dimension = &plot->dimensions[axis];
		dimension->place = dimension->rotation;
		plot->row += dimension->place * dimension->row_stride;
		plot->column += dimension->place * dimension->column_stride;
	}
	return grid_init(&figure->grid, row_count, columns->length);
}

int plot_begin_histogram(struct plot *plot, uint64_t bin_count, const char *title, const char *name)
{
	struct figure *figure = &plot->figure;
	plot->dtype = GRIDDLE_INT64;
	plot->ndim = 1;
	plot->dimensions[0] = (struct dimension){.length = bin_count, .column_stride = 1};
	figure->bars = true;
	figure->values = (struct quantity){.name = "Count", .whole = true};
	escape_into(figure->columns.name, sizeof figure->columns.name, name, name + strlen(name));
	figure_set_title(figure, title);
	return grid_init(&figure->grid, 1, bin_count);
}

void plot_set_range(struct plot *plot, double low, double high, uint64_t bin_count)
{
	struct quantity *bins = &plot->figure.columns;
	bins->step = (high - low) / (double)bin_count;
	bins->first = low + bins->step / 2;
}

/* Moves on to the next item in C order. */
static void advance(struct plot *plot)
{
	for (uint32_t axis = plot->ndim; axis-- > 0;) {
		struct dimension *dimension = &plot->dimensions[axis];
		uint64_t next = dimension->place + 1 < dimension->length ? dimension->place + 1 : 0;
		/* A step back wraps around twice, and so comes out right. */
		plot->row += (next - dimension->place) * dimension->row_stride;
		plot->column += (next - dimension->place) * dimension->column_stride;
		dimension->place = next;
		if (next != dimension->rotation)
			return;
	}
}

static double number_at(const void *numbers, size_t index, bool single)
{
	return single ? ((const float *)numbers)[index] : ((const double *)numbers)[index];
}

static void add_complex(struct plot *plot, double real, double imaginary)
{
	struct grid *grid = &plot->figure.grid;
	if (plot->figure.parts) {
		grid_add(grid, plot->row, plot->column, real);
		grid_add(grid, plot->row + 1, plot->column, imaginary);
	} else {
		grid_add(grid, plot->row, plot->column, libs.hypot(real, imaginary));
	}
}

void plot_add(struct plot *plot, const void *items, size_t bytes)
{
	bool single = number_part_bytes(plot->dtype) == sizeof(float);
	bool pairs = dtype_kind_of(plot->dtype) == KIND_COMPLEX;
	size_t item_bytes = griddle_dtype_bytes(plot->dtype), count = bytes / item_bytes;
	for (size_t i = 0; i < count; i++) {
		if (pairs)
			add_complex(plot, number_at(items, 2 * i, single),
				    number_at(items, 2 * i + 1, single));
		else
			grid_add(
				&plot->figure.grid, plot->row, plot->column,
				number_value_of((const char *)items + i * item_bytes, plot->dtype));
		advance(plot);
	}
}

int plot_finish(struct plot *plot)
{
	struct canvas *canvas;
	int status = plot->canvas_new(&canvas);
	if (status)
		return status;
	status = figure_draw(&plot->figure, canvas);
	int written = canvas->finish(canvas, &plot->sink);
	if (status || written)
		return status ? status : written;
	return sink_finish(&plot->sink);
}

struct sink *plot_sink(struct plot *plot)
{
	return &plot->sink;
}

void plot_done(struct plot *plot)
{
	if (!plot)
		return;
	sink_done(&plot->sink);
	grid_done(&plot->figure.grid);
	free(plot);
}
