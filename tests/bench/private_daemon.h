/* A daemon of the benchmark's own, in its scratch folder. Every call exits on an error. */
#pragma once

#include <griddle.h>

#include "tests/bench/bench.h"

struct private_daemon {
	pid_t pid;
	struct path socket;
	struct griddle_conn *conn;
};

/* Starts a daemon and blocks until it is warm. It ends with this process at the latest. */
void private_daemon_start(struct private_daemon *daemon, const struct bench *bench);

/* The same with an empty disk cache, as on a machine that has never run Griddle. */
void private_daemon_start_uncached(struct private_daemon *daemon, const struct bench *bench);

/* One more connection, which the caller closes. */
struct griddle_conn *private_daemon_connect(const struct private_daemon *daemon,
					    uint32_t copy_threads);

/* Frees the connection's buffers, and blocks until the daemon has exited cleanly. */
void private_daemon_stop(struct private_daemon *daemon);

/* Copies the log of the last daemon to standard error, if one was started. */
void private_daemon_show_log(const struct bench *bench);
