/* Background tasks: which is done next, and how they take turns with large jobs.
 *
 * Pinning, unpinning, resizing the pool and planning are slow, so they run on threads of their
 * own, a small part at a time. Work returns to the back of its queue after each part, so a large
 * buffer delays no small one. A buffer stays charged to its quota until it is unpinned.
 *
 * Unpinning and planning wait for running kernels and block launches meanwhile. So the exclusive
 * worker does them only when no large job is on the device, for 1 ms or half as long as the last
 * large job took. When both wait, each gets half of that time. On the CPU backend a plan can take
 * seconds, but jobs and pinning go on beside it. */
#include "daemon/engine/internal.h"

/* Chores keep the device from bulk jobs for this long before giving them a turn, or for this share
 * of the time that the last one took, so that long jobs do not starve them. */
#define EXCLUSIVE_TURN_NS NS_PER_MS
#define EXCLUSIVE_SHARE_DIVISOR 2

static void pin_collect(struct engine *engine, const struct background_task *task)
{
	struct region *buffer = task->work->subject;
	buffer->pinned_bytes += task->bytes;
	if (buffer->pinned_bytes < buffer->bytes) {
		queue_add(&engine->queues[QUEUE_PIN], task->work);
		return;
	}
	engine->expected_until_ns = now_ns() + ATTACH_SPINS * engine->spin_ns;
	engine_finish(engine, task->work);
}

static void work_task_collect(struct engine *engine, const struct background_task *task)
{
	struct work *work = task->work;
	struct region *buffer = work->subject;
	if (task->error.code) {
		work->error = task->error;
		engine_finish(engine, work);
	} else if (task->kind == BACKGROUND_PIN) {
		pin_collect(engine, task);
	} else if (task->kind == BACKGROUND_UNPIN) {
		buffer->pinned_bytes -= task->bytes;
		queue_add(&engine->queues[buffer->pinned_bytes ? QUEUE_UNPIN : QUEUE_PIN], work);
	} else if (task->kind == BACKGROUND_UNMAP) {
		if (buffer->charged)
			quota_charge(buffer->quota, -(int64_t)region_charge(buffer));
		engine_finish(engine, work);
	} else {
		pool_note_growth(engine, task);
		list_append(&engine->waiting, &work->link);
	}
}

static bool worker_collect(struct engine *engine, struct worker *worker)
{
	const struct background_task *task = worker_take(worker);
	if (!task)
		return false;
	if (worker == &engine->exclusive_worker) {
		/* A plan that was made beside bulk jobs took none of their time. */
		if (!engine_is_running_bulk(engine))
			engine->exclusive_turn_ns += task->spent_ns;
		engine->plans_lead_ns +=
			(task->kind == BACKGROUND_UNPIN ? -1 : 1) * (int64_t)task->spent_ns;
	}
	if (task->work)
		work_task_collect(engine, task);
	else if (task->kind == BACKGROUND_COMPILE)
		planning_note_compiled(engine, &task->key);
	else if (task->kind == BACKGROUND_PLAN)
		planning_note_made(engine, task);
	else if (task->kind == BACKGROUND_TRIM_POOL)
		pool_note_task_done(engine);
	return true;
}

bool background_collect(struct engine *engine)
{
	bool changed = worker_collect(engine, &engine->pin_worker);
	changed |= worker_collect(engine, &engine->exclusive_worker);
	changed |= worker_collect(engine, &engine->pool_worker);
	return worker_collect(engine, &engine->planning.worker) || changed;
}

void background_done(struct engine *engine)
{
	worker_collect(engine, &engine->exclusive_worker);
	free(engine->pool.unfreed);
}

static struct background_task task_for(const struct engine *engine, struct work *work)
{
	if (work->kind == WORK_JOBS)
		return pool_next_growth(engine, work);

	const struct region *buffer = work->subject;
	struct background_task task = {.kind = BACKGROUND_UNMAP,
				       .work = work,
				       .memory = buffer->memory,
				       .bytes = buffer->bytes};
	if (work->kind == WORK_ATTACH) {
		task.kind = BACKGROUND_PIN;
		task.memory += buffer->pinned_bytes;
		task.bytes = min_u64(buffer->bytes - buffer->pinned_bytes, PIN_PIECE_BYTES);
	} else if (buffer->pinned_bytes) {
		task.kind = BACKGROUND_UNPIN;
		task.bytes = (buffer->pinned_bytes - 1) % PIN_PIECE_BYTES + 1;
		task.memory += buffer->pinned_bytes - task.bytes;
	}
	return task;
}

/* Work that was aborted while a worker had it is found only here. */
static void work_dispatch(struct engine *engine, struct work *work, struct worker *worker)
{
	list_remove(&work->link);
	if (engine_must_drop(engine, work)) {
		engine_finish(engine, work);
		return;
	}
	struct background_task task = task_for(engine, work);
	worker_give(worker, &task);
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
	worker_give(&engine->exclusive_worker, &(struct background_task){.kind = BACKGROUND_UNPLAN,
									 .key = plan->key,
									 .plan = plan->made});
	plan_cache_remove(&engine->plans, plan);
	return true;
}

static bool exclusive_dispatch(struct engine *engine)
{
	if (evict_plan(engine))
		return true;
	if (pool_wants_trim(engine)) {
		struct background_task trim = pool_next_trim(engine);
		worker_give(&engine->exclusive_worker, &trim);
		return true;
	}
	const struct plan_key *key = planning_next_to_make(engine);
	if (!key || queue_is_empty(&engine->queues[QUEUE_UNPIN]))
		engine->plans_lead_ns = 0;
	if (!key || engine->plans_lead_ns > 0)
		return queue_dispatch(engine, QUEUE_UNPIN, &engine->exclusive_worker);
	worker_give(&engine->exclusive_worker,
		    &(struct background_task){.kind = BACKGROUND_PLAN, .key = *key});
	return true;
}

bool background_dispatch(struct engine *engine, bool bulk_is_running)
{
	bool changed = queue_dispatch(engine, QUEUE_PIN, &engine->pin_worker);
	changed |= growth_dispatch(engine);
	changed |= planning_dispatch(engine);
	if (!bulk_is_running && !engine->exclusive_worker.busy && !engine->lost &&
	    !planning_holds_driver_lock(engine))
		changed |= exclusive_dispatch(engine);
	return changed;
}

static bool exclusive_work_waits(const struct engine *engine)
{
	return !queue_is_empty(&engine->queues[QUEUE_UNPIN]) || planning_next_to_make(engine) ||
	       plan_cache_victim(&engine->plans) || pool_wants_trim(engine);
}

bool background_allow_bulk(const struct engine *engine)
{
	uint64_t turn_ns =
		max_u64(EXCLUSIVE_TURN_NS, engine->bulk_turn_ns / EXCLUSIVE_SHARE_DIVISOR);
	if (engine->exclusive_worker.busy)
		return engine->exclusive_worker.task.kind == BACKGROUND_PLAN &&
		       engine->backend->plans_aside;
	return engine->exclusive_turn_ns >= turn_ns || !exclusive_work_waits(engine) ||
	       planning_holds_driver_lock(engine);
}

bool background_are_pending(const struct engine *engine)
{
	return engine->pin_worker.busy || engine->exclusive_worker.busy ||
	       engine->pool_worker.busy || !queue_is_empty(&engine->queues[QUEUE_PIN]) ||
	       !list_empty(&engine->planning.waiting) || exclusive_work_waits(engine);
}
