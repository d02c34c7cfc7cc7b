/* The socket that a connection uses, and how it was chosen. */
#pragma once

#include "proto/wire/paths.h"

enum socket_origin {
	SOCKET_NAMED,
	SOCKET_OF_USER,
	SOCKET_OF_SYSTEM
};

struct endpoint {
	char path[SOCKET_PATH_BYTES];
	enum socket_origin origin;
	uid_t user; /* whose socket SOCKET_OF_USER is, even after a setuid */
};
