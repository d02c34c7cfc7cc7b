/* Decides which work starts now: each in its turn, as far as lanes and memory allow.
 *
 * Users take turns, and within a user so do connections. Among large jobs, a user with none
 * running goes first. A pass stops looking once the lanes are full, so its time does not grow with
 * a flood of jobs. The first job to wait for memory leaves its queue and is tried before all
 * others. */
#include "daemon/engine/pass.h"

/* A batch ends with its slowest member, and a step takes about 1 us there. Work with more steps
 * than this has a launch to itself. */
#define MAX_SHARING_STEPS 24

/* How many jobs that need a lane of their own a batch may look past for more members. */
#define MAX_JOBS_PASSED 64

enum outcome {
	JOB_IS_GONE, /* it has started or ended, or waits for a plan or the pool */
	JOB_WAITS,
	JOB_WAITS_FOR_LANE,
	USER_WAITS
};

static bool lanes_are_busy(const struct engine *engine, unsigned first)
{
	for (unsigned i = first; i < LANES; i++)
		if (lane_work(&engine->lanes[i]))
			return true;
	return false;
}

bool engine_is_running_jobs(const struct engine *engine)
{
	return lanes_are_busy(engine, 0);
}

bool engine_is_running_bulk(const struct engine *engine)
{
	return lanes_are_busy(engine, SMALL_LANES);
}

static bool profile_is_running(const struct engine *engine)
{
	for (unsigned i = 0; i < LANES; i++)
		if (lane_work(&engine->lanes[i]) && lane_work(&engine->lanes[i])->profile)
			return true;
	return false;
}

static void pass_move(struct pass *pass, struct work *work, struct list *list)
{
	list_remove(&work->link);
	list_append(list, &work->link);
	pass->changed = true;
}

static void pass_queue(struct pass *pass, struct work *work, enum queue_kind kind)
{
	list_remove(&work->link);
	queue_add(&pass->engine->queues[kind], work);
}

static void batch_close(struct pass *pass)
{
	if (pass->batch)
		lane_launch(pass->engine, pass->batch);
	pass->batch = NULL;
}

static void turn_note(struct pass *pass, const struct work *work)
{
	struct engine *engine = pass->engine;
	if (work->bulk)
		engine->exclusive_turn_ns = 0;
	if (work->bulk || work->profile)
		engine->parked_jobs_are_owed_a_turn = !work->parking;
	engine->small_jobs_are_owed_a_turn |= work->profile;
	pass->changed = true;
}

static enum outcome job_start(struct pass *pass, struct work *work)
{
	struct engine *engine = pass->engine;
	bool shares = work->sizing.route == ROUTE_BATCH &&
		      work->sizing.steps <= MAX_SHARING_STEPS && !work->undo.count;
	struct lane_state *lane = shares && pass->batch && batch_has_room(pass->batch, work)
					  ? pass->batch
					  : lane_find_free(engine, work->bulk);
	if (!lane)
		return JOB_WAITS_FOR_LANE;
	/* A batch never waits, be it for more members or for another launch. */
	if (lane != pass->batch)
		batch_close(pass);

	/* Other programs can fill the device while we are within our limit. */
	struct error err;
	if (lane_add(engine, lane, work, &err) < 0)
		return shortage_wait_for_device(pass, work, &err) ? JOB_WAITS : JOB_IS_GONE;
	turn_note(pass, work);
	if (shares && !lane->pool_memory)
		pass->batch = lane;
	else
		lane_launch(engine, lane);
	return JOB_IS_GONE;
}

/* Returns false if the job has left, because it cannot fit or lacks a plan. */
static bool job_stays(struct pass *pass, struct work *work, struct verdict verdict)
{
	if (verdict.fit >= FITS_ONLY_WITH_HELP)
		return shortage_wait(pass, work, verdict);
	if (!work->sized) {
		work->plan_wanted_at_ns = now_ns();
		work->has_turn = false;
		pass_move(pass, work, &pass->engine->planning.waiting);
	}
	return work->sized;
}

static bool shortage_holds(const struct shortage *shortage, bool bulk)
{
	return bulk ? shortage->holds_bulk : shortage->holds_small;
}

