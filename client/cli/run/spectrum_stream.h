/* The spectrum of samples that arrive bit by bit, which can go on in another daemon.
 *
 * A daemon's stream holds the overlap of frames and the sum of an unfinished mean, and takes them
 * with it when it ends. So the samples of unfinished rows are kept here, to be sent again. Where a
 * mean has too many samples for that, each piece fetches the mean so far instead. */
#pragma once

#include "format/input.h"

struct spectrum_stream {
	struct griddle_job job;    /* the options, and the daemon's stream if there is one */
	struct griddle_layout row; /* of a result with one row */
	uint64_t size, hop, sample_bytes;
	uint64_t row_frames; /* in each row; GRIDDLE_AVERAGE_ALL if the one row never ends */
	uint64_t piece_samples;
	void *rows; /* a piece's result */

	/* Counted from the start of the input: */
	uint64_t first_held_sample, sent_samples, read_samples;
	uint64_t safe_frames; /* those that no daemon needs to compute again */
	struct spool held;    /* samples */

	/* Only if pieces fetch the mean so far: */
	void *mean;         /* of the unfinished row's safe frames */
	void *earlier_mean; /* of those of them that came from earlier streams */
	uint64_t earlier_frames;
};

/* `job` has the input's dtype and no operands. Call spectrum_stream_done whether or not this
 * succeeds. */
int spectrum_stream_init(struct spectrum_stream *stream, const struct griddle_job *job,
			 const struct griddle_layout *row);

/* Accepts a zeroed one. The daemon's stream is freed with its connection. */
void spectrum_stream_done(struct spectrum_stream *stream);

static inline bool spectrum_stream_has_samples(const struct spectrum_stream *stream)
{
	return stream->sent_samples < stream->read_samples;
}

/* As input_read_some, for a stream that has no samples left to send. */
int spectrum_stream_read(struct spectrum_stream *stream, struct input *input, size_t *ret_bytes);

/* Runs a piece of the samples, and gives the rows that it finished, until the next call. Reports
 * nothing, and fails as the library does. After a failure it must be rewound. A piece that
 * is slow after an interrupt fails with -ECANCELED, and the connection must then be closed. */
int spectrum_stream_run(struct spectrum_stream *stream, struct griddle_conn *conn,
			struct griddle_result *result, struct span *ret_rows);

/* Frees the daemon's stream. The next piece begins another, at the first frame that is not safe. */
int spectrum_stream_rewind(struct spectrum_stream *stream);

/* Makes pieces so small that they need no shared memory. Returns false if they cannot shrink. */
bool spectrum_stream_shrink_pieces(struct spectrum_stream *stream);
