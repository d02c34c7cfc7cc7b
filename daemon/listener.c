/* Obtaining and giving up the listening socket. */
#include "daemon/listener.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#define HANDOVER_VARIABLE "GRIDDLED_HANDOVER"

/* A bound socket keeps its inode from being used again, even once its file is removed. */
static void socket_file_note(struct listener *listener)
{
	struct stat st = {0};
	lstat(listener->path, &st);
	listener->device = st.st_dev;
	listener->inode = st.st_ino;
}

enum socket_state listener_socket_state(const struct listener *listener)
{
	struct stat st;
	if (lstat(listener->path, &st) < 0)
		return errno == ENOENT || errno == ENOTDIR ? SOCKET_IS_GONE : SOCKET_IS_OURS;
	return st.st_dev == listener->device && st.st_ino == listener->inode ? SOCKET_IS_OURS
									     : SOCKET_IS_ANOTHERS;
}

static int listener_adopt(struct listener *listener, int fd, int lock_fd, struct error *err)
{
	if (sd_is_socket_unix(fd, SOCK_STREAM, 1, NULL, 0) <= 0)
		return error_set(err, ERROR_INVALID,
				 "the socket passed to us is not a listening Unix stream socket");
	struct sockaddr_un address = {0};
	socklen_t size = sizeof address;
	if (getsockname(fd, (struct sockaddr *)&address, &size) < 0 ||
	    fcntl(fd, F_SETFL, O_NONBLOCK) < 0 || fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 ||
	    (lock_fd >= 0 && fcntl(lock_fd, F_SETFD, FD_CLOEXEC) < 0))
		return error_set_errno(err, ERROR_SYSTEM, "cannot use the socket passed to us");
	*listener = (struct listener){.fd = fd, .lock_fd = lock_fd};
	memcpy(listener->path, address.sun_path, sizeof listener->path - 1);
	socket_file_note(listener);
	return 0;
}

static int already_running(const char *path, struct error *err)
{
	error_set(err, ERROR_SYSTEM, "another daemon is already running on %s", path);
	return -EADDRINUSE;
}

/* Only the lock's holder calls this, so no other griddled is between its bind and its listen. */
static int remove_stale_socket(const struct sockaddr_un *address, struct error *err)
{
	const char *path = address->sun_path;
	struct stat st;
	if (lstat(path, &st) < 0)
		return 0;
	if (!S_ISSOCK(st.st_mode))
		return error_set(err, ERROR_INVALID, "%s exists and is not a socket", path);

	/* systemd listens without taking our lock. */
	AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (probe < 0)
		return error_set_errno(err, ERROR_SYSTEM, "cannot make a socket");
	if (connect(probe, (const struct sockaddr *)address, sizeof *address) == 0 ||
	    errno == EAGAIN)
		return already_running(path, err);
	if (errno != ECONNREFUSED || unlink(path) < 0)
		return error_set_errno(err, ERROR_SYSTEM, "cannot replace the socket %s", path);
	return 0;
}

static int listener_create(struct listener *listener, const char *path, struct error *err)
{
	struct sockaddr_un address;
	int status = socket_address(path, &address, err);
	if (status < 0)
		return status;

	/* The lock file is never removed: two daemons could then lock two files of one name. */
	char lock_path[SOCKET_PATH_BYTES + sizeof ".lock"];
	snprintf(lock_path, sizeof lock_path, "%s.lock", address.sun_path);
	AUTO_CLOSE int lock_fd = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (lock_fd < 0)
		return error_set_errno(err, ERROR_SYSTEM, "cannot open %s", lock_path);
	if (flock(lock_fd, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK
			       ? already_running(path, err)
			       : error_set_errno(err, ERROR_SYSTEM, "cannot lock %s", lock_path);
	status = remove_stale_socket(&address, err);
	if (status < 0)
		return status;

	/* bind takes the file's mode from the socket's, so it is never open to others. */
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || fchmod(fd, 0600) < 0 ||
	    bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return error_set_errno(err, ERROR_SYSTEM, "cannot listen on %s", path);

	listener->fd = fd_release(&fd);
	listener->lock_fd = fd_release(&lock_fd);
	memcpy(listener->path, address.sun_path, sizeof listener->path);
	socket_file_note(listener);
	return 0;
}

int listener_open(struct listener *listener, const struct config *config, struct error *err)
{
	const char *handover = getenv(HANDOVER_VARIABLE);
	if (handover) {
		char *rest;
		int fd = (int)strtol(handover, &rest, 10), lock_fd = (int)strtol(rest, NULL, 10);
		unsetenv(HANDOVER_VARIABLE);
		return listener_adopt(listener, fd, lock_fd, err);
	}

	int passed = sd_listen_fds(true);
	if (passed > 1)
		return error_set(err, ERROR_INVALID, "systemd passed %d sockets; one is needed",
				 passed);
	if (passed == 1)
		return listener_adopt(listener, SD_LISTEN_FDS_START, -1, err);
	if (config->socket_path)
		return listener_create(listener, config->socket_path, err);

	char path[SOCKET_PATH_BYTES];
	int status = user_socket_path(config->device, true, path, err);
	return status < 0 ? status : listener_create(listener, path, err);
}

void listener_hand_over(const struct listener *listener)
{
	char text[32];
	snprintf(text, sizeof text, "%d %d", listener->fd, listener->lock_fd);
	setenv(HANDOVER_VARIABLE, text, true);
	fcntl(listener->fd, F_SETFD, 0);
	if (listener->lock_fd >= 0)
		fcntl(listener->lock_fd, F_SETFD, 0);
}

void listener_close(struct listener *listener)
{
	if (listener->fd >= 0 && listener_owns_socket(listener) &&
	    listener_socket_state(listener) == SOCKET_IS_OURS)
		unlink(listener->path);
	fd_close(&listener->fd);
}
