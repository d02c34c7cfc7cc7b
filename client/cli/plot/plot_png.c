/* The canvas of a PNG file, on which cairo draws. */
#include <stdio.h>

#include "plot_canvas.h"
#include "plot_libs.h"
#include "util/report.h"

struct png_canvas {
	struct canvas canvas;
	cairo_surface_t *surface;
	cairo_t *cairo;
};

static cairo_t *cairo_of(struct canvas *canvas)
{
	return CONTAINER_OF(canvas, struct png_canvas, canvas)->cairo;
}

static void set_colour(cairo_t *cairo, uint32_t colour)
{
	libs.cairo_set_source_rgb(cairo, (colour >> 16 & 255) / 255.0, (colour >> 8 & 255) / 255.0,
				  (colour & 255) / 255.0);
}

static void png_fill(struct canvas *canvas, struct box box, uint32_t colour)
{
	cairo_t *cairo = cairo_of(canvas);
	set_colour(cairo, colour);
	libs.cairo_rectangle(cairo, box.x, box.y, box.width, box.height);
	libs.cairo_fill(cairo);
}

static void png_line(struct canvas *canvas, const struct point *points, size_t count,
		     uint32_t colour)
{
	cairo_t *cairo = cairo_of(canvas);
	set_colour(cairo, colour);
	libs.cairo_move_to(cairo, points[0].x, points[0].y);
	for (size_t i = 1; i < count; i++)
		libs.cairo_line_to(cairo, points[i].x, points[i].y);
	libs.cairo_stroke(cairo);
}

static void png_text(struct canvas *canvas, struct point at, const struct text_style *style,
		     const char *text)
{
	static const double before[] = {
		[ANCHOR_START] = 0, [ANCHOR_MIDDLE] = 0.5, [ANCHOR_END] = 1};
	cairo_t *cairo = cairo_of(canvas);
	libs.cairo_save(cairo);
	set_colour(cairo, style->colour);
	libs.cairo_set_font_size(cairo, style->size);
	libs.cairo_translate(cairo, at.x, at.y);
	if (style->upwards)
		libs.cairo_rotate(cairo, -M_PI_2);

	cairo_text_extents_t extents;
	libs.cairo_text_extents(cairo, text, &extents);
	libs.cairo_move_to(cairo, -extents.x_advance * before[style->anchor], 0);
	libs.cairo_show_text(cairo, text);
	libs.cairo_new_path(cairo);
	libs.cairo_restore(cairo);
}

static cairo_surface_t *surface_over(struct box box, uint32_t *pixels)
{
	return libs.cairo_image_surface_create_for_data((unsigned char *)pixels, CAIRO_FORMAT_RGB24,
							box.width, box.height,
							box.width * (int)sizeof *pixels);
}

static void png_image(struct canvas *canvas, struct box box, uint32_t *pixels)
{
	cairo_t *cairo = cairo_of(canvas);
	cairo_surface_t *surface = surface_over(box, pixels);
	libs.cairo_save(cairo);
	libs.cairo_set_source_surface(cairo, surface, box.x, box.y);
	libs.cairo_paint(cairo);
	libs.cairo_restore(cairo);
	libs.cairo_surface_destroy(surface);
}

static cairo_status_t append(void *stream, const unsigned char *data, unsigned bytes)
{
	return fwrite(data, 1, bytes, stream) == bytes ? CAIRO_STATUS_SUCCESS
						       : CAIRO_STATUS_NO_MEMORY;
}

static cairo_status_t encode(cairo_surface_t *surface, char **ret_data, size_t *ret_bytes)
{
	FILE *stream = open_memstream(ret_data, ret_bytes);
	if (!stream)
		return CAIRO_STATUS_NO_MEMORY;
	cairo_status_t status = libs.cairo_surface_write_to_png_stream(surface, append, stream);
	return fclose(stream) == 0 ? status : CAIRO_STATUS_NO_MEMORY;
}

bool png_encode(struct box box, uint32_t *pixels, char **ret_data, size_t *ret_bytes)
{
	cairo_surface_t *surface = surface_over(box, pixels);
	cairo_status_t status = encode(surface, ret_data, ret_bytes);
	libs.cairo_surface_destroy(surface);
	return status == CAIRO_STATUS_SUCCESS;
}

static int png_finish(struct canvas *canvas, struct sink *sink)
{
	AUTO_FREE struct png_canvas *png = CONTAINER_OF(canvas, struct png_canvas, canvas);
	AUTO_FREE char *data = NULL;
	size_t bytes = 0;
	cairo_status_t status = libs.cairo_status(png->cairo);
	if (status == CAIRO_STATUS_SUCCESS)
		status = encode(png->surface, &data, &bytes);
	libs.cairo_destroy(png->cairo);
	libs.cairo_surface_destroy(png->surface);
	plot_libs_flush();

	if (status != CAIRO_STATUS_SUCCESS)
		return FAIL("cannot draw %s: %s", sink->name, libs.cairo_status_to_string(status));
	return sink_write(sink, data, bytes);
}

int png_canvas_new(struct canvas **ret_canvas)
{
	struct png_canvas *png = malloc(sizeof *png);
	if (!png)
		return FAIL_ERRNO("cannot make a plot");
	png->canvas = (struct canvas){png_fill, png_line, png_text, png_image, png_finish};

	/* Where these fail, they return objects that ignore all calls and keep the cause. */
	png->surface =
		libs.cairo_image_surface_create(CAIRO_FORMAT_RGB24, CANVAS_WIDTH, CANVAS_HEIGHT);
	png->cairo = libs.cairo_create(png->surface);
	libs.cairo_select_font_face(png->cairo, "sans-serif", CAIRO_FONT_SLANT_NORMAL,
				    CAIRO_FONT_WEIGHT_NORMAL);
	libs.cairo_set_line_width(png->cairo, CANVAS_LINE_WIDTH);
	libs.cairo_set_line_cap(png->cairo, CAIRO_LINE_CAP_ROUND);
	libs.cairo_set_line_join(png->cairo, CAIRO_LINE_JOIN_ROUND);
	*ret_canvas = &png->canvas;
	return 0;
}
