/* What a task's end does to the other tasks and to the regions that it used. */
#include "client/lib/tasks/ending.h"

#include "client/lib/tasks/queue.h"
#include "client/lib/tasks/slots.h"

/* Results after a gap in a stream would be wrong, so a stream ends with its first failed job. */
static void streams_break(struct tasks *tasks, const struct task *failed)
{
	LIST_FOR_EACH(struct region, region, &tasks->regions->handles, link) {
		if (region->kind == REGION_STREAM && !region->failure.code &&
		    task_uses(failed, region) && !tasks_have_no_daemon(tasks))
			error_set(&region->failure, ERROR_DEPENDENCY_FAILED,
				  "an earlier job of this stream failed");
	}
}

/* Whether the task may have written memory that an earlier, open task uses. Usually it cannot have,
 * since the daemon answers conflicting requests in order. But the daemon knows nothing of ordinary
 * memory, it replaces a name while earlier jobs still read the old array, a staged task is several
 * requests, and a task that is cut short stays open after its answer. */
static bool may_have_overtaken(const struct tasks *tasks, const struct task *task)
{
	return tasks->open.next != &task->link && task->output_touched &&
	       (task->ordinary_writes.end || task->has_sent_names || tasks->staged_count ||
		tasks->requests->farewell.status);
}

static bool task_writes_what_other_uses(const struct task *writer, const struct task *other)
{
	for (size_t i = 0; i < writer->access.count; i++)
		for (size_t k = 0; writer->access.items[i].writes && k < other->access.count; k++)
			if (spans_overlap(&writer->access.items[i].span,
					  &other->access.items[k].span))
				return true;
	return false;
}

/* A job is not retried if a later job, which will not run again, has overwritten its memory. */
static void retry_bar_overtaken(struct tasks *tasks, const struct task *task)
{
	LIST_FOR_EACH(struct task, earlier, &tasks->open, link) {
		if (earlier == task)
			break;
		earlier->never_retry |= task_writes_what_other_uses(task, earlier);
	}
}

/* Nor is it retried once a buffer or a name's handle that it uses has been freed. */
static void retry_bar_users(struct tasks *tasks, const struct region *region)
{
	if (region->kind != REGION_BUFFER && !region->name)
		return;
	LIST_FOR_EACH(struct task, task, &tasks->open, link) {
		task->never_retry |= task_uses(task, region);
	}
}

void task_end(struct tasks *tasks, struct task *task)
{
	if (task->io)
		slots_end_io(task);
	task->ended_ns = now_ns();
	if (task->error.status) {
		streams_break(tasks, task);
		task_undo(task);
	}
	undo_drop(&task->undo);
	if (may_have_overtaken(tasks, task))
		retry_bar_overtaken(tasks, task);
	task->ordinary_writes = (struct span){0};
	if (task->owner == OWNER_WAIT)
		list_append(&tasks->ended, &task->ended_link);
}

void task_settle(struct tasks *tasks, struct task *task)
{
	if (task->stage != STAGE_SENT)
		return;
	if (tasks->unsent == task)
		tasks->unsent = LIST_NEXT(struct task, &tasks->open, &task->link, link);
	if (task->unanswered)
		return;

	if (!task->ended_ns)
		task_end(tasks, task);
	list_remove(&task->link);
	if (list_empty(&tasks->open))
		tasks->due_ns = NO_DEADLINE;
	tasks->packing_count -= task->packs_buffers;
	if (task->staged_bytes) {
		tasks->staged_count--;
		staging_drop(tasks, &task->staging);
	}
	if (task->kind == TASK_RELEASE) {
		retry_bar_users(tasks, task->subject);
		region_free(task->subject);
	}
	if (task->owner == OWNER_LIBRARY)
		task_free(tasks, task);
}

void task_free(struct tasks *tasks, struct task *task)
{
	if (task->error.status)
		taint_forget_cause(&tasks->taints, task->serial);
	tasks->uncollected -= task->owner == OWNER_WAIT;
	list_remove(&task->ended_link);
	if (list_empty(&task->link)) {
		task_discard(&tasks->pool, task);
		return;
	}
	/* Its memory is the caller's again, so no later job is to depend on it. */
	task->owner = OWNER_LIBRARY;
	task->access.count = 0;
}
