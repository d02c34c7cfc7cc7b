/* Failing a task, and with it the later tasks that depend on it.
 *
 * The daemon does the same for the requests that it has, until we acknowledge the failure. We do so
 * at once, so from then until the caller collects the failed job, the duty is the library's. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* Only a task's first failure counts. */
void task_fail(struct tasks *tasks, struct task *task, const struct griddle_error *cause);
void task_fail_with(struct tasks *tasks, struct task *task, enum error_code code,
		    const char *message);

/* Fails a task that is being queued, if it reads what a failed task should have written. */
void task_inherit_failures(struct tasks *tasks, struct task *task);
