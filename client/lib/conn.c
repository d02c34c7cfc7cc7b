/* A connection's life: greeting a daemon, losing it, forking, closing. */
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "client/lib/internal.h"

#define DEFAULT_GREETING_TIMEOUT_MS 60000
#define KNOWN_FLAGS (GRIDDLE_CONNECT_NO_SPIN | GRIDDLE_CONNECT_NO_RINGS)
#define FIRST_OPTIONS_BYTES (offsetof(struct griddle_options, socket) + sizeof(const char *))

/* Holds the reply to a long chain. The pages that no reply needs are never touched. */
#define ZONE_BYTES (96 * KIB)

/* A daemon heard from this recently is taken to be there, which saves a system call a job. */
#define RECENT_NS (50 * NS_PER_US)

static void regions_disown(struct list *regions, const struct error *failure)
{
	LIST_FOR_EACH(struct region, region, regions, link) {
		region->id = 0;
		if (failure && !region->failure.code)
			region->failure = *failure;
	}
}

static void tasks_abandon(struct griddle_conn *conn, const struct griddle_error *cause)
{
	/* All are marked first, or the later ones would be blamed on the earlier. */
	LIST_FOR_EACH(struct task, task, &conn->tasks, link) {
		if (!task->error.status)
			task->error = *cause;
		task->output_touched |= task->stage != STAGE_QUEUED;
		taint_add_writes(&conn->taints, &task->access, task->serial);
	}
	LIST_FOR_EACH(struct task, task, &conn->tasks, link) {
		task->stage = STAGE_SENT;
		task->unanswered = 0;
		task_settle(conn, task);
	}
}

void conn_disconnect(struct griddle_conn *conn, const struct griddle_error *cause)
{
	pollable_forget_socket(conn);
	rings_close(&conn->rings);
	fd_close(&conn->fd);
	fd_close(&conn->daemon_fd);
	bytes_done(&conn->in);
	bytes_done(&conn->out);
	conn->outgoing_fd = -1;
	conn->frame = (struct frame){0};
	conn->exchange_count = conn->inline_bytes = conn->last_region_id = 0;
	memset(conn->exchanges, 0, sizeof conn->exchanges);

	tasks_abandon(conn, cause);
	window_drop(&conn->window);
	struct error stale;
	error_set(&stale, ERROR_STALE_HANDLE,
		  "this handle is from an earlier daemon, and its memory went with that");
	regions_disown(&conn->handles, &stale);
	regions_disown(&conn->buffers, NULL);
}

void conn_enter(struct griddle_conn *conn)
{
	if (!owner_mark_take_over(&conn->owner))
		return;
	pollable_after_fork(conn);
	copier_forget(conn->copier);
	conn->copier = NULL;

	struct error forked;
	struct griddle_error cause;
	error_set(&forked, ERROR_FORKED,
		  "this job, array or buffer belongs to the process that forked us");
	error_export(&cause, &forked);
	regions_disown(&conn->handles, &forked);
	regions_disown(&conn->buffers, &forked);
	conn_disconnect(conn, &cause);
	LIST_FOR_EACH(struct task, task, &conn->ended, link) {
		task->error = cause;
	}
}

int conn_call(struct griddle_conn *conn, struct call call, uint64_t deadline_ns,
	      struct griddle_error *error)
{
	struct error err;
	struct task *task = task_new(conn, TASK_CALL, OWNER_BLOCKING_CALL, &err);
	if (!task)
		return error_export(error, &err);
	task->call = call;
	task_queue(conn, task);

	int status;
	while ((status = conn_await(conn, task, deadline_ns)) == -EINTR)
		continue;
	if (status < 0) {
		struct griddle_error cause;
		error_set(&err, ERROR_NO_DAEMON,
			  "the daemon on %s did not answer within %" PRIu64 " ms", conn->path,
			  conn->greeting_timeout_ns / NS_PER_MS);
		error_export(&cause, &err);
		cause.status = -ETIMEDOUT;
		conn_disconnect(conn, &cause);
	}
	status = error_copy(error, &task->error);
	task_free(conn, task);
	pollable_update(conn);
	return status;
}

