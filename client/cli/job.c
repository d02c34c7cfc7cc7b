/* Runs a job command: from its inputs, through the daemon, to its outputs.
 *
 * Ctrl-C needs no handler here. The daemon cancels the jobs of a closed connection, a file has no
 * name until it is committed, and a resident array is written only by the job itself. */
#include "interrupt.h"
#include "launch.h"
#include "progress.h"
#include "run.h"

int run_connect(struct run *run, bool may_launch)
{
	if (run->conn)
		return 0;
	const struct griddle_options *options = &run->arguments->connection;
	progress_phase("waiting for the daemon", 0);
	int status = may_launch ? connect_or_launch(options, &run->conn)
				: connect_to_running(options, &run->conn);
	progress_phase("reading", 0);
	run->window = (struct window){
		.conn = run->conn,
		.stopwatch = &run->stopwatch,
		.flags = run->job.flags & GRIDDLE_PROFILE,
	};
	return status;
}

int run_compute(struct run *run, const struct griddle_job *job)
{
	struct griddle_result result = {.size = sizeof result};
	if (griddle_run(run->conn, job, &result) == 0) {
		stopwatch_add_job(&run->stopwatch, &result);
		return 0;
	}

	int status = fail_library(&result.error);
	const struct result *out = &run->results[0];
	if (result.error.flags & GRIDDLE_ERROR_UNDEFINED && out->name.has_range &&
	    job->out.array == out->resident.array)
		report("%s may have been partly written", out->name.spelling);
	return status;
}

/* Someone who asks for a picture does not want its million numbers printed too. */
static int open_results(struct run *run)
{
	const struct arguments *arguments = run->arguments;
	bool only_drawn = arguments->plot_path && !arguments_have(arguments, OPTION_OUTPUT) &&
			  !arguments_have(arguments, OPTION_OUT_FORMAT);
	struct result *result = &run->results[0];
	int status = result_open(result, only_drawn ? NULL : arguments->output_path,
				 arguments->output_format);
	if (!status && result->name.has_range && arguments_have(arguments, OPTION_PUBLIC))
		return FAIL_USAGE("--public applies to a whole array, not to a range");
	if (!status && arguments->plot_path)
		status = plot_open(arguments->plot_path, &result->plot);
	if (!status)
		status = result_open(&run->results[1], arguments->values_out_path,
				     OUTPUT_BY_EXTENSION);
	if (!status && run->result_count > 1 && results_collide(result, &run->results[1]))
		return FAIL_USAGE("two outputs cannot both go to %s", arguments->output_path);
	return status;
}

/* Ranges are looked up before the job is described, and whole names claimed after it. */
static int attach_results(struct run *run, bool ranges)
{
	uint32_t flags = arguments_have(run->arguments, OPTION_PUBLIC) ? GRIDDLE_NAME_PUBLIC : 0;
	int status = 0;
	for (struct result *result = run->results;
	     !status && result < run->results + run->result_count; result++) {
		if (result->kind != RESULT_RESIDENT || result->name.has_range != ranges)
			continue;
		status = run_connect(run, !ranges);
		if (!status)
			status = result_attach(result, run->conn, flags);
	}
	return status;
}

static int reserve_window(struct run *run)
{
	uint64_t bytes = 0;
	for (const struct feed *feed = run->feeds; feed < run->feeds + run->feed_count; feed++)
		if (!feed->resident && feed->place.array)
			bytes = max_u64(bytes, feed->place.layout.bytes);
	for (size_t i = 0; i < run->result_count; i++)
		bytes = max_u64(bytes, result_download_bytes(&run->results[i]));
	return window_reserve(&run->window, bytes);
}

static int place_feeds(struct run *run)
{
	int status = 0;
	for (struct feed *feed = run->feeds; !status && feed < run->feeds + run->feed_count;
	     feed++) {
		if (!feed->resident)
			status = place_allocate(&feed->place, run->conn);
		*feed->operand = place_operand(&feed->place);
	}
	return status;
}

/* `get` of a large array: the window reads it where it is, and there is no job to run. */
static bool only_downloads(const struct run *run)
{
	const struct result *result = &run->results[0];
	return run->job.op == GRIDDLE_COPY && result->kind == RESULT_FILE &&
	       result_download_bytes(result);
}

/* A bad index or offset comes to light only as the job runs, and must not spoil a range. Scatter
 * and move cannot work on a copy, which would undo what others write between their intervals. */
