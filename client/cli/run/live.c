/* Runs the spectrum of a pipe a piece at a time, so that its input may be of any length and its
 * frames come out as their samples arrive. If the daemon goes away, it goes on with the next. */
#include <inttypes.h>

#include "device_limit.h"
#include "progress.h"
#include "read_ahead.h"
#include "recording.h"
#include "run.h"
#include "spectrum_stream.h"
#include "successor.h"
#include "util/display.h"
#include "util/interrupt.h"

/* How much of the pipe is read ahead while a piece is merely slow. It is small because a file in a
 * pipe fills it at once. */
#define BUSY_BACKLOG_BYTES (16 * MIB)

/* A piece that kills daemons should not get many. */
#define MOST_LOSSES_IN_A_ROW 3

struct live {
	struct run *run;
	struct input *input;
	struct spectrum_stream stream;
	struct recording recording;
	struct read_ahead ahead;
	uint64_t backlog_end; /* the offset in the pipe that reading ahead reached in an outage */
	/* Since the last piece that got further than any before it: */
	unsigned loss_count;
	uint64_t stalled_ns; /* how long the pipe went unread */
	uint64_t furthest_sample;
};

bool live_is_possible(const struct arguments *arguments)
{
	return arguments->job.op == GRIDDLE_SPECTRUM && arguments->repeat_count == 1 &&
	       !arguments->job.axis_count && !is_name(arguments->operands[0]) &&
	       !is_name(arguments->output_path) &&
	       !output_is_written_whole(arguments->output_path, arguments->output_format);
}

bool live_is_chosen(const struct run *run)
{
	const struct input *input = &run->inputs[0].input;
	return live_is_possible(run->arguments) && !input->source.seekable &&
	       (input->length_unknown || input->layout.ndim == 1);
}

/* Checks the options by describing a job of one frame. */
static int describe_row(const struct run *run, struct griddle_layout *ret_row)
{
	struct griddle_job job = run->job;
	job.in = (struct griddle_operand){
		.dtype = job.in.dtype, .count = job.fft_size[0] * (job.flags & GRIDDLE_IQ ? 2 : 1)};
	job.average = 0;
	return describe_job(run, &job, ret_row);
}

static int describe_whole(struct live *live, const struct griddle_layout *row)
{
	struct run *run = live->run;
	struct griddle_layout endless = *row, *whole = &run->results[0].place.layout;
	endless.ndim = live->recording.is_one_mean ? 1 : 2;
	endless.shape[0] = live->recording.is_one_mean ? row->count : PLOT_ROWS_UNKNOWN;
	*whole = endless;
	int status = live->input->length_unknown ? 0 : describe_job(run, &run->job, whole);
	/* A pipe may be interrupted short of the length that it states. */
	return status ? status : describe_plot(run, &endless);
}

static int prepare(struct live *live)
{
	struct run *run = live->run;
	if (live->input->layout.ndim != 1)
		return FAIL("%s: a stream has one channel or column; choose it with --column",
			    run->inputs[0].name);

	struct griddle_layout row;
	int status = describe_row(run, &row);
	if (!status)
		status = describe_frequencies(run);
	if (!status)
		status = describe_whole(live, &row);
	if (!status)
		status = run_connect(run);
	if (!status)
		status = spectrum_stream_init(&live->stream, &run->job, &row);
	if (!status)
		status = recording_begin(&live->recording, !live->input->length_unknown);
	return status ? status : read_ahead_start(&live->ahead, &live->input->source);
}

static void report_outage(const struct live *live)
{
	const struct source *source = &live->input->source;
	if (!live->stalled_ns)
		report("carrying on with the next daemon; no samples were missed");
	else
		report("carrying on with the next daemon; %s was not read for %s, so a source that "
		       "cannot wait has missed samples at about byte %" PRIu64,
		       source->name, quantity_of_ns(live->stalled_ns).text, source->fetched);
}

static int change_daemon(struct live *live, const struct griddle_error *loss)
{
	struct run *run = live->run;
	if (++live->loss_count > MOST_LOSSES_IN_A_ROW || interrupt_pending())
		return fail_library(loss);
	bool only_stream_is_stale = strcmp(loss->code, "stale_handle") == 0;
	report("%s; waiting for another daemon",
	       only_stream_is_stale ? "the daemon went away" : loss->message);

	progress_phase("waiting for the daemon", 0);
	struct griddle_conn *conn;
	read_ahead_allow(&live->ahead, READ_AHEAD_MOST_BYTES);
	int status = successor_connect(&run->arguments->connection, true, &conn);
	int unread = read_ahead_forbid(&live->ahead, &live->stalled_ns);
	if (status)
		return status;
	live->backlog_end = live->input->source.fetched;
	griddle_close(run->conn);
	run->conn = conn;
	progress_phase("streaming", live->input->layout.bytes);
	progress_advance(live->stream.read_samples * live->stream.sample_bytes);
	report_outage(live);
	return unread;
}

