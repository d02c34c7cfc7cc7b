/* Ending a job early, when it is cancelled or past its deadline.
 *
 * The daemon is asked to cancel the job's requests, and usually its replies end the job. If it
 * stays silent, the job is abandoned: it goes back to its caller as failed, while its task stays
 * open to take the late replies. Those are thrown away, and the task keeps its slots until then. */
#include "client/lib/internal.h"

/* A daemon that works answers a cancel within a few milliseconds, and its answer tells more than we
 * can: the job may have succeeded, or left its output untouched. */
#define SILENCE_NS (50 * NS_PER_MS)

static struct span operand_span(const struct task_operand *held)
{
	const struct operand *operand = &held->operand;
	return span_of((uintptr_t)held->region, (uintptr_t)operand->data + operand->offset,
		       operand->layout.bytes);
}

bool task_replaces_input(const struct task *task, unsigned places)
{
	const struct task_operand *end = task->operands + task->operand_count;
	for (const struct task_operand *out = task->operands; out < end; out++) {
		if (!role_is_output(out->role) || !(PLACES_OF(out->operand.place) & places))
			continue;
		struct span written = operand_span(out);
		for (const struct task_operand *in = task->operands; in < out; in++) {
			struct span read = operand_span(in);
			if (!role_is_output(in->role) && spans_overlap(&read, &written))
				return true;
		}
	}
	return false;
}

/* A job that is reported as failed must have changed no name, and lost none of its input. */
bool task_is_bound(const struct task *task)
{
	return task->has_sent_names ||
	       (task->has_sent_write && task_replaces_input(task, PLACES_UNNAMED)) ||
	       (task->output_touched && !task->undo.copy &&
		task_replaces_input(task, PLACES_ORDINARY));
}

/* Such a job could not be failed with this one, though it may use what this leaves in the daemon.
 */
static bool later_job_is_bound_to(const struct griddle_conn *conn, const struct task *task)
{
	if (!task->has_sent_write && !task_has_a_stream(task))
		return false;
	LIST_FOR_EACH_AFTER(struct task, later, &conn->tasks, &task->link, link) {
		if (task_is_bound(later))
			return true;
	}
	return false;
}

static bool task_may_be_abandoned(const struct griddle_conn *conn, const struct task *task)
{
	/* The daemon could write to the buffer after the caller has got it back. */
	if (task->has_sent_write && task_writes_buffer(task))
		return false;
	return task->error.status || !(task_is_bound(task) || later_job_is_bound_to(conn, task));
}

static void cancels_send(struct griddle_conn *conn, struct task *task)
{
	if (task->has_sent_cancels)
		return;
	task->has_sent_cancels = true;
	/* If the first request succeeds, the rest must too, or they would leave half an input. */
	bool spares_sequels =
		!task->error.status && task_replaces_input(task, PLACES_ORDINARY | PLACES_UNNAMED);
	for (const struct exchange *e = conn->exchanges; e < conn->exchanges + MAX_EXCHANGES; e++)
		if (e->task == task && !(spares_sequels && e->is_sequel))
			notification_send(conn, "cancel", e->id);
}

void task_fail_interrupted(struct griddle_conn *conn, struct task *task)
{
	const char *message = "the job did not end within its timeout_ns";
	if (task->interruption == ERROR_CANCELLED)
		message = "the job was cancelled";
	else if (conn->greeting.task)
		message = "the job did not start in time: its daemon was lost, and the next is not "
			  "ready";
	else if (task->stage <= STAGE_MAIN && task->stage != STAGE_PIECES)
		message = "the job did not start within its timeout_ns";
	task_fail_with(conn, task, task->interruption, message);
}

void task_interrupt(struct griddle_conn *conn, struct task *task, enum error_code code)
{
	if (task->interruption || task->ended_ns)
		return;
	task->interruption = code;
	task->never_retry = true;
	conn->tasks_due_ns = task->submitted_ns;
	if (task->stage < STAGE_CLEANUP && !task_is_bound(task))
		task_fail_interrupted(conn, task);
	/* A daemon that has the whole job keeps its deadline too. */
	if (task->error.status || code == ERROR_CANCELLED)
		cancels_send(conn, task);
}

/* Returns when the job next needs looking at. It may be freed by then. */
static uint64_t job_expire(struct griddle_conn *conn, struct task *task, uint64_t now)
{
	if (now >= task_deadline_ns(task))
		task_interrupt(conn, task, ERROR_TIMED_OUT);
	if (!task->interruption && !task->error.status)
		return task_deadline_ns(task);
	if (task->stage == STAGE_QUEUED && task->error.status) {
		task->stage = STAGE_SENT;
		task_settle(conn, task);
		return NO_DEADLINE;
	}

	if (!task->troubled_ns)
		task->troubled_ns = now;
	uint64_t silent_ns = max_u64(task->troubled_ns, conn->heard_ns) + SILENCE_NS;
	if (now < silent_ns)
		return silent_ns;
	cancels_send(conn, task);
	if (task_may_be_abandoned(conn, task)) {
		task_fail_interrupted(conn, task);
		task->output_touched |= task->has_sent_write;
		task_end(conn, task);
	}
	return NO_DEADLINE;
}

void tasks_expire(struct griddle_conn *conn)
{
	uint64_t now = now_ns(), due_ns = NO_DEADLINE;
	LIST_FOR_EACH(struct task, task, &conn->tasks, link) {
		if (task->kind == TASK_JOB && !task->ended_ns)
			due_ns = min_u64(due_ns, job_expire(conn, task, now));
	}
	conn->tasks_due_ns = due_ns;
}
