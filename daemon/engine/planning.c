/* Ordering the plans that work lacks, with users taking turns.
 *
 * cuFFT compiles most plans, and stalls every launch in its process meanwhile. So a helper process
 * makes each new plan first, which leaves it in the driver's disk cache, and the daemon then makes
 * it from there in a moment. Until then jobs take the general path. The helper starts with the
 * daemon, because a process that opens the GPU blocks pinning, and a blocked pin blocks launches.
 */
#include "daemon/engine/internal.h"
#include "daemon/log.h"

/* Work whose order finds no room orders again: at its next run, or if it waits, when there is room.
 * A user who may not have all the plans gets half of these. */
#define MAX_PLAN_ORDERS 256

static struct plan_order *order_find(const struct planning *planning, const struct plan_key *key)
{
	for (size_t i = 0; i < COUNT_OF(planning->orders); i++) {
		LIST_FOR_EACH(struct plan_order, order, &planning->orders[i], link) {
			if (plan_key_equal(&order->key, key))
				return order;
		}
	}
	return NULL;
}

static size_t queue_of(bool compiled, bool awaited)
{
	return 2 * compiled + awaited;
}

static void order_file(struct planning *planning, struct plan_order *order)
{
	list_remove(&order->link);
	struct list *queue = &planning->orders[queue_of(order->compiled, order->awaited)];
	struct list *after = queue->prev;
	while (after != queue && CONTAINER_OF(after, struct plan_order, link)->round > order->round)
		after = after->prev;
	list_append(after->next, &order->link);
}

/* Finds the round after the owner's last order. Returns false if they may have no more. */
static bool order_find_round(const struct planning *planning, struct plan_order *order)
{
	uint64_t count = 0;
	order->round = planning->round;
	for (size_t i = 0; i < COUNT_OF(planning->orders); i++) {
		LIST_FOR_EACH(struct plan_order, other, &planning->orders[i], link) {
			if (other->owner.uid == order->owner.uid) {
				order->round = max_u64(order->round, other->round + 1);
				count++;
			}
		}
	}
	return count < MAX_PLAN_ORDERS / 2 || order->owner.max_plans >= planning->max_plans;
}

bool plan_order(struct engine *engine, const struct plan_key *key, struct plan_owner owner,
		bool awaited)
{
	struct planning *planning = &engine->planning;
	struct plan_order *order = order_find(planning, key);
	if (order && awaited && !order->awaited) {
		order->awaited = true;
		order_file(planning, order);
	}
	if (order)
		return true;

	struct plan_order draft = {.key = *key,
				   .owner = owner,
				   .awaited = awaited,
				   .compiled = !planning->uses_helper};
	if (engine->stats.plans_pending == MAX_PLAN_ORDERS || !order_find_round(planning, &draft))
		return false;
	order = must_have(malloc(sizeof *order));
	*order = draft;
	list_init(&order->link);
	order_file(planning, order);
	engine->stats.plans_pending++;
	return true;
}

/* Those that a job waits for go first. Each scheduling pass asks, so this must not search. */
static const struct plan_order *order_next(const struct planning *planning, bool compiled)
{
	bool awaited = !list_empty(&planning->orders[queue_of(compiled, true)]);
	return LIST_FIRST(struct plan_order, &planning->orders[queue_of(compiled, awaited)], link);
}

const struct plan_key *planning_next_to_make(const struct engine *engine)
{
	const struct plan_order *order = order_next(&engine->planning, true);
	return order ? &order->key : NULL;
}

static struct plan_list plans_to_remember(const struct engine *engine)
{
	struct plan_list list = {
		.keys = must_have(calloc(engine->plans.count + 1, sizeof *list.keys))};
	for (struct list *link = engine->plans.plans.prev;
	     link != &engine->plans.plans && list.count < engine->planning.remembered_plans;
	     link = link->prev) {
		const struct plan *plan = CONTAINER_OF(link, struct plan, link);
		/* The list's reader refuses larger batches, which only fitted plans have. */
		if (plan->remembered && plan->key.batch <= fft_largest_batch_size(&plan->key))
			list.keys[list.count++] = plan->key;
	}
	return list;
}

