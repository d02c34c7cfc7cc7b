/* The time between a connection's end and the end of its tasks.
 *
 * An output must not go back to its caller while the daemon may still write it. So the tasks stay
 * open until the daemon is done with them, but nothing here blocks: meanwhile the caller is free to
 * poll, submit and cancel, and deadlines hold. */
#include <sys/socket.h>

#include "client/lib/internal.h"

/* A daemon that has closed its sockets is in its last moments, unless the driver is stuck. */
#define DAEMON_EXIT_TIMEOUT_NS (60 * NS_PER_S)

static void parting_begin(struct griddle_conn *conn, enum parting_kind kind)
{
	conn->parting.kind = kind;
	conn->max_exchanges = 0;
	conn->outgoing_fd = -1;
	bytes_done(&conn->out);
}

void parting_end(struct griddle_conn *conn, bool daemon_is_gone)
{
	struct griddle_error cause = conn->parting.cause;
	conn_lose_daemon(conn, &cause, daemon_is_gone);
}

/* A daemon that died or lost its device may write to shared memory until its process is gone. */
void parting_hang_up(struct griddle_conn *conn)
{
	struct parting *parting = &conn->parting;
	if (parting->kind) {
		parting_end(conn, true);
		return;
	}
	parting->cause = conn->farewell;
	bool lost_device = parting->cause.status == error_code_status(ERROR_DEVICE_LOST);
	if (!lost_device && !conn->closing_heard) {
		struct error err;
		error_set(&err, ERROR_DAEMON_LOST, "the daemon on %s went away", conn->path);
		error_export(&parting->cause, &err);
	}
	bool is_gone = (conn->closing_heard && !lost_device) || list_empty(&conn->tasks) ||
		       conn->greeting.task || daemon_await_exit(conn->daemon_fd, 0);
	if (is_gone || conn->daemon_fd < 0) {
		parting_end(conn, is_gone);
		return;
	}
	pollable_forget_socket(conn);
	rings_close(&conn->rings);
	fd_close(&conn->fd);
	conn->fd = fd_release(&conn->daemon_fd);
	parting->deadline_ns = now_ns() + DAEMON_EXIT_TIMEOUT_NS;
	parting_begin(conn, PARTING_EXIT);
}

static bool daemon_may_write_an_output(const struct griddle_conn *conn)
{
	LIST_FOR_EACH(struct task, task, &conn->tasks, link) {
		if (task->has_sent_write)
			return true;
	}
	return false;
}

/* We cannot go on, but the daemon can: it closes its end once it has finished our jobs. */
void parting_give_up(struct griddle_conn *conn, enum parting_kind kind, const struct error *err)
{
	if (kind <= conn->parting.kind)
		return;
	error_export(&conn->parting.cause, err);
	bool must_wait = daemon_may_write_an_output(conn);
	shutdown(conn->fd, must_wait ? SHUT_WR : SHUT_RDWR);
	if (must_wait)
		parting_begin(conn, kind);
	else
		parting_end(conn, true);
}

bool parting_receive(struct griddle_conn *conn)
{
	if (conn->parting.kind == PARTING_EXIT) {
		if (!daemon_await_exit(conn->fd, 0))
			return false;
	} else {
		char ignored[4096];
		if (rings_are_open(&conn->rings))
			rings_discard_input(&conn->rings);
		ssize_t size = recv(conn->fd, ignored, sizeof ignored, MSG_DONTWAIT);
		if (size > 0 || (size < 0 && errno == EAGAIN))
			return size > 0;
	}
	parting_end(conn, true);
	return true;
}
