/* The time between a connection's end and the end of its tasks.
 *
 * An output must not go back to its caller while the daemon may still write it. So the tasks stay
 * open until the daemon is done with them, but nothing here blocks: meanwhile the caller is free to
 * poll, submit and cancel, and deadlines hold. */
#pragma once

#include "client/lib/reconnecting/conn.h"

/* Begins a parting because the daemon has closed its end. */
void parting_hang_up(struct griddle_conn *conn);

/* Begins a parting because we cannot go on. The kind is PARTING_MUTE or PARTING_DEAF. */
void parting_give_up(struct griddle_conn *conn, enum parting_kind kind, const struct error *err);

/* Takes the place of reading the link from PARTING_DEAF on. Returns whether anything happened. */
bool parting_receive(struct griddle_conn *conn);

void parting_end(struct griddle_conn *conn, bool daemon_is_gone);
