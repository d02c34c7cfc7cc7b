/* A picture of a transform, a spectrum or a histogram, as a PNG or SVG file. The result is reduced
 * to the picture's resolution as it arrives, so that memory does not grow with it. */
#pragma once

#include "format/sink.h"
#include "griddle.h"

/* As layout.shape[0], for a stream whose end is not known. */
#define PLOT_ROWS_UNKNOWN UINT64_MAX

struct plot;

struct plot_description {
	uint32_t
		op; /* GRIDDLE_FFT, GRIDDLE_IFFT, GRIDDLE_RFFT, GRIDDLE_IRFFT or GRIDDLE_SPECTRUM */
	struct griddle_layout layout; /* of the result */

	/* The result's transformed axes, from 0, in the job's order; none means the last. For a
	 * spectrum, `axes[0]` is the axis of the bins, and its frames lie along the axis before. */
	uint32_t axis_count;
	uint32_t axes[3];
	/* The transform's length along the last of those axes, or a spectrum's frame size. It
	 * matters where the result is one-sided, and 0 then assumes an even one. */
	uint64_t length;

	/* For a spectrum: */
	uint64_t hop;     /* as in struct griddle_job: 0 means `length` */
	uint64_t average; /* as in struct griddle_job: 0, frames in a mean or GRIDDLE_AVERAGE_ALL */
	bool one_sided;   /* its samples were real */
	bool shifted;
	bool decibels;

	double rate_hz;    /* samples a second, or 0 if unknown */
	const char *title; /* any bytes, or NULL; copied */
};

/* Fails now, before any work, if `path` does not end in .png or .svg (a usage error), cannot be
 * written, or if the drawing library is missing. `path` must outlive the plot. */
int plot_open(const char *path, struct plot **ret_plot);

/* Call this once, before plot_add. Refuses a result that has no picture, such as a transform along
 * three axes, so call it before the job runs. */
int plot_begin(struct plot *plot, const struct plot_description *description);

/* In place of plot_begin. `name` is that of what was counted; it and `title` may be any bytes. */
int plot_begin_histogram(struct plot *plot, uint64_t bin_count, const char *title,
			 const char *name);

/* Gives a histogram its outer edges, at any time before plot_finish. */
void plot_set_range(struct plot *plot, double low, double high, uint64_t bin_count);

/* Takes the result's next whole items, in C order, from aligned memory. */
void plot_add(struct plot *plot, const void *items, size_t bytes);

/* Draws what has been added, and leaves the sink to be placed. */
int plot_finish(struct plot *plot);

struct sink *plot_sink(struct plot *plot);

/* Discards a file that was not placed. Accepts NULL. */
void plot_done(struct plot *plot);
