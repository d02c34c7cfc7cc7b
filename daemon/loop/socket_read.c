/* Reading a client's socket, and keeping the descriptors that come with the bytes. */
#include <string.h>

#include "daemon/loop/conn.h"

/* A client wakes us once for each sleep, so only a few bytes can come before a descriptor. */
#define MAX_READS_FOR_FD 8

static void waiting_fds_count(struct conn *conn, int change)
{
	conn->fd_count += change;
	conn->account->waiting_fds += change;
	conn->account->table->waiting_fds += change;
}

static int oldest_fd_take(struct conn *conn)
{
	int fd = conn->fds[0];
	waiting_fds_count(conn, -1);
	memmove(conn->fds, conn->fds + 1, conn->fd_count * sizeof conn->fds[0]);
	return fd;
}

static void conn_refuse_fds(struct conn *conn)
{
	struct error cause;
	descriptors_refuse(conn->account, &cause);
	conn_set_ending(conn, &cause);
}

static void fd_receive(struct conn *conn, int fd)
{
	if (conn->fd_count == MAX_WAITING_FDS) {
		conn_reject(conn, ERROR_BAD_MESSAGE,
			    "too many descriptors arrived without an attach for each");
	} else if (!descriptors_room(conn->account)) {
		conn_refuse_fds(conn);
	} else {
		conn->fds[conn->fd_count] = fd;
		waiting_fds_count(conn, 1);
		return;
	}
	descriptor_discard(conn->peer.uid, fd);
}

/* Descriptors that a read has no room for are dropped by the reader, which can then wait for them.
 */
static bool fds_come_next(const struct conn *conn, void *room, size_t room_bytes)
{
	struct iovec vector = {room, room_bytes};
	struct msghdr message = {.msg_iov = &vector, .msg_iovlen = 1};
	return recvmsg(conn->fd, &message, MSG_PEEK) > 0 && (message.msg_flags & MSG_CTRUNC);
}

static void fds_receive(struct conn *conn, struct msghdr *message)
{
	for (struct cmsghdr *c = CMSG_FIRSTHDR(message); c; c = CMSG_NXTHDR(message, c)) {
		if (c->cmsg_level != SOL_SOCKET || c->cmsg_type != SCM_RIGHTS)
			continue;
		for (size_t i = 0; i < (c->cmsg_len - CMSG_LEN(0)) / sizeof(int); i++) {
			int fd;
			memcpy(&fd, CMSG_DATA(c) + i * sizeof fd, sizeof fd);
			fd_receive(conn, fd);
		}
	}
	if (message->msg_flags & MSG_CTRUNC)
		conn_reject(conn, ERROR_LIMIT,
			    "a descriptor was lost: the daemon has none left (LimitNOFILE)");
}

size_t socket_read(struct conn *conn, void *room, size_t room_bytes)
{
	if (!descriptors_room(conn->account) && fds_come_next(conn, room, room_bytes)) {
		conn_refuse_fds(conn);
		conn->at_eof = true;
		return 0;
	}
	union {
		struct cmsghdr alignment;
		char bytes[CMSG_SPACE(MAX_FDS_AT_ONCE * sizeof(int))];
	} control;
	struct iovec vector = {room, room_bytes};
	struct msghdr message = {.msg_iov = &vector,
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = sizeof control};

	ssize_t size = recvmsg(conn->fd, &message, MSG_CMSG_CLOEXEC);
	if (size < 0) {
		if (errno != EAGAIN && errno != EINTR)
			conn_lose_peer(conn);
		return 0;
	}
	fds_receive(conn, &message);
	conn->at_eof = size == 0;
	return size;
}

void socket_read_wakes(struct conn *conn)
{
	char wakes[256];
	socket_read(conn, wakes, sizeof wakes);
}

int conn_take_fd(struct conn *conn)
{
	/* A message in a ring can overtake the descriptor that was sent before it. */
	for (unsigned i = 0;
	     i < MAX_READS_FOR_FD && rings_are_open(&conn->rings) && !conn->fd_count; i++)
		socket_read_wakes(conn);
	return conn->fd_count ? oldest_fd_take(conn) : -1;
}

void conn_discard_fds(struct conn *conn)
{
	while (conn->fd_count)
		descriptor_discard(conn->peer.uid, oldest_fd_take(conn));
}
