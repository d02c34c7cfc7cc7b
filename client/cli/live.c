/* Runs the spectrum of a pipe through a stream, a piece at a time, so that its input may be of any
 * length and its frames come out as their samples arrive. */
#include <inttypes.h>

#include "interrupt.h"
#include "progress.h"
#include "run.h"

/* The most that a piece, or its frames, take up, unless a single frame is larger. */
#define PIECE_BYTES (4 * MIB)

struct live {
	struct run *run;
	struct input *input;
	struct result *result;
	struct griddle_layout row; /* of a result with one row */
	size_t piece_bytes;
	void *samples, *rows;
	bool mean_only;  /* the result is the last row, the mean of all frames */
	bool has_output; /* a row is finished */
};

bool live_is_possible(const struct arguments *arguments)
{
	return arguments->job.op == GRIDDLE_SPECTRUM && arguments->repeat_count == 1 &&
	       !arguments->job.axis_count && !is_name(arguments->operands[0]) &&
	       !is_name(arguments->output_path);
}

static uint64_t hop_of(const struct griddle_job *job)
{
	return job->hop ? job->hop : job->fft_size[0];
}

bool live_is_chosen(const struct run *run)
{
	const struct input *input = &run->feeds[0].input;
	return live_is_possible(run->arguments) && !input->source.seekable &&
	       (input->length_unknown || input->layout.ndim == 1);
}

static uint64_t items_per_sample(const struct griddle_job *job)
{
	return job->flags & GRIDDLE_IQ ? 2 : 1;
}

/* Checks the options by describing a job of one frame. */
static int describe_row(struct live *live)
{
	struct griddle_job job = live->run->job;
	job.in = (struct griddle_operand){.dtype = job.in.dtype,
					  .count = job.fft_size[0] * items_per_sample(&job)};
	job.average = 0;
	return describe_job(live->run, &job, &live->row);
}

static struct griddle_layout layout_without_end(const struct live *live)
{
	struct griddle_layout layout = live->row;
	layout.ndim = live->mean_only ? 1 : 2;
	layout.shape[0] = live->mean_only ? layout.count : PLOT_ROWS_UNKNOWN;
	return layout;
}

static int describe_whole(struct live *live)
{
	struct run *run = live->run;
	const struct input *input = live->input;
	struct griddle_layout *whole = &live->result->place.layout;
	if (input->layout.ndim != 1)
		return FAIL("%s: a stream has one channel or column; choose it with --column",
			    run->feeds[0].name);

	int status = describe_row(live);
	if (status)
		return status;
	*whole = layout_without_end(live);
	if (!input->length_unknown)
		status = describe_job(run, &run->job, whole);

	/* A pipe may be interrupted short of the length that it states. */
	const struct griddle_layout drawn = layout_without_end(live);
	return status ? status : describe_plot(run, &drawn);
}

/* A piece of n hops finishes at most n frames, whatever came before it. */
static int allocate(struct live *live)
{
	struct griddle_job *job = &live->run->job;
	uint64_t sample_bytes = griddle_dtype_bytes(job->in.dtype) * items_per_sample(job);
	uint64_t frame_count = max_u64(PIECE_BYTES / live->row.bytes, 1);
	uint64_t hop = min_u64(hop_of(job), PIECE_BYTES);
	live->piece_bytes = min_u64(frame_count * hop * sample_bytes, PIECE_BYTES);

	struct griddle_error error;
	if (griddle_stream_new(live->run->conn, &job->stream, &error) < 0)
		return fail_library(&error);
	/* A pipe gives little at a time, which travels in the job's message and needs no pinning.
	 */
	live->samples = malloc(live->piece_bytes);
	live->rows = malloc(frame_count * live->row.bytes);
	return live->samples && live->rows ? 0 : FAIL("out of memory");
}

static int begin_output(struct live *live)
{
	struct output *output = &live->result->output;
	const struct griddle_layout *whole = &live->result->place.layout;
	if (live->result->kind != RESULT_FILE || live->mean_only)
		return 0;
	progress_yield_to(output->sink.fd);

	/* A header that has gone down a pipe cannot be corrected, so it states the length if it
	 * can. */
	bool final_header = output->format == OUTPUT_NPY && (output->sink.kind == SINK_INHERITED ||
							     output->sink.kind == SINK_SPECIAL);
	if (final_header && !live->input->length_unknown)
		return output_begin(output, whole);
	return output_begin_rows(output, whole);
}

static int run_piece(struct live *live, size_t bytes)
{
	struct griddle_job job = live->run->job;
	job.in = (struct griddle_operand){.data = live->samples,
					  .count = bytes / griddle_dtype_bytes(job.in.dtype),
					  .dtype = job.in.dtype};
	struct place rows = {.memory = live->rows};
	int status = describe_job(live->run, &job, &rows.layout);
	job.out = place_operand(&rows);
	if (!status)
		status = run_compute(live->run, &job);
	if (status || rows.layout.bytes == 0)
		return status;

	live->has_output = true;
	return live->mean_only ? 0 : result_take(live->result, live->rows, rows.layout.bytes);
}

/* *ret_input_failed tells a bad input, which spoils none of the rows before it, from the rest. */
static int run_pieces(struct live *live, bool *ret_input_failed)
{
	progress_phase("streaming", live->input->layout.bytes);
	int status = 0;
	while (!status && !live->input->ended && !interrupt_pending()) {
		size_t bytes = 0;
		status = input_read_some(live->input, live->samples, live->piece_bytes, &bytes);
		*ret_input_failed = status != 0;
		if (!status && bytes)
			status = run_piece(live, bytes);
		progress_advance(bytes);
	}
	return status;
}

static int finish(struct live *live)
{
	struct run *run = live->run;
	if (live->mean_only && !live->has_output)
		return FAIL("%s: ended before a whole frame of %" PRIu64
			    " samples, so there is nothing to average",
			    run->feeds[0].name, run->job.fft_size[0]);

	stopwatch_stop(&run->stopwatch);
	int status = 0;
	if (live->mean_only) {
		live->result->place.memory = live->rows;
		status = result_deliver(live->result, &run->window, true);
		live->result->place.memory = NULL;
	}
	if (!status)
		stopwatch_print(&run->stopwatch, griddle_backend(run->conn),
				run->arguments->timing);
	return status ? status : result_commit(live->result);
}

/* What came down a pipe cannot be read again, so its rows are kept if it is interrupted or goes
 * bad. */
static int stream_and_finish(struct live *live)
{
	bool input_failed = false;
	interrupt_defer();
	stopwatch_start(&live->run->stopwatch);
	int status = run_pieces(live, &input_failed);
	if (!status)
		return interrupt_pending() && !live->has_output ? 0 : finish(live);

	if (input_failed && live->has_output && live->input->length_unknown && finish(live) == 0)
		report("the result holds the frames before that point");
	return status;
}

int live_run(struct run *run)
{
	struct live live = {
		.run = run,
		.input = &run->feeds[0].input,
		.result = &run->results[0],
		.mean_only = run->job.average == GRIDDLE_AVERAGE_ALL,
	};
	int status = describe_whole(&live);
	if (!status)
		status = run_connect(run, true);
	if (!status)
		status = allocate(&live);
	if (!status)
		status = begin_output(&live);
	if (!status)
		status = stream_and_finish(&live);

	griddle_stream_free(run->job.stream);
	free(live.samples);
	free(live.rows);
	return status;
}
