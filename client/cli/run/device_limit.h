/* The device memory that the daemon lets this user have. */
#pragma once

#include "griddle.h"
#include "proto/base/base.h"

/* Whether something smaller might not meet this error. */
static inline bool error_lacks_room(const struct griddle_error *error)
{
	return error->status == -ENOMEM || error->status == -EDQUOT || error->status == -E2BIG;
}

struct device_limit {
	uint64_t bytes;
	const char *setting;
};

int device_limit_fetch(struct griddle_conn *conn, struct device_limit *ret_limit);

/* Refuses arrays that have this size together and could never all fit. The daemon sees them one by
 * one, and would advise trying the last again. */
int device_limit_check(struct griddle_conn *conn, uint64_t bytes);
