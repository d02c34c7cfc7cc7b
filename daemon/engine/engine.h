/* The engine thread, as the loop sees it. It is given only work whose inputs are ready.
 *
 * Work crosses between the two threads in lists. After activity the loop, the engine and a waiting
 * client each spin for 1 ms and then sleep, and no kernel stays resident. */
#pragma once

#include "daemon/config.h"
#include "daemon/engine/user_quota.h"

struct engine;

/* Written by the engine, read by anyone. */
struct engine_stats {
	_Atomic uint64_t device_bytes, pinned_bytes, pool_reserved_bytes;
	_Atomic uint64_t plans, plan_bytes, plans_made, plans_pending;
	_Atomic uint64_t launches_shared;
};

int engine_new(const struct config *config, const struct backend *backend,
	       const struct backend_info *info, struct engine **ret_engine, struct error *err);

/* All work must have been taken back. */
void engine_free(struct engine *engine);

/* Makes a plan ahead of its first job. Only before engine_start. */
int engine_preload_plan(struct engine *engine, const struct plan_key *key, struct error *err);

/* Likewise for the plans that an earlier daemon's jobs used. What takes long is left for later. */
void engine_preload_remembered_plans(struct engine *engine);
/* Orders those that there was no time for. */
void engine_note_warm(struct engine *engine);

/* Likewise starts the plan helper, without waiting for it. */
void engine_start_plan_helper(struct engine *engine);

int engine_start(struct engine *engine, struct error *err);

/* Prepares a user's share. `limits` are that user's. */
void engine_user_quota_init(struct engine *engine, struct user_quota *user, uid_t uid,
			    const uint64_t limits[LIMIT_COUNT]);

enum engine_health {
	ENGINE_WELL,
	ENGINE_SILENT, /* its thread has not answered */
	ENGINE_STALLED /* a job or a background task has made no progress for stall_seconds */
};

/* Returns the answer to the last call, and asks again. */
enum engine_health engine_probe(struct engine *engine);

/* Wakes the engine, which then spins for a while. */
void engine_kick(struct engine *engine);

/* The engine sees submitted work at the next engine_flush or engine_settle, all of it at once. */
void engine_submit(struct engine *engine, struct work *work);
void engine_flush(struct engine *engine);

/* Ends submitted work with this error at its next burst of steps, unless it has committed. */
void engine_abort(struct engine *engine, struct work *work, enum error_code code);

/* Says that a release of the region is on its way, so that work may wait for its memory. Each
 * WORK_RELEASE needs this first. */
void engine_expect_release(const struct region *region);

/* An eventfd that is written when work has finished, unless the loop has said that it is polling.
 */
int engine_finished_fd(const struct engine *engine);

/* After it stops polling, the loop must look once more. */
void engine_note_polling(struct engine *engine, bool is_polling);
bool engine_has_finished(const struct engine *engine);

/* Moves finished work to `ret_list`, linked by its `link`. */
void engine_take_finished(struct engine *engine, struct list *ret_list);

/* Says that whatever `count` pieces of finished work were holding up has been submitted. */
void engine_settle(struct engine *engine, uint64_t count);

/* Says that a request which waits elsewhere may hold up work too, until it is settled likewise. */
void engine_unsettle(struct engine *engine);

const struct engine_stats *engine_stats(const struct engine *engine);

/* The error that lost the device, or NULL. After one, all work fails with it. */
const struct error *engine_lost(const struct engine *engine);
