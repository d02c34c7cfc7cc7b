/* What the engine keeps for each user and each connection. The loop makes these, and frees them
 * once it has all their work back and their regions are gone. */
#pragma once

#include "daemon/engine/quota.h"
#include "proto/base/list.h"

enum queue_kind {
	QUEUE_SMALL,
	QUEUE_BULK,
	QUEUE_PARKED, /* large jobs between two of their turns */
	QUEUE_PIN,
	QUEUE_UNPIN,
	QUEUE_COUNT
};

/* A place in a queue, which is held only while it has members. */
struct turn {
	struct list link, members;
};

/* What one pass of the scheduler has found out about jobs that wait for a quota's memory. */
struct shortage {
	uint64_t pass;
	bool has_job;
	bool holds_bulk;      /* later large jobs must not take what it waits for */
	bool holds_small;     /* it waits for the memory of small ones alone */
	uint64_t stuck_bytes; /* of releases that wait for those jobs */
};

/* Those that are running or parked. */
struct long_jobs {
	unsigned count;
	uint64_t workspace_bytes;
};

struct user_quota {
	uid_t uid;
	uint64_t max_plans;
	struct quota device_quota, pinned_quota;
	struct shortage shortage;
	unsigned running_small, running_bulk;
	struct long_jobs long_jobs;
	struct turn turns[QUEUE_COUNT]; /* their members are senders */
};

/* A connection. */
struct sender {
	struct user_quota *user;
	_Atomic uint64_t last_abort;    /* the loop's count of aborts at the last of its own */
	struct turn turns[QUEUE_COUNT]; /* their members are works */
};

void sender_init(struct sender *sender, struct user_quota *user);
