/* The loop thread: accepts clients and serves them until it is told to stop. */
#pragma once

#include <signal.h>
#include <sys/socket.h>
#include <uv.h>

#include "daemon/device.h"
#include "daemon/engine/engine.h"
#include "daemon/listener.h"
#include "daemon/loop/latency.h"
#include "daemon/loop/store.h"

/* After stop_seconds, for running jobs to end and clients to read. */
#define STOP_GRACE_MS 2000

struct audit {
	uint64_t period_end_ns, entries;
};

#define STOP_SIGNAL_COUNT 7

struct server {
	const struct config *config;
	const struct device *device;
	struct engine *engine;
	struct listener *listener;

	uv_loop_t loop;
	uv_poll_t listener_poll, finished_poll;
	uv_signal_t signals[STOP_SIGNAL_COUNT];
	uv_timer_t accept_timer, idle_timer, stop_timer, watchdog_timer, reach_timer,
		download_timer;
	uv_fs_event_t reach_watch;
	bool is_unreachable;
	uv_prepare_t flusher;
	uv_idle_t spinner, resumer;
	int spare_fd; /* given up to tell a client that there is no other */
	uint64_t active_ns, socket_active_ns, expected_until_ns;
	struct list polled_conns; /* those whose rings are polled, and that will not wake us */

	struct list conns;
	struct list touched_conns; /* that must be advanced */
	bool had_crowd;            /* since the heap was last trimmed */
	struct account_table accounts;
	uint64_t round; /* of the loop */
	struct list deferred_accounts;
	struct name_table names;
	struct store store;
	struct list stop_requests; /* that wait for the arrays to be saved */
	uint64_t stop_asked_ns;    /* by the first of those */
	struct list turns; /* the requests that use named arrays and are ready or running, oldest
			      first */
	msgpack_zone zone; /* holds the message being handled */
	struct error stop_cause; /* has a code once we are stopping */
	uint64_t exit_by_ns;     /* likewise */
	bool stop_is_forced;

	/* Jobs are large and mostly empty, so clearing a used one is far quicker than a new one. */
	struct job *spare_jobs[MAX_CHAIN_STEPS];
	size_t spare_job_count;
	/* Of single jobs. They keep their small arrays, so that the next needs no allocation. */
	struct list spare_requests;
	size_t spare_request_count;

	char instance[33];
	uint64_t started_ns;
	uint64_t jobs_done, jobs_failed, connections_made, connections_refused;
	struct latency latency, queueing; /* of the jobs that succeeded */
	struct audit audits[16]; /* by uid, so that one user cannot use up the others' entries */
	enum engine_health health;
};

static inline struct server *server_of(const void *handle)
{
	return ((const uv_handle_t *)handle)->loop->data;
}

static inline uint64_t server_conn_count(const struct server *server)
{
	return server->accounts.used[LIMIT_CONNECTIONS];
}

/* A forced stop accepts the loss of what cannot be saved. */
static inline bool server_failed_to_save(const struct server *server)
{
	return server->store.names_lost && !server->stop_is_forced;
}

sigset_t server_stop_signals(void);

/* Reports readiness and serves. Returns 0 after a clean stop, or the error that lost the device or
 * arrays. A stop that takes too long ends the process, until the caller has cleaned up and called
 * exit_deadline_cancel. The stop signals must be blocked in every thread. */
int server_run(const struct config *config, const struct device *device, struct engine *engine,
	       struct listener *listener, struct error *err);

/* Answers the work that the engine has finished. */
void server_retire_finished(struct server *server);

/* Call after a connection has left `conns`. */
void server_conn_gone(struct server *server);

/* accept.c */
int accepting_start(struct server *server);
void accepting_stop(struct server *server);

/* stop.c: accepts nothing more. server_run returns once the accepted work is finished and answered.
 * `client` asked for it, or is NULL. */
void server_stop(struct server *server, const char *why, const struct ucred *client);
void server_stop_with(struct server *server, const struct error *cause);
void server_end_if_drained(struct server *server);
/* Call when one of the store's tasks has ended. */
void server_note_task_done(struct server *server);
/* Calls into a lost device can hang, so the kernel cleans up after it. */
_Noreturn void exit_for_lost_device(const struct error *cause);

/* stop_call.c */
/* Call when a request that changes names has ended. */
void stop_go_on(struct server *server);
/* Call when a round of saving has. */
void server_note_saved(struct server *server);

/* reach.c */
void reach_watch_start(struct server *server);
void reach_check(struct server *server);

/* watchdog.c */
void watchdog_start(struct server *server);

/* audit.c: `client` may be NULL */
void audit_error(struct server *server, const char *event, const struct ucred *client,
		 const struct error *err);
