/* Putting tasks in the queue, including those that attach and release regions. */
#pragma once

#include "client/lib/tasks/tasks.h"

void task_queue(struct tasks *tasks, struct task *task);

/* Queues a task that tells the daemon of a shared buffer. Returns NULL if there is no memory. */
struct task *buffer_attach(struct tasks *tasks, struct region *buffer, enum task_owner owner,
			   struct error *err);

/* Frees the region after the tasks that may use it. */
void region_release(struct tasks *tasks, struct region *region);

/* Lets go of *holder, which may be NULL. The last holder releases the staging buffer's region. */
void staging_drop(struct tasks *tasks, struct staging_buffer **holder);
