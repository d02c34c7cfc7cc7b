/* Finding out what a job needs: its route, its kind of lane, its memory and its plans. */
#include "daemon/engine/pass.h"

/* A job with more operand bytes than this is bulk: it gets a lower-priority lane, and background
 * tasks that stall the device wait for it. At PCIe 5 speed this is about 20 us of copying. */
#define SMALL_JOB_BYTES MIB

/* With more steps than this a job is bulk, in a batch or not. */
#define MAX_SMALL_STEPS 100

/* A job is not cut to fit less than this. Its pieces would be so many that it is better refused. */
#define LEAST_ROOM_BYTES MIB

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
		FOR_EACH_ROLE(role, work->jobs[i]->spec.roles) {
			bytes = add_saturating(bytes, job_layout(spec, role)->bytes);
		}
	}
	return bytes > SMALL_JOB_BYTES;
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

/* Planning is slow, so it is not done for a job that cannot fit anyway. The verdict is bad only if
 * such a plan is needed. */
static struct verdict plans_order(struct pass *pass, struct work *work)
{
	const struct user_quota *user = work->sender->user;
	struct plan_owner owner = {user->uid, user->max_plans};
	work->plan_order_refused = false;
	for (size_t i = 0; i < work->sizing.missing_count; i++) {
		const struct missing_plan *plan = &work->sizing.missing_plans[i];
		struct verdict verdict = job_verdict(pass, work, plan_bytes_at_most(&plan->key));
		if (verdict.fit < FITS_ONLY_WITH_HELP)
			work->plan_order_refused |=
				!plan_order(pass->engine, &plan->key, owner, plan->needed);
		else if (plan->needed)
			return verdict;
	}
	return (struct verdict){.fit = FITS_NOW};
}

static struct verdict job_size_once(struct pass *pass, struct work *work)
{
	if (!work->sized) {
		if (work->job_count)
			job_prefetch(work->jobs[0], false);
		if (!work->is_short_of_memory)
			work->sizing.device_limit_bytes = work->sender->user->device_quota.limit;
		program_measure(work, &pass->engine->lowering);
		undo_measure(work);
		struct verdict verdict = plans_order(pass, work);
		if (verdict.fit != FITS_NOW || work->sizing.lacks_plan)
			return verdict;
		work->bulk = job_is_bulk(work);
		work->sized = true;
	}
	return job_verdict(pass, work, 0);
}

struct verdict job_size(struct pass *pass, struct work *work)
{
	struct verdict verdict = job_size_once(pass, work);
	/* Optional scratch is not worth a wait, and must not be why a job is cut. */
	if (verdict.fit != FITS_NOW && work->sizing.has_optional_scratch) {
		work->forgoes_optional_scratch = true;
		work->sized = false;
		verdict = job_size_once(pass, work);
	}
	if (verdict.fit < FITS_ONLY_WITH_HELP || work->is_short_of_memory)
		return verdict;
	work->is_short_of_memory = true;
	work->sizing.device_limit_bytes =
		min_u64(work->sizing.device_limit_bytes,
			max_u64(quota_room(verdict.quota, verdict.demand),
				verdict.demand.own_bytes + LEAST_ROOM_BYTES));
	work->sized = false;
	return job_size_once(pass, work);
}
