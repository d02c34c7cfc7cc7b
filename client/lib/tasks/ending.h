/* Taking tasks out of the queue, and handing them back to their owners. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* Hands the task back to its owner. From now on it must leave the caller's memory alone. */
void task_end(struct tasks *tasks, struct task *task);

/* Closes and ends the task if it has nothing left to send or to hear. That may free it. */
void task_settle(struct tasks *tasks, struct task *task);

/* Takes a task that has ended. One that is still open becomes the library's. */
void task_free(struct tasks *tasks, struct task *task);
