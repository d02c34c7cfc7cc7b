/* Work for which there is no memory now: whether it may wait, and whom it holds back meanwhile.
 *
 * A job waits only for memory that is sure to come free: that of running jobs, and of releases
 * that have been accepted and are not ordered after it. Otherwise it fails at once, naming the
 * limit.
 *
 * Later large jobs wait behind it, and so do small ones once no large job is running. If the limit
 * is its user's own, only that user's jobs wait. If it needs the memory of a job that has run for
 * over a second, only that job's user is held back, and if that is another user, the wait ends
 * after five seconds. A release can still depend on the waiting job in a roundabout way, so the
 * job also fails when the daemon has nothing else to do, or after `stall_seconds`. */
#include "daemon/engine/pass.h"
#include "proto/job/geometry.h"

/* How long a job waits for memory while another user's long job runs, which may not end soon. */
#define LONG_JOB_PATIENCE_NS (5 * NS_PER_S)

struct shortage *shortage_of_user(const struct pass *pass, const struct work *work)
{
	struct shortage *shortage = &work->sender->user->shortage;
	if (shortage->pass != pass->shortage.pass)
		*shortage = (struct shortage){.pass = pass->shortage.pass};
	return shortage;
}

static struct verdict verdict_of(const struct quota *quota, struct demand demand)
{
	return (struct verdict){quota_fit(quota, demand), quota, demand};
}

/* A job that both would hold up waits as its user's, and so holds back nobody else. */
static struct verdict verdict_worse(struct verdict total, struct verdict user)
{
	bool both_wait = user.fit != FITS_NOW && total.fit < FITS_ONLY_WITH_HELP;
	return user.fit >= total.fit || both_wait ? user : total;
}

static bool quota_is_tighter(const struct quota *quota)
{
	return quota->limit < quota->total->limit;
}

static struct verdict job_verdict_of(const struct quota *quota, const struct shortage *shortage,
				     const struct work *work, uint64_t bytes, uint64_t limit)
{
	return verdict_of(quota,
			  (struct demand){limit, bytes, region_list_charge(&work->used, quota),
					  shortage->stuck_bytes + work->delayed_release_bytes});
}

struct verdict job_verdict(struct pass *pass, const struct work *work, uint64_t extra_bytes)
{
	const struct quota *quota = &work->sender->user->device_quota;
	uint64_t bytes = job_peak_bytes(work) + extra_bytes;
	struct verdict total = job_verdict_of(quota->total, &pass->shortage, work, bytes,
					      quota_total_limit(quota, bytes, !work->made.count));
	if (!quota_is_tighter(quota))
		return total;
	return verdict_worse(total, job_verdict_of(quota, shortage_of_user(pass, work), work, bytes,
						   quota->limit));
}

struct verdict attach_verdict(const struct work *work)
{
	const struct quota *quota = work->subject->quota;
	struct demand demand = {.bytes = region_charge(work->subject)};
	demand.limit = quota_total_limit(quota, demand.bytes, false);
	struct verdict total = verdict_of(quota->total, demand);
	demand.limit = quota->limit;
	return quota_is_tighter(quota) ? verdict_worse(total, verdict_of(quota, demand)) : total;
}

/* Later jobs must not keep taking what this one waits for. With none running, though, one of them
 * may be all that holds up a release. Held any sooner, small jobs would wait for a bulk one. */
static void shortage_add(struct shortage *shortage, struct work *work, bool small_runs,
			 bool bulk_runs)
{
	work->has_turn |= !shortage->has_job;
	shortage->has_job = true;
	shortage->holds_bulk = small_runs || bulk_runs;
	shortage->holds_small = small_runs && !bulk_runs;
}

/* Whether the work may not fit until one of these ends. They may be what holds up a release, too.
 */
static bool awaits_long_jobs(struct verdict verdict, struct long_jobs jobs)
{
	verdict.demand.bytes += jobs.workspace_bytes;
	return jobs.count && quota_fit(verdict.quota, verdict.demand) > FITS_AFTER_JOBS;
}

static bool awaits_others_long_jobs(const struct engine *engine, const struct work *work,
				    struct verdict verdict)
{
	struct long_jobs all = engine->long_jobs, own = work->sender->user->long_jobs;
	struct long_jobs others = {all.count - own.count,
				   all.workspace_bytes - own.workspace_bytes};
	return verdict.quota == &engine->device_quota && awaits_long_jobs(verdict, others);
}

