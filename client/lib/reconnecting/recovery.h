/* What becomes of the open tasks when a daemon is lost, and looking for its successor. */
#pragma once

#include "client/lib/reconnecting/conn.h"

/* Fails every open task and forgets the daemon, without touching the caller's memory. */
void conn_disconnect(struct griddle_conn *conn, const struct griddle_error *cause);

/* The same, once the daemon is done with us, but some jobs may go on to a successor. */
void conn_lose_daemon(struct griddle_conn *conn, const struct griddle_error *cause,
		      bool daemon_is_gone);

/* Whether jobs should wait, given the result of a socket_connect that did not block. With
 * `bears_absence` they wait a while even if nobody listens. */
bool socket_is_worth_waiting_on(int fd, bool bears_absence);

/* As greeting_begin, but a failure disconnects. */
void conn_begin_greeting(struct griddle_conn *conn, int fd, struct task *task, bool bears_absence);