/* A parked job has its memory, so a shortage does not hold it. */
static bool pass_holds(const struct pass *pass, bool bulk, bool is_parked)
{
	return pass->holds_all || (bulk && pass->is_background_turn) ||
	       (!is_parked && shortage_holds(&pass->shortage, bulk));
}

static bool user_is_held(const struct pass *pass, const struct work *work)
{
	const struct user_quota *user = work->sender->user;
	return shortage_holds(shortage_of_user(pass, work), work->bulk) ||
	       (work->bulk && user->long_jobs.count && pass->awaits_long_jobs &&
		pass->awaits_long_jobs != user);
}

static bool profile_must_wait(struct pass *pass, struct work *work)
{
	if (!work->profile)
		return false;
	pass->holds_all = work->has_turn = true;
	return pass->engine->profile_waits = engine_is_running_jobs(pass->engine);
}

static enum outcome parked_job_try(struct pass *pass, struct work *work)
{
	if (pass_holds(pass, true, true) || profile_must_wait(pass, work))
		return JOB_WAITS;
	struct lane_state *lane = lane_find_free(pass->engine, true);
	if (!lane)
		return JOB_WAITS_FOR_LANE;
	batch_close(pass);
	turn_note(pass, work);
	job_resume(pass->engine, lane, work);
	return JOB_IS_GONE;
}

static enum outcome job_await_growth(struct pass *pass, struct work *work)
{
	if (!list_empty(&pass->engine->pool_queue))
		return JOB_WAITS;
	work->has_turn = true;
	pass_move(pass, work, &pass->engine->pool_queue);
	return JOB_IS_GONE;
}

static enum outcome job_try(struct pass *pass, struct work *work)
{
	struct engine *engine = pass->engine;
	struct verdict verdict = job_size(pass, work);
	if (!job_stays(pass, work, verdict))
		return JOB_IS_GONE;
	if (user_is_held(pass, work))
		return USER_WAITS;
	if (verdict.fit != FITS_NOW)
		return shortage_wait(pass, work, verdict) ? JOB_WAITS : JOB_IS_GONE;
	/* A connection's own jobs take no turns, so a later one would keep a parked one waiting.
	 * But a profiled one has had that parked, and would do so again and again. */
	if (work->bulk && !work->profile && !list_empty(&work->sender->turns[QUEUE_PARKED].members))
		return JOB_WAITS;
	if (pass_holds(pass, work->bulk, false) ||
	    (pool_is_busy(engine) && job_uses_pool(engine, work)))
		return JOB_WAITS;
	if (pool_must_grow(engine, work))
		return job_await_growth(pass, work);
	return profile_must_wait(pass, work) ? JOB_WAITS : job_start(pass, work);
}

static bool queue_can_move(struct pass *pass, const struct queue *queue)
{
	bool bulk = queue->kind != QUEUE_SMALL;
	return !queue_is_empty(queue) && !pass_holds(pass, bulk, queue->kind == QUEUE_PARKED) &&
	       ((!bulk && pass->batch) || lane_find_free(pass->engine, bulk));
}

static void parked_job_serve(struct pass *pass)
{
	struct work *work = queue_take(&pass->engine->queues[QUEUE_PARKED]);
	if (parked_job_try(pass, work) != JOB_IS_GONE)
		list_append(&pass->engine->waiting, &work->link);
}

/* A user with no large job running goes before one who has. Otherwise old and new jobs alternate.
 */
static bool parked_job_goes_first(const struct engine *engine)
{
	const struct queue *parked = &engine->queues[QUEUE_PARKED];
	if (queue_is_empty(parked))
		return false;
	bool runs = queue_next_user(parked)->running_bulk;
	bool rival_runs = queue_next_user(&engine->queues[QUEUE_BULK])->running_bulk;
	return runs == rival_runs ? engine->parked_jobs_are_owed_a_turn : rival_runs;
}

