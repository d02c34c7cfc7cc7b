/* Decides which waiting work starts now: oldest first, as far as stations and memory allow. */
#include "daemon/engine/internal.h"

/* A job with more operand bytes than this is bulk: it gets a lower-priority lane, and chores that
 * stall the device wait for it. At PCIe 5 speed this is about 20 us of copying. */
#define SMALL_JOB_BYTES MIB

/* What one pass over the waiting work has found so far. */
struct pass {
	bool changed;
	bool hold_all;        /* a profiled job is running, or waiting for the device to empty */
	bool hold_bulk;       /* it is the chores' turn, or an earlier job waits for memory */
	struct work *starved; /* the first work that waits for memory */
	struct error starved_error;
	uint64_t stuck_bytes; /* of releases that wait for the starved work so far */
};

static bool stations_are_busy(const struct engine *engine, unsigned first)
{
	for (unsigned i = first; i < STATIONS; i++)
		if (engine->stations[i].work)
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
		if (engine->stations[i].work && engine->stations[i].work->profile)
			return true;
	return false;
}

static struct station *free_station(struct engine *engine, bool bulk)
{
	for (unsigned i = bulk ? SMALL_STATIONS : 0; i < (bulk ? STATIONS : SMALL_STATIONS); i++)
		if (!engine->stations[i].work)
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
	if (work->kind == WORK_JOBS && engine_is_running_jobs(engine))
		pass->hold_bulk = true;
}

static bool job_is_bulk(const struct work *work)
{
	/* Scratch counts for a job such as a long transform of few samples. */
	uint64_t bytes = work->workspace_bytes / 8;
	for (unsigned i = 0; i < work->job_count; i++)
		for (enum role role = 0; role < ROLE_COUNT; role++)
			bytes = add_saturating(bytes,
					       work->jobs[i].spec.operands[role].layout.bytes);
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

/* Gathers the job's plans and sizes its memory. Returns false if it has left the waiting list. */
static bool job_prepare(struct engine *engine, struct pass *pass, struct work *work)
{
	while (!work->sized) {
		struct plan_keys *missing = &work->missing_plans;
		if (!missing->count) {
			work->workspace_bytes = program_measure(work, engine->backend, missing);
			work->bulk = job_is_bulk(work);
			work->sized = !missing->count;
			continue;
		}
		work->wanted_plan = missing->items[--missing->count];
		if (work_hold_plan(engine, work, &work->wanted_plan))
			continue;

		/* Planning is slow, so it is not done for a job that cannot fit anyway. */
		struct error err;
		struct demand demand = job_demand(pass, work);
		demand.bytes += plan_bytes_at_most(&work->wanted_plan);
		int verdict = quota_check(&engine->device_quota, demand, &err);
		if (verdict < 0) {
			wait_or_fail(engine, pass, work, verdict, &err);
			return false;
		}

		work->plan_wanted_at_ns = now_ns();
		pass_move(pass, work, &engine->quiet_queue);
		return false;
	}
	return true;
}

static void job_try(struct engine *engine, struct pass *pass, struct work *work)
{
	if (!job_prepare(engine, pass, work))
		return;
	struct error err;
	int verdict = quota_check(&engine->device_quota, job_demand(pass, work), &err);
	if (verdict != 0) {
		wait_or_fail(engine, pass, work, verdict, &err);
		return;
	}
	if (pass->hold_all || (work->bulk && pass->hold_bulk))
		return;
	if (work->profile) {
		pass->hold_all = true;
		if (engine_is_running_jobs(engine))
			return;
	}
	struct station *station = free_station(engine, work->bulk);
	if (!station)
		return;

	/* Other programs can fill the device while we are within our limit. */
	if (station_launch(engine, station, work, &err) < 0) {
		bool may_wait = err.code == ERROR_OUT_OF_MEMORY &&
				(engine->device_quota.transient || engine->device_quota.leaving);
		wait_or_fail(engine, pass, work, may_wait ? 1 : -1, &err);
		return;
	}
	pass->changed = true;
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
			  region->pinned_bytes ? &engine->quiet_queue : &engine->pin_queue);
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
	LIST_FOR_EACH(struct work, work, &engine->waiting, link) {
		if (engine_must_drop(engine, work))
			pass_finish(engine, &pass, work);
		else if (work->kind == WORK_JOBS)
			job_try(engine, &pass, work);
		else if (work->kind == WORK_ATTACH)
			attach_try(engine, &pass, work);
		else
			release_start(engine, &pass, work);
	}
	pass.changed |= chores_dispatch(engine, stations_are_busy(engine, SMALL_STATIONS));

	/* With nothing under way, the release that it hoped for is waiting for the work itself. */
	if (pass.starved && !pass.changed && !engine->unsettled &&
	    !engine_is_running_jobs(engine) && !chores_are_pending(engine))
		wait_or_fail(engine, &pass, pass.starved, -1, &pass.starved_error);
	return pass.changed;
}
