/* Where daemons listen when no socket is named, and how they report that one is there already. */
#pragma once

#include <stdint.h>
#include <sys/un.h>

#include "proto/base/error.h"

/* The size of sockaddr_un's path, with its NUL. */
#define SOCKET_PATH_BYTES sizeof(((struct sockaddr_un *)0)->sun_path)

/* griddled's exit status when another daemon holds the socket's lock. */
#define EXIT_ALREADY_RUNNING 3

/* A socket is named after the GPU that `device` means in this environment, such as gpu0.sock; see
 * proto/wire/gpu_choice.h. Both calls fail with -EINVAL if there is no such device. */

/* The socket in /run/griddle. */
int system_socket_path(uint32_t device, char ret_path[SOCKET_PATH_BYTES], struct error *err);

/* The socket in $XDG_RUNTIME_DIR/griddle, or else in /tmp/griddle-UID. Fails if that folder exists
 * and is not this user's alone. With `create`, makes the folder if it is missing. */
int user_socket_path(uint32_t device, bool create, char ret_path[SOCKET_PATH_BYTES],
		     struct error *err);

/* Refuses a path that does not fit, which bind and connect would cut short. */
int socket_address(const char *path, struct sockaddr_un *ret_address, struct error *err);
