/* Cuts the samples into pieces, and counts which frames have come back. */
#include "spectrum_stream.h"

#include "mean.h"
#include "place.h"
#include "util/arithmetic.h"
#include "util/interrupt.h"

/* The most that a piece, or its frames, take up, unless a single frame is larger. */
#define PIECE_BYTES (4 * MIB)

/* The samples of one mean that are worth keeping. */
#define MOST_HELD_BYTES (16 * MIB)

/* How long a piece may take after an interrupt. */
#define PATIENCE_MS 2000

static uint64_t frames_within(const struct spectrum_stream *stream, uint64_t sample_count)
{
	return sample_count < stream->size ? 0 : (sample_count - stream->size) / stream->hop + 1;
}

static uint64_t start_of_frame(const struct spectrum_stream *stream, uint64_t frame)
{
	return multiply_saturating(frame, stream->hop);
}

static uint64_t end_of_frame(const struct spectrum_stream *stream, uint64_t frame)
{
	return add_saturating(start_of_frame(stream, frame), stream->size);
}

static uint64_t rows_fitting(const struct spectrum_stream *stream, uint64_t bytes)
{
	return max_u64(bytes / stream->row.bytes, 1);
}

/* A piece of n hops finishes at most n frames, whatever came before it. */
static uint64_t samples_fitting(const struct spectrum_stream *stream, uint64_t bytes)
{
	return min_u64(start_of_frame(stream, rows_fitting(stream, bytes)),
		       bytes / stream->sample_bytes);
}

static bool needs_running_mean(const struct spectrum_stream *stream)
{
	return stream->row_frames > 1 && end_of_frame(stream, stream->row_frames - 1) >
						 MOST_HELD_BYTES / stream->sample_bytes;
}

int spectrum_stream_init(struct spectrum_stream *stream, const struct griddle_job *job,
			 const struct griddle_layout *row)
{
	*stream = (struct spectrum_stream){
		.job = *job,
		.row = *row,
		.size = job->fft_size[0],
		.hop = job->hop ? job->hop : job->fft_size[0],
		.sample_bytes =
			griddle_dtype_bytes(job->in.dtype) * (job->flags & GRIDDLE_IQ ? 2 : 1),
		.row_frames = max_u64(job->average, 1),
	};
	stream->piece_samples = samples_fitting(stream, PIECE_BYTES);
	stream->rows = malloc(rows_fitting(stream, PIECE_BYTES) * row->bytes);
	if (!needs_running_mean(stream))
		return stream->rows ? 0 : FAIL("out of memory");

	stream->job.average = GRIDDLE_AVERAGE_ALL;
	stream->mean = malloc(row->bytes);
	stream->earlier_mean = malloc(row->bytes);
	return stream->rows && stream->mean && stream->earlier_mean ? 0 : FAIL("out of memory");
}

void spectrum_stream_done(struct spectrum_stream *stream)
{
	spool_done(&stream->held);
	free(stream->rows);
	free(stream->mean);
	free(stream->earlier_mean);
}

/* Waits until no more has to be moved than is dropped, so that each sample moves about once. */
static void drop_spent_samples(struct spectrum_stream *stream)
{
	struct spool *held = &stream->held;
	uint64_t first = min_u64(start_of_frame(stream, stream->safe_frames), stream->read_samples);
	size_t spent_bytes = (first - stream->first_held_sample) * stream->sample_bytes;
	if (!spent_bytes || spent_bytes < held->used - spent_bytes)
		return;
	held->used -= spent_bytes;
	memmove(held->data, held->data + spent_bytes, held->used);
	stream->first_held_sample = first;
}

int spectrum_stream_read(struct spectrum_stream *stream, struct input *input, size_t *ret_bytes)
{
	struct spool *held = &stream->held;
	size_t piece_bytes = stream->piece_samples * stream->sample_bytes;
	drop_spent_samples(stream);
	int status = spool_reserve(held, piece_bytes, input->source.name);
	if (!status)
		status = input_read_some(input, held->data + held->used, piece_bytes, ret_bytes);
	if (status)
		return status;
	held->used += *ret_bytes;
	stream->read_samples += *ret_bytes / stream->sample_bytes;
	return 0;
}

