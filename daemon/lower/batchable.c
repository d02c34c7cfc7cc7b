/* Which work is small enough to run in a batch, where one thread block does all its steps. */
#include "daemon/lower/builder.h"

#define MAX_MOVED_IN_BATCH (4 * BATCH_ITEMS)

#define OPS_PICKING                                                                                \
	(OPS_OF(OP_GATHER) | OPS_OF(OP_SEARCHSORTED) | OPS_OF(OP_INTERVAL_GATHER) |                \
	 OPS_OF(OP_INTERVAL_MOVE))

/* Whether the operand may be of any size, since only a few of its items are touched. */
static bool is_touched_sparsely(const struct job *job, enum role role)
{
	const struct job_spec *spec = &job->spec;
	const struct operand *operands = spec->operands;
	if (role == ROLE_IN)
		return (OPS_OF(spec->op) & OPS_PICKING) && operands[role].place != PLACE_BUFFER &&
		       operands[role].place != PLACE_INLINE;
	return (role == ROLE_OUT || role == ROLE_BASE) && operands[ROLE_OUT].place == PLACE_ARRAY &&
	       job->regions[ROLE_BASE] == job->regions[ROLE_OUT] &&
	       operands[ROLE_BASE].offset == operands[ROLE_OUT].offset &&
	       job->regions[ROLE_IN] != job->regions[ROLE_OUT];
}

/* For powers of two a batch is as quick as a plan and its two copies. Others take thrice the steps.
 */
static bool transform_fits(const struct job_spec *spec)
{
	struct fft_pass passes[MAX_FFT_AXES];
	struct layout layout = spec->operands[ROLE_IN].layout;
	struct error cannot_happen;
	for (unsigned i = 0, count = job_fft_passes(spec, passes); i < count; i++) {
		fft_pass_apply(&passes[i], &layout);
		layout_measure(&layout, "a pass", &cannot_happen);
		if (layout.count > BATCH_ITEMS || (passes[i].length & (passes[i].length - 1)))
			return false;
	}
	return true;
}

static bool job_fits(const struct job *job, const struct lowering *lowering)
{
	const struct job_spec *spec = &job->spec;
	const struct operand *operands = spec->operands;
	FOR_EACH_ROLE(role, job) {
		if (operands[role].layout.count > BATCH_ITEMS && !is_touched_sparsely(job, role))
			return false;
	}
	if (spec->op == OP_INTERVAL_MOVE)
		return job_most_moved_items(spec) <= MAX_MOVED_IN_BATCH;
	if (OPS_OF(spec->op) & OPS_FFTS)
		return lowering->general_fft && !spec->options.wait_for_plan &&
		       transform_fits(spec);
	return spec->op != OP_SPECTRUM;
}

bool work_fits_batch(const struct work *work, const struct lowering *lowering)
{
	bool fits = lowering->small_jobs;
	for (unsigned i = 0; i < work->job_count && fits; i++)
		fits = job_fits(work->jobs[i], lowering);
	return fits;
}
