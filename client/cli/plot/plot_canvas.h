/* Something to draw on, which becomes a file. Units are pixels from the top left corner, and
 * colours are 0xRRGGBB. A failure to draw is kept until `finish` reports it. */
#pragma once

#include "format/sink.h"

#define CANVAS_WIDTH 1200
#define CANVAS_HEIGHT 675
#define CANVAS_LINE_WIDTH 1.5

struct point {
	double x;
	double y;
};

struct box {
	int x;
	int y;
	int width;
	int height;
};

enum anchor {
	ANCHOR_START,
	ANCHOR_MIDDLE,
	ANCHOR_END
};

struct text_style {
	const char *role; /* the class of an SVG element, for style sheets and scripts */
	int size;
	uint32_t colour;
	enum anchor anchor;
	bool upwards;
};

struct canvas {
	void (*fill)(struct canvas *canvas, struct box box, uint32_t colour);
	/* Two points at least. Its ends are round, so two equal points make a dot. */
	void (*line)(struct canvas *canvas, const struct point *points, size_t count,
		     uint32_t colour);
	/* Printable UTF-8, with `at` on its baseline. */
	void (*text)(struct canvas *canvas, struct point at, const struct text_style *style,
		     const char *text);
	/* A colour for each pixel of the box, by rows from the top. */
	void (*image)(struct canvas *canvas, struct box box, uint32_t *pixels);
	/* Writes the picture, and frees the canvas whether or not that succeeds. */
	int (*finish)(struct canvas *canvas, struct sink *sink);
};

int png_canvas_new(struct canvas **ret_canvas);
int svg_canvas_new(struct canvas **ret_canvas);

/* Encodes pixels as `image` takes them. The caller frees *ret_data. */
bool png_encode(struct box box, uint32_t *pixels, char **ret_data, size_t *ret_bytes);
