/* Runs a job command: from its inputs, through the daemon, to its outputs.
 *
 * Until commit.c begins to change the outputs, Ctrl-C needs no handler: the daemon cancels the jobs
 * of a closed connection, and a new file has no name. */
#include "job.h"

#include "launch.h"
#include "progress.h"
#include "run.h"
#include "util/interrupt.h"

/* The pages of a result up to this size are made while we connect. A larger one waits until the
 * daemon has found room for its job. */
#define EARLY_MAP_BYTES (32 * MIB)

static int conn_open(struct run *run)
{
	struct griddle_options options = run->arguments->connection;
	options.copy_threads = io_pool_thread_limit();
	/* Starting again is its one retry: a job that kills daemons should not get a third. */
	if (run->is_repeatable)
		options.flags |= GRIDDLE_CONNECT_NO_RETRY;
	progress_phase("waiting for the daemon", 0);
	int status = connect_or_launch(&options, &run->conn);
	progress_phase("reading", 0);
	return status;
}

int run_connect(struct run *run)
{
	return run->conn ? 0 : conn_open(run);
}

int run_compute(struct run *run, const struct griddle_job *job)
{
	struct griddle_result result = {.size = sizeof result};
	if (griddle_run(run->conn, job, &result) < 0)
		return fail_library(&result.error);
	stopwatch_add_job(&run->stopwatch, &result);
	return 0;
}

/* The role of the output that goes to OUT. */
static enum role shown_role(const struct arguments *arguments)
{
	if (arguments_are_for_groups(arguments)) {
		bool counts_rows = arguments->job.reduction == GRIDDLE_REDUCE_COUNT &&
				   !arguments_have(arguments, CLI_SKIP_MISSING);
		return counts_rows ? ROLE_COUNTS_OUT : ROLE_VALUES_OUT;
	}
	bool gives_positions = arguments->by_count || arguments_have(arguments, CLI_INDICES);
	return arguments->job.op == GRIDDLE_TOP && gives_positions ? ROLE_INDICES_OUT : ROLE_OUT;
}

static int add_result(struct run *run, enum role role, const char *path, enum output_format format)
{
	struct result *result = &run->results[run->result_count++];
	result->role = role;
	return result_open(result, path, format);
}

static int open_other_results(struct run *run)
{
	const struct arguments *arguments = run->arguments;
	const struct {
		enum role role;
		const char *path;
		bool is_needed;
	} others[] = {
		{ROLE_INDICES_OUT, NULL, arguments_are_for_groups(arguments)},
		{ROLE_OUT, NULL, run->results[0].role != ROLE_OUT},
		{ROLE_VALUES_OUT, arguments->values_out_path, false},
		{ROLE_COUNTS_OUT, arguments->counts_path, false},
		{ROLE_INVERSE_OUT, arguments->inverse_path, false},
	};
	int status = 0;
	for (size_t i = 0; !status && i < COUNT_OF(others); i++)
		if (others[i].path || others[i].is_needed)
			status = add_result(run, others[i].role, others[i].path,
					    OUTPUT_BY_EXTENSION);
	return status;
}

/* Someone who asks for a picture does not want its million numbers printed too. */
static int open_results(struct run *run)
{
	const struct arguments *arguments = run->arguments;
	bool only_drawn = arguments->plot_path && !arguments_have(arguments, CLI_OUTPUT) &&
			  !arguments_have(arguments, CLI_OUT_FORMAT);
	struct result *result = &run->results[0];
	int status =
		add_result(run, shown_role(arguments), only_drawn ? NULL : arguments->output_path,
			   arguments->output_format);
	if (!status && result->name.has_range && arguments_have(arguments, CLI_PUBLIC))
		return FAIL_USAGE("--public applies to a whole array, not to a range");
	if (!status && result->name.has_range && arguments_have(arguments, CLI_RATE) &&
	    !arguments->plot_path)
		return FAIL_USAGE("--rate applies to a whole array, not to a range");
	if (!status && arguments->plot_path)
		status = plot_open(arguments->plot_path, &result->plot);
	if (!status)
		status = open_other_results(run);
	return status ? status : commit_check_files(run);
}

/* Ranges are looked up before the job is described, and whole names claimed after it. */
static int attach_results(struct run *run, bool ranges)
{
	uint32_t flags = arguments_have(run->arguments, CLI_PUBLIC) ? GRIDDLE_NAME_PUBLIC : 0;
	int status = 0;
	for (struct result *result = run->results;
	     !status && result < run->results + run->result_count; result++) {
		if (result->kind != RESULT_RESIDENT || result->name.has_range != ranges)
			continue;
		status = run_connect(run);
		if (!status)
			status = result_attach(result, run->conn, flags);
		if (!status && !ranges)
			status = result_set_signal(result, signals_of_result(run, result));
	}
	return status;
}

static void start_io_pool(struct run *run)
{
	uint64_t bytes = 0;
	for (const struct job_input *in = run->inputs; in < run->inputs + run->input_count; in++)
		if (input_is_plain(&in->input))
			bytes = max_u64(bytes, in->place.layout.bytes);
	for (size_t i = 0; i < run->result_count; i++)
		if (result_is_plain(&run->results[i]))
			bytes = max_u64(bytes, run->results[i].place.layout.bytes);
	io_pool_start(&run->io_pool, bytes);
}

