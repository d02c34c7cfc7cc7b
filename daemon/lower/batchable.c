/* Which work is small enough to run in a batch, where one thread block does all its steps. */
#include "daemon/lower/family.h"
#include "proto/job/cost.h"

/* One block has about a hundredth of a GPU, and the whole batch waits for it. */
#define MAX_BATCHED_COST (MAX_STEP_COST >> 8)

/* Whether the operand may be of any size, since only a few of its items are touched. */
static bool is_touched_sparsely(const struct job_spec *spec, enum role role)
{
	const struct operand *in = job_operand(spec, ROLE_IN), *out = job_operand(spec, ROLE_OUT),
			     *base = job_operand(spec, ROLE_BASE);
	if (role == ROLE_IN)
		return op_has_trait(spec->op, PICKS) && in->place != PLACE_BUFFER &&
		       in->place != PLACE_INLINE;
	return (role == ROLE_OUT || role == ROLE_BASE) && out->place == PLACE_ARRAY &&
	       base->region == out->region && base->offset == out->offset &&
	       in->region != out->region;
}

/* A batch has no strided copies, but an expression follows strides itself. */
static bool needs_strided_copy(const struct job *job)
{
	const struct job_spec *spec = &job->spec;
	if (!job_is_strided(spec))
		return false;
	role_set followed =
		op_has_trait(spec->op, EVALUATES) ? family_of(spec->op)->unpacked_roles(job) : 0;
	FOR_EACH_ROLE(role, spec->roles & ~followed) {
		if (job_operand(spec, role)->is_strided)
			return true;
	}
	return false;
}

static bool job_fits(const struct job *job, const struct lowering *lowering)
{
	const struct job_spec *spec = &job->spec;
	FOR_EACH_ROLE(role, spec->roles) {
		if (job_layout(spec, role)->count > BATCH_ITEMS && !is_touched_sparsely(spec, role))
			return false;
	}
	const struct family *family = family_of(spec->op);
	return op_has_trait(spec->op, BATCHES) && !job_is_part(spec) && !needs_strided_copy(job) &&
	       (!family->fits_batch || family->fits_batch(spec, lowering));
}

bool work_fits_batch(const struct work *work, const struct lowering *lowering)
{
	bool fits = lowering->small_jobs;
	double cost = 0;
	for (unsigned i = 0; i < work->job_count && fits; i++) {
		/* A count reaches the host only as the batch ends, so no job can follow it. */
		fits = job_fits(work->jobs[i], lowering) &&
		       (i + 1 == work->job_count || !op_has_trait(work->jobs[i]->spec.op, COUNTS));
		if (work->jobs[i]->spec.expression)
			cost += job_cost(&work->jobs[i]->spec);
	}
	return fits && cost <= MAX_BATCHED_COST;
}
