/* Finding the layouts of a job's results, without a daemon. */
#include "client/lib/public/abi.h"
#include "client/lib/public/job_fields.h"
#include "client/lib/public/job_formula.h"

struct description {
	enum role role;
	struct layout layout;
};

/* `base` is where the caller's job lies, which may be of another release's size. */
static int output_role_find(const struct import *import, const struct griddle_job *base,
			    const struct griddle_operand *output, enum role *ret_role,
			    struct error *err)
{
	const struct griddle_job *job = import->theirs;
	role_set roles = roles_of_op(job->op) & ROLES_OUTPUTS & (import->roles | ~ROLES_MORE_OUT);
	FOR_EACH_ROLE(role, roles) {
		uintptr_t field = (uintptr_t)job_field(job, role);
		*ret_role = role;
		if ((uintptr_t)output ==
		    (role_list(role) ? field : field - (uintptr_t)job + (uintptr_t)base))
			return 0;
	}
	return error_set(err, ERROR_INVALID,
			 "the output to describe must be the address of one that this %s has",
			 op_name(job->op));
}

static int job_describe(struct import *import, void *context, struct error *err)
{
	struct description *description = context;
	struct roomy_job room;
	struct job_spec *spec = job_begin(&room, import->theirs->op);
	if (import->is_leading)
		return import_finish(import, spec, err);
	int status = import_inputs(import, spec, err);
	bool out_is_stated = op_has_trait(spec->op, OUT_IS_STATED) || map_states_shape(import);
	role_set outputs =
		HAS(OUT) | ROLES_OF(description->role) | (import->roles & ROLES_MORE_OUT);
	for (enum role role = 0; status == 0 && roles_seek(outputs, &role); role++) {
		const struct griddle_operand *theirs = job_field(import->theirs, role);
		const struct griddle_operand open = {.dtype = theirs->dtype};
		bool is_open = role != ROLE_OUT || !out_is_stated;
		status = import_operand(import, role, is_open ? &open : theirs, is_open, err);
	}
	if (op_has_role(spec->op, ROLE_VALUES_OUT) && job_has(spec, ROLE_VALUES) &&
	    !job_has(spec, ROLE_VALUES_OUT))
		job_add(spec, ROLE_VALUES_OUT)->place = PLACE_INLINE;
	if (status == 0)
		status = job_fit_outputs(spec, err);
	layout_copy(&description->layout, job_layout(spec, description->role));
	return status;
}

int griddle_describe_output(const struct griddle_job *job, const struct griddle_operand *output,
			    struct griddle_layout *ret_layout, struct griddle_error *error)
{
	static const struct task no_earlier_jobs;
	struct error err;
	struct import import;
	struct description description = {0};
	int status = import_begin(&import, &no_earlier_jobs, job, &err);
	if (status == 0)
		status = output_role_find(&import, job, output, &description.role, &err);
	if (status == 0 && import.theirs->expression)
		status = job_formula_import(&import, &(struct regions){0}, job_describe,
					    &description, &err);
	else if (status == 0)
		status = job_describe(&import, &description, &err);
	if (status < 0)
		return error_export(error, &err);
	layout_export(ret_layout, &description.layout);
	return 0;
}

int griddle_describe(const struct griddle_job *job, struct griddle_layout *ret_layout,
		     struct griddle_error *error)
{
	return griddle_describe_output(job, job ? &job->out : NULL, ret_layout, error);
}
