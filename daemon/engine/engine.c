/* The engine thread: its life, its queues to and from the loop, and how it waits. */
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "daemon/engine/internal.h"
#include "daemon/log.h"

/* Between polls of a running job the engine sleeps for this share of the time since anything last
 * happened, so a long job costs little CPU and is noticed at most 3% late. */
#define POLL_SLEEP_DIVISOR 32
#define MIN_POLL_SLEEP_NS (10 * NS_PER_US)
#define MAX_POLL_SLEEP_NS NS_PER_MS

/* Taking memory from the pool costs 6 us, or 30 to 70 after a pause (H200, the host-sort and
 * first-job benchmarks). That is little to a job which needs more than this. */
#define SMALL_STATION_BYTES (8 * MIB)
#define BULK_STATION_BYTES (64 * MIB)

/* How long remembered plans may delay the start. They take far longer if the driver's cache is
 * gone. */
#define REMEMBERED_PLANS_NS NS_PER_S
/* One longer plan could alone take longer than that. */
#define LONGEST_PRELOADED_PLAN MIB

static void kick_and_unlock(struct engine *engine)
{
	atomic_store_explicit(&engine->kicked, true, memory_order_release);
	pthread_mutex_unlock(&engine->lock);
	pthread_cond_signal(&engine->wake);
}

void engine_kick(struct engine *engine)
{
	pthread_mutex_lock(&engine->lock);
	kick_and_unlock(engine);
}

void engine_submit(struct engine *engine, struct work *work)
{
	list_append(&engine->outbox, &work->link);
}

void engine_settle(struct engine *engine, uint64_t count)
{
	pthread_mutex_lock(&engine->lock);
	list_splice(&engine->inbox, &engine->outbox);
	engine->settled += (int64_t)count;
	kick_and_unlock(engine);
}

void engine_unsettle(struct engine *engine)
{
	pthread_mutex_lock(&engine->lock);
	engine->settled--;
	pthread_mutex_unlock(&engine->lock);
}

void engine_flush(struct engine *engine)
{
	if (!list_empty(&engine->outbox))
		engine_settle(engine, 0);
}

void engine_abort(struct engine *engine, struct work *work, enum error_code code)
{
	work->abort_code = code;
	work->sender->last_abort = engine->aborts + 1;
	engine->aborts++;
	engine_kick(engine);
}

void engine_expect_release(const struct region *region)
{
	quota_note_leaving(region->quota, (int64_t)region_charge(region));
}

void engine_user_quota_init(struct engine *engine, struct user_quota *user, uid_t uid,
			    const uint64_t limits[LIMIT_COUNT])
{
	bool is_privileged = uid == NO_USER || user_is_privileged(uid);
	*user = (struct user_quota){
		.uid = uid,
		.max_plans = limits[LIMIT_PLANS],
		.device_quota = {LIMIT_DEVICE_BYTES, limits[LIMIT_DEVICE_BYTES],
				 &engine->device_quota, is_privileged},
		.pinned_quota = {LIMIT_PINNED_BYTES, limits[LIMIT_PINNED_BYTES],
				 &engine->pinned_quota, is_privileged},
	};
	turns_init(user->turns);
}

/* This is no kick, after which an idle engine would spin. */
enum engine_health engine_probe(struct engine *engine)
{
	pthread_mutex_lock(&engine->lock);
	enum engine_health health = atomic_exchange(&engine->health, ENGINE_SILENT);
	pthread_mutex_unlock(&engine->lock);
	pthread_cond_signal(&engine->wake);
	return health;
}

/* The plan helper is not asked about, as it has a time limit of its own. */
static void probe_answer(struct engine *engine)
{
	const struct worker *workers[] = {&engine->pin_worker, &engine->exclusive_worker,
					  &engine->pool_worker};
	uint64_t now = now_ns(), oldest_ns = now;
	for (size_t i = 0; i < COUNT_OF(workers); i++)
		if (workers[i]->busy)
			oldest_ns = min_u64(oldest_ns, workers[i]->given_ns);
	for (unsigned i = 0; i < LANES; i++)
		if (lane_work(&engine->lanes[i]))
			oldest_ns = min_u64(oldest_ns, engine->lanes[i].progress_ns);
	engine->health = now - oldest_ns > engine->stall_ns ? ENGINE_STALLED : ENGINE_WELL;
}

int engine_finished_fd(const struct engine *engine)
{
	return engine->finished_fd;
}

