/* How a public call begins and ends. It begins by noticing a fork or a lost daemon, and by
 * connecting again if it needs a daemon. */
#pragma once

#include "client/lib/reconnecting/progress.h"

/* Only notices a fork. */
void conn_enter(struct griddle_conn *conn);

/* Also connects again, if need be. */
int conn_enter_connected(struct griddle_conn *conn, struct griddle_error *error);

/* The same for a call that must not block. It only begins to connect, and tasks wait for that. */
int conn_enter_connecting(struct griddle_conn *conn, struct griddle_error *error);

/* Makes griddle_fd's descriptor agree with what the call has done. */
static inline void conn_leave(struct griddle_conn *conn)
{
	if (pollable_is_open(&conn->pollable))
		pollable_update(&conn->pollable, &conn->link, conn_due_ns(conn),
				!list_empty(&conn->tasks.ended));
}

/* Takes a connected socket, and blocks until its daemon has been greeted. */
int conn_greet(struct griddle_conn *conn, int fd, struct griddle_error *error);

/* Blocks until an OWNER_BLOCKING_CALL task ends, frees it, and returns its status. */
int task_finish(struct griddle_conn *conn, struct task *task, struct griddle_error *error);

/* Asks the daemon and blocks for its answer. */
int conn_call(struct griddle_conn *conn, struct call call, struct griddle_error *error);
