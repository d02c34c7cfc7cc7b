/* Runs a job that has been cut, so that reading, the device and writing overlap, and the device
 * holds only a few pieces at a time. */
#include <sys/stat.h>

#include "device_limit.h"
#include "progress.h"
#include "run.h"

struct pieces {
	struct run *run;
	const struct cut *cut;
	struct griddle_stream *stream;
	/* Of the piece in hand. For long rows, they have arrays with room for any piece. */
	struct place in, out;
};

static bool pieces_are_possible(const struct run *run)
{
	enum result_kind kind = run->results[0].kind;
	return !run->inputs[0].resident && (kind == RESULT_FILE || kind == RESULT_UNKEPT) &&
	       cut_is_possible(&run->job, &run->results[0].place.layout);
}

static bool is_same_file(int a, int b)
{
	struct stat a_info, b_info;
	return fstat(a, &a_info) == 0 && fstat(b, &b_info) == 0 && a_info.st_dev == b_info.st_dev &&
	       a_info.st_ino == b_info.st_ino;
}

static bool may_fit_whole(const struct run *run, uint64_t device_bytes)
{
	return add_saturating(run->inputs[0].input.layout.bytes,
			      run->results[0].place.layout.bytes) <= device_bytes;
}

static bool may_write_while_reading(const struct run *run, uint64_t device_bytes)
{
	const struct input *input = &run->inputs[0].input;
	const struct result *result = &run->results[0];
	if (result->kind != RESULT_FILE || sink_is_new_file(&result->output.sink))
		return true;
	if (input->source.seekable)
		return !is_same_file(input->source.fd, result->output.sink.fd);
	/* A caller at both ends may write all of the input before it reads anything, and both of us
	 * would then block. That risk is worth taking only for a job that cannot fit whole. */
	return !may_fit_whole(run, device_bytes);
}

/* A slot must hold a row or a frame, whereas a whole job can do with any. */
static int reserve_slots_or_drop_cut(struct run *run, uint64_t device_bytes)
{
	struct griddle_error error;
	if (window_try_reserve(&run->window, run->cut.window, &error) == 0)
		return 0;
	if (!window_lacks_room(&error) || !may_fit_whole(run, device_bytes))
		return fail_library(&error);
	run->cut = (struct cut){.kind = CUT_NONE};
	return 0;
}

int pieces_choose(struct run *run)
{
	if (!pieces_are_possible(run))
		return 0;
	struct device_limit limit;
	int status = device_limit_fetch(run->conn, &limit);
	if (status || !may_write_while_reading(run, limit.bytes))
		return status;
	run->cut = cut_choose(&run->job, &run->results[0].place.layout, limit.bytes);
	bool is_in_slots = run->cut.kind == CUT_STREAM || run->cut.kind == CUT_ROWS;
	return is_in_slots ? reserve_slots_or_drop_cut(run, limit.bytes) : 0;
}

/* Sets the layouts of both places, and gives the piece's job with its input. */
static int describe_piece(struct pieces *pieces, uint64_t index, struct griddle_job *ret_job)
{
	pieces->in.layout = cut_piece_layout(pieces->cut, index);
	*ret_job = pieces->cut->job;
	ret_job->in = place_operand(&pieces->in);
	ret_job->stream = pieces->stream;
	if (pieces->stream && index > 0)
		ret_job->initial = (struct griddle_operand){0};
	return describe_job(pieces->run, ret_job, &pieces->out.layout);
}

static int make_slot_job(void *context, struct piece *piece)
{
	struct pieces *pieces = context;
	const struct cut *cut = pieces->cut;
	pieces->in.memory = piece->memory;
	piece->out = pieces->out.memory = piece->memory + cut->out_offset;
	int status = describe_piece(pieces, piece->index, &piece->job);
	piece->job.out = place_operand(&pieces->out);

	/* Each piece of a stream gives the mean of all frames so far. */
	bool superseded = pieces->stream && cut->job.average == GRIDDLE_AVERAGE_ALL &&
			  piece->index + 1 < cut->piece_count;
	piece->out_bytes = superseded ? 0 : pieces->out.layout.bytes;
	return status;
}

