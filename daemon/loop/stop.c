/* Stopping: finishing what was accepted, within a limit, and saving the named arrays. */
#include <inttypes.h>
#include <systemd/sd-daemon.h>

#include "daemon/log.h"
#include "daemon/loop/conn.h"

/* Nothing can run on a lost device, and no successor can start until we are gone. */
#define LOST_GRACE_MS 500

/* A client that is downloading a result may be writing it over its input, and would be left with
 * half of each. So it may go on until it has paused for this long. */
#define DOWNLOAD_PAUSE_MS 500

static void close_handle(uv_handle_t *handle, void *unused)
{
	(void)unused;
	if (!uv_is_closing(handle))
		uv_close(handle, NULL);
}

void server_end_if_drained(struct server *server)
{
	if (server_conn_count(server) || server->store.tasks)
		return;
	store_recheck(server);
	if (store_has_unsaved(server)) {
		save_round_begin(server, true);
		return;
	}
	name_table_clear(&server->names);
	if (server->names.releasing)
		return;
	/* Closing the handlers restores the default action, which would cut the clean-up short. */
	sigset_t signals = server_stop_signals();
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	uv_walk(&server->loop, close_handle, NULL);
}

static bool unsaved_array_is_being_written(const struct server *server)
{
	const struct region_list *published = &server->names.published;
	for (size_t i = 0; i < published->count; i++) {
		const struct region_name *name = published->items[i]->name;
		if (!name->is_saved && name->is_being_written)
			return true;
	}
	return false;
}

/* Saving takes as long as it takes, unless the device has stopped. */
static bool saving_goes_on(struct server *server)
{
	uint64_t since_ns = server->store.mover.awaits_since_ns, now = now_ns();
	if (since_ns && now > since_ns + STOP_GRACE_MS * NS_PER_MS)
		return false;
	if (server->store.round.is_running)
		return true;
	store_recheck(server);
	if (!store_has_unsaved(server))
		return false;
	if (!unsaved_array_is_being_written(server) ||
	    now > server->exit_by_ns + server->config->stall_seconds * NS_PER_S)
		save_round_begin(server, true);
	return true;
}

/* Frees nothing, since the device may still be using it. */
static void on_grace_over(uv_timer_t *timer)
{
	struct server *server = server_of(timer);
	uint64_t open_jobs = server->accounts.used[LIMIT_OPEN_JOBS];
	if (server->stop_cause.code == ERROR_DEVICE_LOST)
		exit_for_lost_device(&server->stop_cause);
	if (saving_goes_on(server)) {
		sd_notify(false, "EXTEND_TIMEOUT_USEC=30000000");
		uv_timer_start(timer, on_grace_over, STOP_GRACE_MS, 0);
		return;
	}
	store_give_up(server, "the device does not answer");
	log_entry(LOG_WARNING, (struct log_fields){.event = "stop_forced"},
		  "exiting with %" PRIu64 " jobs unfinished and %" PRIu64
		  " clients still connected",
		  open_jobs, server_conn_count(server));
	_exit(open_jobs || server_failed_to_save(server) ? EXIT_FAILURE : EXIT_SUCCESS);
}

static void on_stop_limit(uv_timer_t *timer)
{
	struct server *server = server_of(timer);
	if (server_conn_count(server))
		log_entry(LOG_WARNING, (struct log_fields){.event = "stop_limit"},
			  "%" PRIu64
			  " s (stop_seconds) have passed, so the jobs that are left are ended",
			  server->config->stop_seconds);
	uv_timer_start(timer, on_grace_over, STOP_GRACE_MS, 0);
	LIST_FOR_EACH(struct conn, conn, &server->conns, link) {
		order_abort_all(conn, ERROR_STOPPING);
		conn_end(conn, &server->stop_cause);
	}
}

void exit_for_lost_device(const struct error *cause)
{
	log_entry(LOG_CRIT, (struct log_fields){.event = "device_lost", .code = cause->code},
		  "exiting, so that a new daemon can start: %s", cause->message);
	_exit(EXIT_FAILURE);
}

bool call_serves_download(const struct call *call, const msgpack_object *method)
{
	const msgpack_object *out = wire_find(call->params, "out");
	if (wire_is_text(method, "copy"))
		return wire_find(wire_find(call->params, "in"), "array") &&
		       !wire_find(out, "name") && !wire_find(out, "array");
	return wire_is_text(method, "release") || wire_is_text(method, "cancel") ||
	       wire_is_text(method, "acknowledge");
}

static bool conn_is_downloading(const struct conn *conn)
{
	LIST_FOR_EACH(struct request, request, &conn->requests, link) {
		if (request->downloads_part)
			return true;
	}
	return now_ns() < conn->downloaded_ns + DOWNLOAD_PAUSE_MS * NS_PER_MS;
}

static void conns_end(uv_timer_t *timer)
{
	struct server *server = server_of(timer);
	LIST_FOR_EACH(struct conn, conn, &server->conns, link) {
		if (!conn_is_downloading(conn) || server->stop_cause.code == ERROR_DEVICE_LOST)
			conn_end(conn, &server->stop_cause);
	}
}

void server_stop_with(struct server *server, const struct error *cause)
{
	enum error_code before = server->stop_cause.code;
	bool is_lost = cause->code == ERROR_DEVICE_LOST;
	if (before == ERROR_DEVICE_LOST || (before && !is_lost))
		return;
	server->stop_cause = *cause;
	if (is_lost)
		store_give_up(server, cause->message);
	uv_timer_start(&server->stop_timer, is_lost ? on_grace_over : on_stop_limit,
		       is_lost ? LOST_GRACE_MS : server->config->stop_seconds * 1000, 0);
	if (before)
		return;
	server->exit_by_ns =
		now_ns() + server->config->stop_seconds * NS_PER_S + STOP_GRACE_MS * NS_PER_MS;
	sd_notify(false, "STOPPING=1");
	accepting_stop(server);
	uv_timer_start(&server->download_timer, conns_end, DOWNLOAD_PAUSE_MS / 4,
		       DOWNLOAD_PAUSE_MS / 4);
	conns_end(&server->download_timer);
	server_end_if_drained(server);
}

void server_stop(struct server *server, const char *why, const struct ucred *client)
{
	if (server->stop_cause.code)
		return;
	struct error cause;
	error_set(&cause, ERROR_STOPPING, "the daemon is stopping: %s", why);
	log_entry(LOG_INFO, (struct log_fields){.event = "stopping", .client = client},
		  "stopping: %s", why);
	server_stop_with(server, &cause);
}
