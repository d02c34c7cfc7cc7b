/* One pass of the scheduler over the work that could start. */
#pragma once

#include "daemon/engine/internal.h"

struct pass {
	struct engine *engine;
	bool changed;
	struct lane_state *batch; /* being filled, or NULL */
	bool holds_all; /* a profiled job is running, or waiting for the device to empty */
	bool is_background_turn;
	struct shortage shortage; /* of all device memory; each user has one too */
	const struct user_quota
		*awaits_long_jobs; /* a user whose job waits for memory while some run */
	struct work *starved;      /* the first work that waits for memory */
	struct error starved_error;
};

/* How work fits the tighter of its two quotas. */
struct verdict {
	enum fit fit;
	const struct quota *quota;
	struct demand demand;
};

/* shortage.c */
struct verdict job_verdict(struct pass *pass, const struct work *work, uint64_t extra_bytes);
struct verdict attach_verdict(const struct work *work);
/* For work that does not fit now. Returns true if it may wait; otherwise it has been ended. */
bool shortage_wait(struct pass *pass, struct work *work, struct verdict verdict);
/* Likewise for a job within its quotas, for which the device has no room. */
bool shortage_wait_for_device(struct pass *pass, struct work *work, const struct error *err);
/* Its user's, in this pass. */
struct shortage *shortage_of_user(const struct pass *pass, const struct work *work);
/* Ends the work that waits for memory if nothing is under way that could free any. */
void shortage_break_deadlock(struct pass *pass);

/* sizing.c: finds the job's route and plans, unless that is done, and then how it fits. It stays
 * unsized while it lacks a plan. */
struct verdict job_size(struct pass *pass, struct work *work);

static inline void pass_finish(struct pass *pass, struct work *work)
{
	engine_finish(pass->engine, work);
	pass->changed = true;
}
