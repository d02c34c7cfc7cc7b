/* Failing or rewinding the tasks of a lost daemon. */
#include "client/lib/reconnecting/recovery.h"

#include <stdio.h>

#include "client/lib/reconnecting/greeting.h"
#include "client/lib/reconnecting/retry.h"
#include "client/lib/tasks/ending.h"
#include "client/lib/tasks/exchange.h"
#include "client/lib/tasks/queue.h"
#include "client/lib/transport/discover.h"

/* How long queued jobs wait for somebody to listen on the socket. A restart by hand takes less, and
 * a daemon that has gone for good should not be waited for as long as one that is warming up. */
#define ABSENCE_NS (10 * NS_PER_S)

static void socket_forget(struct griddle_conn *conn)
{
	pollable_forget_socket(&conn->pollable, &conn->link);
	conn->parting.kind = PARTING_NONE;
	link_close(&conn->link);
	exchanges_abandon(&conn->tasks);
}

static void task_end_now(struct griddle_conn *conn, struct task *task)
{
	task->stage = STAGE_SENT;
	task->unanswered = 0;
	task_settle(&conn->tasks, task);
}

/* A job whose results are all delivered has only memory left to release, and that is gone. */
static void delivered_jobs_end(struct griddle_conn *conn)
{
	LIST_FOR_EACH(struct task, task, &conn->tasks.open, link) {
		if (task->kind == TASK_JOB && task->stage >= STAGE_CLEANUP && !task->cut_short &&
		    !task->error.status)
			task_end_now(conn, task);
	}
}

/* With `has_successor`, keeps the jobs that go on, and the releases that must follow them. */
static void tasks_abandon(struct griddle_conn *conn, const struct griddle_error *cause,
			  bool has_successor)
{
	/* All are marked first, or the later ones would be blamed on the earlier. */
	LIST_FOR_EACH(struct task, task, &conn->tasks.open, link) {
		if (task->kind == TASK_RELEASE)
			task->goes_on = retry_needs(&conn->tasks, task->subject);
		task->goes_on &= has_successor;
		if (task->goes_on) {
			/* What it is to write is not spoiled by an earlier job's failure. */
			taint_pass(&conn->tasks.taints, &task->access, &(uint64_t){0});
			continue;
		}
		if (!task->error.status)
			task->error = *cause;
		task->output_touched |=
			task->stage != STAGE_QUEUED && !conn->requests.closing_heard;
		taint_add_writes(&conn->tasks.taints, &task->access, task->serial);
	}
	LIST_FOR_EACH(struct task, task, &conn->tasks.open, link) {
		if (task->goes_on)
			retry_rewind(&conn->tasks, task);
		else
			task_end_now(conn, task);
	}
	conn->tasks.unsent = LIST_FIRST(struct task, &conn->tasks.open, link);
}

static void daemon_forget(struct griddle_conn *conn, const struct griddle_error *cause,
			  bool has_successor)
{
	tasks_abandon(conn, cause, has_successor);
	staging_drop(&conn->tasks, &conn->tasks.staging);
	regions_lose_daemon(&conn->regions);
	farewell_forget(&conn->requests);
}

void conn_disconnect(struct griddle_conn *conn, const struct griddle_error *cause)
{
	/* Jobs that waited for a successor in vain fail for the reason that they had to. */
	struct griddle_error reported = *cause;
	if (conn->greeting.loss.status && !error_is(cause, ERROR_FORKED)) {
		reported = conn->greeting.loss;
		size_t used = strlen(reported.message);
		snprintf(reported.message + used, sizeof reported.message - used,
			 "; no other took over: %.300s", cause->message);
	}
	socket_forget(conn);
	greeting_done(conn);
	LIST_FOR_EACH(struct task, task, &conn->tasks.open, link) {
		undo_drop(&task->undo);
	}
	daemon_forget(conn, &reported, false);
}

static bool is_worth_a_retry(const struct griddle_error *cause)
{
	enum error_code code = error_code_from_name(cause->code);
	return code == ERROR_DAEMON_LOST || code == ERROR_DEVICE_LOST || code == ERROR_STOPPING;
}

/* To the caller, a daemon that leaves before greeting is one that was not there. */
static void greeting_lose_daemon(struct griddle_conn *conn, const struct griddle_error *cause)
{
	if (!is_worth_a_retry(cause) || error_is(cause, ERROR_DEVICE_LOST)) {
		conn_disconnect(conn, cause);
	} else if (now_ns() < conn->greeting.absence_deadline_ns) {
		socket_forget(conn);
		farewell_forget(&conn->requests);
		greeting_redial(conn);
	} else {
		struct error err;
		struct griddle_error absence;
		error_set(&err, ERROR_NO_DAEMON, "the daemon on %s ended before it answered",
			  conn->link.endpoint.path);
		error_export(&absence, &err);
		conn_disconnect(conn, &absence);
	}
}

bool socket_is_worth_waiting_on(int fd, bool bears_absence)
{
	return fd >= 0 || fd == -ETIMEDOUT || (fd == -ECONNREFUSED && bears_absence);
}

void conn_begin_greeting(struct griddle_conn *conn, int fd, struct task *task, bool bears_absence)
{
	if (bears_absence)
		conn->greeting.absence_deadline_ns =
			now_ns() + min_u64(conn->greeting_timeout_ns, ABSENCE_NS);
	struct griddle_error cause;
	if (greeting_begin(conn, fd, task, &cause) < 0)
		conn_disconnect(conn, &cause);
}

void conn_lose_daemon(struct griddle_conn *conn, const struct griddle_error *cause,
		      bool daemon_is_gone)
{
	if (conn->tasks.greeting) {
		greeting_lose_daemon(conn, cause);
		return;
	}
	socket_forget(conn);
	delivered_jobs_end(conn);
	LIST_FOR_EACH(struct task, task, &conn->tasks.open, link) {
		task_undo(task);
	}

	/* A socket that outlives its daemon promises another. Without one, none may ever come, but
	 * a daemon that was stopped may be about to be started by hand. */
	bool wants_successor = conn->may_retry && is_worth_a_retry(cause) &&
			       retry_choose(&conn->tasks, daemon_is_gone);
	bool bears_absence =
		wants_successor && conn->tasks.uncollected && error_is(cause, ERROR_STOPPING);
	AUTO_CLOSE int fd =
		wants_successor ? socket_connect(&conn->link.endpoint, 0, NULL) : -ECONNREFUSED;
	struct error err;
	struct task *greeting =
		socket_is_worth_waiting_on(fd, bears_absence)
			? task_new(&conn->tasks.pool, TASK_CALL, OWNER_LIBRARY, &err)
			: NULL;
	daemon_forget(conn, cause, greeting);
	if (greeting) {
		conn->greeting.loss = *cause;
		conn_begin_greeting(conn, fd_release(&fd), greeting, bears_absence);
	}
}