void run_map_results(struct run *run, uint64_t most_bytes)
{
	/* A pipe's header may promise more than ever comes, and pages would be made for it all. */
	for (const struct job_input *in = run->inputs; in < run->inputs + run->input_count; in++)
		if (!in->resident && !in->input.source.seekable)
			return;
	for (struct result *result = run->results; result < run->results + run->result_count;
	     result++) {
		const struct griddle_layout *layout = &result->place.layout;
		if (run->io_pool.thread_count && result_is_plain(result) &&
		    !output_is_mapped(&result->output) && layout->bytes > INLINE_OPERAND_BYTES &&
		    layout->bytes <= most_bytes && !result_length_is_open(run))
			output_map(&result->output, layout, &run->io_pool);
	}
}

/* Finds all that can be wrong without a daemon first, so that a bad command never starts one. */
static int prepare(struct run *run)
{
	int status = attach_results(run, true);
	if (!status)
		status = describe_results(run);
	if (status)
		return status;

	start_io_pool(run);
	run_map_results(run, EARLY_MAP_BYTES);
	status = run_connect(run);
	return status ? status : attach_results(run, false);
}

static int run_to_the_end(struct run *run)
{
	int status = prepare(run);
	if (!status)
		status = rounds_run(run);
	io_pool_dismiss(&run->io_pool);
	return status ? status : commit_results(run);
}

static int check_archive(const struct job_input *in, const struct result *result)
{
	const struct sink *sink = &result->output.sink;
	const struct stat *in_file = &in->input.file;
	struct stat out;
	if (in->input.has_other_members && result->kind == RESULT_FILE && sink_is_new_file(sink) &&
	    stat(sink->target, &out) == 0 && in_file->st_dev == out.st_dev &&
	    in_file->st_ino == out.st_ino)
		return FAIL("%s: holds several arrays or files, which one would replace; write to "
			    "another file",
			    sink->name);
	return 0;
}

static int run_opened(struct run *run)
{
	for (size_t i = 0; i < run->input_count * run->result_count; i++)
		if (check_archive(&run->inputs[i % run->input_count],
				  &run->results[i / run->input_count]))
			return EXIT_FAILED;
	if (live_is_chosen(run))
		return live_run(run);
	bool is_whole = true;
	int status = intake_is_chosen(run) ? intake_run(run, &is_whole) : 0;
	if (!status)
		status = run_to_the_end(run);
	if (status || is_whole)
		return status;
	return FAIL("the recording ended early; the result holds its finished frames");
}

static bool run_is_repeatable(const struct run *run)
{
	for (size_t i = 0; i < run->result_count; i++)
		if (run->results[i].kind != RESULT_UNKEPT &&
		    !sink_is_new_file(&run->results[i].output.sink))
			return false;
	return !run->arguments->plot_path && arguments_read_only_files(run->arguments);
}

/* Takes the run's connection, with no job left in it, if another daemon has taken over its socket.
 * A new connection might find another socket. */
static struct griddle_conn *conn_take_to_successor(struct run *run)
{
	struct griddle_result ignored = {.size = sizeof ignored};
	while (griddle_wait(run->conn, -1, &ignored) != -ECHILD)
		continue;
	struct griddle_conn *conn = run->conn;
	progress_phase("waiting for the daemon", 0);
	struct griddle_status *status;
	if (griddle_status_fetch(conn, &status, NULL) < 0)
		return NULL;
	griddle_status_free(status);
	run->conn = NULL;
	return conn;
}

static void run_done(struct run *run)
{
	progress_end();
	for (size_t i = 0; i < run->result_count; i++)
		result_done(&run->results[i]);
	/* This also frees the arrays. */
	griddle_close(run->conn);
	for (size_t i = 0; i < run->input_count; i++) {
		place_done(&run->inputs[i].place);
		input_done(&run->inputs[i].input);
	}
	wording_done(&run->wording);
	io_pool_done(&run->io_pool);
}

/* Uses `conn` if there is one. Sets *ret_conn, unless that is NULL, if the run is to start again.
 */
static int run_once(const struct arguments *arguments, struct griddle_conn *conn,
		    struct griddle_conn **ret_conn)
{
	/* Most of this is never touched, and so costs less than it would zeroed on the stack. */
	AUTO_FREE struct job_input *inputs = calloc(MAX_JOB_INPUTS, sizeof *inputs);
	if (!inputs)
		return FAIL("out of memory");
	struct run run = {
		.inputs = inputs,
		.conn = conn,
		.arguments = arguments,
		.job = arguments->job,
	};
	int status = open_results(&run);
	run.is_repeatable = !status && run_is_repeatable(&run);
	/* The line would be drawn over what the user is typing. */
	if (!status && !(arguments_count_stdin(arguments) && isatty(STDIN_FILENO)))
		progress_start();
	if (!status)
		status = job_inputs_open(&run);
	if (!status)
		status = run_opened(&run);
	if (status && ret_conn && run.is_repeatable && reported_a_lost_daemon() &&
	    !interrupt_pending())
		*ret_conn = conn_take_to_successor(&run);
	run_done(&run);
	/* An interrupt that came too late to keep the outputs as they were is dropped. */
	if (status)
		interrupt_deliver();
	return status;
}

int run_job(const struct arguments *arguments)
{
	struct griddle_conn *conn = NULL;
	int status = run_once(arguments, NULL, &conn);
	if (!conn)
		return status;
	report("starting again on the next daemon");
	return run_once(arguments, conn, NULL);
}