static int run_in_slots(struct pieces *pieces, struct receiver receiver)
{
	struct run *run = pieces->run;
	const struct cut *cut = pieces->cut;
	struct griddle_error error;
	if (cut->kind == CUT_STREAM && griddle_stream_new(run->conn, &pieces->stream, &error) < 0)
		return fail_library(&error);

	struct input *input = &run->inputs[0].input;
	progress_phase("streaming", input->layout.bytes);
	int status = conveyor_run(&(struct conveyor){
		.window = &run->window,
		.piece_count = cut->piece_count,
		.input = input,
		.in_bytes = input->layout.bytes,
		.piece_in_bytes = cut->piece_units * cut->unit.bytes,
		.make_job = make_slot_job,
		.context = pieces,
		.receiver = receiver,
	});
	griddle_stream_free(pieces->stream);
	return status;
}

static int reserve_for_long_rows(struct pieces *pieces)
{
	struct griddle_job job;
	int status = describe_piece(pieces, 0, &job);
	if (!status)
		status = device_limit_check(
			pieces->run->conn,
			add_saturating(pieces->in.layout.bytes, pieces->out.layout.bytes));
	if (!status)
		status = place_allocate_array(&pieces->in, pieces->run->conn);
	if (!status)
		status = place_allocate_array(&pieces->out, pieces->run->conn);
	return status ? status : window_reserve(&pieces->run->window, pieces->cut->window);
}

static int run_long_piece(struct pieces *pieces, uint64_t index, struct receiver receiver)
{
	struct run *run = pieces->run;
	struct griddle_job job;
	int status = describe_piece(pieces, index, &job);
	job.out = place_operand(&pieces->out);
	if (!status)
		status = transfer_up(&run->window, &run->inputs[0].input, &pieces->in);
	if (!status)
		status = run_compute(run, &job);
	return status ? status : transfer_down(&run->window, &pieces->out, receiver);
}

static int run_in_arrays(struct pieces *pieces, struct receiver receiver)
{
	const struct run *run = pieces->run;
	progress_phase("streaming",
		       run->inputs[0].place.layout.bytes + run->results[0].place.layout.bytes);
	int status = 0;
	for (uint64_t index = 0; !status && index < pieces->cut->piece_count; index++)
		status = run_long_piece(pieces, index, receiver);
	return status;
}

/* Every round moves all the data, so that their timings compare. The last keeps its result. */
static int run_round(struct pieces *pieces, uint64_t round)
{
	struct run *run = pieces->run;
	struct result *result = &run->results[0];
	bool last = round + 1 == run->arguments->repeat_count;
	int status = round ? input_rewind(&run->inputs[0].input) : 0;
	if (status)
		return status;

	stopwatch_start(&run->stopwatch);
	struct receiver receiver = last ? result_receiver(result) : (struct receiver){0};
	status = pieces->cut->kind == CUT_LONG_ROWS ? run_in_arrays(pieces, receiver)
						    : run_in_slots(pieces, receiver);
	stopwatch_stop(&run->stopwatch);
	if (!status)
		stopwatch_print(&run->stopwatch, griddle_backend(run->conn),
				run->arguments->timing);
	return status;
}

int pieces_run(struct run *run)
{
	struct pieces pieces = {.run = run, .cut = &run->cut};
	int status = run->cut.kind == CUT_LONG_ROWS ? reserve_for_long_rows(&pieces) : 0;
	if (!status)
		run_map_results(run, UINT64_MAX);
	for (uint64_t round = 0; !status && round < run->arguments->repeat_count; round++)
		status = run_round(&pieces, round);
	/* The I/O pool writes no header, and a result may have no items. */
	return status ? status : result_begin(&run->results[0]);
}
