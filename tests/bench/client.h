/* libgriddle as the cases use it. Every call exits on an error, and what one allocates goes with
 * the connection. */
#pragma once

#include <griddle.h>

#include "tests/bench/sample.h"

void *shared_alloc(struct griddle_conn *conn, uint64_t bytes);
void *shared_copy(struct griddle_conn *conn, const void *data, uint64_t bytes);

/* Operands that are the whole of a new array, of zeros or of what `data` holds. */
struct griddle_operand resident_new(struct griddle_conn *conn, uint32_t dtype, uint64_t count);
struct griddle_operand resident_copy(struct griddle_conn *conn, uint32_t dtype, uint64_t count,
				     const void *data);

struct griddle_operand resident_range(struct griddle_operand whole, uint64_t first, uint64_t count);
void resident_write(struct griddle_conn *conn, struct griddle_operand range, const void *data);
void resident_read(struct griddle_conn *conn, struct griddle_operand range, void *ret_data);

/* The job that does the work from `in` to `out`, but for a gather's indices. It borrows its shape
 * from `work`. */
struct griddle_job job_of_work(const struct work *work, const void *in, void *out);

/* The same from a resident copy of `items` to a new array, and the check of that array, which is
 * read into `items`. */
struct griddle_job job_on_resident_copy(struct griddle_conn *conn, const struct work *work,
					const void *items);
void resident_result_check(struct griddle_conn *conn, const struct griddle_job *job,
			   const struct work *work, void *items);

struct sample sample_of_result(const struct griddle_result *result, uint64_t wall_ns);
struct sample job_run(struct griddle_conn *conn, const struct griddle_job *job);

/* Spoils the job's output, runs it, and checks the result. */
struct sample job_run_checked(struct griddle_conn *conn, const struct griddle_job *job,
			      const struct work *work);

/* A job that does the work between new shared buffers, and has done it many times. */
struct griddle_job job_warmed_up(struct griddle_conn *conn, const struct work *work);

/* Returns false if the connection has no room until a job is collected. */
bool job_submit(struct griddle_conn *conn, const struct griddle_job *job);

/* So many sorts make several times the launches that the driver's queue holds. */
#define LONG_CHAIN_STEPS 256

/* Submits a chain with the tag 0, whose every step is this one. */
void repeats_submit(struct griddle_conn *conn, const struct griddle_job *step, uint32_t step_count);

/* Blocks until a submitted job ends, and returns its tag. */
uint64_t job_collect(struct griddle_conn *conn, struct sample *ret_sample);

/* Returns false, at once, if none has ended. */
bool job_try_collect(struct griddle_conn *conn, struct sample *ret_sample);
