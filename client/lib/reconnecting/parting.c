/* Waiting until a daemon can no longer write to our memory. */
#include "client/lib/reconnecting/parting.h"

#include <sys/socket.h>

#include "client/lib/reconnecting/recovery.h"

/* A daemon that has closed its sockets is in its last moments, unless the driver is stuck. */
#define DAEMON_EXIT_TIMEOUT_NS (60 * NS_PER_S)

static void parting_begin(struct griddle_conn *conn, enum parting_kind kind)
{
	conn->parting.kind = kind;
	conn->requests.max_open = 0;
	conn->requests.is_mute = true;
	conn->link.outgoing_fd = -1;
	bytes_done(&conn->link.out);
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
	parting->cause = conn->requests.farewell;
	bool lost_device = parting->cause.status == error_code_status(ERROR_DEVICE_LOST);
	if (!lost_device && !conn->requests.closing_heard) {
		struct error err;
		error_set(&err, ERROR_DAEMON_LOST, "the daemon on %s went away",
			  conn->link.endpoint.path);
		error_export(&parting->cause, &err);
	}
	bool is_gone = (conn->requests.closing_heard && !lost_device) ||
		       list_empty(&conn->tasks.open) || conn->tasks.greeting ||
		       daemon_await_exit(conn->link.daemon_fd, 0);
	if (is_gone || conn->link.daemon_fd < 0) {
		parting_end(conn, is_gone);
		return;
	}
	pollable_forget_socket(&conn->pollable, &conn->link);
	rings_close(&conn->link.rings);
	fd_close(&conn->link.fd);
	conn->link.fd = fd_release(&conn->link.daemon_fd);
	parting->deadline_ns = now_ns() + DAEMON_EXIT_TIMEOUT_NS;
	parting_begin(conn, PARTING_EXIT);
}

static bool daemon_may_write_an_output(const struct griddle_conn *conn)
{
	LIST_FOR_EACH(struct task, task, &conn->tasks.open, link) {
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
	shutdown(conn->link.fd, must_wait ? SHUT_WR : SHUT_RDWR);
	if (must_wait)
		parting_begin(conn, kind);
	else
		parting_end(conn, true);
}

bool parting_receive(struct griddle_conn *conn)
{
	if (conn->parting.kind == PARTING_EXIT) {
		if (!daemon_await_exit(conn->link.fd, 0))
			return false;
	} else {
		char ignored[4096];
		if (rings_are_open(&conn->link.rings))
			rings_discard_input(&conn->link.rings);
		ssize_t size = recv(conn->link.fd, ignored, sizeof ignored, MSG_DONTWAIT);
		if (size > 0 || (size < 0 && errno == EAGAIN))
			return size > 0;
	}
	parting_end(conn, true);
	return true;
}
