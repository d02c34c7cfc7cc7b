/* The canvas of an SVG file. cairo's own would turn text into outlines, which nobody can search,
 * read aloud or edit. */
#include <stdio.h>

#include "plot_canvas.h"
#include "util/report.h"

struct svg_canvas {
	struct canvas canvas;
	FILE *stream; /* into `data` */
	char *data;
	size_t bytes;
	bool failed;
};

static struct svg_canvas *svg_of(struct canvas *canvas)
{
	return CONTAINER_OF(canvas, struct svg_canvas, canvas);
}

static void write_box(FILE *stream, const char *element, struct box box)
{
	fprintf(stream, "<%s x='%d' y='%d' width='%d' height='%d'", element, box.x, box.y,
		box.width, box.height);
}

static void svg_fill(struct canvas *canvas, struct box box, uint32_t colour)
{
	FILE *stream = svg_of(canvas)->stream;
	write_box(stream, "rect", box);
	fprintf(stream, " fill='#%06x'/>\n", colour);
}

static void svg_line(struct canvas *canvas, const struct point *points, size_t count,
		     uint32_t colour)
{
	FILE *stream = svg_of(canvas)->stream;
	fprintf(stream, "<polyline fill='none' stroke='#%06x' points='", colour);
	for (size_t i = 0; i < count; i++)
		fprintf(stream, "%s%.2f,%.2f", i ? " " : "", points[i].x, points[i].y);
	fputs("'/>\n", stream);
}

static void write_escaped(FILE *stream, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&", *text))
			fprintf(stream, "&#%d;", *text);
		else
			fputc(*text, stream);
	}
}

static void svg_text(struct canvas *canvas, struct point at, const struct text_style *style,
		     const char *text)
{
	static const char *const anchors[] = {
		[ANCHOR_START] = "start", [ANCHOR_MIDDLE] = "middle", [ANCHOR_END] = "end"};
	FILE *stream = svg_of(canvas)->stream;
	fprintf(stream,
		"<text class='%s' x='%.2f' y='%.2f' font-size='%d' fill='#%06x' text-anchor='%s'",
		style->role, at.x, at.y, style->size, style->colour, anchors[style->anchor]);
	if (style->upwards)
		fprintf(stream, " transform='rotate(-90 %.2f %.2f)'", at.x, at.y);
	fputc('>', stream);
	write_escaped(stream, text);
	fputs("</text>\n", stream);
}

static void write_base64(FILE *stream, const unsigned char *data, size_t bytes)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	for (size_t at = 0; at < bytes; at += 3) {
		size_t taken = min_u64(bytes - at, 3);
		uint32_t group = 0;
		for (size_t i = 0; i < taken; i++)
			group |= (uint32_t)data[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			fputc(i <= taken ? digits[group >> (18 - 6 * i) & 63] : '=', stream);
	}
}

static void svg_image(struct canvas *canvas, struct box box, uint32_t *pixels)
{
	struct svg_canvas *svg = svg_of(canvas);
	AUTO_FREE char *png = NULL;
	size_t bytes = 0;
	if (!png_encode(box, pixels, &png, &bytes)) {
		svg->failed = true;
		return;
	}
	write_box(svg->stream, "image", box);
	fputs(" image-rendering='optimizeSpeed' xlink:href='data:image/png;base64,", svg->stream);
	write_base64(svg->stream, (const unsigned char *)png, bytes);
	fputs("'/>\n", svg->stream);
}

static int svg_finish(struct canvas *canvas, struct sink *sink)
{
	AUTO_FREE struct svg_canvas *svg = svg_of(canvas);
	fputs("</svg>\n", svg->stream);
	bool failed = svg->failed || ferror(svg->stream);
	failed |= fclose(svg->stream) != 0;

	AUTO_FREE char *data = svg->data;
	if (failed)
		return FAIL("cannot draw %s: out of memory", sink->name);
	return sink_write(sink, data, svg->bytes);
}

int svg_canvas_new(struct canvas **ret_canvas)
{
	struct svg_canvas *svg = calloc(1, sizeof *svg);
	if (svg)
		svg->stream = open_memstream(&svg->data, &svg->bytes);
	if (!svg || !svg->stream) {
		free(svg);
		return FAIL("cannot make a plot: out of memory");
	}
	svg->canvas = (struct canvas){svg_fill, svg_line, svg_text, svg_image, svg_finish};
	fprintf(svg->stream,
		"<?xml version='1.0' encoding='UTF-8'?>\n"
		"<svg xmlns='http://www.w3.org/2000/svg' xmlns:xlink='http://www.w3.org/1999/xlink'"
		" width='%d' height='%d' viewBox='0 0 %d %d' font-family='sans-serif'"
		" stroke-width='%g' stroke-linecap='round' stroke-linejoin='round'>\n",
		CANVAS_WIDTH, CANVAS_HEIGHT, CANVAS_WIDTH, CANVAS_HEIGHT, CANVAS_LINE_WIDTH);
	*ret_canvas = &svg->canvas;
	return 0;
}
