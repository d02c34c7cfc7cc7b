/* The limits that hold for all clients together and again for each user. */
#pragma once

#include <sys/types.h>

#include "proto/base/error.h"

/* Stands for a setting whose default depends on the device, the user or another setting. */
#define SETTING_UNSET UINT64_MAX

enum limit {
	LIMIT_CONNECTIONS,
	LIMIT_OPEN_JOBS,
	LIMIT_OPEN_BYTES,
	LIMIT_BUFFERS,
	LIMIT_NAMES,
	LIMIT_PLANS,
	LIMIT_DEVICE_BYTES,
	LIMIT_PINNED_BYTES,
	LIMIT_MESSAGE_BYTES,
	LIMIT_MESSAGE_DEPTH,
	LIMIT_COUNT
};

struct limit_rule {
	const char *name, *user_name; /* of its two settings */
	const char *unit;
	uint64_t least, most;
	bool is_halved; /* by default, for an ordinary user */
};

extern const struct limit_rule limit_rules[LIMIT_COUNT];

/* The part of a limit on memory that is kept for small jobs; 0 for the other limits. */
uint64_t limit_reserve(enum limit limit, uint64_t total);

/* Root and the daemon's own user. */
bool user_is_privileged(uid_t uid);

/* What holds for an ordinary or a privileged user, given the two settings. */
uint64_t limit_for_user(enum limit limit, uint64_t total, uint64_t for_each, bool is_privileged);
