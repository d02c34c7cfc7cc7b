/* Getting a task a staging buffer, when its turn to be sent comes.
 *
 * The daemon may refuse to pin any buffer, so a task waits to hear of a new one, and can then
 * settle for less. It asks first for the slots that suit it best, and then for the smallest. If
 * that is refused too, its parts go in the messages. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* What suits the task, whatever came before it. */
struct staging_shape best_staging_shape(const struct tasks *tasks, const struct task *task);

/* Takes a queued task a step towards having a staging buffer, and on to its next stage once it
 * has. Returns false if the task must wait for a reply. */
bool slot_request_step(struct tasks *tasks, struct task *task);
