/* The listening socket: systemd's, our own under a lock, or the one we had before re-executing. */
#pragma once

#include "daemon/config.h"
#include "proto/wire/paths.h"

struct listener {
	int fd;
	int lock_fd; /* -1 if the socket is systemd's */
	char path[SOCKET_PATH_BYTES];
	dev_t device; /* with the inode, the file that we found at the path when we began to listen
		       */
	ino_t inode;
};

static inline bool listener_owns_socket(const struct listener *listener)
{
	return listener->lock_fd >= 0;
}

enum socket_state {
	SOCKET_IS_OURS,
	SOCKET_IS_GONE,
	SOCKET_IS_ANOTHERS
};

/* What is at the path now. */
enum socket_state listener_socket_state(const struct listener *listener);

/* Returns -EADDRINUSE if another daemon has the socket. */
int listener_open(struct listener *listener, const struct config *config, struct error *err);

/* Arranges for listener_open to find these descriptors after an exec. */
void listener_hand_over(const struct listener *listener);

/* Stops listening, and removes the socket if it is our own. The lock stays. */
void listener_close(struct listener *listener);
