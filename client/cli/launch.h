/* Reaching a daemon. The calls that connect fail with EXIT_NO_DAEMON. */
#pragma once

#include "griddle.h"

int connect_to_running(const struct griddle_options *options, struct griddle_conn **ret_conn);

/* Starts a user daemon if no socket was named and none is there. */
int connect_or_launch(const struct griddle_options *options, struct griddle_conn **ret_conn);

/* The device memory that the daemon lets this user have. */
int fetch_device_limit(struct griddle_conn *conn, uint64_t *ret_bytes);

/* Refuses arrays that have this size together and could never all fit. The daemon sees them one by
 * one, and would advise trying the last again. */
int check_device_limit(struct griddle_conn *conn, uint64_t bytes);
