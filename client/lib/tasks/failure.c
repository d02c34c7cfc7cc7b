/* How a failure spreads, by the bytes that each task reads and writes. */
#include "client/lib/tasks/failure.h"

static void task_doom(struct task *task)
{
	if (task->error.status || task_is_bound(task))
		return;
	struct error err;
	error_set(&err, ERROR_DEPENDENCY_FAILED,
		  "an earlier job, which should have written an input, failed");
	error_export(&task->error, &err);
}

void task_inherit_failures(struct tasks *tasks, struct task *task)
{
	uint64_t cause;
	if (taint_pass(&tasks->taints, &task->access, &cause)) {
		task_doom(task);
		taint_add_writes(&tasks->taints, &task->access, task->serial);
	}
}

static void region_spoil(struct region *region, const struct griddle_error *cause)
{
	enum error_code code = error_code_from_name(cause->code);
	error_set(&region->failure, code ? code : ERROR_SYSTEM, "%s", cause->message);
}

void task_fail(struct tasks *tasks, struct task *task, const struct griddle_error *cause)
{
	if (task->error.status)
		return;
	task->error = *cause;
	tasks->due_ns = task->submitted_ns;
	struct region *unmade = task->kind == TASK_RELEASE ? NULL : task->subject;
	if (unmade)
		region_spoil(unmade, cause);

	struct taint_set spoiled = {0};
	taint_add_writes(&spoiled, &task->access, task->serial);
	LIST_FOR_EACH_AFTER(struct task, later, &tasks->open, &task->link, link) {
		bool failed_before = later->error.status;
		uint64_t ignored;
		/* Why its memory does not exist tells more than that a dependency failed. */
		if (unmade && !failed_before && task_uses(later, unmade))
			later->error = *cause;
		if (taint_pass(&spoiled, &later->access, &ignored))
			task_doom(later);
		if (later->error.status && !failed_before)
			taint_add_writes(&spoiled, &later->access, later->serial);
	}
	taint_merge(&tasks->taints, &spoiled);
}

void task_fail_with(struct tasks *tasks, struct task *task, enum error_code code,
		    const char *message)
{
	struct error err;
	struct griddle_error cause;
	error_set(&err, code, "%s", message);
	error_export(&cause, &err);
	task_fail(tasks, task, &cause);
}
