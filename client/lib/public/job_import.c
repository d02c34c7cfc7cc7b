/* Checking a caller's operands. */
#include "client/lib/public/job_import.h"

#include "client/lib/public/abi.h"
#include "client/lib/public/job_fields.h"
#include "proto/job/counted.h"
#include "proto/job/domain.h"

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
	if (!(task->output_places & PLACES_OF(PLACE_NEW_NAME)))
		return;
	for (size_t i = 0; i < task->operand_count; i++)
		if (task->operands[i].operand->place == PLACE_NEW_NAME)
			layout_copy(&task->operands[i].operand->region->layout,
				    &task->operands[i].operand->layout);
}

static int operand_fields_check(const struct griddle_operand *theirs, const char *name,
				struct error *err)
{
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

static bool is_in_c_order(const struct operand *operand)
{
	struct strided_copy copy = operand_strided_copy(operand, NULL);
	struct walk walk;
	walk_init(&walk, &copy);
	return walk.ndim == 1 && walk.axes[0].in_stride == walk.item_bytes;
}

/* Strides that give C order are dropped, since a job without any is cheaper in every way. */
static int strides_import(struct import *import, enum role role, const int64_t *strides,
			  struct error *err)
{
	struct operand *operand = job_operand(import->spec, role);
	const char *name = role_name(role);
	if (!operand->has_shape)
		return error_set(err, ERROR_INVALID, "%s has strides but no shape or count", name);
	struct error cause;
	if (operand_set_strides(operand, strides, role_is_output(role), &cause) < 0)
		return error_set(err, cause.code, "%s: %s", name, cause.message);
	operand->is_strided = operand->is_strided && !is_in_c_order(operand);
	import->has_strides |= operand->is_strided;
	if (operand->is_strided && operand->place == PLACE_NEW_NAME)
		return error_set(err, ERROR_INVALID,
				 "%s replaces a whole name, so it takes no strides", name);
	return 0;
}

int import_operand(struct import *import, enum role role, const struct griddle_operand *theirs,
		   bool shape_is_open, struct error *err)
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
	if (status == 0 && theirs->strides)
		status = strides_import(import, role, theirs->strides, err);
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

int import_peek(const struct import *import, enum role role, const struct griddle_operand *theirs,
		struct layout *ret_layout, struct error *err)
{
	struct operand operand;
	struct job_spec spec = {.operand_capacity = 1, .operands = &operand};
	struct import aside;
	aside.task = import->task;
	aside.spec = &spec;
	aside.has_strides = false;
	int status = import_operand(&aside, role, theirs, false, err);
	if (status == 0)
		layout_copy(ret_layout, &operand.layout);
	return status;
}

bool map_states_shape(const struct import *import)
{
	const struct griddle_operand *out = &import->theirs->out;
	if (import->theirs->op != OP_MAP)
		return false;
	if (out->shape || out->count)
		return out->dtype;
	return out->array ? out->array->region.kind != REGION_REPLACING_NAME
			  : out->dtype && !(import->roles & HAS(IN));
}

/* Small jobs mostly use an unnamed array, whole or as a flat range. This reads those quickly, and
 * returns false to leave all else, and every error, to import_operand. */
static bool plain_array_import(struct job_spec *spec, enum role role,
			       const struct griddle_operand *theirs)
{
	if (!theirs->array || theirs->array->region.kind != REGION_ARRAY || theirs->data ||
	    theirs->shape || theirs->strides || theirs->ndim)
		return false;
	struct region *array = &theirs->array->region;
	const struct layout *whole = &array->layout;
	uint64_t item_bytes = dtype_bytes(whole->dtype), bytes = theirs->count * item_bytes;
	bool is_whole = !theirs->dtype && !theirs->count && !theirs->offset;
	if (!is_whole &&
	    (theirs->dtype != whole->dtype || theirs->count > whole->count ||
	     theirs->offset > whole->bytes - bytes || theirs->offset & (item_bytes - 1)))
		return false;

	struct operand *operand = job_add(spec, role);
	operand->place = PLACE_ARRAY;
	operand->region = array;
	operand->offset = theirs->offset;
	operand->has_shape = true;
	operand->is_whole = is_whole;
	if (is_whole) {
		layout_copy(&operand->layout, whole);
	} else {
		operand->layout.dtype = whole->dtype;
		operand->layout.ndim = 1;
		operand->layout.count = operand->layout.shape[0] = theirs->count;
		operand->layout.bytes = bytes;
	}
	return true;
}

static int operands_import(struct import *import, role_set roles, struct error *err)
{
	roles &= import->roles;
	FOR_EACH_ROLE(role, roles) {
		const struct griddle_operand *theirs = job_field(import->theirs, role);
		int status = plain_array_import(import->spec, role, theirs)
				     ? 0
				     : import_operand(import, role, theirs, false, err);
		if (status < 0)
			return status;
	}
	return 0;
}

int import_begin(struct import *import, const struct task *task, const struct griddle_job *theirs,
		 struct error *err)
{
	bool is_our_size = theirs && theirs->size == sizeof *theirs;
	import->task = task;
	import->has_strides = import->is_leading = false;
	import->expression = NULL;
	import->portion_inputs = NULL;
	import->theirs = is_our_size ? theirs : &import->resized;
	int status = is_our_size ? 0 : STRUCT_IMPORT(griddle_job, &import->resized, theirs, err);
	if (status == 0)
		status = job_fields_check(import->theirs, err);
	import->roles = status == 0 ? job_roles(import->theirs) : 0;
	return status;
}

int import_inputs(struct import *import, struct job_spec *spec, struct error *err)
{
	import->spec = spec;
	spec->expression = import->expression;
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

/* The output that last wrote to a temporary, or NULL. */
static const struct operand *last_write(const struct task *task, const struct region *temporary)
{
	for (size_t i = task->operand_count; i-- > 0;)
		if (task->operands[i].operand->region == temporary &&
		    role_is_output(task->operands[i].role))
			return task->operands[i].operand;
	return NULL;
}

/* Marks the operands whose length the device will decide, as the daemon will. */
static int counted_mark(const struct import *import, struct error *err)
{
	FOR_EACH_ROLE(role, import->spec->roles & ROLES_INPUTS) {
		struct operand *input = job_operand(import->spec, role);
		const struct operand *source = input->place == PLACE_TEMPORARY
						       ? last_write(import->task, input->region)
						       : NULL;
		if (source && source->is_counted &&
		    operand_follow_count(input, role, source, err) < 0)
			return -EINVAL;
	}
	return job_mark_counted(import->spec, err);
}

/* An input in host memory whose strides repeat it along an axis is given the length 1 there, so
 * that its items are sent once. That takes another operand to keep the axis's length. */
static void broadcasts_shrink(struct job_spec *spec)
{
	struct layout domain, left;
	struct error cannot_happen;
	job_domain(spec, &domain);
	FOR_EACH_ROLE(role, spec->roles & (HAS(IN) | ROLES_MORE_IN)) {
		struct operand *input = job_operand(spec, role);
		if (!input->is_strided || input->place != PLACE_INLINE)
			continue;
		for (uint32_t axis = 0; axis < input->layout.ndim; axis++) {
			uint64_t length = input->layout.shape[axis];
			if (input->strides[axis] || length == 1)
				continue;
			input->layout.shape[axis] = 1;
			job_domain(spec, &left);
			input->layout.shape[axis] = layout_same_shape(&left, &domain) ? 1 : length;
		}
		layout_measure(&input->layout, role_name(role), &cannot_happen);
	}
}

int import_finish(struct import *import, struct job_spec *spec, struct error *err)
{
	int status = import_inputs(import, spec, err);
	if (status == 0)
		status = operands_import(import, ROLES_OUTPUTS, err);
	if (status == 0)
		status = job_fit_outputs(spec, err);
	if (status == 0 && (import->task->has_counts || op_has_trait(spec->op, COUNTS)))
		status = counted_mark(import, err);
	if (status == 0 && import->has_strides && spec->expression && !job_follows_count(spec))
		broadcasts_shrink(spec);
	return status;
}
