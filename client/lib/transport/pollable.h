/* The descriptor that griddle_fd returns. It is an epoll descriptor over three others: the socket
 * of the moment, a flag for work that needs no message, and an alarm for deadlines. */
#pragma once

#include "client/lib/transport/link.h"

struct pollable {
	int epoll_fd, flag_fd, alarm_fd; /* -1 until it is opened */
	uint64_t alarm_ns;               /* 0 while the alarm is not set */
	uint32_t socket_events;          /* 0 while no socket is watched */
	bool is_flagged;
};

void pollable_init(struct pollable *pollable);
void pollable_done(struct pollable *pollable);

/* Returns 0 or a negative errno. */
int pollable_open(struct pollable *pollable);

static inline bool pollable_is_open(const struct pollable *pollable)
{
	return pollable->epoll_fd >= 0;
}

/* Makes an open descriptor readable when the link has work, at `due_ns`, or at once if
 * `has_work` is set. */
void pollable_update(struct pollable *pollable, struct link *link, uint64_t due_ns, bool has_work);

/* Must be called before the link's socket is closed. */
void pollable_forget_socket(struct pollable *pollable, const struct link *link);

void pollable_after_fork(struct pollable *pollable);
