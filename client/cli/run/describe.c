/* Works out what a job will give, from its options and the layouts of its inputs. */
#include <inttypes.h>

#include "client/lib/public/job_fields.h"
#include "run.h"
#include "text/number.h"
#include "util/display.h"

static int describe_role(const struct run *run, const struct griddle_job *job, enum role role,
			 struct griddle_layout *ret_layout)
{
	struct griddle_error error;
	if (griddle_describe_output(job, job_field(job, role), ret_layout, &error) == 0)
		return 0;
	return job->expression ? FAIL("%s", error.message)
			       : FAIL("%s: %s", run->inputs[0].name, error.message);
}

int describe_job(const struct run *run, const struct griddle_job *job,
		 struct griddle_layout *ret_layout)
{
	return describe_role(run, job, ROLE_OUT, ret_layout);
}

/* The library would refuse this too, but cannot say which file is at fault. */
static int check_keys(const struct run *run)
{
	const struct job_input *first = &run->inputs[0];
	const struct griddle_layout *a = &first->place.layout;
	for (const struct job_input *key = first + 1; key <= first + run->job.more_key_count;
	     key++) {
		const struct griddle_layout *b = &key->place.layout;
		if (a->ndim != b->ndim ||
		    memcmp(a->shape, b->shape, a->ndim * sizeof *a->shape) != 0)
			return FAIL("%s: has shape %s, but the first key, %s, has shape %s",
				    key->name, shape_text_of(b).text, first->name,
				    shape_text_of(a).text);
	}
	return 0;
}

static int set_initial(struct run *run, uint32_t dtype)
{
	const char *text = run->arguments->initial;
	struct number number;
	if (!number_scan(span_of(text), '.', &number) || number.is_grouped || number.unit.start)
		return FAIL_USAGE("--initial takes a number, not '%s'", text);
	if (number_store(&number, dtype, run->initial) != NUMBER_FITS)
		return FAIL("--initial %s does not fit the result's type, %s; --out-dtype chooses "
			    "another",
			    text, griddle_dtype_name(dtype));
	run->job.initial =
		(struct griddle_operand){.data = run->initial, .count = 1, .dtype = dtype};
	return 0;
}

/* Where the length is still open, any will do for checking the rest of the job. */
static void state_interval_length(struct run *run)
{
	const struct result *result = &run->results[0];
	uint64_t length = run->arguments->length;
	if (!arguments_have(run->arguments, CLI_LENGTH) && result->name.has_range)
		length = result->resident.layout.count;
	run->job.out = (struct griddle_operand){.count = length, .dtype = run->job.in.dtype};
}

/* Sums widen as those of a reduction do. */
static int state_scatter_output(struct run *run)
{
	struct griddle_job *job = &run->job;
	const struct griddle_job sum = {.size = sizeof sum, .op = GRIDDLE_REDUCE, .in = job->in};
	struct griddle_layout item = {.dtype = job->in.dtype};
	int status = job->combine == GRIDDLE_COMBINE_SUM ? describe_job(run, &sum, &item) : 0;
	job->flags |= GRIDDLE_CLEAR;
	job->out = (struct griddle_operand){.count = run->arguments->length, .dtype = item.dtype};
	return status;
}

/* Another input could broadcast a table's rows to more positions than it has. */
static int check_row_count(const struct run *run, const struct griddle_layout *out)
{
	const struct job_input *in = &run->inputs[0];
	if (run->job.op != GRIDDLE_SELECT || !run->results[0].table.kind ||
	    out->count == in->place.layout.count)
		return 0;
	return FAIL("%s: has %" PRIu64 " rows, but the condition has %" PRIu64 " values", in->name,
		    in->place.layout.count, out->count);
}

static bool is_one_sided(const struct griddle_job *job)
{
	return !(job->flags & GRIDDLE_IQ) && job->in.dtype != GRIDDLE_COMPLEX64 &&
	       job->in.dtype != GRIDDLE_COMPLEX128;
}

int describe_frequencies(struct run *run)
{
	const struct job_input *in = &run->inputs[0];
	const struct griddle_job *job = &run->job;
	struct result *result = &run->results[0];
	if (!arguments_have(run->arguments, CLI_FREQUENCIES))
		return 0;
	if (!result_is_text(result))
		return FAIL_USAGE("--frequencies needs a text output, such as -o spectrum.csv");
	if (!in->signal.rate)
		return FAIL("%s: has no sample rate, which --frequencies needs; give --rate",
			    in->name);
	result->output.frequencies = (struct frequencies){
		.rate = in->signal.rate,
		.size = job->fft_size[0],
		.one_sided = is_one_sided(job),
		.shifted = job->flags & GRIDDLE_SHIFT,
		.decibels = job->flags & GRIDDLE_DECIBELS,
	};
	return 0;
}

