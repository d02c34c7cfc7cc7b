/* Runs a job in one piece: uploads its inputs, computes, and downloads its results. */
#include "device_limit.h"
#include "progress.h"
#include "run.h"

static int reserve_window(struct run *run)
{
	uint64_t bytes = 0;
	for (const struct job_input *in = run->inputs; in < run->inputs + run->input_count; in++)
		if (!in->resident && in->place.array)
			bytes = max_u64(bytes, in->place.layout.bytes);
	for (size_t i = 0; i < run->result_count; i++)
		bytes = max_u64(bytes, result_download_bytes(&run->results[i]));
	return window_reserve(&run->window, window_shape_for_copies(bytes));
}

static int place_inputs(struct run *run)
{
	int status = 0;
	for (struct job_input *in = run->inputs; !status && in < run->inputs + run->input_count;
	     in++) {
		if (!in->resident)
			status = place_allocate(&in->place, run->conn);
		*in->operand = place_operand(&in->place);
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

static uint64_t array_bytes(const struct place *place)
{
	return place->layout.bytes > SMALL_OPERAND_BYTES ? place->layout.bytes : 0;
}

static int check_room(const struct run *run, bool results_are_known)
{
	uint64_t bytes = 0;
	for (const struct job_input *in = run->inputs; in < run->inputs + run->input_count; in++)
		if (!in->resident)
			bytes = add_saturating(bytes, array_bytes(&in->place));
	for (size_t i = 0; results_are_known && !only_downloads(run) && i < run->result_count; i++)
		if (run->results[i].kind != RESULT_RESIDENT)
			bytes = add_saturating(bytes, array_bytes(&run->results[i].place));
	return bytes ? device_limit_check(run->conn, bytes) : 0;
}

/* Whether the job does more than write resident arrays. */
static bool has_files(const struct run *run)
{
	for (size_t i = 0; i < run->result_count; i++)
		if (run->results[i].kind != RESULT_RESIDENT || run->results[i].plot)
			return true;
	return false;
}

/* A gather may put what it picks from an array into a part of that array, which the daemon would
 * refuse as an overlap. */
static bool gathers_into_its_input(const struct run *run)
{
	const struct name *in = &run->inputs[0].array_name, *out = &run->results[0].name;
	return (run->job.op == GRIDDLE_GATHER || run->job.op == GRIDDLE_INTERVAL_GATHER) &&
	       out->has_range && strcmp(in->text, out->text) == 0;
}

/* The daemon cannot take back a write, so a name waits until the files are in their places. */
static bool needs_staging(const struct run *run, const struct result *result)
{
	return result->kind == RESULT_RESIDENT &&
	       (has_files(run) || result->table.kind || gathers_into_its_input(run));
}

static int place_results(struct run *run)
{
	if (only_downloads(run)) {
		run->results[0].place = run->inputs[0].place;
		return 0;
	}
	int status = 0;
	for (size_t i = 0; !status && i < run->result_count; i++) {
		struct result *result = &run->results[i];
		result->staged = needs_staging(run, result);
		status = result_allocate(result, run->conn, run->arguments->repeat_count > 1);
	}
	return status;
}

static int load_input(struct run *run, struct job_input *in, bool again)
{
	if (in->resident)
		return 0;
	int status = again ? input_rewind(&in->input) : 0;
	if (status)
		return status;
	if (!in->place.array)
		return input_read(&in->input, in->place.memory, in->place.layout.bytes);
	progress_phase("uploading", in->place.layout.bytes);
	return transfer_up(&run->window, &in->input, &in->place);
}

static int place_interval_result(struct run *run)
{
	int status = interval_find_length(run);
	if (!status)
		status = check_room(run, true);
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
	int status = 0;
	if (result_place(&run->results[0], last_round) == &run->results[0].resident)
		status = commit_names(run, &run->job);
	else if (!only_downloads(run))
		status = run_compute(run, &run->job);
	stopwatch_stop(&run->stopwatch);
	return status;
}

/* Every round moves all the data, so that their timings compare. The last keeps its result. */
static int run_round(struct run *run, uint64_t round)
{
	bool last = round + 1 == run->arguments->repeat_count;
	int status = 0;

	stopwatch_start(&run->stopwatch);
	for (size_t i = 0; !status && i < run->input_count; i++)
		status = load_input(run, &run->inputs[i], round > 0);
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

int whole_run(struct run *run)
{
	int status = check_room(run, !interval_length_is_open(run));
	if (!status)
		status = place_inputs(run);
	if (!status && !interval_length_is_open(run))
		status = place_results(run);
	if (!status)
		status = reserve_window(run);
	if (!status)
		run_map_results(run, UINT64_MAX);
	for (uint64_t round = 0; !status && round < run->arguments->repeat_count; round++)
		status = run_round(run, round);
	return status;
}
