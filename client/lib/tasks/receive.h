/* What the daemon's messages do to tasks. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* Handles every whole message that the link has read. After a failure the link is of no use. */
int tasks_receive(struct tasks *tasks, struct error *err);