static void forget_daemon_stream(struct spectrum_stream *stream)
{
	griddle_stream_free(stream->job.stream);
	stream->job.stream = NULL;
	stream->sent_samples = start_of_frame(stream, stream->safe_frames);
	stream->earlier_frames = stream->safe_frames % stream->row_frames;
}

/* A running mean has a stream for each row, so a piece ends with its row. */
static uint64_t end_of_piece(const struct spectrum_stream *stream)
{
	uint64_t end = min_u64(stream->read_samples, stream->sent_samples + stream->piece_samples);
	if (!stream->mean)
		return end;
	uint64_t first_frame = stream->safe_frames - stream->safe_frames % stream->row_frames;
	return min_u64(end,
		       end_of_frame(stream, add_saturating(first_frame, stream->row_frames - 1)));
}

static struct mean mean_of(const struct spectrum_stream *stream, void *powers, uint64_t frame_count)
{
	return (struct mean){powers, &stream->row, stream->job.flags & GRIDDLE_DECIBELS,
			     frame_count};
}

/* Returns the bytes of the row, if that is finished. */
static size_t update_running_mean(struct spectrum_stream *stream)
{
	uint64_t frames = frames_within(stream, stream->sent_samples);
	if (frames <= stream->safe_frames)
		return 0;
	uint64_t frames_in_row = (frames - 1) % stream->row_frames + 1;
	stream->safe_frames = frames;
	memcpy(stream->mean, stream->rows, stream->row.bytes);
	if (stream->earlier_frames)
		mean_merge(mean_of(stream, stream->mean, frames_in_row - stream->earlier_frames),
			   mean_of(stream, stream->earlier_mean, stream->earlier_frames));
	if (frames_in_row < stream->row_frames)
		return 0;
	forget_daemon_stream(stream);
	return stream->row.bytes;
}

/* Unlike griddle_run, this does not wait for a new daemon only to find that the stream is gone. */
static int run_unless_interrupted(struct griddle_conn *conn, const struct griddle_job *job,
				  struct griddle_result *result)
{
	if (griddle_submit(conn, job, &result->error) < 0)
		return result->error.status;
	for (int waited; (waited = griddle_wait(conn, PATIENCE_MS, result)) < 0;) {
		if (waited == -EAGAIN && interrupt_pending()) {
			result->error = (struct griddle_error){
				.status = -ECANCELED,
				.message = "the daemon has not finished the last samples"};
			break;
		}
	}
	return result->error.status;
}

int spectrum_stream_run(struct spectrum_stream *stream, struct griddle_conn *conn,
			struct griddle_result *result, struct span *ret_rows)
{
	if (!stream->job.stream &&
	    griddle_stream_new(conn, &stream->job.stream, &result->error) < 0)
		return result->error.status;

	struct griddle_job job = stream->job;
	uint64_t end = end_of_piece(stream);
	job.in = (struct griddle_operand){
		.data = stream->held.data +
			(stream->sent_samples - stream->first_held_sample) * stream->sample_bytes,
		.count = (end - stream->sent_samples) * stream->sample_bytes /
			 griddle_dtype_bytes(job.in.dtype),
		.dtype = job.in.dtype,
	};
	struct place rows = {.memory = stream->rows};
	if (griddle_describe(&job, &rows.layout, &result->error) < 0)
		return result->error.status;
	job.out = place_operand(&rows);
	if (run_unless_interrupted(conn, &job, result) < 0)
		return result->error.status;

	stream->sent_samples = end;
	const char *start = stream->mean ? stream->mean : stream->rows;
	size_t bytes = stream->mean ? update_running_mean(stream) : rows.layout.bytes;
	if (!stream->mean)
		stream->safe_frames += bytes / stream->row.bytes * stream->row_frames;
	*ret_rows = (struct span){start, start + bytes};
	return 0;
}

int spectrum_stream_rewind(struct spectrum_stream *stream)
{
	forget_daemon_stream(stream);
	if (!stream->earlier_frames)
		return 0;
	memcpy(stream->earlier_mean, stream->mean, stream->row.bytes);
	return stream->job.flags & GRIDDLE_DECIBELS ? mean_allow_decibels() : 0;
}

bool spectrum_stream_shrink_pieces(struct spectrum_stream *stream)
{
	uint64_t before = stream->piece_samples;
	stream->piece_samples = samples_fitting(stream, INLINE_OPERAND_BYTES);
	return stream->piece_samples < before;
}
