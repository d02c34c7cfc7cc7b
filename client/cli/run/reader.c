/* Reads an input where it lies, in order, or from a copy. */
#include "reader.h"

#include "format/file_map.h"

#define MOST_TAIL_BYTES (64 * KIB)

static int scratch_fill(struct reader *reader)
{
	struct input *input = reader->input;
	const char *name = input->source.name;
	AUTO_CLOSE int fd = -1;
	AUTO_FREE char *items = malloc(SCRATCH_STEP_BYTES);
	int status =
		items ? scratch_file_open(name, input->layout.bytes, &fd) : FAIL("out of memory");
	for (uint64_t done = 0; !status && done < input->layout.bytes; done += SCRATCH_STEP_BYTES) {
		size_t bytes = min_u64(input->layout.bytes - done, SCRATCH_STEP_BYTES);
		status = input_read(input, items, bytes);
		if (!status && file_write_at(fd, items, bytes, done) < 0)
			status = scratch_file_fail(name);
	}
	reader->file = &reader->scratch;
	return status ? status : source_adopt(&reader->scratch, name, fd_release(&fd));
}

int reader_begin(struct reader *reader, uint64_t step_back_bytes, bool has_threads)
{
	struct input *input = reader->input;
	if (input_is_plain(input) && (has_threads || step_back_bytes)) {
		reader->file = &input->source;
		return input_claim(input, input->layout.bytes, &reader->file_offset);
	}
	if (step_back_bytes > MOST_TAIL_BYTES)
		return scratch_fill(reader);
	reader->tail_bytes = step_back_bytes;
	reader->tail = calloc(step_back_bytes + 1, 1);
	return reader->tail ? 0 : FAIL("out of memory");
}

int reader_read_next(struct reader *reader, struct io_range range)
{
	char *tail_end = reader->tail + reader->tail_bytes;
	size_t repeated = reader->position - range.begin, fresh = range.bytes - repeated;
	memcpy(range.memory, tail_end - repeated, repeated);
	int status = input_read(reader->input, range.memory + repeated, fresh);
	reader->position += fresh;

	size_t kept = min_u64(fresh, reader->tail_bytes);
	memmove(reader->tail, reader->tail + kept, reader->tail_bytes - kept);
	memcpy(tail_end - kept, range.memory + range.bytes - kept, kept);
	return status;
}

void reader_done(struct reader *reader)
{
	source_done(&reader->scratch);
	free(reader->tail);
}