void engine_note_polling(struct engine *engine, bool is_polling)
{
	engine->loop_is_polling = is_polling;
}

bool engine_has_finished(const struct engine *engine)
{
	return engine->has_finished;
}

void engine_take_finished(struct engine *engine, struct list *ret_list)
{
	list_init(ret_list);
	pthread_mutex_lock(&engine->lock);
	engine->has_finished = false;
	list_splice(ret_list, &engine->finished);
	pthread_mutex_unlock(&engine->lock);
}

const struct engine_stats *engine_stats(const struct engine *engine)
{
	return &engine->stats;
}

const struct error *engine_lost(const struct engine *engine)
{
	return engine->lost ? &engine->lost_error : NULL;
}

void engine_note_error(struct engine *engine, const struct error *err)
{
	if (err->code == ERROR_DEVICE_LOST && !engine->lost) {
		engine->lost_error = *err;
		engine->lost = true;
		/* No work may be open to bring the news. */
		eventfd_write(engine->finished_fd, 1);
	}
}

bool engine_must_drop(struct engine *engine, struct work *work)
{
	enum error_code abort_code = atomic_load(&work->abort_code);
	if (engine->lost)
		work->error = engine->lost_error;
	else if (abort_code)
		work_set_aborted(work, abort_code);
	else if (work->deadline_ns && now_ns() >= work->deadline_ns)
		work_set_aborted(work, ERROR_TIMED_OUT);
	return work->error.code;
}

static bool list_drop_aborted(struct engine *engine, struct list *list)
{
	bool changed = false;
	LIST_FOR_EACH(struct work, work, list, link) {
		if (!engine_must_drop(engine, work))
			continue;
		if (list == &engine->planning.waiting)
			work->timing.plan_ns += now_ns() - work->plan_wanted_at_ns;
		engine_finish(engine, work);
		changed = true;
	}
	return changed;
}

bool engine_drop_aborted(struct engine *engine)
{
	uint64_t aborts = engine->aborts;
	if (aborts == engine->aborts_seen && !engine->lost)
		return false;
	struct list dropped;
	list_init(&dropped);
	for (struct queue *queue = engine->queues; queue < engine->queues + QUEUE_COUNT; queue++) {
		/* A parked job ends on a lane, where it can put back what it overwrote. */
		if (queue->kind != QUEUE_PARKED)
			queue_take_aborted(queue, engine->aborts_seen, &dropped);
		while (engine->lost && !queue_is_empty(queue))
			list_append(&dropped, &queue_take(queue)->link);
	}
	engine->aborts_seen = aborts;
	bool changed = list_drop_aborted(engine, &dropped);
	changed |= list_drop_aborted(engine, &engine->pool_queue);
	return list_drop_aborted(engine, &engine->planning.waiting) || changed;
}

void stats_publish(struct engine *engine)
{
	struct engine_stats *stats = &engine->stats;
	atomic_store_explicit(&stats->device_bytes, engine->device_quota.held,
			      memory_order_release);
	atomic_store_explicit(&stats->pinned_bytes, engine->pinned_quota.held,
			      memory_order_release);
	atomic_store_explicit(&stats->plans, engine->plans.count, memory_order_release);
	atomic_store_explicit(&stats->plan_bytes, engine->plans.bytes, memory_order_release);
}

void engine_finish(struct engine *engine, struct work *work)
{
	engine_note_error(engine, &work->error);
	while (work->plan_count)
		work->plans[--work->plan_count]->users--;
	if (work->pool_is_grown && work->error.code == ERROR_OUT_OF_MEMORY)
		pool_note_refusal(engine);
	if (work->kind == WORK_RELEASE)
		quota_note_leaving(work->subject->quota, -(int64_t)region_charge(work->subject));
	engine->unsettled++;
	list_remove(&work->link);
	list_append(&engine->ended, &work->link);
}

void engine_hand_back(struct engine *engine)
{
	/* First, so that a status asked for after the reply agrees with it. */
	stats_publish(engine);
	if (list_empty(&engine->ended))
		return;
	pthread_mutex_lock(&engine->lock);
	list_splice(&engine->finished, &engine->ended);
	bool is_news = !atomic_exchange(&engine->has_finished, true);
	pthread_mutex_unlock(&engine->lock);
	if (is_news && !engine->loop_is_polling)
		eventfd_write(engine->finished_fd, 1);
}

