/* Moving bytes over the socket or through the rings, and waiting for them. */
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "client/lib/internal.h"

#define READ_BYTES (128 * KIB)
#define SEND_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL)

/* Enough requests to make a write's cost small, and few enough that the daemon works on them while
 * the caller submits more. */
#define MAX_HELD_BYTES (8 * KIB)

static int fd_await(int fd, short events, uint64_t deadline_ns)
{
	uint64_t now = now_ns(), left_ns = max_u64(deadline_ns, now) - now;
	struct timespec left = {(time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S)};
	int ready = ppoll(&(struct pollfd){fd, events, 0}, 1,
			  deadline_ns == NO_DEADLINE ? NULL : &left, NULL);
	return ready < 0 ? -errno : ready;
}

bool daemon_await_exit(int daemon_fd, uint64_t deadline_ns)
{
	int ready = 0;
	while (daemon_fd >= 0 && (ready = fd_await(daemon_fd, POLLIN, deadline_ns)) == -EINTR)
		continue;
	return ready > 0;
}

static ssize_t send_with_descriptor(int fd, void *data, size_t size, int passed_fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = {.bytes = {0}};
	control.header.cmsg_len = CMSG_LEN(sizeof(int));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &passed_fd, sizeof(int));
	struct msghdr message = {.msg_iov = &(struct iovec){data, size},
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = sizeof control};
	return sendmsg(fd, &message, SEND_FLAGS);
}

/* Returns how many bytes are gone, with any descriptor that was waiting. */
static size_t socket_write(struct griddle_conn *conn, void *data, size_t unsent)
{
	ssize_t size = conn->outgoing_fd < 0
			       ? send(conn->fd, data, unsent, SEND_FLAGS)
			       : send_with_descriptor(conn->fd, data, unsent, conn->outgoing_fd);
	/* If the daemon has closed, reading will find out, after its last replies. */
	if (size < 0 && (errno == EPIPE || errno == ECONNRESET))
		size = (ssize_t)unsent;
	if (size < 0) {
		conn->out.failed = errno != EAGAIN;
		return 0;
	}
	conn->outgoing_fd = -1;
	return size;
}

void conn_flush(struct griddle_conn *conn)
{
	bool has_rings = rings_are_open(&conn->rings);
	for (size_t size = 1; size && !has_rings && bytes_size(&conn->out) && !conn->out.failed;) {
		size = socket_write(conn, bytes_data(&conn->out), bytes_size(&conn->out));
		bytes_consume(&conn->out, size);
	}
	if (has_rings && bytes_size(&conn->out) && !conn->out.failed &&
	    (conn->outgoing_fd < 0 || socket_write(conn, &(char){0}, 1)))
		conn->out.failed = !rings_send(&conn->rings, &conn->out);
}

void conn_push(struct griddle_conn *conn)
{
	if (conn->fd < 0)
		return;
	/* Writing can make room for more, and the daemon would never ask for it. */
	for (bool blocked = true; blocked && !conn->out.failed;) {
		blocked = tasks_send(conn);
		conn_flush(conn);
		blocked &= bytes_size(&conn->out) == 0;
	}
	if (conn->out.failed || conn->taints.failed) {
		struct error err;
		error_set(&err, ERROR_OUT_OF_MEMORY,
			  "no memory or descriptors left to send a request");
		conn->taints.failed = false;
		parting_give_up(conn, PARTING_MUTE, &err);
	}
}

void conn_push_later(struct griddle_conn *conn)
{
	if (conn->fd < 0)
		return;
	if (tasks_send(conn) || bytes_size(&conn->out) >= MAX_HELD_BYTES || conn->out.failed ||
	    conn->taints.failed)
		conn_push(conn);
}

/* Reads as recv does, and learns which process wrote. */
static ssize_t greeting_receive(struct griddle_conn *conn, void *room, size_t size)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(struct ucred))];
	} control;
	struct msghdr message = {.msg_iov = &(struct iovec){room, size},
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = sizeof control};
	ssize_t received = recvmsg(conn->fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	struct cmsghdr *header = received > 0 ? CMSG_FIRSTHDR(&message) : NULL;
	if (conn->daemon_fd >= 0 || !header || header->cmsg_type != SCM_CREDENTIALS)
		return received;
	struct ucred sender;
	memcpy(&sender, CMSG_DATA(header), sizeof sender);
	/* Fails for a daemon outside our pid namespace, whose end we then cannot watch. */
	conn->daemon_fd = (int)syscall(SYS_pidfd_open, sender.pid, 0);
	return received;
}

static int messages_handle(struct griddle_conn *conn, struct error *err)
{
	for (;;) {
		msgpack_object message;
		int64_t size = wire_decode(&conn->walk, &conn->zone, bytes_data(&conn->in),
					   bytes_size(&conn->in), &message, err);
		if (size <= 0)
			return (int)size;
		int status = message_handle(conn, &message, err);
		if (status < 0)
			return status;
		bytes_consume(&conn->in, size);
		/* A slot that this freed goes back to work before the next reply's is copied. */
		tasks_send(conn);
	}
}

