/* From a caller's job or chain to a task, which knows the memory that it reads and writes. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* Each returns a checked task, which the caller must queue or discard; or NULL. `io` may be NULL.
 */
struct task *job_task_new(struct tasks *tasks, const struct griddle_job *job, struct job_io *io,
			  enum task_owner owner, struct error *err);
struct task *chain_task_new(struct tasks *tasks, const struct griddle_chain *chain,
			    enum task_owner owner, struct error *err);
