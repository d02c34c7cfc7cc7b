/* Checks that a socket which was found by default belongs to whom it should. Whoever listens on it
 * gets the client's data and memory. */
#pragma once

#include "client/lib/transport/endpoint.h"
#include "proto/base/error.h"

int socket_check_file(const struct endpoint *endpoint, struct error *err);
int socket_check_listener(const struct endpoint *endpoint, int fd, struct error *err);