static int hello_take(const msgpack_object *result, void *context, struct error *err)
{
	struct griddle_conn *conn = context;
	const msgpack_object *limits = wire_find(result, "limits");
	uint64_t jobs = wire_find_u64(limits, "jobs_in_flight");
	conn->protocol = wire_find_u64(result, "protocol");
	if (jobs == 0 || conn->protocol == 0)
		return error_set(err, ERROR_BAD_MESSAGE, "the program on %s is not griddled",
				 conn->path);
	conn->max_exchanges = min_u64(jobs, MAX_EXCHANGES);
	conn->max_inline_bytes = wire_find_u64(limits, "bytes_in_flight");
	conn->pinned_bytes = wire_find_u64(limits, "pinned_bytes");
	conn->device_bytes = wire_find_u64(limits, "device_bytes");
	wire_find_text(result, "backend", conn->backend, sizeof conn->backend);
	return 0;
}

/* The reply to hello brings the daemon's pid. SO_PEERCRED would give systemd's. */
static void credentials_ask_for(struct griddle_conn *conn, bool wanted)
{
	int value = conn->greeting = wanted;
	if (conn->fd >= 0)
		setsockopt(conn->fd, SOL_SOCKET, SO_PASSCRED, &value, sizeof value);
}

struct rings_offer {
	struct griddle_conn *conn;
	int memfd;
	struct rings rings;
};

static void rings_offer_put(struct wire_map *params, void *context)
{
	struct rings_offer *offer = context;
	struct stat st = {0};
	fstat(offer->memfd, &st);
	wire_put_u64(params, "inode", st.st_ino);
	offer->conn->outgoing_fd = offer->memfd;
}

static int rings_offer_take(const msgpack_object *result, void *context, struct error *err)
{
	(void)result;
	(void)err;
	struct rings_offer *offer = context;
	offer->conn->rings = offer->rings;
	offer->rings = (struct rings){0};
	return 0;
}

/* The socket serves as well, so this fails only if the connection ends. */
static int rings_ask_for(struct griddle_conn *conn, struct griddle_error *error)
{
	AUTO_CLOSE int memfd = memfd_new("griddle-rings", RINGS_BYTES);
	struct rings_offer offer = {conn, memfd, {0}};
	if (memfd < 0 || !rings_open(&offer.rings, memfd, conn->fd, false))
		return 0;
	int status =
		conn_call(conn, (struct call){"rings", rings_offer_put, rings_offer_take, &offer},
			  now_ns() + conn->greeting_timeout_ns, error);
	rings_close(&offer.rings);
	return conn->fd < 0 ? status : 0;
}

static int conn_greet(struct griddle_conn *conn, int fd, struct griddle_error *error)
{
	conn->fd = fd;
	conn->farewell.status = 0;
	conn->max_exchanges = 1;

	credentials_ask_for(conn, true);
	struct griddle_error cause;
	int status = conn_call(conn, (struct call){"hello", NULL, hello_take, conn},
			       now_ns() + conn->greeting_timeout_ns, &cause);
	credentials_ask_for(conn, false);
	if (status == 0 && conn->wants_rings && conn->protocol >= 2)
		status = rings_ask_for(conn, &cause);

	struct error err;
	if (status == 0 && buffers_attach_again(conn, &err) < 0)
		status = error_export(&cause, &err);
	if (status == 0)
		return 0;
	/* To the caller, a daemon that leaves before greeting is one that was not there. */
	if (status == error_code_status(ERROR_DAEMON_LOST) ||
	    status == error_code_status(ERROR_STOPPING)) {
		error_set(&err, ERROR_NO_DAEMON, "the daemon on %s ended before it answered",
			  conn->path);
		error_export(&cause, &err);
	}
	conn_disconnect(conn, &cause);
	return error_copy(error, &cause);
}

