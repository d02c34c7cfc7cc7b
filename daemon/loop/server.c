/* The event loop: starting it, and what wakes it besides clients. */
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <systemd/sd-daemon.h>

#include "daemon/exit_deadline.h"
#include "daemon/log.h"
#include "daemon/loop/conn.h"
#include "daemon/prefetch.h"

/* Holds a long chain without a call to the allocator. */
#define ZONE_BYTES (512 * KIB)

/* Fewer connections at once leave too little behind to be worth a walk through the heap. */
#define CROWD_CONNECTIONS 16

/* Batch schedulers and power monitors warn with the last four, which would otherwise kill us. */
static const struct {
	int number;
	const char *name;
} stop_signals[STOP_SIGNAL_COUNT] = {
	{SIGTERM, "SIGTERM"}, {SIGINT, "SIGINT"},   {SIGHUP, "SIGHUP"}, {SIGUSR1, "SIGUSR1"},
	{SIGUSR2, "SIGUSR2"}, {SIGXCPU, "SIGXCPU"}, {SIGPWR, "SIGPWR"},
};

/* As under nohup. A shell ignores SIGINT for all that it starts in the background. */
static bool is_to_be_ignored(int number)
{
	struct sigaction action;
	return number != SIGTERM && number != SIGINT && sigaction(number, NULL, &action) == 0 &&
	       action.sa_handler == SIG_IGN;
}

sigset_t server_stop_signals(void)
{
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
		if (!is_to_be_ignored(stop_signals[i].number))
			sigaddset(&set, stop_signals[i].number);
	return set;
}

static void on_prepare(uv_prepare_t *flusher)
{
	slices_begin_round(server_of(flusher));
	engine_flush(server_of(flusher)->engine);
}

static void on_signal(uv_signal_t *handle, int number)
{
	(void)number;
	struct server *server = server_of(handle);
	server_stop(server, stop_signals[handle - server->signals].name, NULL);
}

static void on_idle_timeout(uv_timer_t *timer)
{
	if (!name_table_holds_memory(&server_of(timer)->names))
		server_stop(server_of(timer), "idle", NULL);
}

static void idle_timer_start(struct server *server)
{
	if (server->config->idle_exit_ms && !server_conn_count(server) &&
	    !name_table_holds_memory(&server->names))
		uv_timer_start(&server->idle_timer, on_idle_timeout, server->config->idle_exit_ms,
			       0);
}

/* malloc would keep for good what a crowd's connections had. Giving it back takes milliseconds, so
 * it waits until there is no client to delay. */
static void heap_trim_after_crowd(struct server *server)
{
	server->had_crowd |= server_conn_count(server) >= CROWD_CONNECTIONS;
	if (!server->had_crowd || server_conn_count(server))
		return;
	server->had_crowd = false;
	malloc_trim(0);
}

void server_conn_gone(struct server *server)
{
	heap_trim_after_crowd(server);
	if (server->stop_cause.code)
		server_end_if_drained(server);
	else
		idle_timer_start(server);
}

void server_note_task_done(struct server *server)
{
	server->store.tasks--;
	if (server->stop_cause.code)
		server_end_if_drained(server);
	else
		idle_timer_start(server);
}

void server_retire_finished(struct server *server)
{
	struct list finished;
	engine_take_finished(server->engine, &finished);

	uint64_t count = 0;
	work_prefetch(LIST_FIRST(struct work, &finished, link));
	LIST_FOR_EACH(struct work, work, &finished, link) {
		work_prefetch(LIST_NEXT(struct work, &finished, &work->link, link));
		if (name_release_finish(&server->names, work) || load_note_room(server, work)) {
			count++;
			continue;
		}
		if (work->job_count)
			job_prefetch(work->jobs[0], true);
		struct request *request = CONTAINER_OF(work, struct request, work);
		conn_touch(request->conn);
		count += order_finish(request);
	}
	if (engine_lost(server->engine))
		server_stop_with(server, engine_lost(server->engine));
	/* Once for each client, so that many replies share a write. */
	conns_advance_touched(server);
	engine_settle(server->engine, count);
	spin_note_activity(server);
	if (server->stop_cause.code)
		server_end_if_drained(server);
}

static void on_work_finished(uv_poll_t *poll, int status, int events)
{
	(void)status;
	(void)events;
	struct server *server = server_of(poll);
	eventfd_read(engine_finished_fd(server->engine), &(eventfd_t){0});
	server_retire_finished(server);
}

