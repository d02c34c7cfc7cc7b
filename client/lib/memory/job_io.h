/* Operands that are not in memory, but are read and written by the caller's functions, a slot of
 * the staging buffer at a time. This is how the griddle command runs jobs on files and pipes of any
 * size. It is not part of the public interface.
 *
 * The functions run on the calling thread, inside the call that runs the job, and must not use the
 * connection. A copy may go on in another thread after it has been started, so several slots can be
 * read and written while others are on the device. */
#pragma once

#include "proto/job/roles.h"

/* An ordinary operand up to this size travels in the messages. A larger one is staged. */
#define INLINE_OPERAND_BYTES (64 * KIB)

#define JOB_IO_MAX_SLOTS 16
#define JOB_IO_MAX_RANGES ROLE_OUT /* in one slot, which is one for each input */

/* Bytes of an operand, and their place in a slot. They are whole items, and aligned. */
struct io_range {
	enum role role; /* an input is to be read into `memory`, and an output written from it */
	uint64_t begin, bytes;
	char *memory;
};

/* When the job may go in pieces, which write results before all of the input has been read. */
enum io_cutting {
	IO_CUT_FREELY,
	IO_CUT_IF_TOO_LARGE,
	IO_CUT_NEVER
};

struct job_io {
	/* Comes before the first copy, once a large job has its arrays on the device. */
	void (*begin)(struct job_io *io);
	/* Starts the copies of a slot that is not busy. */
	void (*start)(struct job_io *io, unsigned slot, const struct io_range *ranges,
		      unsigned count);
	bool (*is_busy)(struct job_io *io, unsigned slot);
	/* Blocks until some slot may no longer be busy. */
	void (*wait)(struct job_io *io);
	enum io_cutting cutting;
	bool has_failed; /* any of the functions may set this, which cancels the job */

	/* The library sets these before `begin`. The ranges of an operand follow each other, except
	 * as split_step_back_bytes says. */
	bool is_in_pieces;
	uint64_t step_back_bytes[ROLE_COUNT];
};
