#include "device_limit.h"

#include <inttypes.h>

#include "util/report.h"

int device_limit_fetch(struct griddle_conn *conn, struct device_limit *ret_limit)
{
	struct griddle_status *status;
	struct griddle_error error;
	if (griddle_status_fetch(conn, &status, &error) < 0)
		return fail_library(&error);
	uint64_t total = UINT64_MAX, for_user = UINT64_MAX;
	griddle_status_number(status, "limits.device_bytes", &total);
	griddle_status_number(status, "own_limits.device_bytes", &for_user);
	griddle_status_free(status);
	*ret_limit = for_user < total ? (struct device_limit){for_user, "user_device_bytes"}
				      : (struct device_limit){total, "device_bytes"};
	return 0;
}

int device_limit_check(struct griddle_conn *conn, uint64_t bytes)
{
	struct device_limit limit;
	int status = device_limit_fetch(conn, &limit);
	if (status || bytes <= limit.bytes)
		return status;
	return FAIL("this needs at least %" PRIu64
		    " bytes of device memory, and the limit (%s) is %" PRIu64,
		    bytes, limit.setting, limit.bytes);
}
