/* The loop that runs inside every call that sends or waits. */
#include "client/lib/reconnecting/progress.h"

#include "client/lib/reconnecting/greeting.h"
#include "client/lib/reconnecting/parting.h"
#include "client/lib/reconnecting/recovery.h"
#include "client/lib/tasks/interrupt.h"
#include "client/lib/tasks/receive.h"
#include "client/lib/tasks/send.h"

/* Enough requests to make a write's cost small, and few enough that the daemon works on them while
 * the caller submits more. */
#define MAX_HELD_BYTES (8 * KIB)

void conn_push(struct griddle_conn *conn)
{
	if (conn->link.fd < 0)
		return;
	/* Writing can make room for more, and the daemon would never ask for it. */
	for (bool blocked = true; blocked && !conn->link.out.failed;) {
		blocked = tasks_send(&conn->tasks);
		link_flush(&conn->link);
		blocked &= bytes_size(&conn->link.out) == 0;
	}
	if (conn->link.out.failed || conn->tasks.taints.failed) {
		struct error err;
		error_set(&err, ERROR_OUT_OF_MEMORY,
			  "no memory or descriptors left to send a request");
		conn->tasks.taints.failed = false;
		parting_give_up(conn, PARTING_MUTE, &err);
	}
}

void conn_push_later(struct griddle_conn *conn)
{
	if (conn->link.fd < 0)
		return;
	if (tasks_send(&conn->tasks) || bytes_size(&conn->link.out) >= MAX_HELD_BYTES ||
	    conn->link.out.failed || conn->tasks.taints.failed)
		conn_push(conn);
}

static void input_handle(struct griddle_conn *conn)
{
	struct error err;
	struct griddle_error cause;
	if (tasks_receive(&conn->tasks, &err) < 0)
		parting_give_up(conn, PARTING_DEAF, &err);
	else if (conn->tasks.greeting && greeting_advance(conn, &cause) < 0)
		conn_disconnect(conn, &cause);
}

/* Returns whether anything happened. */
static bool event_handle(struct griddle_conn *conn, enum link_event event)
{
	if (event == LINK_INPUT) {
		input_handle(conn);
	} else if (event == LINK_CLOSED) {
		parting_hang_up(conn);
	} else if (event == LINK_NO_MEMORY) {
		struct error err;
		error_set(&err, ERROR_OUT_OF_MEMORY, "no memory to read a reply");
		parting_give_up(conn, PARTING_DEAF, &err);
	}
	return event != LINK_QUIET;
}

static bool ring_receive(struct griddle_conn *conn)
{
	return conn->parting.kind != PARTING_DEAF &&
	       event_handle(conn, link_read_ring(&conn->link));
}

bool conn_receive(struct griddle_conn *conn)
{
	if (conn->parting.kind >= PARTING_DEAF)
		return parting_receive(conn);
	return event_handle(conn, link_read(&conn->link));
}

static bool wait_is_over(const struct griddle_conn *conn, const struct task *task)
{
	return conn_is_down(conn) || (task ? task->ended_ns != 0 : !list_empty(&conn->tasks.ended));
}

/* When a daemon that is coming or going has taken too long. */
static uint64_t daemon_due_ns(const struct griddle_conn *conn)
{
	if (conn->tasks.greeting)
		return greeting_due_ns(conn);
	return conn->parting.kind == PARTING_EXIT ? conn->parting.deadline_ns : NO_DEADLINE;
}

uint64_t conn_due_ns(const struct griddle_conn *conn)
{
	return min_u64(conn->tasks.due_ns, daemon_due_ns(conn));
}

/* A daemon is given up on only once all that it has said has been read. */
static void conn_expire(struct griddle_conn *conn, uint64_t now, bool has_read_all)
{
	if (now >= conn->tasks.due_ns)
		tasks_expire(&conn->tasks);
	if (has_read_all && now >= daemon_due_ns(conn)) {
		struct griddle_error cause;
		if (!conn->tasks.greeting)
			parting_end(conn, false);
		else if (greeting_expire(conn, &cause) < 0)
			conn_disconnect(conn, &cause);
	}
	conn_push(conn);
}

int conn_await(struct griddle_conn *conn, const struct task *task, uint64_t deadline_ns)
{
	conn_push(conn);
	uint64_t active_ns = 0;
	/* With rings, the socket is read only before we give up or sleep, and after. */
	for (bool spins =
		     conn->spin_ns && rings_are_open(&conn->link.rings) && !conn->link.rings.sleeps;
	     !wait_is_over(conn, task);) {
		rings_wake(&conn->link.rings);
		bool received = spins ? ring_receive(conn) : conn_receive(conn);
		conn_push(conn);
		if (wait_is_over(conn, task))
			break;
		uint64_t now = now_ns();
		if (now >= conn_due_ns(conn)) {
			conn_expire(conn, now, !received);
			if (wait_is_over(conn, task))
				break;
		}
		if (received || !active_ns)
			active_ns = now;
		bool is_tired = now - active_ns >= conn->spin_ns;
		if (spins) {
			spins = !is_tired && now < deadline_ns;
			spin_pause();
			continue;
		}
		if (now >= deadline_ns)
			return -EAGAIN;
		spins = !is_tired && rings_are_open(&conn->link.rings);
		short events = is_tired ? link_prepare_sleep(&conn->link) : 0;
		uint64_t wake_ns = min_u64(deadline_ns, conn_due_ns(conn));
		if (events && fd_await(conn->link.fd, events, wake_ns) == -EINTR)
			return -EINTR;
	}
	return 0;
}

void task_await(struct griddle_conn *conn, const struct task *task)
{
	while (conn_await(conn, task, NO_DEADLINE) < 0)
		continue;
}
