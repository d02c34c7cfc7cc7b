/* Checking a caller's operands, and describing a job's result. */
#include "client/lib/public/job_import.h"

#include "client/lib/public/abi.h"
#include "client/lib/public/job_fields.h"

static const struct layout *handle_layout(const struct task *task, const struct region *region)
{
	for (size_t i = task->operand_count; region->kind == REGION_REPLACING_NAME && i-- > 0;)
		if (task->operands[i].operand->region == region &&
		    role_is_output(task->operands[i].role))
			return &task->operands[i].operand->layout;
	return &region->layout;
}

static uint64_t stream_position_after(const struct task_job *job)
{
	return job->spec.stream.position + job_layout(&job->spec, ROLE_IN)->count;
}

static uint64_t stream_position(const struct task *task, const struct region *stream)
{
	for (size_t i = task->job_count; i-- > 0;)
		if (task->jobs[i].stream == stream)
			return stream_position_after(&task->jobs[i]);
	return stream->position;
}

void task_update_handles(const struct task *task)
{
	for (const struct task_job *job = task->jobs; job < task->jobs + task->job_count; job++)
		if (job->stream)
			job->stream->position = stream_position_after(job);
	for (size_t i = 0; i < task->operand_count; i++)
		if (task->operands[i].operand->place == PLACE_NEW_NAME)
			layout_copy(&task->operands[i].operand->region->layout,
				    &task->operands[i].operand->layout);
}

static int operand_fields_check(const struct griddle_operand *theirs, const char *name,
				struct error *err)
{
	if (theirs->reserved)
		return error_set(err, ERROR_INVALID, "%s.reserved must be NULL", name);
	if (theirs->array && theirs->data)
		return error_set(err, ERROR_INVALID, "%s has both data and an array", name);
	if (theirs->offset && !theirs->array)
		return error_set(err, ERROR_INVALID, "%s has an offset but no array", name);
	if (theirs->shape && theirs->count)
		return error_set(err, ERROR_INVALID, "%s has both a shape and a count", name);
	return 0;
}

static enum place place_of(const struct region *region, enum role role)
{
	if (!region)
		return PLACE_INLINE;
	if (region->kind == REGION_REPLACING_NAME && role_is_output(role))
		return PLACE_NEW_NAME;
	return region->name                       ? PLACE_NAME
	       : region->kind == REGION_TEMPORARY ? PLACE_TEMPORARY
						  : PLACE_ARRAY;
}

/* With `shape_is_open`, an output that states no shape and no count takes the result's. */
static int operand_import(struct import *import, enum role role,
			  const struct griddle_operand *theirs, bool shape_is_open,
			  struct error *err)
{
	const char *name = role_name(role);
	int status = operand_fields_check(theirs, name, err);
	if (status < 0)
		return status;
	struct operand *operand = job_add(import->spec, role);
	struct region *region = operand->region = theirs->array ? &theirs->array->region : NULL;
	operand->place = place_of(region, role);
	operand->offset = theirs->offset;
	operand->data = theirs->data;
	if (operand->place == PLACE_NEW_NAME && operand->offset)
		return error_set(err, ERROR_INVALID,
				 "%s replaces a whole name, so it takes no offset", name);

	bool has_axes = theirs->shape || theirs->ndim;
	shape_is_open |= operand->place == PLACE_NEW_NAME;
	operand->has_shape =
		has_axes || theirs->count || (!shape_is_open && (!region || theirs->dtype));
	if (operand->has_shape || theirs->dtype)
		status = layout_import(&operand->layout, theirs->dtype, has_axes ? theirs->ndim : 1,
				       has_axes ? theirs->shape : &theirs->count, name, err);
	if (status < 0 || !region)
		return status;

	operand->name = region->name;
	operand->name_bytes = region->name ? strlen(region->name) : 0;
	operand->id = operand->place == PLACE_TEMPORARY ? region->space : region->version;
	operand->is_public = region->is_public;
	operand->signal = region->signal;
	operand->is_whole = !operand->has_shape;
	if (operand->place == PLACE_NEW_NAME)
		return 0;
	const struct layout *whole = handle_layout(import->task, region);
	if (!whole->dtype)
		return error_set(err, ERROR_INVALID,
				 "%s: nothing has been written through this handle", name);
	return operand_place_in_array(operand, role, whole, err);
}

static int operands_import(struct import *import, unsigned roles, struct error *err)
{
	int status = 0;
	for (enum role role = 0; status == 0 && roles_seek(import->roles & roles, &role); role++)
		status = operand_import(import, role, job_field(import->theirs, role), false, err);
	return status;
}

int import_begin(struct import *import, const struct task *task, const struct griddle_job *theirs,
		 struct error *err)
{
	bool is_our_size = theirs && theirs->size == sizeof *theirs;
	import->task = task;
	import->theirs = is_our_size ? theirs : &import->resized;
	int status = is_our_size ? 0
				 : struct_import(&import->resized, sizeof import->resized, theirs,
						 "griddle_job", err);
	if (status == 0)
		status = job_fields_check(import->theirs, err);
	if (status == 0)
		import->roles = job_roles(import->theirs);
	return status;
}

/* Reads the options and the inputs. */
static int inputs_import(struct import *import, struct job_spec *spec, struct error *err)
{
	import->spec = spec;
	int status = job_options_import(spec, import->theirs, err);
	if (status < 0)
		return status;
	enum role foreign = 0;
	if (roles_seek(import->roles & ~roles_of_op(spec->op), &foreign))
		return error_set(err, ERROR_INVALID, "%s does not apply to %s", role_name(foreign),
				 op_name(spec->op));

	import->stream = import->theirs->stream ? &import->theirs->stream->region : NULL;
	if (import->stream)
		spec->stream = (struct job_stream){
			.present = true, .position = stream_position(import->task, import->stream)};
	return operands_import(import, ROLES_INPUTS, err);
}

int import_finish(struct import *import, struct job_spec *spec, struct error *err)
{
	int status = inputs_import(import, spec, err);
	if (status == 0)
		status = operands_import(import, ROLES_OUTPUTS, err);
	return status < 0 ? status : job_fit_outputs(spec, err);
}

int griddle_describe(const struct griddle_job *job, struct griddle_layout *ret_layout,
		     struct griddle_error *error)
{
	static const struct task no_earlier_jobs;
	struct error err;
	struct roomy_job room;
	struct import import;
	if (import_begin(&import, &no_earlier_jobs, job, &err) < 0)
		return error_export(error, &err);
	struct job_spec *spec = job_begin(&room, import.theirs->op);
	int status = inputs_import(&import, spec, &err);
	if (status == 0 && op_has_trait(spec->op, OUT_IS_STATED))
		status = operand_import(&import, ROLE_OUT, &import.theirs->out, false, &err);
	else if (status == 0)
		status = operand_import(
			&import, ROLE_OUT,
			&(struct griddle_operand){.dtype = import.theirs->out.dtype}, true, &err);
	if (op_has_role(spec->op, ROLE_VALUES_OUT) && job_has(spec, ROLE_VALUES))
		job_add(spec, ROLE_VALUES_OUT)->place = PLACE_INLINE;
	if (status < 0 || job_fit_outputs(spec, &err) < 0)
		return error_export(error, &err);
	layout_export(ret_layout, job_layout(spec, ROLE_OUT));
	return 0;
}
