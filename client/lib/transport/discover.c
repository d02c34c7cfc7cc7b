/* The order in which sockets are tried, and the errors for those that do not answer. */
#include "client/lib/transport/discover.h"

#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "client/lib/transport/socket_owner.h"

static int no_daemon(struct griddle_error *error, const struct error *err, int status)
{
	error_export(error, err);
	if (error) {
		error->status = status;
		if (status == -EACCES)
			error->flags = 0;
	}
	return status;
}

static int access_refused(const char *path, struct griddle_error *error)
{
	struct stat st;
	struct group entry, *group = NULL;
	char strings[4096];
	if (stat(path, &st) == 0 && (st.st_mode & S_IWGRP))
		getgrgid_r(st.st_gid, &entry, strings, sizeof strings, &group);

	struct error err;
	if (group)
		error_set(&err, ERROR_NO_DAEMON,
			  "%s admits only the group %s: ask to be added to it, then log in again",
			  path, group->gr_name);
	else
		error_set(&err, ERROR_NO_DAEMON, "this user has no permission to connect to %s",
			  path);
	return no_daemon(error, &err, -EACCES);
}

static int path_connect(const char *path, uint64_t timeout_ns, struct griddle_error *error)
{
	struct error err;
	struct sockaddr_un address;
	if (socket_address(path, &address, &err) < 0)
		return error_export(error, &err);

	/* Only connect blocks, when the backlog is full; all else passes MSG_DONTWAIT. */
	struct timeval timeout = {(time_t)(timeout_ns / NS_PER_S),
				  (suseconds_t)(timeout_ns % NS_PER_S / NS_PER_US)};
	AUTO_CLOSE int fd =
		socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | (timeout_ns ? 0 : SOCK_NONBLOCK), 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) < 0) {
		error_set_errno(&err, ERROR_SYSTEM, "cannot make a socket");
		return error_export(error, &err);
	}
	if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof address)) == 0 &&
	    (timeout_ns || fcntl(fd, F_SETFL, 0) == 0))
		return fd_release(&fd);
	if (errno == EACCES)
		return access_refused(path, error);
	int status = errno == EAGAIN ? -ETIMEDOUT : -ECONNREFUSED;
	error_set_errno(&err, ERROR_NO_DAEMON, "no daemon answers on %s", path);
	return no_daemon(error, &err, status);
}

/* The file's owner is checked first, since connecting may start a service. The listener's check is
 * the one that no race gets past. */
int socket_connect(const struct endpoint *endpoint, uint64_t timeout_ns,
		   struct griddle_error *error)
{
	struct error err;
	if (socket_check_file(endpoint, &err) < 0)
		return error_export(error, &err);
	int fd = path_connect(endpoint->path, timeout_ns, error);
	if (fd < 0 || socket_check_listener(endpoint, fd, &err) == 0)
		return fd;
	close(fd);
	return error_export(error, &err);
}

int socket_discover(const struct griddle_options *options, uint64_t timeout_ns,
		    struct endpoint *endpoint, struct griddle_error *error)
{
	const char *named = options->socket ? options->socket : secure_getenv("GRIDDLE_SOCKET");
	if (named && (options->socket || *named)) {
		/* Made absolute where it fits, so that reconnecting survives a chdir. */
		AUTO_FREE char *folder = *named == '/' ? NULL : getcwd(NULL, 0);
		if (!folder || snprintf(endpoint->path, sizeof endpoint->path, "%s/%s", folder,
					named) >= (int)sizeof endpoint->path)
			snprintf(endpoint->path, sizeof endpoint->path, "%s", named);
		return path_connect(named, timeout_ns, error);
	}

	struct error user_error;
	char user_path[SOCKET_PATH_BYTES];
	bool has_user_path = user_socket_path(options->device, false, user_path, &user_error) == 0;
	if (has_user_path) {
		memcpy(endpoint->path, user_path, sizeof endpoint->path);
		endpoint->origin = SOCKET_OF_USER;
		endpoint->user = geteuid();
		int fd = socket_connect(endpoint, timeout_ns, error);
		if (fd != -ECONNREFUSED)
			return fd;
	}
	struct error err;
	if (system_socket_path(options->device, endpoint->path, &err) < 0)
		return error_export(error, &err);
	endpoint->origin = SOCKET_OF_SYSTEM;
	if (access(endpoint->path, F_OK) == 0 || errno != ENOENT)
		return socket_connect(endpoint, timeout_ns, error);

	if (has_user_path)
		error_set(&err, ERROR_NO_DAEMON, "no daemon is running on %s or %s", user_path,
			  endpoint->path);
	else
		error_set(&err, ERROR_NO_DAEMON, "there is no %s, and %s", endpoint->path,
			  user_error.message);
	return no_daemon(error, &err, -ENOENT);
}
