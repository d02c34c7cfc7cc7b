/* The requests of a greeting, and trying a socket again. */
#include "client/lib/reconnecting/greeting.h"

#include <inttypes.h>

#include "client/lib/reconnecting/retry.h"
#include "client/lib/tasks/ending.h"
#include "client/lib/tasks/exchange.h"
#include "client/lib/tasks/queue.h"
#include "client/lib/transport/discover.h"
#include "client/lib/transport/memfd.h"

#define REDIAL_NS (10 * NS_PER_MS)

static int hello_take(const msgpack_object *result, void *context, struct error *err)
{
	struct griddle_conn *conn = context;
	return hello_read(result, conn->link.endpoint.path, &conn->requests.daemon, err);
}

static void rings_offer_put(struct wire_map *params, void *context)
{
	struct griddle_conn *conn = context;
	wire_put_u64(params, "inode", memfd_inode(conn->greeting.rings_fd));
	conn->link.outgoing_fd = conn->greeting.rings_fd;
}

static int rings_offer_take(const msgpack_object *result, void *context, struct error *err)
{
	(void)result;
	(void)err;
	struct griddle_conn *conn = context;
	conn->link.rings = conn->greeting.rings;
	conn->greeting.rings = (struct rings){0};
	return 0;
}

static void greeting_send(struct griddle_conn *conn, struct call call)
{
	conn->tasks.greeting->call = call;
	conn->greeting.deadline_ns = now_ns() + conn->greeting_timeout_ns;
	call_send(&conn->tasks, conn->tasks.greeting);
}

/* Returns false if the socket is to serve instead. */
static bool rings_offer(struct griddle_conn *conn)
{
	struct greeting *greeting = &conn->greeting;
	if (!conn->wants_rings)
		return false;
	greeting->rings_fd = memfd_new("griddle-rings", RINGS_BYTES);
	if (greeting->rings_fd < 0 ||
	    !rings_open(&greeting->rings, greeting->rings_fd, conn->link.fd, false))
		return false;
	greeting_send(conn, (struct call){"rings", rings_offer_put, rings_offer_take, conn});
	return true;
}

static void hello_send(struct griddle_conn *conn, int fd)
{
	conn->link.fd = fd;
	link_ask_for_sender(&conn->link, true);
	greeting_send(conn, (struct call){"hello", NULL, hello_take, conn});
}

static void rings_offer_withdraw(struct greeting *greeting)
{
	rings_close(&greeting->rings);
	fd_close(&greeting->rings_fd);
}

void greeting_redial(struct griddle_conn *conn)
{
	struct task *task = conn->tasks.greeting;
	task->unanswered = 0;
	task->cut_short = false;
	task->error.status = 0;
	rings_offer_withdraw(&conn->greeting);
	conn->greeting.redial_ns = now_ns() + REDIAL_NS;
}

static int buffers_attach_again(struct griddle_conn *conn, struct error *err)
{
	LIST_FOR_EACH(struct region, buffer, &conn->regions.buffers, link) {
		if (buffer->failure.code == ERROR_FORKED ||
		    !(buffer->data || retry_needs(&conn->tasks, buffer)))
			continue;
		buffer->failure.code = ERROR_NONE;
		if (!buffer_attach(&conn->tasks, buffer, OWNER_LIBRARY, err))
			return error_code_status(err->code);
	}
	return 0;
}

int greeting_begin(struct griddle_conn *conn, int fd, struct task *task,
		   struct griddle_error *ret_cause)
{
	conn->tasks.greeting = task;
	conn->greeting.deadline_ns = now_ns() + conn->greeting_timeout_ns;
	task->stage = STAGE_MAIN;
	list_append(conn->tasks.open.next, &task->link);
	if (fd >= 0)
		hello_send(conn, fd);
	else
		greeting_redial(conn);

	struct error err;
	return buffers_attach_again(conn, &err) < 0 ? error_export(ret_cause, &err) : 0;
}

void greeting_done(struct griddle_conn *conn)
{
	rings_offer_withdraw(&conn->greeting);
	conn->tasks.greeting = NULL;
	conn->greeting.absence_deadline_ns = 0;
	conn->greeting.loss.status = 0;
}

int greeting_advance(struct griddle_conn *conn, struct griddle_error *ret_cause)
{
	struct task *task = conn->tasks.greeting;
	if (task->unanswered)
		return 0;
	if (task->call.take_result == hello_take) {
		link_ask_for_sender(&conn->link, false);
		if (task->error.status)
			return error_copy(ret_cause, &task->error);
		if (rings_offer(conn))
			return 0;
	}
	/* Without rings the socket serves as well. */
	task->error.status = 0;
	greeting_done(conn);
	conn->requests.max_open =
		conn->requests.farewell.status ? 0 : conn->requests.daemon.max_jobs;
	task->stage = STAGE_SENT;
	task_settle(&conn->tasks, task);
	return 0;
}

uint64_t greeting_due_ns(const struct griddle_conn *conn)
{
	return conn->link.fd < 0 ? conn->greeting.redial_ns : conn->greeting.deadline_ns;
}

static int socket_try_again(struct griddle_conn *conn, struct griddle_error *ret_cause)
{
	int fd = socket_connect(&conn->link.endpoint, 0, ret_cause);
	uint64_t now = now_ns();
	if (fd >= 0)
		hello_send(conn, fd);
	else if ((fd == -ETIMEDOUT && now < conn->greeting.deadline_ns) ||
		 (fd == -ECONNREFUSED && now < conn->greeting.absence_deadline_ns))
		greeting_redial(conn);
	else
		return fd;
	return 0;
}

int greeting_expire(struct griddle_conn *conn, struct griddle_error *ret_cause)
{
	if (conn->link.fd < 0)
		return socket_try_again(conn, ret_cause);
	struct error err;
	error_set(&err, ERROR_NO_DAEMON, "the daemon on %s did not answer within %" PRIu64 " ms",
		  conn->link.endpoint.path, conn->greeting_timeout_ns / NS_PER_MS);
	error_export(ret_cause, &err);
	ret_cause->status = -ETIMEDOUT;
	return ret_cause->status;
}
