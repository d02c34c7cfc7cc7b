/* Finds a place for each of a job's operands, and runs it once for each round of --repeat.
 *
 * A small operand is in our memory, and a large one is streamed by libgriddle. It waits in an array
 * on the device only if we need it there before the job, or after it. */
#include "client/lib/public/job_fields.h"
#include "device_limit.h"
#include "progress.h"
#include "run.h"

/* A counted result gets room for every item only if that takes at most this many bytes, and this
 * share of the device. */
#define MOST_UNCOUNTED_BYTES (64 * MIB)
#define UNCOUNTED_SHARE 4

static bool job_counts(const struct run *run)
{
	return op_has_trait(run->job.op, COUNTS);
}

/* The inverse of a group has an item for each of its input. */
static bool is_counted(const struct run *run, const struct result *result)
{
	return job_counts(run) && result->role != ROLE_INVERSE_OUT;
}

static struct griddle_operand *operand_in(struct griddle_job *job, const struct result *result)
{
	return (struct griddle_operand *)job_field(job, result->role);
}

bool result_length_is_open(const struct run *run)
{
	return job_counts(run) || interval_length_is_open(run);
}

static uint64_t large_bytes(const struct place *place)
{
	return place->layout.bytes > INLINE_OPERAND_BYTES ? place->layout.bytes : 0;
}

