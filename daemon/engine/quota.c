/* The rule for waiting for memory. */
#include "daemon/engine/quota.h"

#include <inttypes.h>

int quota_check(const struct quota *quota, struct demand demand, struct error *err)
{
	uint64_t bytes = demand.bytes;
	if (bytes + demand.own_bytes > quota->limit)
		return error_set(
			err, ERROR_TOO_LARGE,
			"this needs %" PRIu64 " bytes of %s, and the limit (%s) is %" PRIu64,
			bytes + demand.own_bytes, quota->memory, quota->setting, quota->limit);
	if (quota->held + bytes <= quota->limit)
		return 0;

	int status = error_set(err, ERROR_OUT_OF_MEMORY,
			       "this needs %" PRIu64 " bytes of %s, but clients hold %" PRIu64
			       " and the limit (%s) is %" PRIu64,
			       bytes, quota->memory, quota->held - quota->transient, quota->setting,
			       quota->limit);
	uint64_t leaving = atomic_load(&quota->leaving);
	uint64_t coming_free = quota->transient + leaving - min_u64(demand.stuck_bytes, leaving);
	return quota->held + bytes <= quota->limit + coming_free ? 1 : status;
}
