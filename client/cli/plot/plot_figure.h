/* Draws a grid as lines, bars or a heat map, with its axes and captions. */
#pragma once

#include "plot_axis.h"
#include "plot_canvas.h"

struct figure {
	char title[400]; /* printable UTF-8 */
	char note[64];
	struct grid grid;
	struct quantity rows;
	struct quantity columns;
	struct quantity values; /* only its name and unit */
	bool series;            /* rows stand alone, so a few can be lines */
	bool parts;             /* rows are pairs of a real and an imaginary part */
	bool rows_across;       /* a heat map's rows run from left to right, as time does */
	bool signal;            /* values swing around zero */
	bool bars;              /* its only row is the counts of a histogram */
	bool decibels;
};

/* Takes any bytes, and shortens them to fit. */
void figure_set_title(struct figure *figure, const char *title);

int figure_draw(const struct figure *figure, struct canvas *canvas);
