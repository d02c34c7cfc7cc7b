/* Which open jobs may run again on a lost daemon's successor, and making them ready to.
 *
 * They run again in their order, so each must find its inputs as it would have the first time. All
 * that any open job may have written starts out invalid. A job that reads nothing invalid runs
 * again, which makes its outputs valid. Any other job fails, and its outputs are invalid. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* Sets goes_on in each open job, and returns whether any goes on. */
bool retry_choose(struct tasks *tasks, bool daemon_is_gone);

/* Whether a job that goes on uses the region. */
bool retry_needs(const struct tasks *tasks, const struct region *region);

/* Makes a task as it was before any of it was sent. */
void retry_rewind(struct tasks *tasks, struct task *task);