int conn_enter_connected(struct griddle_conn *conn, struct griddle_error *error)
{
	conn_enter(conn);
	/* A daemon that left while we were idle should not cost the next job. */
	if (list_empty(&conn->tasks) && now_ns() - conn->heard_ns > RECENT_NS)
		while (conn_receive(conn))
			continue;
	if (conn->fd >= 0)
		return 0;
	int fd = socket_connect(conn->path, conn->greeting_timeout_ns, error);
	return fd < 0 ? fd : conn_greet(conn, fd, error);
}

static int options_import(struct griddle_options *ours, const struct griddle_options *theirs,
			  struct error *err)
{
	*ours = (struct griddle_options){0};
	int status = theirs ? struct_import(ours, sizeof *ours, FIRST_OPTIONS_BYTES, theirs,
					    "griddle_options", err)
			    : 0;
	if (status == 0 && (ours->flags & ~KNOWN_FLAGS))
		return error_set(err, ERROR_INVALID, "unknown connection flags %#x",
				 ours->flags & ~KNOWN_FLAGS);
	if (status == 0 && ours->reserved)
		return error_set(err, ERROR_INVALID, "griddle_options.reserved must be 0");
	return status;
}

static struct griddle_conn *conn_new(const struct griddle_options *options)
{
	struct griddle_conn *conn = calloc(1, sizeof *conn);
	if (!conn || !msgpack_zone_init(&conn->zone, ZONE_BYTES)) {
		free(conn);
		return NULL;
	}
	conn->greeting_timeout_ns =
		(options->timeout_ms ? options->timeout_ms : DEFAULT_GREETING_TIMEOUT_MS) *
		NS_PER_MS;
	conn->spin_ns = options->flags & GRIDDLE_CONNECT_NO_SPIN ? 0 : default_spin_ns();
	conn->wants_rings = !(options->flags & GRIDDLE_CONNECT_NO_RINGS);
	conn->copy_threads = options->copy_threads;
	owner_mark_init(&conn->owner);
	conn->fd = conn->daemon_fd = conn->outgoing_fd = conn->epoll_fd = conn->ended_fd = -1;
	list_init(&conn->tasks);
	list_init(&conn->ended);
	list_init(&conn->spare_tasks);
	list_init(&conn->buffers);
	list_init(&conn->handles);
	return conn;
}

int griddle_connect(const struct griddle_options *options, struct griddle_conn **ret_conn,
		    struct griddle_error *error)
{
	struct error err;
	struct griddle_options ours;
	if (options_import(&ours, options, &err) < 0)
		return error_export(error, &err);
	struct griddle_conn *conn = conn_new(&ours);
	if (!conn) {
		error_set(&err, ERROR_OUT_OF_MEMORY, "no memory for a connection");
		return error_export(error, &err);
	}

	/* A daemon may be leaving just as we arrive. Its socket is gone by then, so look again. */
	int status = -ECONNREFUSED;
	for (int attempt = 0, fd = 0; attempt < 2 && fd >= 0 && status == -ECONNREFUSED;
	     attempt++) {
		fd = socket_discover(&ours, conn, error);
		status = fd < 0 ? fd : conn_greet(conn, fd, error);
	}
	if (status < 0) {
		griddle_close(conn);
		return status;
	}
	*ret_conn = conn;
	return 0;
}

void griddle_close(struct griddle_conn *conn)
{
	if (!conn)
		return;
	conn_enter(conn);
	/* Closing is not enough while a forked child still has the socket. */
	if (conn->fd >= 0)
		shutdown(conn->fd, SHUT_RDWR);
	conn_disconnect(conn, &(struct griddle_error){.status = -ECANCELED});

	LIST_FOR_EACH(struct task, task, &conn->ended, link) {
		task_free(conn, task);
	}
	list_splice(&conn->buffers, &conn->handles);
	LIST_FOR_EACH(struct region, region, &conn->buffers, link) {
		region_free(region);
	}
	spare_tasks_free(conn);
	owner_mark_done(&conn->owner);
	copier_free(conn->copier);
	fd_close(&conn->epoll_fd);
	fd_close(&conn->ended_fd);
	taint_done(&conn->taints);
	msgpack_zone_destroy(&conn->zone);
	free(conn);
}

const char *griddle_backend(const struct griddle_conn *conn)
{
	return conn->backend;
}
