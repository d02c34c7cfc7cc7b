/* Ending a job early, when it is cancelled or past its deadline.
 *
 * The daemon is asked to cancel the job's requests, and usually its replies end the job. If it
 * stays silent, the job is abandoned: it goes back to its caller as failed, while its task stays
 * open to take the late replies. Those are thrown away, and the task keeps its slots until then. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* Ends a job early, as far as that is safe. The code is ERROR_CANCELLED or ERROR_TIMED_OUT. */
void task_interrupt(struct tasks *tasks, struct task *task, enum error_code code);

/* Fails an interrupted job, with a message that says how far it came. */
void task_fail_interrupted(struct tasks *tasks, struct task *task);

/* Interrupts the jobs that are past their deadlines, and ends those that need wait no longer. */
void tasks_expire(struct tasks *tasks);