static void input_handle(struct griddle_conn *conn)
{
	struct error err;
	conn->heard_ns = now_ns();
	if (messages_handle(conn, &err) < 0)
		parting_give_up(conn, PARTING_DEAF, &err);
	else if (conn->greeting.task)
		greeting_advance(conn);
}

static void input_fail(struct griddle_conn *conn)
{
	struct error err;
	error_set(&err, ERROR_OUT_OF_MEMORY, "no memory to read a reply");
	parting_give_up(conn, PARTING_DEAF, &err);
}

static bool ring_receive(struct griddle_conn *conn)
{
	if (!rings_are_open(&conn->rings) || !rings_have_input(&conn->rings) ||
	    conn->parting.kind == PARTING_DEAF)
		return false;
	if (rings_receive(&conn->rings, &conn->in))
		input_handle(conn);
	else
		input_fail(conn);
	return true;
}

static bool socket_receive(struct griddle_conn *conn)
{
	char *room = bytes_reserve(&conn->in, READ_BYTES);
	if (!room) {
		input_fail(conn);
		return true;
	}
	ssize_t size = conn->greeting.task ? greeting_receive(conn, room, READ_BYTES)
					   : recv(conn->fd, room, READ_BYTES, MSG_DONTWAIT);
	if (size < 0 && errno == EAGAIN)
		return false;
	/* The daemon's last words may be in the ring. */
	if (ring_receive(conn))
		return true;
	if (size <= 0) {
		parting_hang_up(conn);
	} else if (!rings_are_open(&conn->rings)) {
		conn->in.end += size;
		input_handle(conn);
	}
	return true;
}

bool conn_receive(struct griddle_conn *conn)
{
	if (conn->parting.kind >= PARTING_DEAF)
		return parting_receive(conn);
	return conn->fd >= 0 && (socket_receive(conn) || ring_receive(conn));
}

short conn_prepare_sleep(struct griddle_conn *conn)
{
	bool has_output = bytes_size(&conn->out);
	if (!rings_are_open(&conn->rings) || conn->outgoing_fd >= 0)
		return has_output ? POLLIN | POLLOUT : POLLIN;
	return rings_sleep(&conn->rings, true, has_output) ? POLLIN : 0;
}

static bool wait_is_over(const struct griddle_conn *conn, const struct task *task)
{
	return conn_is_down(conn) || (task ? task->ended_ns != 0 : !list_empty(&conn->ended));
}

/* When a daemon that is coming or going has taken too long. */
static uint64_t daemon_due_ns(const struct griddle_conn *conn)
{
	if (conn->greeting.task)
		return greeting_due_ns(conn);
	return conn->parting.kind == PARTING_EXIT ? conn->parting.deadline_ns : NO_DEADLINE;
}

uint64_t conn_due_ns(const struct griddle_conn *conn)
{
	return min_u64(conn->tasks_due_ns, daemon_due_ns(conn));
}

/* A daemon is given up on only once all that it has said has been read. */
static void conn_expire(struct griddle_conn *conn, uint64_t now, bool has_read_all)
{
	if (now >= conn->tasks_due_ns)
		tasks_expire(conn);
	if (has_read_all && now >= daemon_due_ns(conn)) {
		if (conn->greeting.task)
			greeting_expire(conn);
		else
			parting_end(conn, false);
	}
	conn_push(conn);
}

int conn_await(struct griddle_conn *conn, const struct task *task, uint64_t deadline_ns)
{
	conn_push(conn);
	uint64_t active_ns = 0;
	/* With rings, the socket is read only before we give up or sleep, and after. */
	for (bool spins = conn->spin_ns && rings_are_open(&conn->rings) && !conn->rings.sleeps;
	     !wait_is_over(conn, task);) {
		rings_wake(&conn->rings);
		bool received = spins ? ring_receive(conn) : conn_receive(conn);
		conn_push(conn);
		if (wait_is_over(conn, task))
			break;
		uint64_t now = now_ns();
		if (now >= conn_due_ns(conn)) {
			conn_expire(conn, now, !received);
			if (wait_is_over(conn, task))
				break;
		}
		if (received || !active_ns)
			active_ns = now;
		bool is_tired = now - active_ns >= conn->spin_ns;
		if (spins) {
			spins = !is_tired && now < deadline_ns;
			spin_pause();
			continue;
		}
		if (now >= deadline_ns)
			return -EAGAIN;
		spins = !is_tired && rings_are_open(&conn->rings);
		short events = is_tired ? conn_prepare_sleep(conn) : 0;
		uint64_t wake_ns = min_u64(deadline_ns, conn_due_ns(conn));
		if (events && fd_await(conn->fd, events, wake_ns) == -EINTR)
			return -EINTR;
	}
	return 0;
}
