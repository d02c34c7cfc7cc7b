/* Finding the daemon that takes the place of one that went away. */
#pragma once

#include <stdbool.h>

#include "griddle.h"

/* Waits some seconds for a daemon to listen, and longer for it to warm up. Starts one if no socket
 * was named and none is there. With `heeds_interrupt`, gives up without a message once one is
 * pending. */
int successor_connect(const struct griddle_options *options, bool heeds_interrupt,
		      struct griddle_conn **ret_conn);
