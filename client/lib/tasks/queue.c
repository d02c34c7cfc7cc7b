/* The order of the queue. */
#include "client/lib/tasks/queue.h"

#include "client/lib/tasks/failure.h"
#include "client/lib/tasks/strided.h"

void task_queue(struct tasks *tasks, struct task *task)
{
	task->serial = ++tasks->last_serial;
	tasks->uncollected += task->owner == OWNER_WAIT;
	tasks->staged_count += task->staged_bytes != 0;
	tasks->packing_count += task->packs_buffers;
	list_append(&tasks->open, &task->link);
	if (!tasks->unsent)
		tasks->unsent = task;

	if (tasks->taints.count)
		task_inherit_failures(tasks, task);
	tasks->due_ns = min_u64(tasks->due_ns,
				task->error.status ? task->submitted_ns : task_deadline_ns(task));
}

/* Queues a task that uses no job's memory ahead of the jobs that are still to be sent. */
static void task_queue_ahead(struct tasks *tasks, struct task *task)
{
	struct task *job = tasks->unsent;
	while (job && job->kind != TASK_JOB)
		job = LIST_NEXT(struct task, &tasks->open, &job->link, link);
	task->serial = ++tasks->last_serial;
	list_append(job ? &job->link : &tasks->open, &task->link);
	if (tasks->unsent == job)
		tasks->unsent = task;
}

static struct task *region_task_queue(struct tasks *tasks, struct region *region,
				      enum task_kind kind, enum task_owner owner, struct error *err)
{
	struct task *task = task_new(&tasks->pool, kind, owner, err);
	if (!task)
		return NULL;
	task->subject = region;
	if (region->is_staging || (kind == TASK_ATTACH && owner == OWNER_LIBRARY))
		task_queue_ahead(tasks, task);
	else
		task_queue(tasks, task);
	return task;
}

/* Queued jobs may still name the region, so it goes when its turn comes. Our own mapping can
 * usually go now, since only the daemon touches a shared operand. If there is no memory for the
 * task, the region stays until the connection closes. */
void region_release(struct tasks *tasks, struct region *region)
{
	struct error ignored;
	if (!buffer_is_being_packed(tasks, region))
		region_unmap(region);
	if (tasks_have_no_daemon(tasks))
		region_free(region);
	else
		region_task_queue(tasks, region, TASK_RELEASE, OWNER_LIBRARY, &ignored);
}

struct task *buffer_attach(struct tasks *tasks, struct region *buffer, enum task_owner owner,
			   struct error *err)
{
	return region_task_queue(tasks, buffer, TASK_ATTACH, owner, err);
}

void staging_drop(struct tasks *tasks, struct staging_buffer **holder)
{
	struct region *unused = staging_buffer_let_go(holder);
	if (unused)
		region_release(tasks, unused);
}
