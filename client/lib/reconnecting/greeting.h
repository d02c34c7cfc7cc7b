/* Greeting a daemon: hello, and then an offer of rings. No other request goes meanwhile.
 *
 * A daemon answers only once it is warm, and its socket may take no connections for a while, so
 * nothing here blocks: jobs wait behind the greeting while their caller is free to poll, submit and
 * cancel.
 *
 * The functions that return a status fail when the greeting cannot go on. They then give the cause,
 * and their caller must disconnect. */
#pragma once

#include "client/lib/reconnecting/conn.h"

/* Takes a new task that ends with the greeting, and the socket; or a negative number in its place,
 * if the socket is to be tried again. */
int greeting_begin(struct griddle_conn *conn, int fd, struct task *task,
		   struct griddle_error *ret_cause);

/* Forgets the greeting, if there is one, but leaves its task open. */
void greeting_done(struct griddle_conn *conn);

/* The rest are for while a greeting is under way. */

/* Goes on after messages have been handled. */
int greeting_advance(struct griddle_conn *conn, struct griddle_error *ret_cause);

/* Starts over, once the socket has been closed. */
void greeting_redial(struct griddle_conn *conn);

/* When greeting_expire next has something to do. */
uint64_t greeting_due_ns(const struct griddle_conn *conn);

/* Tries the socket again, or gives up on a daemon that is too late. */
int greeting_expire(struct griddle_conn *conn, struct griddle_error *ret_cause);