bool planning_dispatch(struct engine *engine)
{
	struct planning *planning = &engine->planning;
	if (planning->worker.busy || engine->lost)
		return false;
	const struct plan_order *order = order_next(planning, false);
	if (order) {
		worker_give(&planning->worker, &(struct background_task){.kind = BACKGROUND_COMPILE,
									 .key = order->key});
	} else if (planning->list_is_stale) {
		worker_give(&planning->worker,
			    &(struct background_task){.kind = BACKGROUND_REMEMBER,
						      .list = plans_to_remember(engine)});
		planning->list_is_stale = false;
	}
	return planning->worker.busy;
}

bool planning_holds_driver_lock(const struct engine *engine)
{
	const struct planning *planning = &engine->planning;
	return planning->worker.busy && planning->worker.task.kind != BACKGROUND_REMEMBER &&
	       !planning->helper.is_ready;
}

void planning_note_compiled(struct engine *engine, const struct plan_key *key)
{
	struct plan_order *order = order_find(&engine->planning, key);
	order->compiled = true;
	order_file(&engine->planning, order);
}

static bool work_needs_plan(const struct work *work, const struct plan_key *key)
{
	for (size_t i = 0; i < work->sizing.missing_count; i++)
		if (work->sizing.missing_plans[i].needed &&
		    plan_key_equal(&work->sizing.missing_plans[i].key, key))
			return true;
	return false;
}

void planning_note_made(struct engine *engine, const struct background_task *task)
{
	struct planning *planning = &engine->planning;
	struct plan_order *order = order_find(planning, &task->key);
	struct plan_owner owner = order->owner;
	planning->round = max_u64(planning->round, order->round);
	list_remove(&order->link);
	free(order);
	if (!task->error.code) {
		plan_cache_add(&engine->plans, &task->key, &task->plan, owner)->remembered = true;
		planning->list_is_stale = planning->list_path != NULL;
		engine->stats.plans_made++;
	} else {
		log_line(LOG_WARNING, "%s", task->error.message);
		engine_note_error(engine, &task->error);
	}
	stats_publish(engine);
	engine->stats.plans_pending--;

	LIST_FOR_EACH(struct work, work, &planning->waiting, link) {
		bool needs_it = work_needs_plan(work, &task->key);
		if (needs_it && task->error.code)
			work->error = task->error;
		if (needs_it || work->plan_order_refused) {
			work->timing.plan_ns += now_ns() - work->plan_wanted_at_ns;
			list_remove(&work->link);
			list_append(&engine->waiting, &work->link);
		}
	}
}

void planning_init(struct planning *planning, const struct config *config,
		   const struct backend *backend, pthread_mutex_t *driver_lock)
{
	for (size_t i = 0; i < COUNT_OF(planning->orders); i++)
		list_init(&planning->orders[i]);
	list_init(&planning->waiting);
	planning->uses_helper = backend->compiles_plans || config->general_fft;
	planning->max_plans = config->limits[LIMIT_PLANS];
	planning->remembered_plans = config->remembered_plans;
	planning->helper_idle_seconds = config->helper_idle_seconds;
	planning->list_path = config->remembered_plans ? plan_list_path(config, backend) : NULL;
	plan_helper_init(&planning->helper, config, backend, driver_lock);
}

void planning_done(struct engine *engine)
{
	struct planning *planning = &engine->planning;
	plan_helper_interrupt(&planning->helper);
	worker_stop(&planning->worker);
	plan_helper_done(&planning->helper);
	/* Jobs have changed which plans are the most recent. */
	struct plan_list list = plans_to_remember(engine);
	if (planning->list_path && list.count)
		plan_list_write(planning->list_path, &list);
	free(list.keys);
	free(planning->list_path);
	for (size_t i = 0; i < COUNT_OF(planning->orders); i++) {
		LIST_FOR_EACH(struct plan_order, order, &planning->orders[i], link) {
			free(order);
		}
	}
}
