/* Takes the ranges of a result from libgriddle, in whatever order its pieces give them. */
#pragma once

#include "client/lib/memory/job_io.h"
#include "result.h"

struct writer {
	struct result *result; /* NULL discards the ranges */
	bool is_direct;        /* any thread may put them in the output, with output_write_at */
	bool has_scratch;      /* they come backwards, and wait in a file until all are there */
	int scratch_fd;
};

/* For a writer that has only its result. `step_back_bytes` is as in struct job_io. */
int writer_begin(struct writer *writer, uint64_t step_back_bytes, struct io_pool *io_pool);

/* Every range comes here, though one that is direct is left for the caller to write. The result
 * begins only now, so that a job which fails at once prints nothing. */
int writer_take(struct writer *writer, struct io_range range);

/* Follows the last range of a job that has succeeded. */
int writer_finish(struct writer *writer);

/* Accepts a zeroed writer. */
void writer_done(struct writer *writer);
