/* Finds the parts of a job that can run apart, and how many of them make a piece. */
#include "cut.h"

#include <assert.h>
#include <string.h>

/* A job that takes less on the device is quicker whole. */
#define LEAST_JOB_BYTES (4 * MIB)

/* A row's input and result together. */
#define LONGEST_SLOT_ROW_BYTES (4 * MIB)

/* For slots that had to grow, unless a single one is larger. */
#define MOST_WINDOW_BYTES (16 * MIB)

/* A piece's operands and frames take at most this share of the device, which leaves room for its
 * scratch and for other clients. */
#define DEVICE_SHARE 8

/* Of those, in a piece that goes from slot to slot. Overlapping frames could take far more. */
#define MOST_SLOT_WORK_BYTES (32 * MIB)

#define SLOT_ALIGNMENT_BYTES 256

static bool is_transform(uint32_t op)
{
	return op == GRIDDLE_FFT || op == GRIDDLE_IFFT || op == GRIDDLE_RFFT || op == GRIDDLE_IRFFT;
}

static uint64_t count_from_axis(const struct griddle_operand *in, uint32_t first_axis)
{
	uint64_t count = 1;
	for (uint32_t axis = first_axis; axis < in->ndim; axis++)
		count *= in->shape[axis];
	return count;
}

static uint64_t in_bytes_of(const struct griddle_job *job)
{
	return count_from_axis(&job->in, 0) * griddle_dtype_bytes(job->in.dtype);
}

static uint32_t axis_position(const struct griddle_job *job, int32_t axis)
{
	return (uint32_t)(axis < 0 ? axis + (int32_t)job->in.ndim : axis);
}

/* The axes before this one only count rows. */
static uint32_t first_working_axis(const struct griddle_job *job)
{
	if (job->op == GRIDDLE_SCAN && !job->axis_count)
		return 0;
	uint32_t first = job->in.ndim - 1;
	for (uint32_t i = 0; i < job->axis_count; i++)
		first = (uint32_t)min_u64(first, axis_position(job, job->axes[i]));
	for (uint32_t i = 0; !job->axis_count && i < COUNT_OF(job->fft_size); i++)
		if (job->fft_size[i])
			first = job->in.ndim - 1 - i;
	return first;
}

static uint64_t count_rows(const struct griddle_job *job)
{
	return count_from_axis(&job->in, 0) / count_from_axis(&job->in, first_working_axis(job));
}

static bool can_stream(const struct griddle_job *job)
{
	if (is_transform(job->op) || job->flags & (GRIDDLE_REVERSE | GRIDDLE_INCLUDE_INITIAL))
		return false;
	return (job->op == GRIDDLE_SCAN && !job->axis_count) ||
	       job->in.shape[first_working_axis(job)] == count_from_axis(&job->in, 0);
}

static uint64_t hop_of(const struct griddle_job *job)
{
	return job->hop ? job->hop : job->fft_size[0];
}

/* About what a spectrum's frames take, which can be far more than its samples or their mean. */
static uint64_t frames_bytes_of(const struct griddle_job *job, uint64_t item_count)
{
	if (job->op != GRIDDLE_SPECTRUM)
		return 0;
	double overlap = (double)job->fft_size[0] / (double)hop_of(job);
	double bytes = (double)item_count * overlap * sizeof(double);
	return bytes < 0x1p62 ? (uint64_t)bytes : UINT64_C(1) << 62;
}

static uint64_t device_bytes_of(const struct griddle_job *job, const struct griddle_layout *result)
{
	return add_saturating(add_saturating(in_bytes_of(job), result->bytes),
			      frames_bytes_of(job, count_from_axis(&job->in, 0)));
}

bool cut_is_possible(const struct griddle_job *job, const struct griddle_layout *result)
{
	if (job->op != GRIDDLE_SCAN && job->op != GRIDDLE_SPECTRUM && !is_transform(job->op))
		return false;
	if (job->segments.dtype || job->by.dtype || !in_bytes_of(job) ||
	    device_bytes_of(job, result) < LEAST_JOB_BYTES)
		return false;
	return can_stream(job) || (count_rows(job) > 1 && result->bytes);
}

/* A result that can take its input's place halves the window. */
static bool is_in_place(const struct griddle_job *job, const struct griddle_layout *result)
{
	return job->op != GRIDDLE_SPECTRUM && result->dtype == job->in.dtype &&
	       result->bytes == in_bytes_of(job);
}

static void set_slots(struct cut *cut, bool in_place, uint64_t piece_out_bytes)
{
	uint64_t in_bytes = round_up(cut->piece_units * cut->unit.bytes, SLOT_ALIGNMENT_BYTES);
	cut->out_offset = in_place ? 0 : in_bytes;
	struct window_shape *window = &cut->window;
	window->slot_bytes = cut->out_offset + round_up(piece_out_bytes, SLOT_ALIGNMENT_BYTES);
	window->slot_count =
		min_u64(window->slot_count, max_u64(MOST_WINDOW_BYTES / window->slot_bytes, 1));
}

