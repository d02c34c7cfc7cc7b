/* Runs a decoder's thread, and limits how far its input may expand. */
#include "decoder.h"

#include <fcntl.h>
#include <poll.h>

#include "util/interrupt.h"
#include "util/report.h"

/* An array of zeros shrinks as far as anything can, so a ratio alone would refuse ordinary files.
 * Tables and recordings that are larger than the allowance shrink far less than the ratio. Text
 * gets less because its reader holds it in memory. Until the format is known, a lack of zero bytes
 * marks text. */
#define BINARY_ALLOWANCE_BYTES SMALL_IF_FUZZING(2048 * MIB, 16 * KIB)
#define TEXT_ALLOWANCE_BYTES SMALL_IF_FUZZING(256 * MIB, 4 * KIB)
#define MAX_EXPANSION_RATIO SMALL_IF_FUZZING(100, 1)

/* An inner layer answers to the size of the outermost, or the ratios would multiply. */
static uint64_t packed_bytes(const struct source *input)
{
	return input->packed_bytes ? input->packed_bytes : input->fetched;
}

static void *work(void *context)
{
	struct decoder *decoder = context;
	decoder->status = decoder->run(decoder);
	fd_close(&decoder->fd);
	return NULL;
}

static int join(struct source *source)
{
	AUTO_FREE struct decoder *decoder = source->decoder;
	pthread_join(decoder->thread, NULL);
	source->decoder = NULL;
	source->packed_bytes = max_u64(packed_bytes(&decoder->input), 1);
	source_done(&decoder->input);
	return decoder->status;
}

int decoder_start(struct source *source, int (*run)(struct decoder *decoder), const void *context)
{
	AUTO_FREE struct decoder *decoder = malloc(sizeof *decoder);
	int ends[2];
	if (!decoder || pipe2(ends, O_CLOEXEC) < 0)
		return FAIL_ERRNO("cannot decode %s", source->name);
	*decoder =
		(struct decoder){.input = *source, .context = context, .run = run, .fd = ends[1]};
	/* The usual size only costs more switches between the threads. */
	fcntl(ends[1], F_SETPIPE_SZ, (int)MIB);

	int status = source_adopt(source, source->name, ends[0]);
	sigset_t mask = block_signals();
	int error = status ? 0 : pthread_create(&decoder->thread, NULL, work, decoder);
	restore_signals(&mask);
	if (status || error) {
		fd_close(&decoder->fd);
		source_done(&decoder->input);
		return status ? status
			      : FAIL("cannot start a thread to decode %s: %s", source->name,
				     strerror(error));
	}
	source->decoder = decoder;
	source->join_decoder = join;
	decoder = NULL;
	return 0;
}

int decoder_run(struct source *source, int (*run)(struct decoder *decoder), const void *context)
{
	int status = decoder_start(source, run, context);
	if (!status)
		status = source_spill(source, UINT64_MAX);
	/* The thread must not outlive the caller's context. */
	if (status)
		source_done(source);
	return status;
}

int decoder_fill(struct decoder *decoder)
{
	struct source *input = &decoder->input;
	if (source_buffered(input) || input->ended)
		return 0;
	/* A pipe whose reader has left shows an error, whatever events were asked for. */
	struct pollfd events[] = {{.fd = decoder->fd}, {.fd = input->fd, .events = POLLIN}};
	poll(events, COUNT_OF(events), -1);
	return events[0].revents ? EXIT_FAILED : source_fill(input);
}

static int check_expansion(const char *name, uint64_t bytes, uint64_t from_bytes, bool is_text)
{
	if (bytes <= (is_text ? TEXT_ALLOWANCE_BYTES : BINARY_ALLOWANCE_BYTES) +
			     MAX_EXPANSION_RATIO * from_bytes)
		return 0;
	return FAIL("%s: expands past the limit of %s plus 100 times its own size; if you trust "
		    "it, unpack it first",
		    name, is_text ? "256 MiB" : "2 GiB");
}

int decoder_limit_as_text(struct source *source)
{
	if (source->decoder)
		source->decoder->is_text = true;
	return source->seekable && source->packed_bytes
		       ? check_expansion(source->name, source->file_bytes, source->packed_bytes,
					 true)
		       : 0;
}

int decoder_give(struct decoder *decoder, const void *data, size_t bytes)
{
	decoder->given_bytes += bytes;
	decoder->has_zeros = decoder->has_zeros || memchr(data, 0, bytes);
	int status = check_expansion(decoder->input.name, decoder->given_bytes,
				     packed_bytes(&decoder->input),
				     decoder->is_text || !decoder->has_zeros);
	if (status)
		return status;
	/* The thread takes no signals, so a write fails only if the reader has left. */
	for (size_t done = 0; done < bytes;) {
		ssize_t written = write(decoder->fd, (const char *)data + done, bytes - done);
		if (written < 0)
			return EXIT_FAILED;
		done += (size_t)written;
	}
	return 0;
}
