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

/* The operand whose axes the job's options name. */
static inline const struct layout *job_axes_layout(const struct job_spec *spec)
{
	return job_layout(spec, spec->op == OP_SCATTER ? ROLE_OUT : ROLE_IN);
}

/* Along the job's axis. With none, a scan or gather has one line, and others the last axis. */
struct lines job_lines(const struct job_spec *spec);

/* A part is a job on a stretch of a longer line, or on some of a gather's indices. Its option
 * `part_of` is the length of the whole, and `part_start` is where in that the stretch begins. */
static inline bool job_is_part(const struct job_spec *spec)
{
	return spec->options.part_of;
}

/* Whether its stream is only for the parts of one job, of which the last has all the results. */
static inline bool job_streams_only_parts(const struct job_spec *spec)
{
	enum split_rule rule = operations[spec->op].split;
	return op_has_trait(spec->op, STREAMS) && rule != SPLIT_SCAN && rule != SPLIT_FRAMES;
}

/* The most groups that the stream of a group may have room for, which is its `out_length`. */
#define MAX_KEPT_GROUPS ((uint64_t)1 << 30)

/* Whether the results of a group can be merged from those of its parts. */
static inline bool job_groups_can_merge(const struct job_spec *spec)
{
	return !job_has(spec, ROLE_INVERSE_OUT) && spec->options.reduction != REDUCE_VAR &&
	       spec->options.reduction != REDUCE_STD;
}

/* How much of the whole it has. The line of a reduce runs through all its folded axes. */
uint64_t job_part_length(const struct job_spec *spec);

/* Whether the job is a part that runs in a stream, and not the last one to run. That of a scatter
 * is the one whose `out` has items. */
bool job_has_next_part(const struct job_spec *spec);

/* A part of a scan works out the last result of each line for the next part, which delivers it.
 * These are the bytes of those results, which `out` has no room for. 0 for other jobs. */
static inline uint64_t job_held_back_bytes(const struct job_spec *spec)
{
	if (!job_is_part(spec) || spec->op != OP_SCAN || !job_has_next_part(spec))
		return 0;
	return job_lines(spec).inner * dtype_bytes(job_layout(spec, ROLE_OUT)->dtype);
}

/* Whether an index that is out of range fails the job. */
static inline bool job_checks_indices(const struct job_spec *spec)
{
	return job_has(spec, ROLE_INDICES) && spec->options.mode == GATHER_RAISE;
}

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
