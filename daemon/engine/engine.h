/* The engine thread, as the loop sees it. It is given only work whose inputs are ready. */
#pragma once

#include "daemon/config.h"
#include "daemon/work.h"

struct engine;

/* Written by the engine, read by anyone. */
struct engine_stats {
	_Atomic uint64_t device_bytes, pinned_bytes, pool_reserved_bytes;
	_Atomic uint64_t plans, plan_bytes, plans_made;
};

int engine_new(const struct config *config, const struct backend *backend,
	       struct engine **ret_engine, struct error *err);

/* All work must have been taken back. */
void engine_free(struct engine *engine);

/* Makes a plan ahead of its first job. Only before the first engine_submit. */
int engine_preload_plan(struct engine *engine, const struct plan_key *key, struct error *err);

/* Wakes the engine, which then spins for a while. */
void engine_kick(struct engine *engine);

void engine_submit(struct engine *engine, struct work *work);

/* Ends submitted work with this error, unless it has started. */
void engine_abort(struct engine *engine, struct work *work, enum error_code code);

/* Says that a release of the region is on its way, so that work may wait for its memory. Each
 * WORK_RELEASE needs this first. */
void engine_expect_release(struct engine *engine, const struct region *region);

/* An eventfd that is readable once work has finished. */
int engine_finished_fd(const struct engine *engine);

/* Moves finished work to `ret_list`, linked by its `link`. */
void engine_take_finished(struct engine *engine, struct list *ret_list);

/* Says that whatever `count` pieces of finished work were holding up has been submitted. */
void engine_settle(struct engine *engine, uint64_t count);

const struct engine_stats *engine_stats(const struct engine *engine);

/* The error that lost the device, or NULL. After one, all work fails with it. */
const struct error *engine_lost(const struct engine *engine);
