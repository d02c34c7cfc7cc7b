/* Finding the daemon that takes the place of one that went away. */
#pragma once

#include "griddle.h"

/* Waits some seconds for a daemon to listen, and longer for it to warm up. Starts one if no socket
 * was named and none is there. Gives up without a message when the first interrupt comes. */
int successor_connect(const struct griddle_options *options, struct griddle_conn **ret_conn);
