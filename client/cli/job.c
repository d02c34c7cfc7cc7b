/* Runs a job command: from input files, through the daemon, to the output file. */
#include "command.h"
#include "launch.h"
#include "window.h"

/* libgriddle sends an operand up to this size inside the job's own message, which is quicker than
 * sharing memory with the daemon. A larger one gets a device array. */
#define SMALL_OPERAND_BYTES (64 * KIB)

/* Where an operand lies while the job runs: one of the two. */
struct place {
	void *memory;
	struct griddle_array *array;
};

struct run {
	const struct arguments *arguments;
	struct griddle_job job;
	size_t input_count;
	struct input inputs[MAX_OPERANDS];
	struct place input_places[MAX_OPERANDS];
	struct output output;
	struct griddle_layout result;
	struct place result_place;
	struct griddle_conn *conn;
	struct window window;
	struct stopwatch stopwatch;
};

static struct griddle_operand *input_operand(struct run *run, size_t index)
{
	return (struct griddle_operand *)((char *)&run->job +
					  run->arguments->command->operands[index]->job_offset);
}

static struct griddle_operand operand_of(const struct griddle_layout *layout)
{
	return (struct griddle_operand){
		.dtype = layout->dtype, .ndim = layout->ndim, .shape = layout->shape};
}

static int open_input(struct run *run, size_t index)
{
	const struct arguments *arguments = run->arguments;
	uint32_t text_dtype = arguments->command->operands[index]->text_dtype;
	struct input_options options = text_dtype ? (struct input_options){0} : arguments->input;
	options.text_dtype = text_dtype;
	options.read_repeatedly = arguments->repeat_count > 1;
	int status = input_open(&run->inputs[index], arguments->operands[index], &options);
	*input_operand(run, index) = operand_of(&run->inputs[index].layout);
	return status;
}

/* Finds all that can be wrong without a daemon, so that a bad command never starts one. */
static int open_files(struct run *run)
{
	int status = output_open(&run->output, run->arguments->output_path,
				 run->arguments->output_format);
	for (size_t i = 0; !status && i < run->input_count; i++)
		status = open_input(run, i);
	if (status)
		return status;

	struct griddle_error error;
	if (griddle_describe(&run->job, &run->result, &error) < 0)
		return FAIL("%s: %s", run->inputs[0].source.name, error.message);
	run->job.out = operand_of(&run->result);
	return 0;
}

/* An array that did not fit says so only when used. Fetch an item now, before reading a file. */
static int check_array(struct griddle_conn *conn, struct griddle_array *array, uint32_t dtype)
{
	double item[2];
	const struct griddle_job copy = {
		.size = sizeof copy,
		.op = GRIDDLE_COPY,
		.in = {.array = array, .count = 1, .dtype = dtype},
		.out = {.data = item, .count = 1, .dtype = dtype},
	};
	struct griddle_result result = {.size = sizeof result};
	return griddle_run(conn, &copy, &result) < 0 ? fail_library(&result.error) : 0;
}

static int place_operand(struct griddle_conn *conn, const struct griddle_layout *layout,
			 struct place *place, struct griddle_operand *operand)
{
	if (layout->bytes <= SMALL_OPERAND_BYTES) {
		operand->data = place->memory = malloc(max_u64(layout->bytes, 1));
		return place->memory ? 0 : FAIL("out of memory");
	}

	struct griddle_error error;
	if (griddle_array_new(conn, layout->dtype, layout->ndim, layout->shape, &place->array,
			      &error) < 0)
		return fail_library(&error);
	operand->array = place->array;
	return check_array(conn, place->array, layout->dtype);
}

static int place_operands(struct run *run)
{
	uint64_t largest_bytes = run->result.bytes;
	int status = 0;
	for (size_t i = 0; !status && i < run->input_count; i++) {
		const struct griddle_layout *layout = &run->inputs[i].layout;
		largest_bytes = max_u64(largest_bytes, layout->bytes);
		status = place_operand(run->conn, layout, &run->input_places[i],
				       input_operand(run, i));
	}
	if (!status)
		status = place_operand(run->conn, &run->result, &run->result_place, &run->job.out);
	if (status || largest_bytes <= SMALL_OPERAND_BYTES)
		return status;

	run->window = (struct window){
		.conn = run->conn,
		.stopwatch = &run->stopwatch,
		.flags = run->job.flags & GRIDDLE_PROFILE,
	};
	return window_allocate(&run->window, largest_bytes);
}

static int load_input(struct run *run, size_t index, bool again)
{
	struct input *input = &run->inputs[index];
	const struct place *place = &run->input_places[index];
	int status = again ? input_rewind(input) : 0;
	if (status)
		return status;
	if (place->array)
		return window_upload(&run->window, input, place->array);
	return input_read(input, place->memory, input->layout.bytes);
}

static int compute(struct run *run)
{
	struct griddle_result result = {.size = sizeof result};
	if (griddle_run(run->conn, &run->job, &result) < 0)
		return fail_library(&result.error);
	stopwatch_add_job(&run->stopwatch, &result);
	return 0;
}

/* A NULL output discards the result. The stopwatch stops once the daemon has no more to do. */
static int deliver_result(struct run *run, struct output *output)
{
	const struct place *place = &run->result_place;
	if (!place->array)
		stopwatch_stop(&run->stopwatch);

	int status = output ? output_begin(output, &run->result) : 0;
	if (status)
		return status;
	if (!place->array)
		return output ? output_write(output, place->memory, run->result.bytes) : 0;

	status = window_download(&run->window, place->array, &run->result, output);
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
		status = load_input(run, i, round > 0);
	if (!status)
		status = compute(run);
	if (!status)
		status = deliver_result(run, last ? &run->output : NULL);
	if (!status)
		stopwatch_print(&run->stopwatch, griddle_backend(run->conn),
				run->arguments->timing);
	return status;
}

static void run_done(struct run *run)
{
	output_done(&run->output);
	/* This also frees the arrays and the window. */
	griddle_close(run->conn);
	free(run->result_place.memory);
	for (size_t i = 0; i < run->input_count; i++) {
		free(run->input_places[i].memory);
		input_done(&run->inputs[i]);
	}
}

int run_job(const struct arguments *arguments)
{
	struct run run = {
		.arguments = arguments,
		.job = arguments->job,
		.input_count = command_operand_count(arguments->command),
	};
	int status = open_files(&run);
	if (!status)
		status = connect_or_launch(&arguments->connection, &run.conn);
	if (!status)
		status = place_operands(&run);
	for (uint64_t round = 0; !status && round < arguments->repeat_count; round++)
		status = run_round(&run, round);
	if (!status)
		status = output_commit(&run.output);
	run_done(&run);
	return status;
}