static int instance_choose(struct server *server, struct error *err)
{
	uint64_t bits[2];
	if (getrandom(bits, sizeof bits, 0) != sizeof bits)
		return error_set_errno(err, ERROR_SYSTEM, "cannot choose an instance id");
	snprintf(server->instance, sizeof server->instance, "%016" PRIx64 "%016" PRIx64, bits[0],
		 bits[1]);
	/* So that an earlier daemon's versions are refused. */
	server->names.last_version = bits[0] >> 2;
	return 0;
}

static int handles_start(struct server *server, struct error *err)
{
	uv_loop_t *loop = &server->loop;
	uv_timer_init(loop, &server->stop_timer);
	uv_timer_init(loop, &server->download_timer);
	uv_timer_init(loop, &server->idle_timer);
	uv_idle_init(loop, &server->spinner);
	uv_idle_init(loop, &server->resumer);
	uv_prepare_init(loop, &server->flusher);
	uv_prepare_start(&server->flusher, on_prepare);
	idle_timer_start(server);
	watchdog_start(server);
	reach_watch_start(server);

	int status = accepting_start(server);
	if (status == 0)
		status = uv_poll_init(loop, &server->finished_poll,
				      engine_finished_fd(server->engine));
	if (status == 0)
		status = uv_poll_start(&server->finished_poll, UV_READABLE, on_work_finished);
	for (size_t i = 0; i < COUNT_OF(stop_signals) && status == 0; i++) {
		status = uv_signal_init(loop, &server->signals[i]);
		if (status == 0 && !is_to_be_ignored(stop_signals[i].number))
			status = uv_signal_start(&server->signals[i], on_signal,
						 stop_signals[i].number);
	}
	return status < 0 ? error_set(err, ERROR_SYSTEM, "cannot watch the socket: %s",
				      uv_strerror(status))
			  : 0;
}

static void announce_ready(const struct server *server)
{
	const struct device *device = server->device;
	log_entry(LOG_INFO, (struct log_fields){.event = "ready"}, "ready on %s: %s backend, %s",
		  server->listener->path, device->backend->name, device->info.device_name);
	sd_notifyf(false, "READY=1\nSTATUS=%s backend, %s", device->backend->name,
		   device->info.device_name);
	sigset_t signals = server_stop_signals();
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

int server_run(const struct config *config, const struct device *device, struct engine *engine,
	       struct listener *listener, struct error *err)
{
	struct server server = {.config = config,
				.device = device,
				.engine = engine,
				.listener = listener,
				.spare_fd = -1,
				.accounts = {config, engine},
				.started_ns = now_ns()};
	list_init(&server.conns);
	list_init(&server.touched_conns);
	list_init(&server.accounts.accounts);
	list_init(&server.deferred_accounts);
	list_init(&server.polled_conns);
	list_init(&server.turns);
	list_init(&server.stop_requests);
	store_init(&server.store);
	list_init(&server.spare_requests);
	server.names.engine = engine;
	int status = instance_choose(&server, err);
	if (status < 0)
		return status;
	status = uv_loop_init(&server.loop);
	if (status < 0)
		return error_set(err, ERROR_SYSTEM, "cannot make an event loop: %s",
				 uv_strerror(status));
	server.loop.data = &server;
	must_have(msgpack_zone_init(&server.zone, ZONE_BYTES) ? &server.zone : NULL);

	status = handles_start(&server, err);
	if (status == 0)
		status = store_open(&server, err);
	if (status == 0)
		announce_ready(&server);
	else
		server_end_if_drained(&server);
	uv_run(&server.loop, UV_RUN_DEFAULT);
	uv_loop_close(&server.loop);
	msgpack_zone_destroy(&server.zone);
	spares_free(&server);
	fd_close(&server.spare_fd);

	store_close(&server.store);
	if (server.stop_cause.code == ERROR_DEVICE_LOST) {
		*err = server.stop_cause;
		return error_code_status(err->code);
	}
	if (status == 0)
		exit_deadline_set(max_u64(server.exit_by_ns, now_ns() + STOP_GRACE_MS * NS_PER_MS));
	mover_done(&server.store.mover);
	if (status == 0 && server_failed_to_save(&server))
		return error_set(err, ERROR_CANNOT_SAVE,
				 "%" PRIu64 " named arrays could not be saved",
				 server.store.names_lost);
	return status;
}