int describe_too_few_samples(const struct run *run, uint64_t sample_count)
{
	const struct griddle_job *job = &run->job;
	return FAIL(
		"%s: ended before a whole %s of %" PRIu64 " samples, so there is no spectrum; it "
		"has %" PRIu64 " sample%s",
		run->inputs[0].name, sample_count < job->fft_size[0] ? "frame" : "group of frames",
		job->fft_size[0], sample_count, sample_count == 1 ? "" : "s");
}

/* The library gives such a spectrum no rows, which on a command line would pass unnoticed. */
static int check_sample_count(const struct run *run)
{
	const struct griddle_job *job = &run->job;
	int64_t axis = job->axis_count ? job->axes[0] : -1;
	axis += axis < 0 ? job->in.ndim : 0;
	if (job->op != GRIDDLE_SPECTRUM || axis < 0 || axis >= job->in.ndim)
		return 0;
	uint64_t count = job->in.shape[axis] / (job->flags & GRIDDLE_IQ ? 2 : 1),
		 size = job->fft_size[0];
	uint64_t frame_count = count < size ? 0 : (count - size) / (job->hop ? job->hop : size) + 1;
	uint64_t least = job->average == GRIDDLE_AVERAGE_ALL ? 1 : max_u64(job->average, 1);
	return frame_count < least ? describe_too_few_samples(run, count) : 0;
}

/* Samples that have been put in another order can still be played at IN's rate. */
static int describe_output(const struct run *run, struct result *result)
{
	struct griddle_signal signal = signals_of_result(run, result);
	bool resamples = run->job.op == GRIDDLE_IRFFT && !arguments_have(run->arguments, CLI_RATE);
	if (result != run->results && result->role == ROLE_VALUES_OUT &&
	    !arguments_have(run->arguments, CLI_RATE))
		signal.rate = job_input_of(run, &run->job.values)->signal.rate;
	else if (!resamples)
		signal.rate = run->inputs[0].signal.rate;
	return result->kind == RESULT_FILE
		       ? output_describe(&result->output, &result->place.layout, &signal)
		       : 0;
}

int describe_results(struct run *run)
{
	const struct arguments *arguments = run->arguments;
	if (arguments_are_for_intervals(arguments))
		state_interval_length(run);

	struct griddle_layout *layout = &run->results[0].place.layout;
	int status = run->job.op == GRIDDLE_SCATTER ? state_scatter_output(run) : check_keys(run);
	if (!status)
		status = check_sample_count(run);
	for (size_t i = 0; !status && i < run->result_count; i++)
		status = describe_role(run, &run->job, run->results[i].role,
				       &run->results[i].place.layout);
	if (!status)
		status = check_row_count(run, layout);
	if (!status)
		status = describe_frequencies(run);
	for (size_t i = 0; !status && i < run->result_count; i++)
		status = describe_output(run, &run->results[i]);
	if (!status && arguments->initial)
		status = set_initial(run, layout->dtype);
	return status ? status : describe_plot(run, layout);
}

static void describe_transform(const struct run *run, struct plot_description *description)
{
	const struct griddle_job *job = &run->job;
	uint32_t ndim = description->layout.ndim;
	uint32_t count = job->axis_count ? job->axis_count
					 : (uint32_t)max_u64(run->arguments->size_count, 1);
	for (uint32_t i = 0; i < count; i++) {
		int32_t axis = job->axis_count ? job->axes[i] : (int32_t)i - (int32_t)count;
		description->axes[i] = (uint32_t)(axis < 0 ? axis + (int32_t)ndim : axis);
	}
	description->axis_count = count;

	uint32_t last = description->axes[count - 1];
	description->length = job->fft_size[count - 1];
	if (!description->length)
		description->length = job->op == GRIDDLE_RFFT ? job->in.shape[last]
							      : description->layout.shape[last];
}

static void describe_spectrum(const struct griddle_job *job, struct plot_description *description)
{
	description->axis_count = 1;
	description->axes[0] = description->layout.ndim - 1;
	description->length = job->fft_size[0];
	description->hop = job->hop;
	description->average = job->average;
	description->one_sided = is_one_sided(job);
	description->shifted = job->flags & GRIDDLE_SHIFT;
	description->decibels = job->flags & GRIDDLE_DECIBELS;
}

int describe_plot(struct run *run, const struct griddle_layout *layout)
{
	const struct job_input *in = &run->inputs[0];
	if (!run->results[0].plot)
		return 0;

	const char *slash = strrchr(in->name, '/');
	struct plot_description description = {
		.op = run->job.op,
		.layout = *layout,
		.rate_hz = in->signal.rate,
		.title = slash && !in->resident ? slash + 1 : in->name,
	};
	const char *column = run->arguments->input.column;
	uint64_t position;
	if (run->job.op == GRIDDLE_HISTOGRAM)
		return plot_begin_histogram(
			run->results[0].plot, layout->count, description.title,
			column && !column_position(column, &position) ? column : "Value");
	if (run->job.op == GRIDDLE_SPECTRUM)
		describe_spectrum(&run->job, &description);
	else
		describe_transform(run, &description);
	return plot_begin(run->results[0].plot, &description);
}
