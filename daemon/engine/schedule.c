/* Decides which waiting work starts now: oldest first, as far as stations and memory allow. */
#include "daemon/engine/internal.h"

/* A job with more operand bytes than this is bulk: it gets a lower-priority lane, and chores that
 * stall the device wait for it. At PCIe 5 speed this is about 20 us of copying. */
#define SMALL_JOB_BYTES MIB

/* A batch ends with its slowest member, and a step takes about 1 us there. Work with more steps
 * than the first of these has a launch to itself. With more than the second it is bulk, in a batch
 * or not. */
#define MAX_SHARING_STEPS 24
#define MAX_SMALL_STEPS 100

/* What one pass over the waiting work has found so far. */
struct pass {
	bool changed;
	struct station *batch; /* being filled, or NULL */
	bool hold_all;         /* a profiled job is running, or waiting for the device to empty */
	bool hold_bulk;        /* it is the chores' turn, or an earlier job waits for memory */
	bool hold_small;       /* that job waits for the memory of small ones alone */
	struct work *starved;  /* the first work that waits for memory */
	struct error starved_error;
	uint64_t stuck_bytes; /* of releases that wait for the starved work so far */
};

static bool stations_are_busy(const struct engine *engine, unsigned first)
{
	for (unsigned i = first; i < STATIONS; i++)
		if (station_work(&engine->stations[i]))
			return true;
	return false;
}

bool engine_is_running_jobs(const struct engine *engine)
{
	return stations_are_busy(engine, 0);
}

static bool profile_is_running(const struct engine *engine)
{
	for (unsigned i = 0; i < STATIONS; i++)
		if (station_work(&engine->stations[i]) &&
		    station_work(&engine->stations[i])->profile)
			return true;
	return false;
}

static struct station *free_station(struct engine *engine, bool bulk)
{
	for (unsigned i = bulk ? SMALL_STATIONS : 0; i < (bulk ? STATIONS : SMALL_STATIONS); i++)
		if (!station_work(&engine->stations[i]))
			return &engine->stations[i];
	return NULL;
}

static void pass_move(struct pass *pass, struct work *work, struct list *queue)
{
	list_remove(&work->link);
	list_append(queue, &work->link);
	pass->changed = true;
}

static void pass_finish(struct engine *engine, struct pass *pass, struct work *work)
{
	engine_finish(engine, work);
	pass->changed = true;
}

/* `verdict` is not 0, and is as quota_check gives it. */
static void wait_or_fail(struct engine *engine, struct pass *pass, struct work *work, int verdict,
			 const struct error *err)
{
	if (verdict < 0) {
		work->error = *err;
		pass_finish(engine, pass, work);
		return;
	}
	if (!pass->starved) {
		pass->starved = work;
		pass->starved_error = *err;
	}
	pass->stuck_bytes += work->delayed_release_bytes;
	/* Later jobs must not keep taking what this one waits for. With none running, though, one
	 * of them may be all that holds up a release. */
	if (work->kind == WORK_JOBS && engine_is_running_jobs(engine)) {
		pass->hold_bulk = true;
		/* Held any sooner, small jobs would wait as long as a bulk job takes. */
		pass->hold_small = !stations_are_busy(engine, SMALL_STATIONS);
	}
}

static bool job_is_bulk(const struct work *work)
{
	if (work->sizing.route == ROUTE_PIECES || work->sizing.steps > MAX_SMALL_STEPS)
		return true;
	if (work->sizing.route == ROUTE_BATCH)
		return false;
	/* Scratch counts for a job such as a long transform of few samples. */
	uint64_t bytes = work->sizing.workspace_bytes / 8;
	for (unsigned i = 0; i < work->job_count; i++) {
		const struct job_spec *spec = &work->jobs[i]->spec;
		bytes = add_saturating(bytes, job_most_moved_items(spec));
		FOR_EACH_ROLE(role, work->jobs[i]) {
			bytes = add_saturating(bytes, spec->operands[role].layout.bytes);
		}
	}
	return bytes > SMALL_JOB_BYTES;
}

static struct demand job_demand(const struct pass *pass, const struct work *work)
{
	return (struct demand){.bytes = job_peak_bytes(work),
			       .own_bytes = region_list_charge(&work->used),
			       .stuck_bytes = pass->stuck_bytes + work->delayed_release_bytes};
}

/* Libraries pad a length with a large prime factor to several times its size, in each table. */
static uint64_t plan_bytes_at_most(const struct plan_key *key)
{
	uint64_t rest = key->length;
	for (uint64_t factor = 2; factor <= 13; factor++)
		while (rest % factor == 0)
			rest /= factor;
	return (key->length + 16 * rest) * (key->single ? 8 : 16);
}

/* Planning is slow, so it is not done for a job that cannot fit anyway. Fails if such a plan is
 * needed. */
static int plans_order(struct engine *engine, const struct pass *pass, const struct work *work,
		       struct error *err)
{
	for (size_t i = 0; i < work->sizing.missing_count; i++) {
		const struct missing_plan *plan = &work->sizing.missing_plans[i];
		struct demand demand = job_demand(pass, work);
		demand.bytes += plan_bytes_at_most(&plan->key);
		int verdict = quota_check(&engine->device_quota, demand, err);
		if (verdict >= 0)
			plan_order(engine, &plan->key, plan->needed);
		else if (plan->needed)
			return verdict;
	}
	return 0;
}

/* Sizes the job and orders its plans, unless that is done. Returns as quota_check does. */
static int job_prepare(struct engine *engine, const struct pass *pass, struct work *work,
		       struct error *err)
{
	if (!work->sized) {
		if (work->job_count)
			job_prefetch(work->jobs[0], false);
		program_measure(work, &engine->lowering);
		int status = plans_order(engine, pass, work, err);
		if (status < 0 || work->sizing.lacks_plan)
			return status;
		work->bulk = job_is_bulk(work);
		work->sized = true;
	}
	return quota_check(&engine->device_quota, job_demand(pass, work), err);
}

