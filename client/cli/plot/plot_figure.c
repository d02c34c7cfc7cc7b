/* The layout and colours of a picture. */
#include "plot_figure.h"

#include <ctype.h>
#include <stdio.h>

#include "proto/base/printable.h"
#include "util/report.h"

#define PAPER 0xffffff
#define INK 0x222222
#define FAINT_INK 0x666666
#define RULE 0xe6e6e6
#define NO_VALUE 0xb0b0b0

#define TITLE_SIZE 18
#define TITLE_WIDTH 1040
#define TITLE_NARROW_WIDTH 12
#define TICK_LENGTH 5
#define TICK_SIZE 13
/* Fonts differ, so room is made for the widest usual one, DejaVu Sans. */
#define TICK_CHARACTER_WIDTH 8
/* From a tick down to the baseline that centres digits on it. */
#define TICK_BASELINE 4.5
#define TOP_MARGIN 64
#define BOTTOM_MARGIN 62
#define LABEL_MARGIN 50
#define BAR_GAP 20
#define BAR_WIDTH 18
#define LEAST_PARTED_BIN_WIDTH 4
#define X_TICK_GOAL 12
#define Y_TICK_GOAL 10

/* Below this lies rounding noise, which would take the colours from the signal. */
#define MAP_RANGE_DB 120

/* From Okabe and Ito's set, which stays distinct with colour blindness. */
static const uint32_t line_colours[GRID_FEW_ROWS] = {0x0072b2, 0xd55e00, 0x009e73,
						     0xcc79a7, 0xe69f00, 0x56b4e9};

