/* Sending a job as the pieces that cut.h chose. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* Sends the next piece. Returns false if the task must wait for a reply. */
bool piece_step(struct tasks *tasks, struct task *task);