/* For units whose results all have one size. */
static void fill_slots(struct cut *cut, const struct griddle_layout *result, uint64_t most_units)
{
	bool in_place = is_in_place(&cut->job, result);
	uint64_t out_bytes = result->bytes / cut->unit_count;
	uint64_t fitting = cut->window.slot_bytes / (cut->unit.bytes + (in_place ? 0 : out_bytes));
	cut->piece_units = max_u64(min_u64(fitting, most_units), 1);
	set_slots(cut, in_place, cut->piece_units * out_bytes);
}

/* A piece of n hops finishes at most n frames, whatever came before it. */
static void fill_slots_with_frames(struct cut *cut, const struct griddle_layout *result,
				   uint64_t most_units)
{
	const struct griddle_job *job = &cut->job;
	uint64_t row_bytes = result->shape[result->ndim - 1] * griddle_dtype_bytes(result->dtype);
	uint64_t slot_bytes = cut->window.slot_bytes, hop = hop_of(job);
	uint64_t frames_a_row = max_u64(job->average, 1);

	double out_bytes_a_unit = (double)row_bytes / (double)hop / (double)frames_a_row;
	uint64_t fitting =
		(uint64_t)((double)slot_bytes / ((double)cut->unit.bytes + out_bytes_a_unit));
	/* Each job carries a frame's overlap, so one that finishes no frame is mostly waste. */
	uint64_t one_hop = min_u64(hop, LONGEST_SLOT_ROW_BYTES / cut->unit.bytes);
	cut->piece_units = max_u64(min_u64(fitting, most_units), one_hop);
	uint64_t frame_count = (cut->piece_units - 1) / hop + 1;
	set_slots(cut, false, ((frame_count - 1) / frames_a_row + 1) * row_bytes);
}

static void cut_stream(struct cut *cut, const struct griddle_layout *result, uint64_t budget_bytes)
{
	const struct griddle_job *job = &cut->job;
	uint64_t items = job->flags & GRIDDLE_IQ ? 2 : 1;
	cut->kind = CUT_STREAM;
	cut->unit = (struct griddle_layout){
		job->in.dtype, 1, items, items * griddle_dtype_bytes(job->in.dtype), {items}};
	cut->unit_count = count_from_axis(&job->in, 0) / items;
	assert(cut->unit_count > 0);

	uint64_t unit_work_bytes = device_bytes_of(job, result) / cut->unit_count;
	uint64_t most_units = min_u64(budget_bytes, MOST_SLOT_WORK_BYTES) / unit_work_bytes;
	if (job->op == GRIDDLE_SPECTRUM)
		fill_slots_with_frames(cut, result, most_units);
	else
		fill_slots(cut, result, most_units);
	cut->job.axis_count = 0;
	cut->job.axes[0] = 0;
}

static void cut_rows(struct cut *cut, const struct griddle_layout *result, uint64_t budget_bytes)
{
	struct griddle_job *job = &cut->job;
	uint32_t first = first_working_axis(job), row_ndim = job->in.ndim - first;
	uint64_t items = count_from_axis(&job->in, first);
	cut->unit = (struct griddle_layout){job->in.dtype,
					    1 + row_ndim,
					    items,
					    items * griddle_dtype_bytes(job->in.dtype),
					    {1}};
	memcpy(cut->unit.shape + 1, job->in.shape + first, row_ndim * sizeof *job->in.shape);
	cut->unit_count = count_rows(job);

	uint64_t unit_work_bytes = device_bytes_of(job, result) / cut->unit_count;
	if (cut->unit.bytes + result->bytes / cut->unit_count <= LONGEST_SLOT_ROW_BYTES) {
		cut->kind = CUT_ROWS;
		fill_slots(cut, result,
			   min_u64(budget_bytes, MOST_SLOT_WORK_BYTES) / unit_work_bytes);
	} else {
		uint64_t most_units = budget_bytes / unit_work_bytes;
		cut->kind = most_units < cut->unit_count ? CUT_LONG_ROWS : CUT_NONE;
		cut->piece_units = max_u64(most_units, 1);
	}
	for (uint32_t i = 0; i < job->axis_count; i++)
		job->axes[i] = (int32_t)(axis_position(job, job->axes[i]) - first + 1);
}

struct cut cut_choose(const struct griddle_job *job, const struct griddle_layout *result,
		      uint64_t device_bytes)
{
	if (!cut_is_possible(job, result))
		return (struct cut){.kind = CUT_NONE};
	uint64_t moved_bytes = max_u64(in_bytes_of(job), result->bytes);
	struct cut cut = {.job = *job, .window = window_shape_for_pieces(moved_bytes)};
	if (can_stream(job))
		cut_stream(&cut, result, device_bytes / DEVICE_SHARE);
	else
		cut_rows(&cut, result, device_bytes / DEVICE_SHARE);
	cut.piece_count = (cut.unit_count - 1) / cut.piece_units + 1;
	cut.window.slot_count = min_u64(cut.window.slot_count, cut.piece_count);
	return cut;
}

struct griddle_layout cut_piece_layout(const struct cut *cut, uint64_t index)
{
	uint64_t units = min_u64(cut->piece_units, cut->unit_count - index * cut->piece_units);
	struct griddle_layout layout = cut->unit;
	layout.shape[0] *= units;
	layout.count *= units;
	layout.bytes *= units;
	return layout;
}
