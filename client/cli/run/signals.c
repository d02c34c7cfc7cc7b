/* A signal is what is known of a recording beyond its numbers: which axis is time, whether the
 * items are I, Q pairs, and the rate. This applies IN's signal to the job, and passes it on to
 * results. It does the same for the type of dates and durations. */
#include "run.h"

static bool has_time_axis(const struct griddle_signal *signal)
{
	return signal->flags & GRIDDLE_SIGNAL_TIME_AXIS;
}

static bool splits_a_pair(const struct place *place)
{
	const struct griddle_layout *layout = &place->layout;
	uint64_t first_item = place->offset / griddle_dtype_bytes(layout->dtype);
	return first_item % 2 || layout->ndim == 0 || layout->shape[layout->ndim - 1] % 2;
}

/* Any job but a spectrum would take I and Q for two real samples. */
static int check_pairs(const struct run *run, const struct job_input *in)
{
	uint32_t op = run->job.op;
	if (!(in->signal.flags & GRIDDLE_SIGNAL_IQ) ||
	    (op == GRIDDLE_COPY && run->results[0].kind != RESULT_RESIDENT))
		return 0;
	if (op != GRIDDLE_SPECTRUM && op != GRIDDLE_COPY)
		return FAIL(
			"%s: holds I, Q pairs, which are for spectrum; %s can read their numbers "
			"with --dtype %s",
			in->name, run->arguments->command_name,
			griddle_dtype_name(in->place.layout.dtype));
	if (in->resident && splits_a_pair(&in->place))
		return FAIL(
			"%s: begins or ends inside an I, Q pair; a range counts both halves, so "
			"its bounds must be even",
			in->name);
	return 0;
}

/* Flattening a recording would interleave its channels. */
static int follow_time(struct run *run)
{
	const struct job_input *in = &run->inputs[0];
	const struct arguments *arguments = run->arguments;
	struct griddle_job *job = &run->job;
	if (!has_time_axis(&in->signal) || in->place.layout.ndim < 2 || job->op == GRIDDLE_COPY ||
	    job->axis_count || arguments->size_count > 1)
		return 0;

	if (job->op == GRIDDLE_MAP || job->op == GRIDDLE_GROUP || job->op == GRIDDLE_HISTOGRAM)
		return 0;
	if (job->op == GRIDDLE_SEARCHSORTED || job->op == GRIDDLE_SELECT ||
	    job->op == GRIDDLE_SCATTER || arguments->segments_path)
		return FAIL("%s: has several channels; choose one with --column", in->name);
	job->axis_count = 1;
	job->axes[0] = (int32_t)in->signal.time_axis;
	return 0;
}

static bool holds_dates(const struct job_input *in)
{
	return *in->input.date_type.code;
}

static int refuse_dates(const struct job_input *in, const struct run *run, const char *cause)
{
	return FAIL("%s: holds %s, %s%s", in->name, date_type_name(&in->input.date_type), cause,
		    in == run->inputs ? "; --dtype int64 reads its counts, with NaT the least"
				      : "");
}

static int pass_dates_on(const struct run *run, const struct job_input *in, struct result *result)
{
	if (result->kind == RESULT_RESIDENT)
		return refuse_dates(in, run, "which a resident array cannot remember");
	result->output.date_type = in->input.date_type;
	result->output.nat_greatest = in->input.binary.nat_greatest;
	return 0;
}

/* NaT is the least count, and so comes last by itself in a descending order. */
static bool is_ascending_key(const struct run *run, size_t key)
{
	return !((key ? run->more_keys[key - 1].flags : run->job.flags) & GRIDDLE_DESCENDING);
}