#define PALETTE_STOPS 9
/* Samples of viridis, whose lightness rises evenly. */
static const uint32_t rising_palette[PALETTE_STOPS] = {
	0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
static const uint32_t signed_palette[PALETTE_STOPS] = {
	0x14468c, 0x3c78b4, 0x78aad2, 0xbed7eb, 0xf7f7f7, 0xf5c8b4, 0xe68c6e, 0xc84b3c, 0x96141e};

/* The box that data is drawn in, and what its sides measure. */
struct frame {
	struct canvas *canvas;
	struct box box;
	struct axis x;
	struct axis y;
};

/* ---- Captions and axes ---- */

/* An SVG's font is its viewer's choice, so this is a bound for usual fonts and not a measure. */
static int title_width_of(uint32_t code)
{
	bool is_wide = code >= 0x80 || isupper((int)code) || strchr("mw@%&#+<=>^~", (int)code);
	return is_wide ? TITLE_SIZE : TITLE_NARROW_WIDTH;
}

void figure_set_title(struct figure *figure, const char *title)
{
	_Static_assert(sizeof figure->title >= TITLE_WIDTH / TITLE_NARROW_WIDTH * 4 + sizeof "...",
		       "it must fit");
	char *next = figure->title;
	const char *end = title + strlen(title);
	for (int width = 0; title < end;) {
		struct character character = character_at(title, end);
		width += title_width_of(character.code);
		if (width > TITLE_WIDTH)
			break;
		next = character.is_printable ? mempcpy(next, title, character.bytes)
					      : stpcpy(next, "?");
		title += character.bytes;
	}
	stpcpy(next, *title ? "..." : "");
}

static void write_text(const struct frame *frame, double x, double y, struct text_style style,
		       const char *text)
{
	if (*text)
		frame->canvas->text(frame->canvas, (struct point){x, y}, &style, text);
}

static void fill(const struct frame *frame, struct box box, uint32_t colour)
{
	frame->canvas->fill(frame->canvas, box, colour);
}

/* An axis runs from the middle of its first pixel to the middle of its last. */
static double x_of(const struct frame *frame, double value)
{
	return frame->box.x + 0.5 + axis_fraction(&frame->x, value) * (frame->box.width - 1);
}

static double y_of(const struct frame *frame, const struct axis *axis, double value)
{
	return frame->box.y + 0.5 + (1 - axis_fraction(axis, value)) * (frame->box.height - 1);
}

static int room_for(const struct axis *axis)
{
	return LABEL_MARGIN + (int)axis_widest_tick(axis) * TICK_CHARACTER_WIDTH;
}

/* Needs the y axis. The x axis comes after, as the room decides how many ticks it gets. */
static void frame_place(struct frame *frame, int right_margin)
{
	int left = room_for(&frame->y);
	frame->box = (struct box){left, TOP_MARGIN, CANVAS_WIDTH - left - right_margin,
				  CANVAS_HEIGHT - TOP_MARGIN - BOTTOM_MARGIN};
}

static void frame_set_x(struct frame *frame, const struct quantity *quantity, struct extent range)
{
	for (unsigned goal = X_TICK_GOAL; goal >= 3; goal--) {
		axis_init(&frame->x, quantity, range, goal);
		size_t characters = frame->x.tick_count * (axis_widest_tick(&frame->x) + 2);
		if ((int)characters * TICK_CHARACTER_WIDTH <= frame->box.width)
			break;
	}
}

static void draw_outline(const struct frame *frame, struct box box)
{
	fill(frame, (struct box){box.x - 1, box.y - 1, box.width + 2, 1}, INK);
	fill(frame, (struct box){box.x - 1, box.y + box.height, box.width + 2, 1}, INK);
	fill(frame, (struct box){box.x - 1, box.y, 1, box.height}, INK);
	fill(frame, (struct box){box.x + box.width, box.y, 1, box.height}, INK);
}

static void draw_x_axis(const struct frame *frame)
{
	struct text_style tick = {"x-tick", TICK_SIZE, INK, ANCHOR_MIDDLE, false};
	struct text_style label = {"x-label", 15, INK, ANCHOR_MIDDLE, false};
	int bottom = frame->box.y + frame->box.height;
	for (size_t i = 0; i < frame->x.tick_count; i++) {
		double x = x_of(frame, frame->x.ticks[i].value);
		fill(frame, (struct box){(int)x, bottom + 1, 1, TICK_LENGTH}, INK);
		write_text(frame, x, bottom + 22, tick, frame->x.ticks[i].text);
	}
	write_text(frame, frame->box.x + frame->box.width / 2.0, bottom + 47, label,
		   frame->x.label);
}

/* Where an upright axis has its parts, and what they are called. */
struct upright {
	const char *tick_role;
	const char *label_role;
	enum anchor anchor;
	int mark_x;
	int text_x;
	int label_x;
};

static void draw_upright_axis(const struct frame *frame, const struct axis *axis,
			      struct upright place)
{
	struct text_style tick = {place.tick_role, TICK_SIZE, INK, place.anchor, false};
	struct text_style label = {place.label_role, 15, INK, ANCHOR_MIDDLE, true};
	for (size_t i = 0; i < axis->tick_count; i++) {
		double y = y_of(frame, axis, axis->ticks[i].value);
		fill(frame, (struct box){place.mark_x, (int)y, TICK_LENGTH, 1}, INK);
		write_text(frame, place.text_x, y + TICK_BASELINE, tick, axis->ticks[i].text);
	}
	write_text(frame, place.label_x, frame->box.y + frame->box.height / 2.0, label,
		   axis->label);
}

static const char *note_of(const struct figure *figure)
{
	if (figure->grid.rows.count == 0)
		return "no data";
	return extent_is_empty(figure->grid.finite) ? "no finite values" : figure->note;
}

static void draw_frame(const struct frame *frame, const struct figure *figure)
{
	struct box box = frame->box;
	int mark_x = box.x - 1 - TICK_LENGTH;
	draw_outline(frame, box);
	draw_x_axis(frame);
	draw_upright_axis(
		frame, &frame->y,
		(struct upright){"y-tick", "y-label", ANCHOR_END, mark_x, mark_x - 4, 26});

	struct text_style title = {"title", TITLE_SIZE, INK, ANCHOR_START, false};
	struct text_style note = {"note", TICK_SIZE, FAINT_INK, ANCHOR_END, false};
	write_text(frame, box.x, 30, title, figure->title);
	write_text(frame, box.x + box.width, box.y - 10, note, note_of(figure));
}

static double value_at(const struct quantity *quantity, double position)
{
	return quantity->first + quantity->step * position;
}

/* From the first of `count` positions to the last, and `margin` positions beyond each. */
static struct extent range_of(const struct quantity *quantity, uint64_t count, double margin)
{
	if (count == 0)
		return EXTENT_EMPTY;
	return (struct extent){value_at(quantity, -margin),
			       value_at(quantity, (double)(count - 1) + margin)};
}

/* ---- Lines ---- */

static struct extent line_range(const struct figure *figure)
{
	struct extent range = figure->grid.finite;
	if (extent_is_empty(range))
		return range;
	bool from_zero = !figure->signal && !figure->decibels;
	if (from_zero)
		range.low = 0;
	double margin = range.high / 25 - range.low / 25;
	if (from_zero)
		return (struct extent){0, range.high > 0 ? range.high + margin : 1};
	return (struct extent){range.low - margin, range.high + margin};
}

static void draw_rules(const struct frame *frame)
{
	struct box box = frame->box;
	for (size_t i = 0; i < frame->x.tick_count; i++) {
		int x = (int)x_of(frame, frame->x.ticks[i].value);
		fill(frame, (struct box){x, box.y, 1, box.height}, RULE);
	}
	for (size_t i = 0; i < frame->y.tick_count; i++) {
		int y = (int)y_of(frame, &frame->y, frame->y.ticks[i].value);
		fill(frame, (struct box){box.x, y, box.width, 1}, RULE);
	}
}

/* A line that is being drawn. It has two points at most for each pixel across. */
struct stroke {
	uint32_t colour;
	size_t count;
	struct point points[2 * CANVAS_WIDTH];
};

/* Goes through the extremes of one position, starting with the one nearer to the last point. */
static void stroke_add(struct stroke *stroke, double x, double top, double bottom)
{
	bool from_above = stroke->count && stroke->points[stroke->count - 1].y < (top + bottom) / 2;
	stroke->points[stroke->count++] = (struct point){x, from_above ? top : bottom};
	if (top != bottom)
		stroke->points[stroke->count++] = (struct point){x, from_above ? bottom : top};
}

static void stroke_end(struct stroke *stroke, struct canvas *canvas)
{
	if (stroke->count == 1) {
		/* A lone value is a short dash, as a dot of the line's width is easily missed. */
		stroke->points[stroke->count++] = stroke->points[0];
		stroke->points[0].x -= 2;
		stroke->points[1].x += 2;
	}
	if (stroke->count)
		canvas->line(canvas, stroke->points, stroke->count, stroke->colour);
	stroke->count = 0;
}

/* NaN leaves a gap, and an infinity goes to the edge. */
static void draw_line(const struct frame *frame, const struct figure *figure, uint64_t row)
{
	const struct grid *grid = &figure->grid;
	uint64_t count = min_u64(grid->columns.cell_count, (uint64_t)frame->box.width);
	double positions_each = (double)grid->columns.count / (double)count;
	struct stroke stroke = {.colour = line_colours[row]};

	for (uint64_t i = 0; i < count; i++) {
		struct extent extent = grid_extent(grid, (struct grid_part){row, grid->rows.count},
						   (struct grid_part){i, count});
		double middle = ((double)i + 0.5) * positions_each - 0.5;
		if (extent_is_empty(extent))
			stroke_end(&stroke, frame->canvas);
		else
			stroke_add(&stroke, x_of(frame, value_at(&figure->columns, middle)),
				   y_of(frame, &frame->y, extent.high),
				   y_of(frame, &frame->y, extent.low));
	}
	stroke_end(&stroke, frame->canvas);
}

static int name_line(const struct figure *figure, unsigned row, char *ret_name, size_t bytes)
{
	const char *part = row % 2 ? "imaginary" : "real";
	if (!figure->parts)
		return snprintf(ret_name, bytes, "%s %u", figure->rows.name, row + 1);
	if (figure->grid.rows.count == 2)
		return snprintf(ret_name, bytes, "%s", part);
	return snprintf(ret_name, bytes, "%s %u, %s", figure->rows.name, row / 2 + 1, part);
}

static void draw_legend(const struct frame *frame, const struct figure *figure)
{
	struct text_style style = {"legend", TICK_SIZE, INK, ANCHOR_START, false};
	int x = frame->box.x, y = frame->box.y - 10;
	for (unsigned row = 0; row < figure->grid.rows.count; row++) {
		char name[AXIS_LABEL_BYTES];
		int length = name_line(figure, row, name, sizeof name);
		fill(frame, (struct box){x, y - 6, 18, 3}, line_colours[row]);
		write_text(frame, x + 24, y, style, name);
		x += 40 + length * TICK_CHARACTER_WIDTH;
	}
}

static void draw_lines(struct frame *frame, const struct figure *figure)
{
	const struct grid *grid = &figure->grid;
	axis_init(&frame->y, &figure->values, line_range(figure), Y_TICK_GOAL);
	frame_place(frame, 40);
	frame_set_x(frame, &figure->columns, range_of(&figure->columns, grid->columns.count, 0));

	draw_rules(frame);
	draw_frame(frame, figure);
	/* Backwards, so that the first is on top. */
	for (uint64_t row = grid->rows.count; row-- > 0;)
		draw_line(frame, figure, row);
	if (grid->rows.count > 1)
		draw_legend(frame, figure);
}

/* ---- Bars ---- */

/* Where there are more bins than pixels, a bar is the highest of those that it stands for. */
static void draw_bars(struct frame *frame, const struct figure *figure)
{
	const struct grid *grid = &figure->grid;
	axis_init(&frame->y, &figure->values, line_range(figure), Y_TICK_GOAL);
	frame_place(frame, 40);
	frame_set_x(frame, &figure->columns, range_of(&figure->columns, grid->columns.count, 0.5));
	draw_rules(frame);

	struct box box = frame->box;
	int count = (int)min_u64(grid->columns.cell_count, (uint64_t)box.width);
	int gap = count * LEAST_PARTED_BIN_WIDTH <= box.width, bottom = box.y + box.height;
	for (int i = 0; i < count; i++) {
		double high = grid_extent(grid, (struct grid_part){0, 1},
					  (struct grid_part){(uint64_t)i, (uint64_t)count})
				      .high;
		int left = i * box.width / count, right = (i + 1) * box.width / count - gap;
		int top = (int)y_of(frame, &frame->y, high);
		if (high > 0)
			fill(frame, (struct box){box.x + left, top, right - left, bottom - top},
			     line_colours[0]);
	}
	draw_frame(frame, figure);
}

/* ---- Heat maps ---- */

static uint32_t colour_at(const struct figure *figure, double fraction)
{
	const uint32_t *palette = figure->signal ? signed_palette : rising_palette;
	double place = fraction * (PALETTE_STOPS - 1);
	size_t stop = min_u64((uint64_t)place, PALETTE_STOPS - 2);
	double weight = place - (double)stop;

	uint32_t colour = 0;
	for (int shift = 0; shift < 24; shift += 8) {
		double from = palette[stop] >> shift & 255, to = palette[stop + 1] >> shift & 255;
		colour |= (uint32_t)(from + (to - from) * weight) << shift;
	}
	return colour;
}

static double peak_of(const struct figure *figure, struct extent extent)
{
	return figure->signal && -extent.low > extent.high ? extent.low : extent.high;
}

static struct extent colour_range(const struct figure *figure)
{
	const struct grid *grid = &figure->grid;
	struct extent range = grid->finite;
	if (extent_is_empty(range))
		return range;
	if (figure->signal) {
		double peak = -range.low > range.high ? -range.low : range.high;
		return (struct extent){-peak, peak};
	}
	if (!figure->decibels)
		return (struct extent){0, range.high > 0 ? range.high : 1};

	/* Only the cells' peaks are shown, and the least of those is far above the least value. */
	struct extent shown = {range.high, range.high};
	for (uint64_t i = 0; i < grid->rows.cell_count * grid->columns.cell_count; i++)
		extent_add_finite(&shown, grid->cells[i].high);
	if (shown.low < shown.high - MAP_RANGE_DB)
		shown.low = shown.high - MAP_RANGE_DB;
	return shown;
}

static void paint_map(const struct figure *figure, const struct axis *scale, struct box box,
		      uint32_t *pixels)
{
	for (int y = box.height - 1; y >= 0; y--) {
		for (int x = 0; x < box.width; x++) {
			struct grid_part across = {(uint64_t)x, (uint64_t)box.width};
			struct grid_part up = {(uint64_t)y, (uint64_t)box.height};
			struct extent extent = figure->rows_across
						       ? grid_extent(&figure->grid, across, up)
						       : grid_extent(&figure->grid, up, across);
			double fraction = axis_fraction(scale, peak_of(figure, extent));
			*pixels++ =
				extent_is_empty(extent) ? NO_VALUE : colour_at(figure, fraction);
		}
	}
}

/* `pixels` is scratch memory. */
static void draw_colour_bar(const struct frame *frame, const struct figure *figure,
			    const struct axis *scale, uint32_t *pixels)
{
	struct box bar = {frame->box.x + frame->box.width + BAR_GAP, frame->box.y, BAR_WIDTH,
			  frame->box.height};
	for (int y = 0; y < bar.height; y++) {
		for (int x = 0; x < bar.width; x++)
			pixels[y * bar.width + x] = colour_at(figure, 1 - y / (bar.height - 1.0));
	}
	frame->canvas->image(frame->canvas, bar, pixels);
	draw_outline(frame, bar);

	int mark_x = bar.x + bar.width + 1;
	draw_upright_axis(frame, scale,
			  (struct upright){"colour-tick", "colour-label", ANCHOR_START, mark_x,
					   mark_x + TICK_LENGTH + 4, CANVAS_WIDTH - 16});
}

static int draw_map(struct frame *frame, const struct figure *figure)
{
	AUTO_FREE uint32_t *pixels = malloc(sizeof *pixels * CANVAS_WIDTH * CANVAS_HEIGHT);
	if (!pixels)
		return FAIL_ERRNO("cannot make a plot");

	struct axis scale;
	axis_init(&scale, &figure->values, colour_range(figure), Y_TICK_GOAL);
	struct extent rows = range_of(&figure->rows, figure->grid.rows.count, 0.5);
	struct extent columns = range_of(&figure->columns, figure->grid.columns.count, 0.5);
	bool across = figure->rows_across;
	axis_init(&frame->y, across ? &figure->columns : &figure->rows, across ? columns : rows,
		  Y_TICK_GOAL);
	frame_place(frame, BAR_GAP + BAR_WIDTH + room_for(&scale));
	frame_set_x(frame, across ? &figure->rows : &figure->columns, across ? rows : columns);

	paint_map(figure, &scale, frame->box, pixels);
	frame->canvas->image(frame->canvas, frame->box, pixels);
	draw_colour_bar(frame, figure, &scale, pixels);
	draw_frame(frame, figure);
	return 0;
}

int figure_draw(const struct figure *figure, struct canvas *canvas)
{
	struct frame frame = {.canvas = canvas};
	fill(&frame, (struct box){0, 0, CANVAS_WIDTH, CANVAS_HEIGHT}, PAPER);
	if (figure->grid.rows.count > (figure->series ? GRID_FEW_ROWS : 1))
		return draw_map(&frame, figure);
	if (figure->bars)
		draw_bars(&frame, figure);
	else
		draw_lines(&frame, figure);
	return 0;
}
