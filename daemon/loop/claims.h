/* The ranges that a connection's open requests use, kept so that a new request which conflicts with
 * none of them, as most do, need not be compared with each. */
#pragma once

#include "proto/job/access.h"

#define CLAIM_BUCKETS 8

struct claim {
	struct span span;
	const struct access_set *owner; /* NULL once it is withdrawn */
};

/* Oldest first. Requests mostly end in that order, so withdrawn claims are mostly before `first`.
 */
struct claim_list {
	struct claim *items;
	size_t first, count, capacity, live;
	/* These spare the search for a client that works through an array, once or round and round.
	 */
	uint64_t greatest_end; /* or more */
	struct span gap;       /* no claim touches it */
};

struct claims {
	struct claim_list reads[CLAIM_BUCKETS], writes[CLAIM_BUCKETS]; /* by space */
};

/* False only if the set conflicts with none that has been added. */
bool claims_may_conflict(struct claims *claims, const struct access_set *set);

/* The set must stay where and as it is until it is withdrawn. */
void claims_add(struct claims *claims, const struct access_set *set);
void claims_withdraw(struct claims *claims, const struct access_set *set);
void claims_done(struct claims *claims);