static int follow_date_input(struct run *run, struct job_input *in)
{
	uint32_t op = run->job.op;
	size_t index = (size_t)(in - run->inputs);
	if (op == GRIDDLE_SORT && in->operand == &run->job.values)
		return pass_dates_on(run, in, &run->results[1]);
	if ((op == GRIDDLE_SORT || op == GRIDDLE_ARGSORT) && index <= run->job.more_key_count) {
		in->input.binary.nat_greatest = is_ascending_key(run, index);
		return op == GRIDDLE_SORT ? pass_dates_on(run, in, run->results) : 0;
	}
	if (op == GRIDDLE_TOP || op == GRIDDLE_GROUP) {
		in->input.binary.nat_greatest = true;
		return run->results[0].role == ROLE_OUT ? pass_dates_on(run, in, run->results) : 0;
	}
	if (job_finds_extreme(&run->job) && !job_finds_position(&run->job) && index == 0) {
		/* NaT wins, as in NumPy, unless it is to be skipped. */
		in->input.binary.nat_greatest = (run->job.reduction == GRIDDLE_REDUCE_MAX) !=
						arguments_have(run->arguments, CLI_SKIP_MISSING);
		return pass_dates_on(run, in, run->results);
	}
	if ((op == GRIDDLE_GATHER || op == GRIDDLE_COPY) && index == 0)
		return pass_dates_on(run, in, run->results);
	return refuse_dates(in, run,
			    "which only sort, argsort, searchsorted, gather, top, unique, and "
			    "reduce's min and max take, "
			    "as their items");
}

static int follow_date_search(struct job_input *sorted, struct job_input *values)
{
	const char *a = sorted->input.date_type.code, *b = values->input.date_type.code;
	if (strcmp(a, b) != 0)
		return FAIL("%s holds %s and %s holds %s, but dates or durations are compared only "
			    "with others of their type and unit",
			    sorted->name, *a ? a : "numbers", values->name, *b ? b : "numbers");
	sorted->input.binary.nat_greatest = values->input.binary.nat_greatest = holds_dates(sorted);
	return 0;
}

/* Dates and durations pass through the jobs that only order or move them. */
static int follow_dates(struct run *run)
{
	if (run->job.op == GRIDDLE_SEARCHSORTED)
		return follow_date_search(&run->inputs[0], &run->inputs[1]);
	int status = 0;
	for (struct job_input *in = run->inputs; !status && in < run->inputs + run->input_count;
	     in++)
		status = holds_dates(in) ? follow_date_input(run, in) : 0;
	return status;
}

/* The silence of an 8-bit recording is 128, which would be a peak at frequency 0. */
static int centre(struct run *run)
{
	struct job_input *in = &run->inputs[0];
	if (run->job.op != GRIDDLE_SPECTRUM || in->place.layout.dtype != GRIDDLE_UINT8 ||
	    in->signal.flags != GRIDDLE_SIGNAL_TIME_AXIS)
		return 0;
	int status = in->resident ? resident_centre(run, in) : 0;
	in->input.binary.centred = true;
	in->input.layout.dtype = in->place.layout.dtype = GRIDDLE_INT8;
	run->job.in = place_operand(&in->place);
	return status;
}

int signals_follow(struct run *run)
{
	struct griddle_signal *signal = &run->inputs[0].signal;
	if (arguments_have(run->arguments, CLI_RATE))
		signal->rate = run->arguments->rate_hz;
	if (signal->flags & GRIDDLE_SIGNAL_IQ && run->job.op == GRIDDLE_SPECTRUM)
		run->job.flags |= GRIDDLE_IQ;

	int status = follow_dates(run);
	for (size_t key = 0; !status && key <= run->job.more_key_count + run->job.more_in_count;
	     key++)
		status = check_pairs(run, &run->inputs[key]);
	if (!status)
		status = centre(run);
	if (!status)
		status = follow_time(run);
	/* As take_along_axis, a gather by lines runs along the last axis unless it is told another.
	 */
	if (run->job.flags & GRIDDLE_PER_LINE && !run->job.axis_count && run->job.in.ndim) {
		run->job.axis_count = 1;
		run->job.axes[0] = -1;
	}
	return status;
}

