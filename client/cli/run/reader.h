/* Gives libgriddle the ranges of an input that it asks for, in whatever order its pieces need. */
#pragma once

#include "client/lib/memory/job_io.h"
#include "format/input.h"

struct reader {
	struct input *input;
	/* If not NULL, the items lie here from `file_offset` on, and any thread may fetch them. */
	const struct source *file;
	uint64_t file_offset;
	struct source scratch; /* a copy of an input that can be read only once, and in order */
	/* Otherwise: */
	uint64_t position;
	char *tail; /* the bytes before `position` that the next range may begin with */
	size_t tail_bytes;
};

/* For a reader that has only its input. `step_back_bytes` is as in struct job_io. */
int reader_begin(struct reader *reader, uint64_t step_back_bytes, bool has_threads);

/* For a reader with no `file`. */
int reader_read_next(struct reader *reader, struct io_range range);

/* Accepts a zeroed reader. */
void reader_done(struct reader *reader);