static uint64_t large_input_bytes(const struct run *run)
{
	uint64_t bytes = 0;
	for (const struct job_input *in = run->inputs; in < run->inputs + run->input_count; in++)
		if (!in->resident)
			bytes = add_saturating(bytes, large_bytes(&in->place));
	return bytes;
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

/* The daemon cannot take back a write, so a name waits until the files are in their places. It also
 * waits for the last piece of a job whose inputs are too large to wait on the device. */
static int choose_staged_results(struct run *run)
{
	uint64_t in_bytes = large_input_bytes(run), out_bytes = run->results[0].place.layout.bytes;
	struct device_limit limit = {.bytes = UINT64_MAX};
	int status = !has_files(run) && run->result_count == 1 && in_bytes > out_bytes
			     ? device_limit_fetch(run->conn, &limit)
			     : 0;
	bool must_wait = has_files(run) || gathers_into_its_input(run) || job_counts(run) ||
			 add_saturating(in_bytes, out_bytes) > limit.bytes / 2;
	for (struct result *result = run->results; result < run->results + run->result_count;
	     result++)
		result->staged =
			result->kind == RESULT_RESIDENT && (must_wait || result->table.kind);
	return status;
}

static bool inputs_can_be_read_again(const struct run *run)
{
	for (const struct job_input *in = run->inputs; in < run->inputs + run->input_count; in++)
		if (!in->resident && large_bytes(&in->place) &&
		    !(in->input.source.seekable || in->input.holds_items))
			return false;
	return true;
}

/* The library appends counted rows to files, and not to arrays. */
static bool counts_in_pieces(const struct run *run)
{
	for (size_t i = 0; i < run->result_count; i++)
		if (run->results[i].kind == RESULT_RESIDENT || !is_counted(run, &run->results[i]))
			return false;
	return job_counts(run);
}

/* A histogram looks at its IN three times if it has to find its range, and a job that counts looks
 * twice, since a header must have the result's length. */
static int choose_reading_again(struct run *run)
{
	uint64_t bytes = large_input_bytes(run);
	if (!(histogram_range_is_open(run) || counts_in_pieces(run)) || !bytes ||
	    !inputs_can_be_read_again(run))
		return 0;
	/* The results of a group are mostly far shorter than their room. */
	for (size_t i = 0; job_counts(run) && run->job.op != GRIDDLE_GROUP && i < run->result_count;
	     i++)
		bytes = add_saturating(bytes, large_bytes(&run->results[i].place));
	struct device_limit limit;
	int status = device_limit_fetch(run->conn, &limit);
	run->reads_again = !status && bytes > limit.bytes / 2;
	return status;
}

/* Interrupts are held while a job writes a name, which must not include reading a pipe. The library
 * streams no more inputs than the daemon takes in one job. */
static bool inputs_wait_on_device(const struct run *run)
{
	const struct result *result = &run->results[0];
	return run->input_count > MAX_INPUTS ||
	       ((result_length_is_open(run) || histogram_range_is_open(run)) &&
		!run->reads_again) ||
	       (result->kind == RESULT_RESIDENT && !result->staged);
}

/* An interval job starts from what its output holds, and a header must have the result's length. */
static bool results_wait_on_device(const struct run *run)
{
	return arguments_are_for_intervals(run->arguments) ||
	       (job_counts(run) && !run->reads_again);
}

static int check_room(const struct run *run, bool results_are_known)
{
	if (!inputs_wait_on_device(run) && !results_wait_on_device(run))
		return 0;
	uint64_t bytes = large_input_bytes(run);
	for (size_t i = 0; results_are_known && i < run->result_count; i++)
		if (run->results[i].kind != RESULT_RESIDENT)
			bytes = add_saturating(bytes, large_bytes(&run->results[i].place));
	return bytes ? device_limit_check(run->conn, bytes) : 0;
}

static int place_inputs(struct run *run)
{
	struct griddle_conn *conn = inputs_wait_on_device(run) ? run->conn : NULL;
	int status = 0;
	for (struct job_input *in = run->inputs; !status && in < run->inputs + run->input_count;
	     in++) {
		if (!in->resident)
			status = place_allocate(&in->place, conn);
		*in->operand = place_operand(&in->place);
	}
	return status;
}

static int place_results(struct run *run)
{
	int status = 0;
	for (struct result *result = run->results;
	     !status && result < run->results + run->result_count; result++) {
		if (result->kind != RESULT_RESIDENT) {
			status = place_allocate(&result->place,
						results_wait_on_device(run) ? run->conn : NULL);
			continue;
		}
		status = is_counted(run, result) ? 0 : result_fit_resident(result);
		/* Rounds before the last must leave a resident array alone. */
		if (!status && (result->staged || run->arguments->repeat_count > 1))
			status = place_allocate_array(&result->place, run->conn);
	}
	return status;
}

static int load_input(struct run *run, struct job_input *in, bool again)
{
	int status = again && !in->resident ? input_rewind(&in->input) : 0;
	if (!status && in->operand == &run->job.edges && histogram_range_is_open(run))
		status = histogram_find_range(run);
	if (status || in->resident)
		return status;
	if (in->place.memory)
		return input_read(&in->input, in->place.memory, in->place.layout.bytes);
	return in->place.array ? file_io_upload(run, in) : 0;
}

static void result_set_length(struct result *result, uint64_t count)
{
	struct griddle_layout *layout = &result->place.layout;
	*layout = (struct griddle_layout){
		layout->dtype, 1, count, count * griddle_dtype_bytes(layout->dtype), {count}};
}

/* A trial with room for one item either succeeds or tells how many there are. */
static int counted_find_capacity(struct run *run)
{
	struct result *end = run->results + run->result_count;
	uint64_t most_bytes = 0;
	for (struct result *result = run->results; result < end; result++)
		most_bytes += is_counted(run, result) ? large_bytes(&result->place) : 0;
	struct device_limit limit = {.bytes = UINT64_MAX};
	int status = most_bytes ? device_limit_fetch(run->conn, &limit) : 0;
	bool is_modest = most_bytes <= min_u64(limit.bytes / UNCOUNTED_SHARE, MOST_UNCOUNTED_BYTES);
	if (status || (is_modest && !run->reads_again))
		return status;

	double items[MAX_JOB_RESULTS][2];
	struct griddle_job trial = run->job;
	for (struct result *result = run->results; result < end; result++)
		if (is_counted(run, result))
			*operand_in(&trial, result) =
				(struct griddle_operand){.data = items[result - run->results],
							 .count = 1,
							 .dtype = result->place.layout.dtype};
	uint64_t count;
	status = file_io_look_ahead(run, &trial, &count);
	for (struct result *result = run->results; !status && result < end; result++)
		if (is_counted(run, result))
			result_set_length(result, max_u64(count, 1));
	return status;
}

static int place_open_result(struct run *run)
{
	int status = job_counts(run) ? counted_find_capacity(run) : interval_find_length(run);
	if (!status)
		status = check_room(run, true);
	return status ? status : place_results(run);
}

static int take_count(struct result *result, uint64_t count)
{
	if (result->kind != RESULT_RESIDENT && place_is_streamed(&result->place) &&
	    count != result->place.layout.count)
		return FAIL("an input changed while it was being read");
	result_set_length(result, count);
	return result->kind == RESULT_RESIDENT ? result_fit_resident(result) : 0;
}

static int compute(struct run *run, bool last_round)
{
	const struct place *out = result_place(&run->results[0], last_round);
	struct result *end = run->results + run->result_count;
	for (struct result *result = run->results; result < end; result++)
		*operand_in(&run->job, result) = place_operand(result_place(result, last_round));
	progress_phase("computing", 0);
	uint64_t count = 0;
	int status = out == &run->results[0].resident ? commit_names(run, &run->job, 1)
						      : file_io_compute(run, last_round, &count);
	stopwatch_stop(&run->stopwatch);
	for (struct result *result = run->results; !status && result < end; result++)
		status = is_counted(run, result) ? take_count(result, count) : 0;
	return status;
}

/* Fetches a result that has not been streamed, and writes it out if the round is the last. */
static int deliver(struct run *run, struct result *result, bool last_round)
{
	const struct place *place = &result->place;
	int status = last_round ? result_begin(result) : 0;
	if (status)
		return status;
	if (place->memory)
		return last_round ? result_take(result, place->memory, place->layout.bytes) : 0;
	if (!place->array || (result->kind != RESULT_FILE && !result->plot && !result->table.kind))
		return 0;
	status = file_io_download(run, result, last_round);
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
	if (!status && round == 0 && result_length_is_open(run))
		status = place_open_result(run);
	if (!status)
		status = compute(run, last);
	for (size_t i = 0; !status && i < run->result_count; i++)
		status = deliver(run, &run->results[i], last);
	if (!status)
		stopwatch_print(&run->stopwatch, griddle_backend(run->conn),
				run->arguments->timing);
	return status;
}

int rounds_run(struct run *run)
{
	int status = choose_staged_results(run);
	if (!status)
		status = choose_reading_again(run);
	if (!status)
		status = check_room(run, !result_length_is_open(run));
	if (!status)
		status = place_inputs(run);
	if (!status && !result_length_is_open(run))
		status = place_results(run);
	for (uint64_t round = 0; !status && round < run->arguments->repeat_count; round++)
		status = run_round(run, round);
	return status;
}