static void queue_serve(struct pass *pass, struct queue *queue)
{
	struct list passed; /* the latest first */
	list_init(&passed);
	for (unsigned laneless = 0; laneless < MAX_JOBS_PASSED && queue_can_move(pass, queue);) {
		if (queue->kind == QUEUE_BULK && parked_job_goes_first(pass->engine)) {
			parked_job_serve(pass);
			continue;
		}
		struct work *work = queue_take(queue);
		if (engine_must_drop(pass->engine, work)) {
			pass_finish(pass, work);
			continue;
		}
		enum outcome outcome = job_try(pass, work);
		laneless += outcome == JOB_WAITS_FOR_LANE;
		if (outcome == USER_WAITS) {
			queue_put_back(queue, work);
			queue_pass_over(queue, work->sender->user);
		} else if (outcome != JOB_IS_GONE) {
			list_append(work->has_turn ? &pass->engine->waiting : passed.next,
				    &work->link);
		}
	}
	queue_reopen(queue);
	LIST_FOR_EACH(struct work, work, &passed, link) {
		queue_put_back(queue, work);
	}
}

/* A large job goes first, or small ones could take the memory that it is about to wait for. A
 * profiled one counts as large, and a row of those would leave small jobs no turn at all. */
static void queues_serve(struct pass *pass)
{
	struct engine *engine = pass->engine;
	if (engine->small_jobs_are_owed_a_turn && !pass->holds_all) {
		engine->small_jobs_are_owed_a_turn = false;
		queue_serve(pass, &engine->queues[QUEUE_SMALL]);
	}
	queue_serve(pass, &engine->queues[QUEUE_BULK]);
	while (queue_can_move(pass, &engine->queues[QUEUE_PARKED]))
		parked_job_serve(pass);
	queue_serve(pass, &engine->queues[QUEUE_SMALL]);
	batch_close(pass);
}

static void job_admit(struct pass *pass, struct work *work)
{
	if (job_stays(pass, work, job_size(pass, work)))
		pass_queue(pass, work, work->bulk || work->profile ? QUEUE_BULK : QUEUE_SMALL);
}

static void attach_try(struct pass *pass, struct work *work)
{
	struct verdict verdict = attach_verdict(work);
	if (verdict.fit != FITS_NOW) {
		shortage_wait(pass, work, verdict);
		return;
	}
	struct region *buffer = work->subject;
	buffer->charged = true;
	quota_charge(buffer->quota, (int64_t)region_charge(buffer));
	work->timing.queue_ns = now_ns() - work->timing.arrived_ns;
	pass_queue(pass, work, QUEUE_PIN);
}

static void release_start(struct pass *pass, struct work *work)
{
	struct region *region = work->subject;
	work->timing.queue_ns = now_ns() - work->timing.arrived_ns;
	if (region->kind == REGION_BUFFER && region->memory) {
		pass_queue(pass, work, region->pinned_bytes ? QUEUE_UNPIN : QUEUE_PIN);
		return;
	}
	if (region->kind != REGION_BUFFER)
		array_free_memory(pass->engine, region);
	pass_finish(pass, work);
}

static void waiting_serve(struct pass *pass)
{
	struct engine *engine = pass->engine;
	work_prefetch(LIST_FIRST(struct work, &engine->waiting, link));
	LIST_FOR_EACH(struct work, work, &engine->waiting, link) {
		if (!work->sized)
			work_prefetch(LIST_NEXT(struct work, &engine->waiting, &work->link, link));
		if (work->parking && !engine->lost)
			parked_job_try(pass, work);
		else if (engine_must_drop(engine, work))
			pass_finish(pass, work);
		else if (work->kind == WORK_ATTACH)
			attach_try(pass, work);
		else if (work->kind == WORK_RELEASE)
			release_start(pass, work);
		else if (work->has_turn)
			engine->turn_awaits_lane |=
				job_try(pass, work) == JOB_WAITS_FOR_LANE && work->bulk;
		else
			job_admit(pass, work);
	}
}

bool schedule(struct engine *engine)
{
	bool dropped = engine_drop_aborted(engine);
	struct pass pass = {.engine = engine,
			    .changed = dropped,
			    .holds_all = profile_is_running(engine),
			    .is_background_turn = !background_allow_bulk(engine),
			    .shortage.pass = ++engine->passes};
	engine->profile_waits = engine->turn_awaits_lane = false;
	waiting_serve(&pass);
	queues_serve(&pass);
	pass.changed |= background_dispatch(engine, engine_is_running_bulk(engine));
	shortage_break_deadlock(&pass);
	return pass.changed;
}
