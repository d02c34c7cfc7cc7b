/* Writes a result where it belongs, in order, or by way of a scratch file. */
#include "writer.h"

#include "progress.h"

static const char scratch_name[] = "the result";

int writer_begin(struct writer *writer, uint64_t step_back_bytes, struct io_pool *io_pool)
{
	struct result *result = writer->result;
	if (!result)
		return 0;
	bool is_mapped = output_is_mapped(&result->output);
	writer->is_direct = is_mapped || (step_back_bytes && result_is_plain(result));
	if (writer->is_direct && !is_mapped)
		output_map(&result->output, &result->place.layout, io_pool);
	if (writer->is_direct || !step_back_bytes)
		return 0;
	int status =
		scratch_file_open(scratch_name, result->place.layout.bytes, &writer->scratch_fd);
	writer->has_scratch = !status;
	return status;
}

int writer_take(struct writer *writer, struct io_range range)
{
	if (writer->has_scratch)
		return file_write_at(writer->scratch_fd, range.memory, range.bytes, range.begin) < 0
			       ? scratch_file_fail(scratch_name)
			       : 0;
	int status = writer->result ? result_begin(writer->result) : 0;
	if (status || !writer->result || writer->is_direct)
		return status;
	return result_take(writer->result, range.memory, range.bytes);
}

int writer_finish(struct writer *writer)
{
	if (!writer->has_scratch)
		return 0;
	uint64_t total = writer->result->place.layout.bytes;
	progress_phase("writing", total);
	AUTO_FREE char *items = malloc(SCRATCH_STEP_BYTES);
	int status = items ? result_begin(writer->result) : FAIL("out of memory");
	for (uint64_t done = 0; !status && done < total; done += SCRATCH_STEP_BYTES) {
		size_t bytes = min_u64(total - done, SCRATCH_STEP_BYTES);
		status = pread(writer->scratch_fd, items, bytes, (off_t)done) == (ssize_t)bytes
				 ? result_take(writer->result, items, bytes)
				 : scratch_file_fail(scratch_name);
		progress_advance(bytes);
	}
	return status;
}

void writer_done(struct writer *writer)
{
	if (writer->has_scratch)
		close(writer->scratch_fd);
}