/* Without a time axis, a rate is that of the last axis, along which jobs run. */
static uint64_t timed_axis(const struct job_input *in)
{
	return has_time_axis(&in->signal) ? in->signal.time_axis
					  : max_u64(in->place.layout.ndim, 1) - 1;
}

/* The one axis that a scan, sort or gather runs along, unless it flattens IN. */
static uint64_t working_axis(const struct griddle_job *job)
{
	int64_t axis = job->axis_count ? job->axes[0] : -1;
	return (uint64_t)(axis < 0 ? axis + job->in.ndim : axis);
}

static bool flattens(const struct griddle_job *job)
{
	return !job->axis_count && job->in.ndim != 1;
}

/* Samples that have been put in another order still lie along their axis, but have no rate. */
static struct griddle_signal after_reordering(const struct run *run, const struct job_input *in)
{
	struct griddle_signal signal = in->signal;
	signal.flags &= ~GRIDDLE_SIGNAL_IQ;
	if (working_axis(&run->job) == timed_axis(in))
		signal.rate = 0;
	return signal;
}

/* The axes of the indices take the place of the one that they pick along. */
static struct griddle_signal after_gather(const struct run *run)
{
	const struct griddle_job *job = &run->job;
	const struct job_input *in = &run->inputs[0];
	uint64_t axis = working_axis(job);
	if (flattens(job) || (axis == timed_axis(in) && job->indices.ndim != 1))
		return (struct griddle_signal){0};
	struct griddle_signal signal = after_reordering(run, in);
	if (axis < signal.time_axis)
		signal.time_axis = signal.time_axis + job->indices.ndim - 1;
	return signal;
}

/* The signal is kept for the inverse to follow, which it would mislead if the transform ran only
 * across the channels. */
static struct griddle_signal after_transform(const struct run *run)
{
	const struct griddle_job *job = &run->job;
	const struct job_input *in = &run->inputs[0];
	bool runs_along_time = !job->axis_count;
	for (uint32_t i = 0; i < job->axis_count; i++)
		runs_along_time |= (job->axes[i] + job->in.ndim) % job->in.ndim == timed_axis(in);
	return runs_along_time ? in->signal : (struct griddle_signal){0};
}

/* An inverse that crops or pads the frequencies resamples. */
static struct griddle_signal after_inverse(const struct run *run, const struct result *result)
{
	const struct job_input *in = &run->inputs[0];
	struct griddle_signal signal = in->signal;
	uint64_t axis = timed_axis(in), bins = in->place.layout.shape[axis];
	uint64_t samples = result->place.layout.shape[axis];
	if (samples != bins && !(run->job.op == GRIDDLE_IRFFT && samples / 2 + 1 == bins))
		signal.rate = 0;
	return signal;
}

struct griddle_signal signals_of_result(const struct run *run, const struct result *result)
{
	const struct job_input *in = &run->inputs[0];
	switch (run->job.op) {
	case GRIDDLE_COPY:
		return in->signal;
	case GRIDDLE_FFT:
	case GRIDDLE_RFFT:
		return after_transform(run);
	case GRIDDLE_IFFT:
	case GRIDDLE_IRFFT:
		return after_inverse(run, result);
	case GRIDDLE_SCAN:
		return flattens(&run->job) ? (struct griddle_signal){0} : in->signal;
	case GRIDDLE_SORT:
	case GRIDDLE_ARGSORT:
		return after_reordering(
			run, result == run->results ? in : job_input_of(run, &run->job.values));
	case GRIDDLE_GATHER:
		return run->job.flags & GRIDDLE_PER_LINE ? after_reordering(run, in)
							 : after_gather(run);
	case GRIDDLE_MAP:
		return result->place.layout.ndim == in->place.layout.ndim
			       ? in->signal
			       : (struct griddle_signal){0};
	default:
		return (struct griddle_signal){0};
	}
}