static void batch_close(struct engine *engine, struct pass *pass)
{
	if (pass->batch)
		station_launch(engine, pass->batch);
	pass->batch = NULL;
}

static bool job_uses_pool(const struct engine *engine, const struct work *work)
{
	return work->made.count ||
	       work->sizing.workspace_bytes >
		       engine->stations[work->bulk ? SMALL_STATIONS : 0].own_bytes;
}

/* Taking memory from the driver can take 10 ms, for which the engine must not stop. */
static bool pool_must_grow(const struct engine *engine, const struct work *work)
{
	if (!engine->backend->pool_grow || work->pool_is_grown || !job_uses_pool(engine, work))
		return false;
	uint64_t bytes = engine->device_quota.held + job_peak_bytes(work);
	for (unsigned i = 0; i < STATIONS; i++)
		bytes += engine->stations[i].own_bytes;
	return bytes > engine->stats.pool_reserved_bytes;
}

static void job_start(struct engine *engine, struct pass *pass, struct work *work)
{
	bool shares = work->sizing.route == ROUTE_BATCH && work->sizing.steps <= MAX_SHARING_STEPS;
	struct station *station = shares && pass->batch && batch_has_room(pass->batch, work)
					  ? pass->batch
					  : free_station(engine, work->bulk);
	if (!station)
		return;
	/* A batch never waits, be it for more members or for another launch. */
	if (station != pass->batch)
		batch_close(engine, pass);

	/* Other programs can fill the device while we are within our limit. */
	struct error err;
	if (station_add(engine, station, work, &err) < 0) {
		bool may_wait = err.code == ERROR_OUT_OF_MEMORY &&
				(engine->device_quota.transient || engine->device_quota.leaving);
		wait_or_fail(engine, pass, work, may_wait ? 1 : -1, &err);
		return;
	}
	if (work->bulk)
		engine->quiet_turn_ns = 0;
	if (shares && !station->pool_memory)
		pass->batch = station;
	else
		station_launch(engine, station);
	pass->changed = true;
}

static void job_try(struct engine *engine, struct pass *pass, struct work *work)
{
	struct error err;
	int verdict = job_prepare(engine, pass, work, &err);
	if (verdict < 0 && !work->is_short_of_memory) {
		work->is_short_of_memory = true;
		work->sized = false;
		verdict = job_prepare(engine, pass, work, &err);
	}
	if (verdict != 0) {
		wait_or_fail(engine, pass, work, verdict, &err);
		return;
	}
	if (!work->sized) {
		work->plan_wanted_at_ns = now_ns();
		pass_move(pass, work, &engine->planning.waiting);
		return;
	}
	if (pass->hold_all || (work->bulk && pass->hold_bulk) ||
	    (pass->hold_small && job_peak_bytes(work)) ||
	    (engine->pool_worker.busy && job_uses_pool(engine, work)))
		return;
	if (work->profile) {
		pass->hold_all = true;
		if (engine_is_running_jobs(engine))
			return;
	}
	if (pool_must_grow(engine, work)) {
		work->pool_is_grown = true;
		pass_move(pass, work, &engine->pool_queue);
		return;
	}
	job_start(engine, pass, work);
}

static void attach_try(struct engine *engine, struct pass *pass, struct work *work)
{
	struct region *buffer = work->subject;
	uint64_t bytes = region_charge(buffer);
	struct error err;
	int verdict = quota_check(&engine->pinned_quota, (struct demand){.bytes = bytes}, &err);
	if (verdict != 0) {
		wait_or_fail(engine, pass, work, verdict, &err);
		return;
	}
	buffer->charged = true;
	engine->pinned_quota.held += bytes;
	work->timing.queue_ns = now_ns() - work->timing.arrived_ns;
	pass_move(pass, work, &engine->pin_queue);
}

static void release_start(struct engine *engine, struct pass *pass, struct work *work)
{
	struct region *region = work->subject;
	work->timing.queue_ns = now_ns() - work->timing.arrived_ns;
	if (region->kind == REGION_BUFFER && region->memory) {
		pass_move(pass, work,
			  region->pinned_bytes ? &engine->unpin_queue : &engine->pin_queue);
		return;
	}
	if (region->kind != REGION_BUFFER)
		array_free_memory(engine, region);
	pass_finish(engine, pass, work);
}

bool schedule(struct engine *engine)
{
	struct pass pass = {.hold_all = profile_is_running(engine),
			    .hold_bulk = !chores_allow_bulk(engine)};
	work_prefetch(LIST_FIRST(struct work, &engine->waiting, link));
	LIST_FOR_EACH(struct work, work, &engine->waiting, link) {
		if (!work->sized)
			work_prefetch(LIST_NEXT(struct work, &engine->waiting, &work->link, link));
		if (engine_must_drop(engine, work))
			pass_finish(engine, &pass, work);
		else if (work->kind == WORK_JOBS)
			job_try(engine, &pass, work);
		else if (work->kind == WORK_ATTACH)
			attach_try(engine, &pass, work);
		else
			release_start(engine, &pass, work);
	}
	batch_close(engine, &pass);
	pass.changed |= chores_dispatch(engine, stations_are_busy(engine, SMALL_STATIONS));

	/* With nothing under way, the release that it hoped for is waiting for the work itself. */
	if (pass.starved && !pass.changed && !engine->unsettled &&
	    !engine_is_running_jobs(engine) && !chores_are_pending(engine))
		wait_or_fail(engine, &pass, pass.starved, -1, &pass.starved_error);
	return pass.changed;
}
