/* The steps of transforms and spectra. */
#pragma once

#include "proto/job/dtype.h"
#include "proto/job/options.h"

enum fft_kind {
	FFT_COMPLEX,
	FFT_FROM_REAL,
	FFT_TO_REAL
};

/* `batch` transforms of one length, out of place. A half spectrum has length / 2 + 1 bins, and
 * real rows lie fft_real_pitch apart. */
struct plan_key {
	enum fft_kind kind;
	bool single;
	uint64_t length;
	uint64_t batch;
};

/* cuFFT wants real rows aligned like complex numbers. */
ALSO_ON_DEVICE static inline uint64_t fft_real_pitch(uint64_t length)
{
	return length + length % 2;
}

/* Converts rows to a float or complex type, cropping or padding them with zeros, and scales them.
 * May run in place if only the scale changes anything. */
struct convert_step {
	enum dtype in_dtype, out_dtype;
	uint64_t rows;
	uint64_t in_pitch;    /* items from one input row to the next */
	uint64_t in_columns;  /* items taken from each row */
	uint64_t out_columns; /* at least in_columns */
	/* If not 0, the rows are half spectra of real signals of this length, and the bins that are
	 * their own conjugates lose their imaginary parts. */
	uint64_t hermitian_length;
	double scale;
};

/* Writes a window's weights. */
struct window_step {
	enum window_kind kind;
	enum dtype dtype;
	uint64_t size;
};

/* Some of a spectrum's frames, counted through all its lines. */
struct frame_range {
	uint64_t first, count, per_line;
};

/* Cuts frames from lines of samples and weights them. Rows past the range are zero. */
struct frames_step {
	struct frame_range range;
	struct lines lines;
	enum dtype in_dtype, out_dtype;
	bool iq;
	uint64_t first_sample, hop, size;
	uint64_t out_rows, out_pitch;
	const double *window;
};

/* How powers are written to a spectrum's result. */
struct bins {
	enum dtype dtype;
	uint64_t count;
	bool shift, db;
};

/* Writes the power of transformed frames; or, if `average` is not 0, adds it to sums of doubles. */
struct power_step {
	struct frame_range range;
	struct bins bins;
	uint64_t average;
	uint64_t frames_summed; /* into each line's first sum already */
	uint64_t sums_per_line;
};

/* Writes the first `rows` sums of each line, divided. */
struct means_step {
	struct bins bins;
	uint64_t lines, rows, sums_per_line;
	double divisor;
};

/* FFT_TO_REAL overwrites its input. */
struct fft_step {
	struct plan_key key;
	void *plan;
	bool inverse;
};

/* Crops or pads lines along any axis, transforms them and scales them, with no plan. The input is
 * real for FFT_FROM_REAL, complex for FFT_TO_REAL, and either for FFT_COMPLEX. The output has its
 * precision, and lies apart from it. */
struct line_fft_step {
	enum fft_kind kind;
	enum dtype in_dtype;
	struct lines lines; /* the input's */
	uint64_t length;    /* of the transform; 2 or more */
	bool inverse;
	bool may_use_buffers; /* which are scratch of up to three times the operands' size */
	bool out_is_aligned;  /* as complex numbers are, even if it holds reals */
	/* What plans would take instead: whether also passes that move, convert or scale the lines,
	 * and how many runs. */
	bool spares_passes;
	uint64_t plan_runs;
	double scale;
};

/* What STEP_FRAMES, STEP_FFT and STEP_POWER would do to all frames of contiguous lines, in single
 * precision. */
struct short_spectrum_step {
	struct power_step power;
	enum dtype in_dtype;
	bool iq;
	uint16_t size;
	uint64_t line_items, first_sample, hop;
	const float *window;
};

enum chirp_kind {
	CHIRP_PACK,   /* from rows as a plan takes them, with the chirp's own row after them */
	CHIRP_FILTER, /* multiplies the transformed rows by that last one */
	CHIRP_UNPACK  /* to rows as a plan gives them */
};

/* Turns transforms of any length into convolutions of a padded one, a power of two, and back:
 * Bluestein's method. If the two lengths are the same, there is no chirp, and it only repacks. */
struct chirp_step {
	enum chirp_kind kind;
	struct plan_key key;
	bool inverse;
	unsigned padded_log2;
};

/* One pass of Stockham's transform of complex rows: merges 2 or 4 transforms of `span` items. */
struct butterfly_step {
	uint64_t rows;
	unsigned length_log2, span_log2, radix_log2;
	bool single, inverse;
};
