/* Slow work: which piece is done next, and how it takes turns with bulk jobs.
 *
 * Work returns to the back of its queue after each piece, so a large buffer delays no small one. */
#include "daemon/engine/internal.h"
#include "daemon/log.h"

/* Chores keep the device from bulk jobs for about this long before giving them a turn. */
#define QUIET_TURN_NS NS_PER_MS

bool work_hold_plan(struct engine *engine, struct work *work, const struct plan_key *key)
{
	struct plan *plan = plan_cache_find(&engine->plans, key);
	if (!plan)
		return false;
	work->plans = must_have(array_make_room(work->plans, work->plan_count, &work->plan_capacity,
						sizeof(struct plan *)));
	work->plans[work->plan_count++] = plan;
	plan->users++;
	return true;
}

/* Returns a job that waited for a plan to the scheduler, if the plan now exists. */
static bool job_resume(struct engine *engine, struct work *work)
{
	if (!work_hold_plan(engine, work, &work->wanted_plan))
		return false;
	work->timing.plan_ns += now_ns() - work->plan_wanted_at_ns;
	list_remove(&work->link);
	list_append(&engine->waiting, &work->link);
	return true;
}

static void pin_collect(struct engine *engine, const struct chore *chore)
{
	struct region *buffer = chore->work->subject;
	buffer->pinned_bytes += chore->bytes;
	if (buffer->pinned_bytes < buffer->bytes)
		list_append(&engine->pin_queue, &chore->work->link);
	else
		engine_finish(engine, chore->work);
}

static void chore_collect(struct engine *engine, const struct chore *chore)
{
	struct work *work = chore->work;
	if (!work)
		return;
	if (chore->error.code) {
		work->error = chore->error;
		engine_finish(engine, work);
		return;
	}
	struct region *buffer = work->subject;
	switch (chore->kind) {
	case CHORE_PIN:
		pin_collect(engine, chore);
		break;
	case CHORE_UNPIN:
		buffer->pinned_bytes -= chore->bytes;
		list_append(buffer->pinned_bytes ? &engine->quiet_queue : &engine->pin_queue,
			    &work->link);
		break;
	case CHORE_UNMAP:
		if (buffer->charged)
			engine->pinned_quota.held -= region_charge(buffer);
		engine_finish(engine, work);
		break;
	case CHORE_PLAN:
		plan_cache_add(&engine->plans, &chore->key, &chore->plan);
		engine->stats.plans_made++;
		job_resume(engine, work);
		break;
	case CHORE_UNPLAN:
		break;
	}
}

bool chores_collect(struct engine *engine)
{
	const struct chore *pin = worker_take(&engine->pin_worker);
	if (pin)
		chore_collect(engine, pin);
	const struct chore *quiet = worker_take(&engine->quiet_worker);
	if (quiet) {
		engine->quiet_turn_ns += quiet->spent_ns;
		chore_collect(engine, quiet);
	}
	return pin || quiet;
}

static struct chore chore_for(struct work *work)
{
	if (work->kind == WORK_JOBS)
		return (struct chore){.kind = CHORE_PLAN, .work = work, .key = work->wanted_plan};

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

static bool queue_sweep(struct engine *engine, struct list *queue)
{
	bool changed = false;
	LIST_FOR_EACH(struct work, work, queue, link) {
		if (engine_must_drop(engine, work)) {
			engine_finish(engine, work);
			changed = true;
		}
	}
	return changed;
}

static bool queue_dispatch(struct engine *engine, struct list *queue, struct worker *worker)
{
	struct work *work = LIST_FIRST(struct work, queue, link);
	if (!work || worker->busy)
		return false;
	/* Another job may have had the same plan made meanwhile. */
	if (work->kind == WORK_JOBS && job_resume(engine, work))
		return true;
	list_remove(&work->link);
	struct chore chore = chore_for(work);
	worker_give(worker, &chore);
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

bool chores_dispatch(struct engine *engine, bool bulk_is_running)
{
	bool changed = queue_sweep(engine, &engine->pin_queue);
	changed |= queue_sweep(engine, &engine->quiet_queue);
	changed |= queue_dispatch(engine, &engine->pin_queue, &engine->pin_worker);
	if (!bulk_is_running && !engine->quiet_worker.busy && !engine->lost)
		changed |= evict_plan(engine) ||
			   queue_dispatch(engine, &engine->quiet_queue, &engine->quiet_worker);
	return changed;
}

static bool quiet_work_waits(const struct engine *engine)
{
	return !list_empty(&engine->quiet_queue) || plan_cache_victim(&engine->plans);
}

bool chores_allow_bulk(struct engine *engine)
{
	if (engine->quiet_worker.busy ||
	    (quiet_work_waits(engine) && engine->quiet_turn_ns < QUIET_TURN_NS))
		return false;
	engine->quiet_turn_ns = 0;
	return true;
}

bool chores_are_pending(const struct engine *engine)
{
	return engine->pin_worker.busy || engine->quiet_worker.busy ||
	       !list_empty(&engine->pin_queue) || quiet_work_waits(engine);
}
