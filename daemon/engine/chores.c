/* Slow work: which piece is done next, and how it takes turns with bulk jobs.
 *
 * Work returns to the back of its queue after each piece, so a large buffer delays no small one. */
#include "daemon/engine/internal.h"

/* Chores keep the device from bulk jobs for this long before giving them a turn, or for this share
 * of the time that the last one took, so that long jobs do not starve them. */
#define QUIET_TURN_NS NS_PER_MS
#define QUIET_SHARE_DIVISOR 2

static void pin_collect(struct engine *engine, const struct chore *chore)
{
	struct region *buffer = chore->work->subject;
	buffer->pinned_bytes += chore->bytes;
	if (buffer->pinned_bytes < buffer->bytes) {
		queue_add(&engine->queues[QUEUE_PIN], chore->work);
		return;
	}
	engine->expected_until_ns = now_ns() + ATTACH_SPINS * engine->spin_ns;
	engine_finish(engine, chore->work);
}

static void work_chore_collect(struct engine *engine, const struct chore *chore)
{
	struct work *work = chore->work;
	struct region *buffer = work->subject;
	if (chore->error.code) {
		work->error = chore->error;
		engine_finish(engine, work);
	} else if (chore->kind == CHORE_PIN) {
		pin_collect(engine, chore);
	} else if (chore->kind == CHORE_UNPIN) {
		buffer->pinned_bytes -= chore->bytes;
		queue_add(&engine->queues[buffer->pinned_bytes ? QUEUE_UNPIN : QUEUE_PIN], work);
	} else if (chore->kind == CHORE_UNMAP) {
		if (buffer->charged)
			quota_charge(buffer->quota, -(int64_t)region_charge(buffer));
		engine_finish(engine, work);
	} else {
		pool_note_growth(engine, chore);
		list_append(&engine->waiting, &work->link);
	}
}

static bool worker_collect(struct engine *engine, struct worker *worker)
{
	const struct chore *chore = worker_take(worker);
	if (!chore)
		return false;
	if (worker == &engine->quiet_worker) {
		/* A plan that was made beside bulk jobs took none of their time. */
		if (!engine_is_running_bulk(engine))
			engine->quiet_turn_ns += chore->spent_ns;
		engine->plans_lead_ns +=
			(chore->kind == CHORE_UNPIN ? -1 : 1) * (int64_t)chore->spent_ns;
	}
	if (chore->work)
		work_chore_collect(engine, chore);
	else if (chore->kind == CHORE_COMPILE)
		planning_note_compiled(engine, &chore->key);
	else if (chore->kind == CHORE_PLAN)
		planning_note_made(engine, chore);
	else if (chore->kind == CHORE_TRIM_POOL)
		pool_note_chore_done(engine);
	return true;
}

bool chores_collect(struct engine *engine)
{
	bool changed = worker_collect(engine, &engine->pin_worker);
	changed |= worker_collect(engine, &engine->quiet_worker);
	changed |= worker_collect(engine, &engine->pool_worker);
	return worker_collect(engine, &engine->planning.worker) || changed;
}

void chores_done(struct engine *engine)
{
	worker_collect(engine, &engine->quiet_worker);
	free(engine->pool.unfreed);
}

static struct chore chore_for(const struct engine *engine, struct work *work)
{
	if (work->kind == WORK_JOBS)
		return pool_next_growth(engine, work);

	const struct region *buffer = work->subject;
	struct chore chore = {.kind = CHORE_UNMAP,
			      .work = work,
			      .memory = buffer->memory,
			      .bytes = buffer->bytes};
	if (work->kind == WORK_ATTACH) {
		chore.kind = CHORE_PIN;
		chore.memory += buffer->pinned_bytes;
		chore.bytes = min_u64(buffer->bytes - buffer->pinned_bytes, PIN_PIECE_BYTES);
	} else if (buffer->pinned_bytes) {
		chore.kind = CHORE_UNPIN;
		chore.bytes = (buffer->pinned_bytes - 1) % PIN_PIECE_BYTES + 1;
		chore.memory += buffer->pinned_bytes - chore.bytes;
	}
	return chore;
}

/* Work that was aborted while a worker had it is found only here. */
static void work_dispatch(struct engine *engine, struct work *work, struct worker *worker)
{
	list_remove(&work->link);
	if (engine_must_drop(engine, work)) {
		engine_finish(engine, work);
		return;
	}
	struct chore chore = chore_for(engine, work);
	worker_give(worker, &chore);
}

static bool queue_dispatch(struct engine *engine, enum queue_kind kind, struct worker *worker)
{
	struct work *work = worker->busy ? NULL : queue_take(&engine->queues[kind]);
	if (work)
		work_dispatch(engine, work, worker);
	return work;
}

static bool growth_dispatch(struct engine *engine)
{
	struct work *work = LIST_FIRST(struct work, &engine->pool_queue, link);
	if (!work || pool_is_busy(engine))
		return false;
	work_dispatch(engine, work, &engine->pool_worker);
	return true;
}

static bool evict_plan(struct engine *engine)
{
	struct plan *plan = plan_cache_victim(&engine->plans);
	if (!plan)
		return false;
	worker_give(&engine->quiet_worker,
		    &(struct chore){.kind = CHORE_UNPLAN, .key = plan->key, .plan = plan->made});
	plan_cache_remove(&engine->plans, plan);
	return true;
}

static bool quiet_dispatch(struct engine *engine)
{
	if (evict_plan(engine))
		return true;
	if (pool_wants_trim(engine)) {
		struct chore trim = pool_next_trim(engine);
		worker_give(&engine->quiet_worker, &trim);
		return true;
	}
	const struct plan_key *key = planning_next_to_make(engine);
	if (!key || queue_is_empty(&engine->queues[QUEUE_UNPIN]))
		engine->plans_lead_ns = 0;
	if (!key || engine->plans_lead_ns > 0)
		return queue_dispatch(engine, QUEUE_UNPIN, &engine->quiet_worker);
	worker_give(&engine->quiet_worker, &(struct chore){.kind = CHORE_PLAN, .key = *key});
	return true;
}

bool chores_dispatch(struct engine *engine, bool bulk_is_running)
{
	bool changed = queue_dispatch(engine, QUEUE_PIN, &engine->pin_worker);
	changed |= growth_dispatch(engine);
	changed |= planning_dispatch(engine);
	if (!bulk_is_running && !engine->quiet_worker.busy && !engine->lost &&
	    !planning_holds_chore_lock(engine))
		changed |= quiet_dispatch(engine);
	return changed;
}

static bool quiet_work_waits(const struct engine *engine)
{
	return !queue_is_empty(&engine->queues[QUEUE_UNPIN]) || planning_next_to_make(engine) ||
	       plan_cache_victim(&engine->plans) || pool_wants_trim(engine);
}

bool chores_allow_bulk(const struct engine *engine)
{
	uint64_t turn_ns = max_u64(QUIET_TURN_NS, engine->bulk_turn_ns / QUIET_SHARE_DIVISOR);
	if (engine->quiet_worker.busy)
		return engine->quiet_worker.chore.kind == CHORE_PLAN &&
		       engine->backend->plans_aside;
	return engine->quiet_turn_ns >= turn_ns || !quiet_work_waits(engine) ||
	       planning_holds_chore_lock(engine);
}

bool chores_are_pending(const struct engine *engine)
{
	return engine->pin_worker.busy || engine->quiet_worker.busy || engine->pool_worker.busy ||
	       !queue_is_empty(&engine->queues[QUEUE_PIN]) ||
	       !list_empty(&engine->planning.waiting) || quiet_work_waits(engine);
}
