/* Cancelling requests, and deciding when a job may be abandoned. */
#include "client/lib/tasks/interrupt.h"

#include "client/lib/tasks/ending.h"
#include "client/lib/tasks/failure.h"

/* A daemon that works answers a cancel within a few milliseconds, and its answer tells more than we
 * can: the job may have succeeded, or left its output untouched. */
#define SILENCE_NS (50 * NS_PER_MS)

/* A later job that is bound could not be failed along with this one, although it may use what this
 * one leaves in the daemon. */
static bool later_job_is_bound_to(const struct tasks *tasks, const struct task *task)
{
	if (!task->has_sent_write && !task_has_a_stream(task))
		return false;
	LIST_FOR_EACH_AFTER(struct task, later, &tasks->open, &task->link, link) {
		if (task_is_bound(later))
			return true;
	}
	return false;
}

static bool task_may_be_abandoned(const struct tasks *tasks, const struct task *task)
{
	/* The daemon could write to the buffer after the caller has got it back. */
	if (task->has_sent_write && task_writes_buffer(task))
		return false;
	return task->error.status || !(task_is_bound(task) || later_job_is_bound_to(tasks, task));
}

static void cancels_send(struct tasks *tasks, struct task *task)
{
	if (task->has_sent_cancels)
		return;
	task->has_sent_cancels = true;
	/* If the first request succeeds, the rest must too, or they would leave half an input. */
	bool spares_sequels =
		!task->error.status && task_replaces_input(task, PLACES_ORDINARY | PLACES_UNNAMED);
	for (const struct exchange *e = tasks->exchanges; e < tasks->exchanges + MAX_OPEN_REQUESTS;
	     e++)
		if (e->task == task && !(spares_sequels && e->is_sequel))
			request_notify(tasks->requests, "cancel", e->id);
}

void task_fail_interrupted(struct tasks *tasks, struct task *task)
{
	const char *message = "the job did not end within its timeout_ns";
	if (task->interruption == ERROR_CANCELLED)
		message = "the job was cancelled";
	else if (tasks->greeting)
		message = "the job did not start in time: its daemon was lost, and the next is not "
			  "ready";
	else if (task->stage <= STAGE_MAIN && !task->cut.sent)
		message = "the job did not start within its timeout_ns";
	task_fail_with(tasks, task, task->interruption, message);
}

void task_interrupt(struct tasks *tasks, struct task *task, enum error_code code)
{
	if (task->interruption || task->ended_ns)
		return;
	task->interruption = code;
	task->never_retry = true;
	tasks->due_ns = task->submitted_ns;
	if (task->stage < STAGE_CLEANUP && !task_is_bound(task))
		task_fail_interrupted(tasks, task);
	/* A daemon that has the whole job keeps its deadline too. */
	if (task->error.status || code == ERROR_CANCELLED)
		cancels_send(tasks, task);
}

/* Returns when the job next needs looking at. It may be freed by then. */
static uint64_t job_expire(struct tasks *tasks, struct task *task, uint64_t now)
{
	if (now >= task_deadline_ns(task))
		task_interrupt(tasks, task, ERROR_TIMED_OUT);
	if (!task->interruption && !task->error.status)
		return task_deadline_ns(task);
	if (task->stage == STAGE_QUEUED && task->error.status) {
		task->stage = STAGE_SENT;
		task_settle(tasks, task);
		return NO_DEADLINE;
	}

	if (!task->troubled_ns)
		task->troubled_ns = now;
	uint64_t silent_ns = max_u64(task->troubled_ns, tasks->link->heard_ns) + SILENCE_NS;
	if (now < silent_ns)
		return silent_ns;
	cancels_send(tasks, task);
	if (task_may_be_abandoned(tasks, task)) {
		task_fail_interrupted(tasks, task);
		task->output_touched |= task->has_sent_write;
		task_end(tasks, task);
	}
	return NO_DEADLINE;
}

void tasks_expire(struct tasks *tasks)
{
	uint64_t now = now_ns(), due_ns = NO_DEADLINE;
	LIST_FOR_EACH(struct task, task, &tasks->open, link) {
		if (task->kind == TASK_JOB && !task->ended_ns)
			due_ns = min_u64(due_ns, job_expire(tasks, task, now));
	}
	tasks->due_ns = due_ns;
}