static void job_hold_others(struct pass *pass, struct work *work, struct verdict verdict)
{
	const struct quota *quota = verdict.quota;
	const struct user_quota *user = work->sender->user;
	struct shortage *own = shortage_of_user(pass, work);
	own->stuck_bytes += work->delayed_release_bytes;
	pass->shortage.stuck_bytes += work->delayed_release_bytes;
	/* Behind a long job they would all wait as long. It is enough to hold its user. */
	if (quota->total && !user->long_jobs.count)
		shortage_add(own, work, user->running_small, user->running_bulk);
	else if (awaits_others_long_jobs(pass->engine, work, verdict))
		pass->awaits_long_jobs = user;
	else if (!quota->total && !awaits_long_jobs(verdict, pass->engine->long_jobs))
		shortage_add(&pass->shortage, work, engine_is_running_jobs(pass->engine),
			     engine_is_running_bulk(pass->engine));
}

static bool has_waited_for(uint64_t *since_ns, uint64_t ns)
{
	if (!*since_ns)
		*since_ns = now_ns();
	return now_ns() - *since_ns > ns;
}

/* A release can itself be waiting for the work, by way of a name or another buffer. On an idle
 * device that shows at once, but others may keep it busy for ever. */
static bool wait_is_too_long(const struct pass *pass, struct work *work, struct verdict verdict)
{
	const struct engine *engine = pass->engine;
	if (awaits_others_long_jobs(engine, work, verdict) &&
	    has_waited_for(&work->awaits_long_jobs_since_ns, LONG_JOB_PATIENCE_NS))
		return true;
	return verdict.fit == FITS_AFTER_RELEASES &&
	       has_waited_for(&work->awaits_releases_since_ns, engine->stall_ns);
}

/* Most groups are cut when they are too large, so the rest say why they were not. */
static void uncut_group_explain(const struct work *work, struct error *err)
{
	if (err->code != ERROR_TOO_LARGE || work->job_count != 1 ||
	    work->jobs[0]->spec.op != OP_GROUP || job_groups_can_merge(&work->jobs[0]->spec))
		return;
	struct error limit = *err;
	error_set(err, limit.code, "%s; a group with the inverse, var or std cannot run in parts",
		  limit.message);
}

/* `err` is NULL if the verdict explains the shortage. */
static bool wait_or_fail(struct pass *pass, struct work *work, struct verdict verdict,
			 const struct error *err)
{
	bool waits = verdict.fit < FITS_ONLY_WITH_HELP && !wait_is_too_long(pass, work, verdict);
	if (!waits || !pass->starved) {
		struct error *explanation = waits ? &pass->starved_error : &work->error;
		if (err)
			*explanation = *err;
		else
			quota_explain(verdict.quota, verdict.demand, explanation);
		uncut_group_explain(work, explanation);
		work->lacked_quota = err ? NULL : verdict.quota;
	}
	if (!waits) {
		pass_finish(pass, work);
		return false;
	}
	if (work->kind == WORK_JOBS)
		job_hold_others(pass, work, verdict);
	if (!pass->starved) {
		pass->starved = work;
		work->has_turn = true;
	}
	return true;
}

bool shortage_wait(struct pass *pass, struct work *work, struct verdict verdict)
{
	return wait_or_fail(pass, work, verdict, NULL);
}

bool shortage_wait_for_device(struct pass *pass, struct work *work, const struct error *err)
{
	const struct quota *quota = &pass->engine->device_quota;
	enum fit fit = FITS_ONLY_WITH_HELP;
	if (err->code != ERROR_OUT_OF_MEMORY)
		fit = FITS_NEVER;
	else if (plan_cache_make_room(&pass->engine->plans) || quota->transient || quota->leaving ||
		 pass->engine->exclusive_worker.busy)
		fit = FITS_AFTER_RELEASES;
	return wait_or_fail(pass, work, (struct verdict){.fit = fit, .quota = quota}, err);
}

void shortage_break_deadlock(struct pass *pass)
{
	const struct engine *engine = pass->engine;
	if (!pass->starved || pass->changed || engine->unsettled ||
	    engine_is_running_jobs(engine) || background_are_pending(engine) ||
	    !queue_is_empty(&engine->queues[QUEUE_PARKED]))
		return;
	pass->starved->error = pass->starved_error;
	pass_finish(pass, pass->starved);
}