/* Returns false when it is time to quit. */
static bool inbox_take(struct engine *engine)
{
	pthread_mutex_lock(&engine->lock);
	atomic_store(&engine->kicked, false);
	list_splice(&engine->waiting, &engine->inbox);
	engine->unsettled -= engine->settled;
	engine->settled = 0;
	bool quitting = engine->quitting, is_warm = engine->is_warm;
	pthread_mutex_unlock(&engine->lock);
	struct plan_list *later = &engine->later_plans;
	if (is_warm && later->count) {
		for (size_t i = 0; i < later->count; i++)
			plan_order(engine, &later->keys[i], NO_PLAN_OWNER, false);
		later->count = 0;
	}
	return !quitting;
}

static void engine_sleep(struct engine *engine, uint64_t idle_ns)
{
	uint64_t sleep_ns = max_u64(idle_ns / POLL_SLEEP_DIVISOR, MIN_POLL_SLEEP_NS);
	uint64_t until_ns = engine_is_running_jobs(engine)
				    ? now_ns() + min_u64(sleep_ns, MAX_POLL_SLEEP_NS)
				    : engine->pool.review_ns;
	struct timespec until = {(time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S)};

	pthread_mutex_lock(&engine->lock);
	if (!atomic_load(&engine->kicked) && engine->health != ENGINE_SILENT) {
		if (until_ns)
			pthread_cond_clockwait(&engine->wake, &engine->lock, CLOCK_MONOTONIC,
					       &until);
		else
			// NOLINTNEXTLINE(*-spuriously-wake-up-functions,cert-con*): the caller
			// loops
			pthread_cond_wait(&engine->wake, &engine->lock);
	}
	pthread_mutex_unlock(&engine->lock);
}

static void *engine_main(void *argument)
{
	struct engine *engine = argument;
	engine->backend->bind_thread();
	/* The default slack of 50 us would be added to every sleep between polls. */
	prctl(PR_SET_TIMERSLACK, NS_PER_US);

	uint64_t active_ns = 0;
	for (;;) {
		if (engine->health == ENGINE_SILENT)
			probe_answer(engine);
		bool changed = background_collect(engine);
		changed |= pool_review(engine);
		for (unsigned i = 0; i < LANES; i++)
			changed |= lane_poll(engine, &engine->lanes[i]);
		/* Last, so that a lane which has come free gets all that has arrived. */
		bool kicked = atomic_load(&engine->kicked);
		if (kicked && !inbox_take(engine))
			return NULL;
		changed |= kicked;

		if (changed) {
			while (schedule(engine))
				continue;
			engine_hand_back(engine);
			active_ns = now_ns();
		} else if (now_ns() >=
			   max_u64(active_ns + engine->spin_ns, engine->expected_until_ns)) {
			engine_sleep(engine, now_ns() - active_ns);
		} else {
			spin_pause();
		}
	}
}

static int plan_preload(struct engine *engine, const struct plan_key *key, bool remembered,
			struct error *err)
{
	if (engine->plans.count >= engine->plans.max_count || plan_cache_find(&engine->plans, key))
		return 0;
	struct backend_plan made;
	int status = engine->backend->plan_new(key, &made, err);
	if (status < 0)
		return status;
	plan_cache_add(&engine->plans, key, &made, NO_PLAN_OWNER)->remembered = remembered;
	engine->stats.plans_made++;
	return 0;
}

int engine_preload_plan(struct engine *engine, const struct plan_key *key, struct error *err)
{
	return plan_preload(engine, key, false, err);
}

void engine_start_plan_helper(struct engine *engine)
{
	if (engine->planning.uses_helper)
		worker_give(&engine->planning.worker,
			    &(struct background_task){.kind = BACKGROUND_START_HELPER});
}

void engine_preload_remembered_plans(struct engine *engine)
{
	const struct planning *planning = &engine->planning;
	if (!planning->list_path)
		return;
	struct plan_list list = plan_list_read(planning->list_path, planning->remembered_plans);
	uint64_t until_ns = now_ns() + REMEMBERED_PLANS_NS;
	size_t later_count = 0;
	for (const struct plan_key *key = list.keys; list.count && key < list.keys + list.count;
	     key++) {
		struct error err;
		bool must_wait = key->length > LONGEST_PRELOADED_PLAN || now_ns() >= until_ns;
		if (must_wait && !plan_cache_find(&engine->plans, key))
			list.keys[later_count++] = *key;
		else if (plan_preload(engine, key, true, &err) < 0)
			log_line(LOG_WARNING, "%s", err.message);
	}
	engine->later_plans = (struct plan_list){.keys = list.keys, .count = later_count};
}

