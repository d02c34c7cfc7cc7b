/* The event loop, the listening socket, and starting and stopping. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include "daemon/log.h"
#include "daemon/loop/conn.h"
#include "daemon/prefetch.h"

#define ACCEPT_RETRY_MS 100

/* Holds a long chain without a call to the allocator. */
#define ZONE_BYTES (512 * KIB)

static const int stop_signals[] = {SIGTERM, SIGINT};

sigset_t server_stop_signals(void)
{
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
		sigaddset(&set, stop_signals[i]);
	return set;
}

static struct server *server_of(const void *handle)
{
	return ((const uv_handle_t *)handle)->loop->data;
}

static void on_prepare(uv_prepare_t *flusher)
{
	engine_flush(server_of(flusher)->engine);
}

static void close_handle(uv_handle_t *handle, void *unused)
{
	(void)unused;
	if (!uv_is_closing(handle))
		uv_close(handle, NULL);
}

static void server_end_if_drained(struct server *server)
{
	if (server->conn_count)
		return;
	name_table_clear(&server->names);
	if (server->names.releasing)
		return;
	/* Closing the handlers restores the default action, which would cut the clean-up short. */
	sigset_t signals = server_stop_signals();
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	uv_walk(&server->loop, close_handle, NULL);
}

static void server_stop_with(struct server *server, const struct error *cause)
{
	bool first = !server->stop_cause.code;
	if (first || cause->code == ERROR_DEVICE_LOST)
		server->stop_cause = *cause;
	if (!first)
		return;
	sd_notify(false, "STOPPING=1");
	uv_timer_stop(&server->accept_timer);
	/* Closing a handle uses its descriptor, so that is closed second. */
	close_handle((uv_handle_t *)&server->listener_poll, NULL);
	listener_close(server->listener);
	LIST_FOR_EACH(struct conn, conn, &server->conns, link) {
		conn_end(conn, cause);
	}
	server_end_if_drained(server);
}

void server_stop(struct server *server, const char *why)
{
	if (server->stop_cause.code)
		return;
	struct error cause;
	error_set(&cause, ERROR_STOPPING, "the daemon is stopping: %s", why);
	log_line(LOG_INFO, "stopping: %s", why);
	server_stop_with(server, &cause);
}

static void on_signal(uv_signal_t *handle, int number)
{
	server_stop(server_of(handle), number == SIGINT ? "SIGINT" : "SIGTERM");
}

static void on_idle_timeout(uv_timer_t *timer)
{
	server_stop(server_of(timer), "idle");
}

static void idle_timer_start(struct server *server)
{
	if (server->config->idle_exit_ms && !server->conn_count && !server->names.published.count)
		uv_timer_start(&server->idle_timer, on_idle_timeout, server->config->idle_exit_ms,
			       0);
}

void server_conn_gone(struct server *server)
{
	server->conn_count--;
	if (server->stop_cause.code)
		server_end_if_drained(server);
	else
		idle_timer_start(server);
}

static void client_turn_away(const struct server *server, int fd)
{
	struct error cause;
	error_set(&cause, ERROR_LIMIT, "the daemon has its limit of %" PRIu64 " connections",
		  server->config->connections);
	struct bytes out = {0};
	reply_closing(&out, &cause);
	send(fd, bytes_data(&out), bytes_size(&out), MSG_NOSIGNAL);
	bytes_done(&out);
	close(fd);
}

static void on_listener(uv_poll_t *poll, int status, int events);

static void on_accept_retry(uv_timer_t *timer)
{
	uv_poll_start(&server_of(timer)->listener_poll, UV_READABLE, on_listener);
}

static void on_listener(uv_poll_t *poll, int status, int events)
{
	(void)events;
	struct server *server = server_of(poll);
	int fd = accept4(server->listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	if (fd >= 0 && server->conn_count >= server->config->connections) {
		client_turn_away(server, fd);
	} else if (fd >= 0) {
		uv_timer_stop(&server->idle_timer);
		conn_start(server, fd);
	}
	/* With no descriptors left the socket stays readable, and trying at once would only spin.
	 */
	if (status < 0 || (fd < 0 && errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)) {
		log_line(LOG_WARNING, "cannot accept a client: %s", strerror(errno));
		uv_poll_stop(poll);
		uv_timer_start(&server->accept_timer, on_accept_retry, ACCEPT_RETRY_MS, 0);
	}
}

void server_retire_finished(struct server *server)
{
	struct list finished, touched;
	engine_take_finished(server->engine, &finished);
	list_init(&touched);

	uint64_t count = 0;
	work_prefetch(LIST_FIRST(struct work, &finished, link));
	LIST_FOR_EACH(struct work, work, &finished, link) {
		work_prefetch(LIST_NEXT(struct work, &finished, &work->link, link));
		count++;
		if (name_release_finish(&server->names, work))
			continue;
		if (work->job_count)
			job_prefetch(work->jobs[0], true);
		struct request *request = CONTAINER_OF(work, struct request, work);
		if (list_empty(&request->conn->touched_link))
			list_append(&touched, &request->conn->touched_link);
		order_retire(request);
	}
	if (engine_lost(server->engine))
		server_stop_with(server, engine_lost(server->engine));
	/* Once for each client, so that many replies share a write. */
	LIST_FOR_EACH(struct conn, conn, &touched, touched_link) {
		list_remove(&conn->touched_link);
		conn_advance(conn);
	}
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

static int handles_start(struct server *server)
{
	uv_loop_t *loop = &server->loop;
	uv_timer_init(loop, &server->accept_timer);
	uv_timer_init(loop, &server->idle_timer);
	uv_idle_init(loop, &server->spinner);
	uv_prepare_init(loop, &server->flusher);
	uv_prepare_start(&server->flusher, on_prepare);
	idle_timer_start(server);

	int status = uv_poll_init(loop, &server->listener_poll, server->listener->fd);
	if (status == 0)
		status = uv_poll_start(&server->listener_poll, UV_READABLE, on_listener);
	if (status == 0)
		status = uv_poll_init(loop, &server->finished_poll,
				      engine_finished_fd(server->engine));
	if (status == 0)
		status = uv_poll_start(&server->finished_poll, UV_READABLE, on_work_finished);
	for (size_t i = 0; i < COUNT_OF(stop_signals) && status == 0; i++) {
		status = uv_signal_init(loop, &server->signals[i]);
		if (status == 0)
			status = uv_signal_start(&server->signals[i], on_signal, stop_signals[i]);
	}
	return status;
}

static void announce_ready(const struct server *server)
{
	const struct device *device = server->device;
	log_line(LOG_INFO, "ready on %s: %s backend, %s", server->listener->path,
		 device->backend->name, device->info.device_name);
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
				.started_ns = now_ns()};
	list_init(&server.conns);
	list_init(&server.polled_conns);
	list_init(&server.turns);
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

	status = handles_start(&server);
	if (status == 0)
		announce_ready(&server);
	else
		server_end_if_drained(&server);
	uv_run(&server.loop, UV_RUN_DEFAULT);
	uv_loop_close(&server.loop);
	msgpack_zone_destroy(&server.zone);
	spares_free(&server);

	if (status < 0)
		return error_set(err, ERROR_SYSTEM, "cannot watch the socket: %s",
				 uv_strerror(status));
	if (server.stop_cause.code != ERROR_DEVICE_LOST)
		return 0;
	*err = server.stop_cause;
	return error_code_status(err->code);
}
