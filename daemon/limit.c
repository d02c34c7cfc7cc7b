/* The limits' names, ranges and defaults for each user. */
#include "daemon/limit.h"

#include "proto/job/caps.h"

#define NAMES(name) #name, "user_" #name

/* The largest request, a full chain, counts for almost this much. */
#define LEAST_OPEN_BYTES (4 * MAX_INLINE_BYTES)

/* The depth of a further key's shape in a chain's sort. */
#define LEAST_MESSAGE_DEPTH 8

#define RESERVE_DIVISOR 16
#define MAX_RESERVE_BYTES GIB

/* Memory is not halved, since one large job is what a GPU is for. */
const struct limit_rule limit_rules[LIMIT_COUNT] = {
	[LIMIT_CONNECTIONS] = {NAMES(connections), "connections", 1, 1 << 20, true},
	[LIMIT_OPEN_JOBS] = {NAMES(open_jobs), "open jobs", 1, UINT32_MAX, true},
	[LIMIT_OPEN_BYTES] = {NAMES(open_bytes), "bytes in open jobs and unread replies",
			      LEAST_OPEN_BYTES, MAX_OPERAND_BYTES, true},
	[LIMIT_BUFFERS] = {NAMES(buffers), "shared buffers", 1, 1 << 24, true},
	[LIMIT_NAMES] = {NAMES(names), "named arrays", 0, 4096, true},
	[LIMIT_PLANS] = {NAMES(plans), "plans", 1, 1 << 20, true},
	[LIMIT_DEVICE_BYTES] = {NAMES(device_bytes), "device memory", 1, MAX_OPERAND_BYTES, false},
	[LIMIT_PINNED_BYTES] = {NAMES(pinned_bytes), "pinned memory", 8 * MIB, MAX_OPERAND_BYTES,
				false},
	[LIMIT_MESSAGE_BYTES] = {NAMES(message_bytes), "bytes", MIB, MAX_MESSAGE_BYTES, false},
	[LIMIT_MESSAGE_DEPTH] = {NAMES(message_depth), "levels", LEAST_MESSAGE_DEPTH,
				 MAX_MESSAGE_DEPTH, false},
};

uint64_t limit_reserve(enum limit limit, uint64_t total)
{
	bool is_memory = limit == LIMIT_DEVICE_BYTES || limit == LIMIT_PINNED_BYTES;
	return is_memory ? min_u64(total / RESERVE_DIVISOR, MAX_RESERVE_BYTES) : 0;
}

bool user_is_privileged(uid_t uid)
{
	return uid == 0 || uid == geteuid();
}

uint64_t limit_for_user(enum limit limit, uint64_t total, uint64_t for_each, bool is_privileged)
{
	if (!is_privileged)
		total -= limit_reserve(limit, total);
	if (for_each != SETTING_UNSET)
		return min_u64(for_each, total);
	if (is_privileged || !limit_rules[limit].is_halved)
		return total;
	return max_u64(divide_up(total, 2), limit_rules[limit].least);
}
