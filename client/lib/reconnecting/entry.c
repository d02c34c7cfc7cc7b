/* Forks, connecting again, and calls that block. */
#include "client/lib/reconnecting/entry.h"

#include "client/lib/reconnecting/recovery.h"
#include "client/lib/tasks/ending.h"
#include "client/lib/tasks/queue.h"
#include "client/lib/transport/discover.h"

/* A daemon heard from this recently is taken to be there, which saves a system call a job. */
#define RECENT_NS (50 * NS_PER_US)

void conn_enter(struct griddle_conn *conn)
{
	if (!owner_mark_take_over(&conn->owner))
		return;
	pollable_after_fork(&conn->pollable);
	copier_forget(conn->tasks.copy_threads.copier);
	conn->tasks.copy_threads.copier = NULL;

	struct error forked;
	struct griddle_error cause;
	error_set(&forked, ERROR_FORKED,
		  "this job, array or buffer belongs to the process that forked us");
	error_export(&cause, &forked);
	regions_spoil(&conn->regions, &forked);
	conn_disconnect(conn, &cause);
	LIST_FOR_EACH(struct task, task, &conn->tasks.ended, ended_link) {
		task->error = cause;
	}
}

int task_finish(struct griddle_conn *conn, struct task *task, struct griddle_error *error)
{
	task_await(conn, task);
	int status = error_copy(error, &task->error);
	task_free(&conn->tasks, task);
	conn_leave(conn);
	return status;
}

int conn_call(struct griddle_conn *conn, struct call call, struct griddle_error *error)
{
	struct error err;
	struct task *task = task_new(&conn->tasks.pool, TASK_CALL, OWNER_BLOCKING_CALL, &err);
	if (!task)
		return error_export(error, &err);
	task->call = call;
	task_queue(&conn->tasks, task);
	return task_finish(conn, task, error);
}

int conn_greet(struct griddle_conn *conn, int fd, struct griddle_error *error)
{
	struct error err;
	struct task *task = task_new(&conn->tasks.pool, TASK_CALL, OWNER_BLOCKING_CALL, &err);
	if (!task) {
		close(fd);
		return error_export(error, &err);
	}
	conn_begin_greeting(conn, fd, task, false);
	int status = task_finish(conn, task, error);
	if (status < 0 || conn->link.fd >= 0)
		return status;
	error_set(&err, ERROR_NO_DAEMON, "the daemon on %s ended as it answered",
		  conn->link.endpoint.path);
	return error_export(error, &err);
}

/* A daemon that left while we were idle should not cost the next job. */
static void conn_enter_and_catch_up(struct griddle_conn *conn)
{
	conn_enter(conn);
	const struct task *oldest = LIST_FIRST(struct task, &conn->tasks.open, link);
	bool is_idle = !oldest || oldest->ended_ns;
	if (is_idle ? now_ns() - conn->link.heard_ns > RECENT_NS : conn->tasks.greeting != NULL)
		while (conn_receive(conn))
			continue;
}

int conn_enter_connected(struct griddle_conn *conn, struct griddle_error *error)
{
	conn_enter_and_catch_up(conn);
	if (!conn_is_down(conn))
		return 0;
	int fd = socket_connect(&conn->link.endpoint, conn->greeting_timeout_ns, error);
	return fd < 0 ? fd : conn_greet(conn, fd, error);
}

int conn_enter_connecting(struct griddle_conn *conn, struct griddle_error *error)
{
	conn_enter_and_catch_up(conn);
	if (!conn_is_down(conn))
		return 0;
	struct griddle_error refusal;
	AUTO_CLOSE int fd = socket_connect(&conn->link.endpoint, 0, &refusal);
	if (!socket_is_worth_waiting_on(fd, conn->may_retry))
		return error_copy(error, &refusal);

	struct error err;
	struct task *greeting = task_new(&conn->tasks.pool, TASK_CALL, OWNER_LIBRARY, &err);
	if (!greeting)
		return error_export(error, &err);
	conn_begin_greeting(conn, fd_release(&fd), greeting, conn->may_retry);
	conn_push(conn);
	conn_leave(conn);
	if (!conn_is_down(conn))
		return 0;
	error_set(&err, ERROR_OUT_OF_MEMORY, "no memory to connect again");
	return error_export(error, &err);
}