void engine_note_warm(struct engine *engine)
{
	pthread_mutex_lock(&engine->lock);
	engine->is_warm = true;
	kick_and_unlock(engine);
}

static int engine_open(struct engine *engine, uint64_t pool_floor_bytes, struct error *err)
{
	engine->finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (engine->finished_fd < 0)
		return error_set_errno(err, ERROR_SYSTEM, "cannot make an eventfd");
	int status = 0;
	for (unsigned i = 0; i < LANES && status == 0; i++) {
		bool small = i < SMALL_LANES;
		uint64_t own_bytes = min_u64(small ? SMALL_STATION_BYTES : BULK_STATION_BYTES,
					     pool_floor_bytes / (2 * LANES));
		status = lane_init(&engine->lanes[i], engine->backend, small, own_bytes, err);
	}
	if (status == 0)
		status = worker_start(&engine->pin_worker, engine, "griddled-pin", err);
	if (status == 0)
		status = worker_start(&engine->exclusive_worker, engine, "griddled-excl", err);
	if (status == 0)
		status = worker_start(&engine->pool_worker, engine, "griddled-pool", err);
	if (status == 0)
		status = worker_start(&engine->planning.worker, engine, "griddled-orders", err);
	return status;
}

int engine_start(struct engine *engine, struct error *err)
{
	pool_start(engine);
	errno = pthread_create(&engine->thread, NULL, engine_main, engine);
	if (errno)
		return error_set_errno(err, ERROR_SYSTEM, "cannot start the engine thread");
	pthread_setname_np(engine->thread, "griddled-engine");
	engine->thread_started = true;
	return 0;
}

int engine_new(const struct config *config, const struct backend *backend,
	       const struct backend_info *info, struct engine **ret_engine, struct error *err)
{
	struct engine *engine = must_have(aligned_alloc(CACHE_LINE_BYTES, sizeof *engine));
	*engine = (struct engine){
		.backend = backend,
		.lowering = {backend, &engine->plans, info->reaches_host, config->small_jobs,
			     config->general_fft, config->piece_bytes},
		.spin_ns = config->spin_us * NS_PER_US,
		.stall_ns = config->stall_seconds * NS_PER_S,
		.pool.idle_ns = config->pool_idle_seconds * NS_PER_S,
		/* It is held for moments, and a sleep on it would cost a small job twice its time.
		 */
		.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.wake = PTHREAD_COND_INITIALIZER,
		.driver_lock = PTHREAD_MUTEX_INITIALIZER,
		.device_quota = {LIMIT_DEVICE_BYTES, config->limits[LIMIT_DEVICE_BYTES]},
		.pinned_quota = {LIMIT_PINNED_BYTES, config->limits[LIMIT_PINNED_BYTES]},
	};
	for (enum queue_kind kind = 0; kind < QUEUE_COUNT; kind++)
		queue_init(&engine->queues[kind], kind);
	struct list *lists[] = {&engine->outbox,  &engine->inbox, &engine->finished,
				&engine->waiting, &engine->ended, &engine->pool_queue};
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		list_init(lists[i]);
	plan_cache_init(&engine->plans, config->limits[LIMIT_PLANS], config->plan_bytes);
	planning_init(&engine->planning, config, backend, &engine->driver_lock);

	int status = engine_open(engine, config_pool_floor(config), err);
	if (status < 0) {
		engine_free(engine);
		return status;
	}
	*ret_engine = engine;
	return 0;
}

void engine_free(struct engine *engine)
{
	if (engine->thread_started) {
		pthread_mutex_lock(&engine->lock);
		engine->quitting = true;
		kick_and_unlock(engine);
		pthread_join(engine->thread, NULL);
	}
	worker_stop(&engine->pin_worker);
	worker_stop(&engine->exclusive_worker);
	worker_stop(&engine->pool_worker);
	background_done(engine);
	planning_done(engine);
	free(engine->later_plans.keys);
	plan_cache_done(&engine->plans, engine->backend);
	for (unsigned i = 0; i < LANES; i++)
		lane_done(&engine->lanes[i], engine->backend);
	fd_close(&engine->finished_fd);
	free(engine);
}
