/* griddle_fd: an epoll descriptor over the socket of the moment, a flag for other work, and an
 * alarm for deadlines. */
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "client/lib/internal.h"

static void alarm_update(struct griddle_conn *conn)
{
	uint64_t due_ns = conn_due_ns(conn), alarm_ns = due_ns == NO_DEADLINE ? 0 : due_ns;
	if (alarm_ns == conn->alarm_ns)
		return;
	/* Setting it also silences it, so it is never read. */
	struct itimerspec when = {
		.it_value = {(time_t)(alarm_ns / NS_PER_S), (long)(alarm_ns % NS_PER_S)}};
	timerfd_settime(conn->alarm_fd, TFD_TIMER_ABSTIME, &when, NULL);
	conn->alarm_ns = alarm_ns;
}

void pollable_update(struct griddle_conn *conn)
{
	if (conn->epoll_fd < 0)
		return;
	alarm_update(conn);
	short awaited = conn_prepare_sleep(conn);
	uint32_t events = awaited & POLLOUT ? EPOLLIN | EPOLLOUT : EPOLLIN;
	if (conn->fd >= 0 && events != conn->socket_events &&
	    epoll_ctl(conn->epoll_fd, conn->socket_events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, conn->fd,
		      &(struct epoll_event){.events = events}) == 0)
		conn->socket_events = events;

	bool has_work = !awaited || !list_empty(&conn->ended);
	eventfd_t ignored;
	if (has_work && !conn->ended_signalled)
		eventfd_write(conn->ended_fd, 1);
	else if (!has_work && conn->ended_signalled)
		eventfd_read(conn->ended_fd, &ignored);
	conn->ended_signalled = has_work;
}

void pollable_forget_socket(struct griddle_conn *conn)
{
	if (conn->socket_events)
		epoll_ctl(conn->epoll_fd, EPOLL_CTL_DEL, conn->fd, NULL);
	conn->socket_events = 0;
}

static bool input_watch(int epoll_fd, int fd)
{
	return fd >= 0 && epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd,
				    &(struct epoll_event){.events = EPOLLIN}) == 0;
}

static int pollable_open(struct griddle_conn *conn)
{
	AUTO_CLOSE int epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	AUTO_CLOSE int ended_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	AUTO_CLOSE int alarm_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (epoll_fd < 0 || !input_watch(epoll_fd, ended_fd) || !input_watch(epoll_fd, alarm_fd))
		return -errno;
	if (conn->epoll_fd < 0)
		conn->epoll_fd = fd_release(&epoll_fd);
	else if (dup3(epoll_fd, conn->epoll_fd, O_CLOEXEC) < 0)
		return -errno;
	conn->ended_fd = fd_release(&ended_fd);
	conn->alarm_fd = fd_release(&alarm_fd);
	return 0;
}

/* The inherited epoll is the parent's too, so the child puts a new one under the same number. */
void pollable_after_fork(struct griddle_conn *conn)
{
	conn->socket_events = 0;
	conn->ended_signalled = false;
	conn->alarm_ns = 0;
	fd_close(&conn->ended_fd);
	fd_close(&conn->alarm_fd);
	if (conn->epoll_fd >= 0 && pollable_open(conn) < 0)
		fd_close(&conn->epoll_fd);
}

int griddle_fd(struct griddle_conn *conn)
{
	conn_enter(conn);
	int status = conn->epoll_fd < 0 ? pollable_open(conn) : 0;
	pollable_update(conn);
	return status < 0 ? status : conn->epoll_fd;
}
