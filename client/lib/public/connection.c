/* The calls that open and close a connection. */
#include <sys/socket.h>

#include "client/lib/public/abi.h"
#include "client/lib/reconnecting/entry.h"
#include "client/lib/reconnecting/recovery.h"
#include "client/lib/tasks/ending.h"
#include "client/lib/transport/discover.h"

#define DEFAULT_GREETING_TIMEOUT_MS 60000
#define KNOWN_FLAGS (GRIDDLE_CONNECT_NO_SPIN | GRIDDLE_CONNECT_NO_RINGS | GRIDDLE_CONNECT_NO_RETRY)

static int options_import(struct griddle_options *ours, const struct griddle_options *theirs,
			  struct error *err)
{
	*ours = (struct griddle_options){0};
	int status = theirs ? STRUCT_IMPORT(griddle_options, ours, theirs, err) : 0;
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
	if (!conn || !link_init(&conn->link)) {
		free(conn);
		return NULL;
	}
	conn->greeting_timeout_ns =
		(options->timeout_ms ? options->timeout_ms : DEFAULT_GREETING_TIMEOUT_MS) *
		NS_PER_MS;
	conn->spin_ns = options->flags & GRIDDLE_CONNECT_NO_SPIN ? 0 : default_spin_ns();
	conn->wants_rings = !(options->flags & GRIDDLE_CONNECT_NO_RINGS);
	conn->may_retry = !(options->flags & GRIDDLE_CONNECT_NO_RETRY);
	owner_mark_init(&conn->owner);
	conn->greeting.rings_fd = -1;
	pollable_init(&conn->pollable);
	conn->requests.link = &conn->link;
	regions_init(&conn->regions);
	tasks_init(&conn->tasks, &conn->requests, &conn->regions);
	conn->tasks.copy_threads =
		(struct copy_threads){options->copy_threads, conn->spin_ns, NULL};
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
		fd = socket_discover(&ours, conn->greeting_timeout_ns, &conn->link.endpoint, error);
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
	if (conn->link.fd >= 0)
		shutdown(conn->link.fd, SHUT_RDWR);
	conn_disconnect(conn, &(struct griddle_error){.status = -ECANCELED});

	LIST_FOR_EACH(struct task, task, &conn->tasks.ended, ended_link) {
		task_free(&conn->tasks, task);
	}
	tasks_done(&conn->tasks);
	regions_done(&conn->regions);
	owner_mark_done(&conn->owner);
	pollable_done(&conn->pollable);
	link_done(&conn->link);
	free(conn);
}

const char *griddle_backend(const struct griddle_conn *conn)
{
	return conn->requests.daemon.backend;
}

int griddle_fd(struct griddle_conn *conn)
{
	conn_enter(conn);
	int status = pollable_is_open(&conn->pollable) ? 0 : pollable_open(&conn->pollable);
	conn_leave(conn);
	return status < 0 ? status : conn->pollable.epoll_fd;
}

int griddle_limit(const struct griddle_conn *conn, const char *name, uint64_t *ret_value)
{
	const struct daemon_facts *facts = &conn->requests.daemon;
	for (unsigned i = 0; name && i < facts->limit_count; i++) {
		if (strcmp(name, facts->limits[i].name) == 0) {
			*ret_value = facts->limits[i].value;
			return 0;
		}
	}
	return -ENOENT;
}
