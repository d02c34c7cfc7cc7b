/* Accounting for one kind of memory, and the rule for when work may wait for it. */
#pragma once

#include <stdatomic.h>

#include "daemon/limit.h"
#include "daemon/work.h"

struct quota {
	enum limit kind;
	uint64_t limit;
	struct quota *total; /* of a user's quota: the one for all, which moves with it */
	bool is_privileged;  /* likewise: whether the user is */

	_Atomic uint64_t held; /* only the engine changes it */
	uint64_t transient;    /* of `held`: comes free when running jobs end */
	/* Of `held`: its release has been accepted. The loop adds to it. */
	_Atomic uint64_t leaving;
};

/* These take a user's quota. Negative bytes give back. */
void quota_charge(struct quota *quota, int64_t bytes);
void quota_charge_transient(struct quota *quota, int64_t bytes);
void quota_note_leaving(struct quota *quota, int64_t bytes);

/* What the regions take from one user's quota, or from the one for all. */
uint64_t region_list_charge(const struct region_list *list, const struct quota *quota);

struct demand {
	uint64_t limit; /* how much may be held with it */
	uint64_t bytes;
	uint64_t own_bytes;   /* of `held`: the work's own operands, without which it cannot run */
	uint64_t stuck_bytes; /* of `leaving`: will not come free before the work has run */
};

/* How much all users together may hold once this one has taken `bytes` more. A reserve is kept
 * for small demands. `is_brief` says that they are only a job's workspace. */
uint64_t quota_total_limit(const struct quota *quota, uint64_t bytes, bool is_brief);

/* From best to worst. The two in the middle need no client's help. */
enum fit {
	FITS_NOW,
	FITS_AFTER_JOBS,
	FITS_AFTER_RELEASES,
	FITS_ONLY_WITH_HELP,
	FITS_NEVER
};

/* Looks at this quota alone. */
enum fit quota_fit(const struct quota *quota, struct demand demand);

/* The most that the work could hold, with its own operands, once the running jobs have ended. */
uint64_t quota_room(const struct quota *quota, struct demand demand);

/* Sets the error for a demand that does not fit now. */
void quota_explain(const struct quota *quota, struct demand demand, struct error *err);
