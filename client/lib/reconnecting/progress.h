/* Moving a connection forward: sending, receiving, keeping deadlines, and waiting. */
#pragma once

#include "client/lib/reconnecting/conn.h"

/* Sends all that can be sent now. */
void conn_push(struct griddle_conn *conn);

/* As conn_push, but may leave a few requests for the next write. */
void conn_push_later(struct griddle_conn *conn);

/* Handles what has arrived, and returns whether anything had. */
bool conn_receive(struct griddle_conn *conn);

/* When there is next something to do that no message will announce; or NO_DEADLINE. */
uint64_t conn_due_ns(const struct griddle_conn *conn);

/* Works until `task` ends, or with NULL until there is one to collect. Returns 0, -EAGAIN at the
 * deadline, or -EINTR. */
int conn_await(struct griddle_conn *conn, const struct task *task, uint64_t deadline_ns);

/* Blocks, through signals, until an OWNER_BLOCKING_CALL task ends. */
void task_await(struct griddle_conn *conn, const struct task *task);
