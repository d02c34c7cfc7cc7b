/* A task's life, and how a failure spreads to the tasks after it.
 *
 * The daemon does the same for the requests that it has. We acknowledge each failure at once, so
 * from then until the caller collects it, the duty is ours. */
#include "client/lib/internal.h"

static void task_doom(struct task *task)
{
	if (task->error.status || task_is_bound(task))
		return;
	struct error err;
	error_set(&err, ERROR_DEPENDENCY_FAILED,
		  "an earlier job, which should have written an input, failed");
	error_export(&task->error, &err);
}

void task_queue(struct griddle_conn *conn, struct task *task)
{
	task->serial = ++conn->last_serial;
	conn->uncollected += task->owner == OWNER_WAIT;
	conn->staged_tasks += task->staged_bytes != 0;
	list_append(&conn->tasks, &task->link);
	if (!conn->unsent)
		conn->unsent = task;

	uint64_t cause;
	if (taint_pass(&conn->taints, &task->access, &cause)) {
		task_doom(task);
		taint_add_writes(&conn->taints, &task->access, task->serial);
	}
	conn->tasks_due_ns =
		min_u64(conn->tasks_due_ns,
			task->error.status ? task->submitted_ns : task_deadline_ns(task));
}

void task_queue_ahead(struct griddle_conn *conn, struct task *task)
{
	struct task *job = conn->unsent;
	while (job && job->kind != TASK_JOB)
		job = LIST_NEXT(struct task, &conn->tasks, &job->link, link);
	task->serial = ++conn->last_serial;
	list_append(job ? &job->link : &conn->tasks, &task->link);
	if (conn->unsent == job)
		conn->unsent = task;
}

bool task_uses(const struct task *task, const struct region *region)
{
	for (size_t i = 0; i < task->access.count; i++)
		if (task->access.items[i].span.space == region->space)
			return true;
	return false;
}

static void region_spoil(struct region *region, const struct griddle_error *cause)
{
	enum error_code code = error_code_from_name(cause->code);
	error_set(&region->failure, code ? code : ERROR_SYSTEM, "%s", cause->message);
}

void task_fail(struct griddle_conn *conn, struct task *task, const struct griddle_error *cause)
{
	if (task->error.status)
		return;
	task->error = *cause;
	conn->tasks_due_ns = task->submitted_ns;
	struct region *unmade = task->kind == TASK_RELEASE ? NULL : task->subject;
	if (unmade)
		region_spoil(unmade, cause);

	struct taint_set spoiled = {0};
	taint_add_writes(&spoiled, &task->access, task->serial);
	LIST_FOR_EACH_AFTER(struct task, later, &conn->tasks, &task->link, link) {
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
	taint_merge(&conn->taints, &spoiled);
}

void task_fail_with(struct griddle_conn *conn, struct task *task, enum error_code code,
		    const char *message)
{
	struct error err;
	struct griddle_error cause;
	error_set(&err, code, "%s", message);
	error_export(&cause, &err);
	task_fail(conn, task, &cause);
}

/* What follows a gap in a stream would be wrong, so nothing may. */
static void streams_break(struct griddle_conn *conn, const struct task *failed)
{
	LIST_FOR_EACH(struct region, region, &conn->handles, link) {
		if (region->kind == REGION_STREAM && !region->failure.code &&
		    task_uses(failed, region) && !conn_is_down(conn))
			error_set(&region->failure, ERROR_DEPENDENCY_FAILED,
				  "an earlier job of this stream failed");
	}
}

/* The daemon answers in order where requests conflict. But it knows nothing of ordinary memory, a
 * name is replaced under the jobs that read it, a staged task is several requests, and one that is
 * cut short stays open after its answer. */
static bool may_have_overtaken(const struct griddle_conn *conn, const struct task *task)
{
	return conn->tasks.next != &task->link && task->output_touched &&
	       (task->ordinary_writes.end || task->has_sent_names || conn->staged_tasks ||
		conn->farewell.status);
}

void task_end(struct griddle_conn *conn, struct task *task)
{
	task->ended_ns = now_ns();
	if (task->error.status) {
		streams_break(conn, task);
		undo_restore(task);
	}
	undo_drop(task);
	if (may_have_overtaken(conn, task))
		retry_bar_overtaken(conn, task);
	task->ordinary_writes = (struct span){0};
	if (task->owner == OWNER_WAIT)
		list_append(&conn->ended, &task->ended_link);
}

void task_settle(struct griddle_conn *conn, struct task *task)
{
	if (task->stage != STAGE_SENT)
		return;
	if (conn->unsent == task)
		conn->unsent = LIST_NEXT(struct task, &conn->tasks, &task->link, link);
	if (task->unanswered)
		return;

	if (!task->ended_ns)
		task_end(conn, task);
	list_remove(&task->link);
	if (list_empty(&conn->tasks))
		conn->tasks_due_ns = NO_DEADLINE;
	if (task->staged_bytes) {
		conn->staged_tasks--;
		window_leave(conn, task);
	}
	if (task->kind == TASK_RELEASE) {
		retry_bar_users(conn, task->subject);
		region_free(task->subject);
	}
	if (task->owner == OWNER_LIBRARY)
		task_free(conn, task);
}

void task_await(struct griddle_conn *conn, struct task *task)
{
	while (conn_await(conn, task, NO_DEADLINE) < 0)
		continue;
}

void task_free(struct griddle_conn *conn, struct task *task)
{
	if (task->error.status)
		taint_forget_cause(&conn->taints, task->serial);
	conn->uncollected -= task->owner == OWNER_WAIT;
	list_remove(&task->ended_link);
	if (list_empty(&task->link)) {
		task_discard(conn, task);
		return;
	}
	/* Its memory is the caller's again, so no later job is to depend on it. */
	task->owner = OWNER_LIBRARY;
	task->access.count = 0;
}
