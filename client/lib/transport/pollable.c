/* Keeping the epoll descriptor in step with the connection. */
#include "client/lib/transport/pollable.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

void pollable_init(struct pollable *pollable)
{
	*pollable = (struct pollable){.epoll_fd = -1, .flag_fd = -1, .alarm_fd = -1};
}

void pollable_done(struct pollable *pollable)
{
	fd_close(&pollable->epoll_fd);
	fd_close(&pollable->flag_fd);
	fd_close(&pollable->alarm_fd);
}

static void alarm_update(struct pollable *pollable, uint64_t due_ns)
{
	uint64_t alarm_ns = due_ns == NO_DEADLINE ? 0 : due_ns;
	if (alarm_ns == pollable->alarm_ns)
		return;
	/* Setting it also silences it, so it is never read. */
	struct itimerspec when = {
		.it_value = {(time_t)(alarm_ns / NS_PER_S), (long)(alarm_ns % NS_PER_S)}};
	timerfd_settime(pollable->alarm_fd, TFD_TIMER_ABSTIME, &when, NULL);
	pollable->alarm_ns = alarm_ns;
}

void pollable_update(struct pollable *pollable, struct link *link, uint64_t due_ns, bool has_work)
{
	alarm_update(pollable, due_ns);
	short awaited = link_prepare_sleep(link);
	uint32_t events = awaited & POLLOUT ? EPOLLIN | EPOLLOUT : EPOLLIN;
	if (link->fd >= 0 && events != pollable->socket_events &&
	    epoll_ctl(pollable->epoll_fd, pollable->socket_events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD,
		      link->fd, &(struct epoll_event){.events = events}) == 0)
		pollable->socket_events = events;

	has_work |= !awaited;
	eventfd_t ignored;
	if (has_work && !pollable->is_flagged)
		eventfd_write(pollable->flag_fd, 1);
	else if (!has_work && pollable->is_flagged)
		eventfd_read(pollable->flag_fd, &ignored);
	pollable->is_flagged = has_work;
}

void pollable_forget_socket(struct pollable *pollable, const struct link *link)
{
	if (pollable->socket_events)
		epoll_ctl(pollable->epoll_fd, EPOLL_CTL_DEL, link->fd, NULL);
	pollable->socket_events = 0;
}

static bool input_watch(int epoll_fd, int fd)
{
	return fd >= 0 && epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd,
				    &(struct epoll_event){.events = EPOLLIN}) == 0;
}

int pollable_open(struct pollable *pollable)
{
	AUTO_CLOSE int epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	AUTO_CLOSE int flag_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	AUTO_CLOSE int alarm_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (epoll_fd < 0 || !input_watch(epoll_fd, flag_fd) || !input_watch(epoll_fd, alarm_fd))
		return -errno;
	if (pollable->epoll_fd < 0)
		pollable->epoll_fd = fd_release(&epoll_fd);
	else if (dup3(epoll_fd, pollable->epoll_fd, O_CLOEXEC) < 0)
		return -errno;
	pollable->flag_fd = fd_release(&flag_fd);
	pollable->alarm_fd = fd_release(&alarm_fd);
	return 0;
}

/* The inherited epoll is the parent's too, so the child puts a new one under the same number. */
void pollable_after_fork(struct pollable *pollable)
{
	pollable->socket_events = 0;
	pollable->is_flagged = false;
	pollable->alarm_ns = 0;
	fd_close(&pollable->flag_fd);
	fd_close(&pollable->alarm_fd);
	if (pollable->epoll_fd >= 0 && pollable_open(pollable) < 0)
		fd_close(&pollable->epoll_fd);
}
