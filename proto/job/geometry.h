/* How a job cuts up its input: into lines along an axis, transform passes, or frames.
 *
 * These trust the job's axes and sizes, which job_fit_outputs checks. */
#pragma once

#include "proto/job/job.h"

static inline uint32_t axis_position(int64_t axis, uint32_t ndim)
{
	return (uint32_t)(axis < 0 ? axis + ndim : axis);
}

struct lines lines_along(const struct layout *layout, uint32_t axis);

/* Along the job's axis. With none, a scan or gather has one line, and others the last axis. */
struct lines job_lines(const struct job_spec *spec);

/* One of a transform's passes, each along one axis. */
struct fft_pass {
	enum op op;
	uint32_t axis;
	uint64_t length;
};

/* Returns how many passes there are, in the order that NumPy runs them. */
unsigned job_fft_passes(const struct job_spec *spec, struct fft_pass ret_passes[MAX_FFT_AXES]);

/* Turns the layout of a pass's input into that of its result, leaving it to be measured. */
void fft_pass_apply(const struct fft_pass *pass, struct layout *layout);

/* A spectrum's frames, for each line. */
struct framing {
	uint64_t size, hop, bins;
	bool complex_samples;
	unsigned sample_bytes;
	uint64_t samples_before, frames_before; /* in the stream's earlier jobs */
	uint64_t samples, frames;
	uint64_t rows; /* of the result: frames, or means */
};

struct framing job_framing(const struct job_spec *spec);

/* Intervals that are moved onto each other can be more items than any operand has. 0 for other
 * jobs. */
uint64_t job_most_moved_items(const struct job_spec *spec);
