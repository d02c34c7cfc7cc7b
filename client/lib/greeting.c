/* Greeting a daemon: hello, and then an offer of rings. No other request goes meanwhile.
 *
 * A daemon answers only once it is warm, so nothing here blocks: jobs that are to be retried wait
 * behind the greeting while their caller is free to poll, submit and cancel. */
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "client/lib/internal.h"

/* A daemon of this protocol refuses by name the few later keys that we may send. */
#define OLDEST_PROTOCOL 3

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

void greeting_begin(struct griddle_conn *conn, int fd, struct task *task)
{
	conn->fd = fd;
	conn->greeting.task = task;
	task->stage = STAGE_MAIN;
	list_append(conn->tasks.next, &task->link);
	credentials_ask_for(conn, true);
	greeting_send(conn, (struct call){"hello", NULL, hello_take, conn});

	struct error err;
	struct griddle_error cause;
	if (buffers_attach_again(conn, &err) < 0) {
		error_export(&cause, &err);
		conn_disconnect(conn, &cause);
	}
}

void greeting_done(struct greeting *greeting)
{
	rings_close(&greeting->rings);
	fd_close(&greeting->rings_fd);
	greeting->task = NULL;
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

uint64_t greeting_next_deadline_ns(const struct griddle_conn *conn)
{
	uint64_t deadline_ns = conn->greeting.deadline_ns;
	LIST_FOR_EACH(struct task, task, &conn->tasks, link) {
		if (task->kind == TASK_JOB)
			deadline_ns =
				min_u64(deadline_ns, task->error.status ? task->submitted_ns
									: task_deadline_ns(task));
	}
	return deadline_ns;
}

void greeting_expire(struct griddle_conn *conn)
{
	uint64_t now = now_ns();
	LIST_FOR_EACH(struct task, task, &conn->tasks, link) {
		if (now >= task_deadline_ns(task))
			task_fail_with(conn, task, ERROR_TIMED_OUT,
				       "the job did not start in time: its daemon was lost, and "
				       "the next is not ready");
		if (task->kind == TASK_JOB && task->error.status) {
			task->stage = STAGE_SENT;
			task_settle(conn, task);
		}
	}
	if (now < conn->greeting.deadline_ns)
		return;
	struct error err;
	struct griddle_error cause;
	error_set(&err, ERROR_NO_DAEMON, "the daemon on %s did not answer within %" PRIu64 " ms",
		  conn->path, conn->greeting_timeout_ns / NS_PER_MS);
	error_export(&cause, &err);
	cause.status = -ETIMEDOUT;
	conn_disconnect(conn, &cause);
}
