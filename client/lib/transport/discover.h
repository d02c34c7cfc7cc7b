/* Finding a daemon's socket and connecting to it. */
#pragma once

#include "client/lib/transport/endpoint.h"
#include "client/lib/transport/errors.h"

/* Connects to the named or the default socket, and fills in `endpoint`. Returns the descriptor. */
int socket_discover(const struct griddle_options *options, uint64_t timeout_ns,
		    struct endpoint *endpoint, struct griddle_error *error);

/* Connects to the same socket again. With a timeout of 0 it does not block. Fails with
 * -ECONNREFUSED if nobody listens, and with -ETIMEDOUT if the backlog is full. */
int socket_connect(const struct endpoint *endpoint, uint64_t timeout_ns,
		   struct griddle_error *error);