/* Makes ready to send the failed piece's samples again, or else reports the error. */
static int recover(struct live *live, const struct griddle_error *error)
{
	int status = spectrum_stream_rewind(&live->stream);
	if (status)
		return status;
	if (error_is_of_lost_daemon(error) || strcmp(error->code, "no_daemon") == 0)
		return change_daemon(live, error);
	/* Large pieces need shared memory, which the daemon may be unable to pin, and which a limit
	 * on file sizes forbids. */
	bool lacks_memory = error_lacks_room(error) || strcmp(error->code, "system") == 0;
	return lacks_memory && spectrum_stream_shrink_pieces(&live->stream) ? 0
									    : fail_library(error);
}

static int run_piece(struct live *live)
{
	struct spectrum_stream *stream = &live->stream;
	struct griddle_result result = {.size = sizeof result};
	struct span rows = {0};
	read_ahead_allow(&live->ahead, BUSY_BACKLOG_BYTES);
	int ran = spectrum_stream_run(stream, live->run->conn, &result, &rows);
	int unread = read_ahead_forbid(&live->ahead, &live->stalled_ns);
	if (ran < 0)
		return unread ? unread : recover(live, &result.error);

	stopwatch_add_job(&live->run->stopwatch, &result);
	if (stream->sent_samples > live->furthest_sample) {
		live->furthest_sample = stream->sent_samples;
		live->stalled_ns = live->loss_count = 0;
	}
	int status = span_bytes(rows)
			     ? recording_add_rows(&live->recording, rows, stream->row_frames)
			     : 0;
	return status ? status : unread;
}

static int read_piece(struct live *live)
{
	size_t bytes = 0;
	int status = spectrum_stream_read(&live->stream, live->input, &bytes);
	progress_advance(bytes);
	if (!bytes)
		live->backlog_end = 0;
	return status;
}

static int offer_mean(struct live *live, bool is_last)
{
	const struct spectrum_stream *stream = &live->stream;
	if (!live->recording.is_one_mean || !stream->safe_frames)
		return 0;
	return recording_set_mean(&live->recording, stream->mean, stream->safe_frames, is_last);
}

/* The samples that came during an outage count even after an interrupt. */
static bool wants_more(const struct live *live)
{
	const struct input *input = live->input;
	return !input->ended &&
	       (!interrupt_pending() || source_offset(&input->source) < live->backlog_end);
}

static int run_pieces(struct live *live)
{
	progress_phase("streaming", live->input->layout.bytes);
	int status = 0;
	while (!status) {
		if (spectrum_stream_has_samples(&live->stream))
			status = run_piece(live);
		else if (wants_more(live))
			status = read_piece(live);
		else
			break;
		if (!status)
			status = offer_mean(live, false);
	}
	return status;
}

/* The source has most likely failed, and an empty result would replace the last recording. */
static int end_without_rows(const struct live *live)
{
	const struct run *run = live->run;
	if (interrupt_pending())
		return EXIT_FAILED;
	return describe_too_few_samples(run, live->stream.read_samples);
}

/* `status` is that of the pieces. */
static int end_with_rows(struct live *live, int status)
{
	int unended = recording_end(&live->recording);
	status = status ? status : unended;
	if (!status && !interrupt_pending() && recording_is_short_of_its_header(&live->recording))
		status = FAIL("the .npy header that has gone to %s promises more rows than came; "
			      "give -o FILE",
			      live->run->results[0].output.sink.name);
	if (status && interrupt_pending() != SIGPIPE)
		report("the result holds the %" PRIu64 " frames before that point",
		       live->recording.kept_frames);
	return !status && interrupt_pending() ? EXIT_FAILED : status;
}

static int record(struct live *live)
{
	struct run *run = live->run;
	interrupt_defer();
	stopwatch_start(&run->stopwatch);
	int status = run_pieces(live);
	stopwatch_stop(&run->stopwatch);
	int unsaved = offer_mean(live, true);
	status = status ? status : unsaved;
	if (!status)
		stopwatch_print(&run->stopwatch, griddle_backend(run->conn),
				run->arguments->timing);

	if (live->recording.kept_frames)
		return end_with_rows(live, status);
	return status ? status : end_without_rows(live);
}

int live_run(struct run *run)
{
	struct live live = {
		.run = run,
		.input = &run->inputs[0].input,
		.recording = {.result = &run->results[0],
			      .is_one_mean = run->job.average == GRIDDLE_AVERAGE_ALL},
	};
	int status = prepare(&live);
	if (!status)
		status = record(&live);
	read_ahead_done(&live.ahead);
	spectrum_stream_done(&live.stream);
	return status;
}
