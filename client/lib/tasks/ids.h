/* The ids by which the daemon knows the memory of a job. A new array or stream gets its id only as
 * it is sent, because ids must rise. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* Points `operand`, which is `held` or a copy of it, at the buffer or array that the daemon is to
 * use. For a staged operand that is its stand-in, and for a drafted one its draft. */
void operand_identify(struct tasks *tasks, struct task *task, struct task_operand *held,
		      struct operand *operand);

/* The same for an operand that has a drafter. */
void draft_identify(struct tasks *tasks, const struct task_operand *held, struct operand *operand);

/* Points a copy of `held` at the start of its stand-in, which has been made. */
void stand_in_use(const struct task_operand *held, struct operand *operand);

/* Gives `stream` the id at *id, which is first chosen if it is 0. */
void stream_identify(struct tasks *tasks, uint64_t *id, struct job_stream *stream);
