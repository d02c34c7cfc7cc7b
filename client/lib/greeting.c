/* Greeting a daemon: hello, and then an offer of rings. No other request goes meanwhile.
 *
 * A daemon answers only once it is warm, and its socket may take no connections for a while, so
 * nothing here blocks: jobs wait behind the greeting while their caller is free to poll, submit and
 * cancel. */
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "client/lib/internal.h"

/* A daemon of this protocol refuses by name the few later keys that we may send. */
#define OLDEST_PROTOCOL 3

#define REDIAL_NS (10 * NS_PER_MS)

static int hello_take(const msgpack_object *result, void *context, struct error *err)
{
	struct griddle_conn *conn = context;
	const msgpack_object *limits = wire_find(result, "limits");
	uint64_t jobs = wire_find_u64(limits, "jobs_in_flight");
	uint64_t protocol = wire_find_u64(result, "protocol");
	if (jobs == 0 || protocol == 0)
		return error_set(err, ERROR_BAD_MESSAGE, "the program on %s is not griddled",
				 conn->path);
	if (protocol < OLDEST_PROTOCOL)
		return error_set(
			err, ERROR_BAD_MESSAGE,
			"the daemon on %s speaks protocol %" PRIu64
			" and libgriddle needs %d or later: upgrade and restart the daemon",
			conn->path, protocol, OLDEST_PROTOCOL);
	conn->max_jobs = min_u64(jobs, MAX_EXCHANGES);
	conn->max_inline_bytes = wire_find_u64(limits, "bytes_in_flight");
	/* The other half is room for the keys and shapes of the longest chain. */
	conn->max_chain_inline_bytes = wire_find_u64(limits, "inline_bytes") / 2;
	conn->pinned_bytes = wire_find_u64(limits, "pinned_bytes");
	conn->device_bytes = wire_find_u64(limits, "device_bytes");
	wire_find_text(result, "backend", conn->backend, sizeof conn->backend);
	return 0;
}

/* The reply to hello brings the daemon's pid. SO_PEERCRED would give systemd's. */
static void credentials_ask_for(struct griddle_conn *conn, int wanted)
{
	setsockopt(conn->fd, SOL_SOCKET, SO_PASSCRED, &wanted, sizeof wanted);
}

static void rings_offer_put(struct wire_map *params, void *context)
{
	struct griddle_conn *conn = context;
	struct stat st = {0};
	fstat(conn->greeting.rings_fd, &st);
	wire_put_u64(params, "inode", st.st_ino);
	conn->outgoing_fd = conn->greeting.rings_fd;
}

static int rings_offer_take(const msgpack_object *result, void *context, struct error *err)
{
	(void)result;
	(void)err;
	struct griddle_conn *conn = context;
	conn->rings = conn->greeting.rings;
	conn->greeting.rings = (struct rings){0};
	return 0;
}

static void greeting_send(struct griddle_conn *conn, struct call call)
{
	conn->greeting.task->call = call;
	conn->greeting.deadline_ns = now_ns() + conn->greeting_timeout_ns;
	call_send(conn, conn->greeting.task);
}

/* Returns false if the socket is to serve instead. */
static bool rings_offer(struct griddle_conn *conn)
{
	struct greeting *greeting = &conn->greeting;
	if (!conn->wants_rings)
		return false;
	greeting->rings_fd = memfd_new("griddle-rings", RINGS_BYTES);
	if (greeting->rings_fd < 0 ||
	    !rings_open(&greeting->rings, greeting->rings_fd, conn->fd, false))
		return false;
	greeting_send(conn, (struct call){"rings", rings_offer_put, rings_offer_take, conn});
	return true;
}

static void hello_send(struct griddle_conn *conn, int fd)
{
	conn->fd = fd;
	credentials_ask_for(conn, true);
	greeting_send(conn, (struct call){"hello", NULL, hello_take, conn});
}

static void rings_offer_withdraw(struct greeting *greeting)
{
	rings_close(&greeting->rings);
	fd_close(&greeting->rings_fd);
}

void greeting_redial(struct griddle_conn *conn)
{
	struct task *task = conn->greeting.task;
	task->unanswered = 0;
	task->cut_short = false;
	task->error.status = 0;
	rings_offer_withdraw(&conn->greeting);
	conn->greeting.redial_ns = now_ns() + REDIAL_NS;
}

void greeting_begin(struct griddle_conn *conn, int fd, struct task *task)
{
	conn->greeting.task = task;
	conn->greeting.deadline_ns = now_ns() + conn->greeting_timeout_ns;
	task->stage = STAGE_MAIN;
	list_append(conn->tasks.next, &task->link);
	if (fd >= 0)
		hello_send(conn, fd);
	else
		greeting_redial(conn);

	struct error err;
	struct griddle_error cause;
	if (buffers_attach_again(conn, &err) < 0) {
		error_export(&cause, &err);
		conn_disconnect(conn, &cause);
	}
}

void greeting_done(struct greeting *greeting)
{
	rings_offer_withdraw(greeting);
	greeting->task = NULL;
	greeting->absence_deadline_ns = 0;
	greeting->loss.status = 0;
}

void greeting_advance(struct griddle_conn *conn)
{
	struct task *task = conn->greeting.task;
	if (task->unanswered)
		return;
	if (task->call.take_result == hello_take) {
		credentials_ask_for(conn, false);
		if (task->error.status) {
			struct griddle_error refusal = task->error;
			conn_disconnect(conn, &refusal);
			return;
		}
		if (rings_offer(conn))
			return;
	}
	/* Without rings the socket serves as well. */
	task->error.status = 0;
	greeting_done(&conn->greeting);
	conn->max_exchanges = conn->farewell.status ? 0 : conn->max_jobs;
	task->stage = STAGE_SENT;
	task_settle(conn, task);
}

uint64_t greeting_due_ns(const struct griddle_conn *conn)
{
	return conn->fd < 0 ? conn->greeting.redial_ns : conn->greeting.deadline_ns;
}

static void socket_try_again(struct griddle_conn *conn)
{
	struct griddle_error cause;
	int fd = socket_connect(conn, 0, &cause);
	uint64_t now = now_ns();
	if (fd >= 0)
		hello_send(conn, fd);
	else if ((fd == -ETIMEDOUT && now < conn->greeting.deadline_ns) ||
		 (fd == -ECONNREFUSED && now < conn->greeting.absence_deadline_ns))
		greeting_redial(conn);
	else
		conn_disconnect(conn, &cause);
}

void greeting_expire(struct griddle_conn *conn)
{
	if (conn->fd < 0) {
		socket_try_again(conn);
		return;
	}
	struct error err;
	struct griddle_error cause;
	error_set(&err, ERROR_NO_DAEMON, "the daemon on %s did not answer within %" PRIu64 " ms",
		  conn->path, conn->greeting_timeout_ns / NS_PER_MS);
	error_export(&cause, &err);
	cause.status = -ETIMEDOUT;
	conn_disconnect(conn, &cause);
}
