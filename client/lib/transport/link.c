/* Moving bytes over the socket or through the rings. */
#include "client/lib/transport/link.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define READ_BYTES (128 * KIB)
#define SEND_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL)

/* Holds the reply to a long chain. The pages that no reply needs are never touched. */
#define ZONE_BYTES (96 * KIB)

bool link_init(struct link *link)
{
	link->fd = link->daemon_fd = link->outgoing_fd = -1;
	return msgpack_zone_init(&link->zone, ZONE_BYTES);
}

void link_done(struct link *link)
{
	msgpack_zone_destroy(&link->zone);
}

void link_close(struct link *link)
{
	rings_close(&link->rings);
	fd_close(&link->fd);
	fd_close(&link->daemon_fd);
	bytes_done(&link->in);
	bytes_done(&link->out);
	link->outgoing_fd = -1;
	link->asks_for_sender = false;
	link->walk = (struct message_walk){0};
}

/* SO_PEERCRED would not do, since it gives systemd's pid for a socket that systemd made. */
void link_ask_for_sender(struct link *link, bool wanted)
{
	link->asks_for_sender = wanted;
	setsockopt(link->fd, SOL_SOCKET, SO_PASSCRED, &(int){wanted}, sizeof(int));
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
static size_t socket_write(struct link *link, void *data, size_t unsent)
{
	ssize_t size = link->outgoing_fd < 0
			       ? send(link->fd, data, unsent, SEND_FLAGS)
			       : send_with_descriptor(link->fd, data, unsent, link->outgoing_fd);
	/* If the daemon has closed, reading will find out, after its last replies. */
	if (size < 0 && (errno == EPIPE || errno == ECONNRESET))
		size = (ssize_t)unsent;
	if (size < 0) {
		link->out.failed = errno != EAGAIN;
		return 0;
	}
	link->outgoing_fd = -1;
	return size;
}

void link_flush(struct link *link)
{
	bool has_rings = rings_are_open(&link->rings);
	for (size_t size = 1; size && !has_rings && bytes_size(&link->out) && !link->out.failed;) {
		size = socket_write(link, bytes_data(&link->out), bytes_size(&link->out));
		bytes_consume(&link->out, size);
	}
	if (has_rings && bytes_size(&link->out) && !link->out.failed &&
	    (link->outgoing_fd < 0 || socket_write(link, &(char){0}, 1)))
		link->out.failed = !rings_send(&link->rings, &link->out);
}

/* Reads as recv does, and learns which process wrote. */
static ssize_t receive_with_sender(struct link *link, void *room, size_t size)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(struct ucred))];
	} control;
	struct msghdr message = {.msg_iov = &(struct iovec){room, size},
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = sizeof control};
	ssize_t received = recvmsg(link->fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	struct cmsghdr *header = received > 0 ? CMSG_FIRSTHDR(&message) : NULL;
	if (link->daemon_fd >= 0 || !header || header->cmsg_type != SCM_CREDENTIALS)
		return received;
	struct ucred sender;
	memcpy(&sender, CMSG_DATA(header), sizeof sender);
	/* Fails for a daemon outside our pid namespace, whose end we then cannot watch. */
	link->daemon_fd = (int)syscall(SYS_pidfd_open, sender.pid, 0);
	return received;
}

enum link_event link_read_ring(struct link *link)
{
	if (!rings_are_open(&link->rings) || !rings_have_input(&link->rings))
		return LINK_QUIET;
	if (!rings_receive(&link->rings, &link->in))
		return LINK_NO_MEMORY;
	link->heard_ns = now_ns();
	return LINK_INPUT;
}

enum link_event link_read(struct link *link)
{
	if (link->fd < 0)
		return LINK_QUIET;
	char *room = bytes_reserve(&link->in, READ_BYTES);
	if (!room)
		return LINK_NO_MEMORY;
	ssize_t size = link->asks_for_sender ? receive_with_sender(link, room, READ_BYTES)
					     : recv(link->fd, room, READ_BYTES, MSG_DONTWAIT);
	bool is_quiet = size < 0 && errno == EAGAIN;
	/* Even if the socket has closed, the daemon's last words may be in the ring. */
	enum link_event event = link_read_ring(link);
	if (event != LINK_QUIET || is_quiet)
		return event;
	if (size <= 0)
		return LINK_CLOSED;
	if (rings_are_open(&link->rings))
		return LINK_WOKEN;
	link->in.end += size;
	link->heard_ns = now_ns();
	return LINK_INPUT;
}

short link_prepare_sleep(struct link *link)
{
	bool has_output = bytes_size(&link->out);
	if (!rings_are_open(&link->rings) || link->outgoing_fd >= 0)
		return has_output ? POLLIN | POLLOUT : POLLIN;
	return rings_sleep(&link->rings, true, has_output) ? POLLIN : 0;
}

int fd_await(int fd, short events, uint64_t deadline_ns)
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
