/* Comparing a socket's owner, and its listener, with the user that we expect. */
#include "client/lib/transport/socket_owner.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define SERVICE_USER "griddle"
#define USUAL_OVERFLOW_UID 65534

/* Reads up to `count` numbers from the start of a file, and leaves the rest as they are. */
static void numbers_read(const char *path, unsigned long *numbers, size_t count)
{
	char text[128] = "", *next = text;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool is_read = fd >= 0 && read(fd, text, sizeof text - 1) > 0;
	for (size_t i = 0; is_read && i < count; i++)
		numbers[i] = strtoul(next, &next, 10);
}

/* A user namespace shows all the users that it does not map as one, who may even be ourselves. */
static bool uid_may_be_anyone(uid_t uid)
{
	unsigned long overflow_uid = USUAL_OVERFLOW_UID, first_range[3] = {0};
	numbers_read("/proc/sys/kernel/overflowuid", &overflow_uid, 1);
	if (uid != overflow_uid)
		return false;
	numbers_read("/proc/self/uid_map", first_range, COUNT_OF(first_range));
	return first_range[2] != UINT32_MAX;
}

static bool is_service_user(uid_t uid)
{
	struct passwd entry, *user = NULL;
	char strings[4096];
	getpwnam_r(SERVICE_USER, &entry, strings, sizeof strings, &user);
	return user && user->pw_uid == uid;
}

static int uid_check(const struct endpoint *endpoint, uid_t uid, const char *relation,
		     struct error *err)
{
	static const char way_out[] = "if you trust it, name it in GRIDDLE_SOCKET";
	bool is_system = endpoint->origin == SOCKET_OF_SYSTEM;
	if (uid_may_be_anyone(uid))
		return error_set(err, ERROR_DENIED,
				 "%s %s a user who is unknown in this container; %s",
				 endpoint->path, relation, way_out);
	if (is_system ? uid == 0 || is_service_user(uid) : uid == endpoint->user)
		return 0;
	char expected[32] = "root or " SERVICE_USER;
	if (!is_system)
		snprintf(expected, sizeof expected, "user %u", endpoint->user);
	return error_set(err, ERROR_DENIED, "%s %s user %u, not %s; %s", endpoint->path, relation,
			 uid, expected, way_out);
}

int socket_check_file(const struct endpoint *endpoint, struct error *err)
{
	struct stat st;
	/* Connecting will say what is wrong with a path that cannot be examined. */
	if (endpoint->origin == SOCKET_NAMED || lstat(endpoint->path, &st) < 0)
		return 0;
	return uid_check(endpoint, st.st_uid, "belongs to", err);
}

int socket_check_listener(const struct endpoint *endpoint, int fd, struct error *err)
{
	if (endpoint->origin == SOCKET_NAMED)
		return 0;
	struct ucred listener;
	socklen_t size = sizeof listener;
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &listener, &size) < 0)
		return error_set_errno(err, ERROR_SYSTEM, "cannot tell who listens on %s",
				       endpoint->path);
	return uid_check(endpoint, listener.uid, "is served by", err);
}
