/* Default socket paths. */
#include "proto/wire/paths.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "proto/wire/gpu_choice.h"

int system_socket_path(uint32_t device, char ret_path[SOCKET_PATH_BYTES], struct error *err)
{
	struct gpu_choice gpu;
	int status = gpu_choose(device, &gpu, err);
	if (status < 0)
		return status;
	char name[GPU_NAME_BYTES];
	gpu_system_name(&gpu, name);
	snprintf(ret_path, SOCKET_PATH_BYTES, "/run/griddle/%s.sock", name);
	return 0;
}

static bool is_own_folder(const char *path)
{
	struct stat st;
	return stat(path, &st) == 0 && S_ISDIR(st.st_mode) && st.st_uid == geteuid();
}

/* Anyone can make a folder in /tmp, and whoever owns ours could pose as the daemon. */
static int folder_check_private(const char *path, struct error *err)
{
	struct stat st;
	if (lstat(path, &st) < 0)
		return errno == ENOENT ? 0
				       : error_set_errno(err, ERROR_SYSTEM, "cannot use %s", path);
	if (!S_ISDIR(st.st_mode) || st.st_uid != geteuid() || (st.st_mode & (S_IWGRP | S_IWOTH)))
		return error_set(err, ERROR_DENIED,
				 "%s must be a folder that user %u owns and others cannot write to",
				 path, geteuid());
	return 0;
}

int user_socket_path(uint32_t device, bool create, char ret_path[SOCKET_PATH_BYTES],
		     struct error *err)
{
	struct gpu_choice gpu;
	int status = gpu_choose(device, &gpu, err);
	if (status < 0)
		return status;
	char name[GPU_NAME_BYTES];
	gpu_user_name(&gpu, name);

	/* su and cron can leave the variable naming another user's folder, or one that is gone. */
	const char *runtime = secure_getenv("XDG_RUNTIME_DIR");
	char folder[SOCKET_PATH_BYTES];
	if (runtime && runtime[0] == '/' && is_own_folder(runtime))
		snprintf(folder, sizeof folder, "%s/griddle", runtime);
	else
		snprintf(folder, sizeof folder, "/tmp/griddle-%u", geteuid());

	int length = snprintf(ret_path, SOCKET_PATH_BYTES, "%s/%s.sock", folder, name);
	if (length >= (int)SOCKET_PATH_BYTES)
		return error_set(err, ERROR_INVALID,
				 "XDG_RUNTIME_DIR is too long: a socket's path may have %zu bytes",
				 SOCKET_PATH_BYTES - 1);
	if (create && mkdir(folder, 0700) < 0 && errno != EEXIST)
		return error_set_errno(err, ERROR_SYSTEM, "cannot make %s", folder);
	return folder_check_private(folder, err);
}

int socket_address(const char *path, struct sockaddr_un *ret_address, struct error *err)
{
	size_t length = strlen(path);
	if (length == 0 || length >= SOCKET_PATH_BYTES)
		return error_set(err, ERROR_INVALID,
				 "a socket's path must have 1 to %zu bytes, and this has %zu: %s",
				 SOCKET_PATH_BYTES - 1, length, path);
	*ret_address = (struct sockaddr_un){.sun_family = AF_UNIX};
	memcpy(ret_address->sun_path, path, length);
	return 0;
}
