/* Reaching a daemon. The calls that connect fail with EXIT_NO_DAEMON. */
#pragma once

#include "griddle.h"

int connect_to_running(const struct griddle_options *options, struct griddle_conn **ret_conn);

/* Starts a user daemon if no socket was named and none is there. */
int connect_or_launch(const struct griddle_options *options, struct griddle_conn **ret_conn);
