/* The calls for jobs with a job_io. It reads and writes the operands that have neither `data` nor
 * an array. For a job that is run, those must have over INLINE_OPERAND_BYTES. */
#pragma once

#include "client/lib/memory/job_io.h"
#include "client/lib/public/job_fields.h"

/* As griddle_run. No slot is busy when this returns. If the job_io has been used, the job is not
 * retried on another daemon. */
int job_io_run(struct griddle_conn *conn, const struct griddle_job *job, struct job_io *io,
	       struct griddle_result *result);

/* Whether job_io_run would send such a job in pieces. If so, this gives the layout of `in` in the
 * first and in the last of them. */
bool job_io_foresee_pieces(struct griddle_conn *conn, const struct griddle_job *job,
			   struct griddle_layout ret_layouts[2]);