static bool needs_staging(const struct run *run)
{
	const struct arguments *arguments = run->arguments;
	return run->job.op == GRIDDLE_GATHER || (arguments->segments_path && !arguments->to_path);
}

static int place_results(struct run *run)
{
	if (only_downloads(run)) {
		run->results[0].place = run->feeds[0].place;
		return 0;
	}
	int status = 0;
	for (size_t i = 0; !status && i < run->result_count; i++) {
		struct result *result = &run->results[i];
		result->staged = result->name.has_range && needs_staging(run);
		status = result_allocate(result, run->conn, run->arguments->repeat_count > 1);
	}
	return status;
}

static int load_feed(struct run *run, struct feed *feed, bool again)
{
	if (feed->resident)
		return 0;
	int status = again ? input_rewind(&feed->input) : 0;
	if (status)
		return status;
	if (feed->place.array)
		return window_upload(&run->window, &feed->input, &feed->place);
	return input_read(&feed->input, feed->place.memory, feed->place.layout.bytes);
}

static int place_interval_result(struct run *run)
{
	int status = interval_find_length(run);
	if (!status)
		status = place_results(run);
	return status ? status : reserve_window(run);
}

static int compute(struct run *run, bool last_round)
{
	run->job.out = place_operand(result_place(&run->results[0], last_round));
	if (run->result_count > 1)
		run->job.values_out = place_operand(result_place(&run->results[1], last_round));
	progress_phase("computing", 0);
	int status = only_downloads(run) ? 0 : run_compute(run, &run->job);
	stopwatch_stop(&run->stopwatch);
	return status;
}

/* Every round moves all the data, so that their timings compare. The last keeps its result. */
static int run_round(struct run *run, uint64_t round)
{
	bool last = round + 1 == run->arguments->repeat_count;
	int status = 0;

	stopwatch_start(&run->stopwatch);
	for (size_t i = 0; !status && i < run->feed_count; i++)
		status = load_feed(run, &run->feeds[i], round > 0);
	if (!status && round == 0 && interval_length_is_open(run))
		status = place_interval_result(run);
	if (!status)
		status = compute(run, last);
	for (size_t i = 0; !status && i < run->result_count; i++)
		status = result_deliver(&run->results[i], &run->window, last);
	if (!status)
		stopwatch_print(&run->stopwatch, griddle_backend(run->conn),
				run->arguments->timing);
	return status;
}

/* Finds all that can be wrong without a daemon first, so that a bad command never starts one. */
static int prepare(struct run *run)
{
	int status = attach_results(run, true);
	if (!status)
		status = describe_results(run);
	if (!status)
		status = run_connect(run, true);
	if (!status)
		status = attach_results(run, false);
	if (!status)
		status = place_feeds(run);
	if (!status && !interval_length_is_open(run))
		status = place_results(run);
	return status ? status : reserve_window(run);
}

static int run_whole(struct run *run)
{
	int status = prepare(run);
	for (uint64_t round = 0; !status && round < run->arguments->repeat_count; round++)
		status = run_round(run, round);
	for (size_t i = 0; !status && i < run->result_count; i++)
		status = result_commit(&run->results[i]);
	return status;
}

static void run_done(struct run *run)
{
	progress_end();
	for (size_t i = 0; i < run->result_count; i++)
		result_done(&run->results[i]);
	/* This also frees the arrays and the window. */
	griddle_close(run->conn);
	for (size_t i = 0; i < run->feed_count; i++) {
		place_done(&run->feeds[i].place);
		input_done(&run->feeds[i].input);
	}
	table_free(run->table);
}

int run_job(const struct arguments *arguments)
{
	struct run run = {
		.arguments = arguments,
		.job = arguments->job,
		.result_count = arguments->values_out_path ? 2 : 1,
	};
	if (arguments->input.iq && run.job.op == GRIDDLE_SPECTRUM)
		run.job.flags |= GRIDDLE_IQ;

	int status = open_results(&run);
	/* The line would be drawn over what the user is typing. */
	if (!status && !(arguments_count_stdin(arguments) && isatty(STDIN_FILENO)))
		progress_start();
	if (!status)
		status = feeds_open(&run);
	if (!status)
		status = live_is_chosen(&run) ? live_run(&run) : run_whole(&run);
	run_done(&run);
	interrupt_deliver();
	return status;
}
