/* From a caller's job or chain to a checked task. */
#include <inttypes.h>
#include <string.h>

#include "client/lib/internal.h"
#include "proto/wire/job.h"

#define KNOWN_FLAGS (2 * GRIDDLE_MORE - 1)
#define TASK_FLAGS (GRIDDLE_PROFILE | GRIDDLE_MORE)

void layout_export(struct griddle_layout *theirs, const struct layout *layout)
{
	*theirs = (struct griddle_layout){
		layout->dtype, layout->ndim, layout->count, layout->bytes, {0}};
	memcpy(theirs->shape, layout->shape, layout->ndim * sizeof layout->shape[0]);
}

int layout_import(struct layout *layout, uint32_t dtype, uint32_t ndim, const uint64_t *shape,
		  const char *what, struct error *err)
{
	if (!dtype || dtype >= DTYPE_COUNT)
		return error_set(err, ERROR_INVALID, "%s needs a dtype, and %u is not one", what,
				 dtype);
	if (ndim > MAX_DIMS)
		return error_set(err, ERROR_INVALID, "%s has %u dimensions and the limit is %d",
				 what, ndim, MAX_DIMS);
	if (ndim && !shape)
		return error_set(err, ERROR_INVALID, "%s has %u dimensions but no shape", what,
				 ndim);
	layout->dtype = dtype;
	layout->ndim = ndim;
	layout->shape[0] = ndim ? shape[0] : 0;
	for (uint32_t axis = 1; axis < ndim; axis++)
		layout->shape[axis] = shape[axis];
	return layout_measure(layout, what, err);
}

/* One job being read. The task's earlier jobs have been, but have not yet changed any handle. */
struct import {
	const struct griddle_job *theirs; /* or `resized`, if it is of a later release */
	struct griddle_job resized;
	const struct task *task;
	struct job_spec *spec;
	unsigned roles; /* those that the caller filled, or should have */
	struct region *stream;
};

static const struct layout *handle_layout(const struct task *task, const struct region *region)
{
	for (size_t i = task->operand_count; region->kind == REGION_REPLACING_NAME && i-- > 0;)
		if (task->operands[i].region == region && role_is_output(task->operands[i].role))
			return &task->operands[i].operand.layout;
	return &region->layout;
}

static uint64_t stream_position_after(const struct task *task, const struct task_job *job)
{
	return job->stream_position + task->operands[job->first_operand].operand.layout.count;
}

static uint64_t stream_position(const struct task *task, const struct region *stream)
{
	for (size_t i = task->job_count; i-- > 0;)
		if (task->jobs[i].stream == stream)
			return stream_position_after(task, &task->jobs[i]);
	return stream->position;
}

void task_update_handles(const struct task *task)
{
	for (const struct task_job *job = task->jobs; job < task->jobs + task->job_count; job++)
		if (job->stream)
			job->stream->position = stream_position_after(task, job);
	for (size_t i = 0; i < task->operand_count; i++)
		if (task->operands[i].operand.place == PLACE_NEW_NAME)
			layout_copy(&task->operands[i].region->layout,
				    &task->operands[i].operand.layout);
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

static void axes_import(struct job_options *options, const struct griddle_job *job, bool is_fft)
{
	struct axis_list *axes = is_fft ? &options->axes : &options->axis, *size = &options->size;
	for (axes->count = 0; axes->count < job->axis_count; axes->count++)
		axes->items[axes->count] = job->axes[axes->count];
	for (uint32_t i = 0; i < MAX_FFT_AXES; i++)
		if (job->fft_size[i])
			size->count = max_u64(i + 1, options->axes.count);
	for (uint32_t i = 0; i < size->count; i++)
		size->items[i] = job->fft_size[i] ? (int64_t)min_u64(job->fft_size[i], INT64_MAX)
						  : DEFAULT_SIZE;
}

static int options_import(struct job_spec *spec, const struct griddle_job *job, struct error *err)
{
	if (job->op < GRIDDLE_COPY || job->op >= OP_COUNT)
		return error_set(err, ERROR_INVALID, "there is no operation %u", job->op);
	if (job->flags & ~(uint64_t)KNOWN_FLAGS)
		return error_set(err, ERROR_INVALID, "unknown job flags %#" PRIx64,
				 job->flags & ~(uint64_t)KNOWN_FLAGS);
	if (job->axis_count > MAX_FFT_AXES)
		return error_set(err, ERROR_INVALID, "axis_count is %u and the limit is %d",
				 job->axis_count, MAX_FFT_AXES);
	if (job->more_key_count > MAX_MORE_KEYS || (job->more_key_count && !job->more_keys))
		return error_set(err, ERROR_INVALID,
				 "more_keys must point to more_key_count keys, %d at most",
				 MAX_MORE_KEYS);
	spec->op = job->op;
	struct job_options *options = &spec->options;
	options->wait_for_plan = job->flags & GRIDDLE_WAIT_FOR_PLAN;
	options->exclusive = job->flags & GRIDDLE_EXCLUSIVE;
	options->reverse = job->flags & GRIDDLE_REVERSE;
	options->include_initial = job->flags & GRIDDLE_INCLUDE_INITIAL;
	options->iq = job->flags & GRIDDLE_IQ;
	options->shift = job->flags & GRIDDLE_SHIFT;
	options->db = job->flags & GRIDDLE_DECIBELS;
	options->descending = !!(job->flags & GRIDDLE_DESCENDING);
	options->op = job->scan_op;
	options->side = !!(job->flags & GRIDDLE_RIGHT);
	options->mode = job->mode;
	options->norm = job->norm;
	options->window = job->window;
	options->hop = job->hop;
	options->average = job->average;
	axes_import(options, job, op_has_option(spec->op, OPTION_AXES));
	for (uint64_t i = 0; i < job->more_key_count; i++) {
		if (job->more_keys[i].flags & ~(uint64_t)GRIDDLE_DESCENDING)
			return error_set(err, ERROR_INVALID,
					 "a key takes no flag but GRIDDLE_DESCENDING");
		options->descending |= job->more_keys[i].flags ? 2U << i : 0;
	}
	if (job->stream && !op_has_trait(spec->op, STREAMS))
		return error_set(err, ERROR_INVALID, "stream does not apply to %s",
				 op_name(spec->op));
	return options_check(spec->op, options, err);
}

/* 0 for the roles that have no field of their own. */
static const size_t operand_offsets[ROLE_COUNT] = {
	[ROLE_IN] = offsetof(struct griddle_job, in),
	[ROLE_INDICES] = offsetof(struct griddle_job, indices),
	[ROLE_SEGMENTS] = offsetof(struct griddle_job, segments),
	[ROLE_BY] = offsetof(struct griddle_job, by),
	[ROLE_INITIAL] = offsetof(struct griddle_job, initial),
	[ROLE_VALUES] = offsetof(struct griddle_job, values),
	[ROLE_FROM] = offsetof(struct griddle_job, from),
	[ROLE_TO] = offsetof(struct griddle_job, to),
	[ROLE_OUT] = offsetof(struct griddle_job, out),
	[ROLE_VALUES_OUT] = offsetof(struct griddle_job, values_out)};

HOT_INLINE const struct griddle_operand *operand_in_role(const struct griddle_job *job,
							 enum role role)
{
	if (ROLES_OF(role) & ROLES_THEN_BY)
		return &job->more_keys[role - ROLE_THEN_BY].operand;
	return (const void *)((const char *)job + operand_offsets[role]);
}

HOT_INLINE bool operand_is_given(const struct griddle_operand *operand)
{
	return (uintptr_t)operand->data | (uintptr_t)operand->array | (uintptr_t)operand->shape |
	       (uintptr_t)operand->reserved | operand->offset | operand->count | operand->dtype |
	       operand->ndim;
}

/* Those that the job fills, or should. */
static unsigned roles_of_job(const struct griddle_job *job)
{
	unsigned roles = operations[job->op].needed_roles | ((1U << job->more_key_count) - 1)
								    << ROLE_THEN_BY;
	UNROLLED
	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (operand_offsets[role] && operand_is_given(operand_in_role(job, role)))
			roles |= ROLES_OF(role);
	return roles;
}

static int operands_import(struct import *import, unsigned roles, struct error *err)
{
	int status = 0;
	for (enum role role = 0; status == 0 && roles_seek(import->roles & roles, &role); role++)
		status = operand_import(import, role, operand_in_role(import->theirs, role), false,
					err);
	return status;
}

/* Reads the options and the inputs. */
static int inputs_import(struct import *import, const struct griddle_job *theirs, struct error *err)
{
	struct job_spec *spec = import->spec;
	bool is_our_size = theirs && theirs->size == sizeof *theirs;
	import->theirs = is_our_size ? theirs : &import->resized;
	int status = is_our_size ? 0
				 : struct_import(&import->resized, sizeof import->resized, theirs,
						 "griddle_job", err);
	if (status == 0)
		status = options_import(spec, import->theirs, err);
	if (status < 0)
		return status;
	import->roles = roles_of_job(import->theirs);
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

int griddle_describe(const struct griddle_job *job, struct griddle_layout *ret_layout,
		     struct griddle_error *error)
{
	static const struct task no_earlier_jobs;
	struct error err;
	struct roomy_job room;
	struct job_spec *spec = job_begin(&room, OP_COPY);
	struct import import = {.task = &no_earlier_jobs, .spec = spec};
	int status = inputs_import(&import, job, &err);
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

static int region_check(const struct griddle_conn *conn, const struct region *region,
			const char *name, struct error *err)
{
	if (region->conn != conn)
		return error_set(err, ERROR_INVALID, "%s belongs to another connection", name);
	return region->failure.code
		       ? error_set(err, region->failure.code, "%s", region->failure.message)
		       : 0;
}

/* Tells shared from ordinary memory, and finds which bytes the operand is. */
static int operand_locate(struct griddle_conn *conn, struct import *import, enum role role,
			  struct span *ret_span, struct error *err)
{
	struct operand *operand = job_operand(import->spec, role);
	uint64_t bytes = operand->layout.bytes;
	if (!operand->region)
		operand->region = buffer_find(conn, operand->data);
	const struct region *region = operand->region;
	if (!region) {
		*ret_span = span_of(ORDINARY_SPACE, (uintptr_t)operand->data, bytes);
		return operand->data || !bytes
			       ? 0
			       : error_set(err, ERROR_INVALID, "%s has neither data nor an array",
					   role_name(role));
	}
	int status = region_check(conn, region, role_name(role), err);
	if (status == 0 && region->kind == REGION_BUFFER) {
		operand->place = PLACE_BUFFER;
		operand->offset = (const char *)operand->data - region->data;
		operand->data = NULL;
		status = operand_check_bounds(operand, role, region->bytes, err);
	}
	*ret_span = span_of(region->space, operand->offset,
			    operand->place == PLACE_NEW_NAME ? 0 : bytes);
	return status;
}

/* Ordinary inputs are all copied before the chain starts, and outputs after it ends. */
static int ordinary_order_check(const struct task *task, struct span span, enum role role,
				struct error *err)
{
	if (task_writes_ordinary(task, &span))
		return error_set(
			err, ERROR_INVALID,
			"%s is ordinary memory that an earlier step writes; pass it on in an array",
			role_name(role));
	return 0;
}

static void ordinary_operand_note(struct task *task, const struct operand *operand, enum role role,
				  struct span span)
{
	*(operand_is_staged(operand) ? &task->staged_bytes : &task->inline_bytes) +=
		operand->layout.bytes;
	struct span *writes = &task->ordinary_writes;
	if (!role_is_output(role) || !operand->layout.bytes)
		return;
	writes->begin = writes->end ? min_u64(writes->begin, span.begin) : span.begin;
	writes->end = max_u64(writes->end, span.end);
}

static void accesses_note(struct task *task, const struct import *import, const struct span *spans)
{
	FOR_EACH_ROLE(role, import->spec->roles) {
		const struct operand *operand = job_operand(import->spec, role);
		if (operand->place == PLACE_NEW_NAME)
			access_add_lifetime(&task->access, spans[role].space);
		else if (operand->place != PLACE_TEMPORARY)
			access_push(&task->access,
				    (struct access){spans[role], .writes = role_is_output(role)});
		if (operand->place == PLACE_INLINE)
			ordinary_operand_note(task, operand, role, spans[role]);
		if (role_is_output(role))
			task->output_places |= PLACES_OF(operand->place);
	}
	if (import->stream)
		access_add_stream(&task->access, import->stream->space);
}

static int operands_locate(struct griddle_conn *conn, struct task *task, struct import *import,
			   struct error *err)
{
	struct job_spec *spec = import->spec;
	const struct operand *out = job_operand(spec, ROLE_OUT);
	/* The daemon never sees ordinary memory, so it must be sent the values to keep. */
	if (op_has_role(spec->op, ROLE_BASE) && out->place != PLACE_NEW_NAME &&
	    out->place != PLACE_TEMPORARY)
		operand_copy(job_add(spec, ROLE_BASE), out);
	struct span spans[ROLE_COUNT] = {0};
	int status = import->stream ? region_check(conn, import->stream, "stream", err) : 0;
	for (enum role role = 0; status == 0 && roles_seek(spec->roles, &role); role++) {
		if (job_operand(spec, role)->place == PLACE_TEMPORARY && !task->is_chain)
			return error_set(err, ERROR_INVALID,
					 "%s is a temporary, which needs a chain", role_name(role));
		status = operand_locate(conn, import, role, &spans[role], err);
		if (status == 0)
			status = ordinary_order_check(task, spans[role], role, err);
	}
	if (status == 0)
		status = spans_check_overlap(spec, spans, spec->roles, err);
	if (status == 0)
		accesses_note(task, import, spans);
	return task->access.failed ? error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a request")
				   : status;
}

static void task_describe(struct task *task, uint64_t tag, uint64_t timeout_ns, uint64_t flags)
{
	task->tag = tag;
	task->timeout_ns = timeout_ns;
	task->profile = flags & GRIDDLE_PROFILE;
	task->more_follows = flags & GRIDDLE_MORE;
}

static int step_import(struct griddle_conn *conn, struct task *task,
		       const struct griddle_job *theirs, struct error *err)
{
	/* Not zeroed first: it is large, and the rest is written before it is read. */
	struct import import;
	import.task = task;
	import.spec = job_begin(&conn->job, OP_COPY);
	import.stream = NULL;
	int status = inputs_import(&import, theirs, err);
	if (status == 0)
		status = operands_import(&import, ROLES_OUTPUTS, err);
	if (status == 0)
		status = job_fit_outputs(import.spec, err);
	if (status == 0)
		status = operands_locate(conn, task, &import, err);
	if (status < 0)
		return status;

	const struct griddle_job *job = import.theirs;
	if (!task->is_chain)
		task_describe(task, job->tag, job->timeout_ns, job->flags);
	else if (job->tag || job->timeout_ns || (job->flags & TASK_FLAGS))
		return error_set(err, ERROR_INVALID,
				 "tag, timeout_ns, GRIDDLE_PROFILE and GRIDDLE_MORE belong to the "
				 "whole chain");
	return task_add_job(task, import.spec, import.stream, err);
}

struct task *job_import(struct griddle_conn *conn, const struct griddle_job *job,
			enum task_owner owner, struct error *err)
{
	struct task *task = task_new(conn, TASK_JOB, owner, err);
	if (task && step_import(conn, task, job, err) == 0 && drafts_plan(task, err) == 0)
		return task;
	task_discard(conn, task);
	return NULL;
}

static int steps_import(struct griddle_conn *conn, struct task *task,
			const struct griddle_chain *chain, struct error *err)
{
	for (unsigned i = 0; i < chain->step_count; i++) {
		/* The caller's jobs may be of a later release's size. */
		const struct griddle_job *step =
			(const void *)((const char *)chain->steps + (size_t)i * chain->steps->size);
		if (step_import(conn, task, step, err) < 0)
			return error_name_step(err, i);
	}
	if (task->inline_bytes > conn->max_chain_inline_bytes)
		return error_set(err, ERROR_TOO_LARGE,
				 "the chain's small operands in ordinary memory have %" PRIu64
				 " bytes and the limit is %" PRIu64,
				 task->inline_bytes, conn->max_chain_inline_bytes);
	return 0;
}

struct task *chain_import(struct griddle_conn *conn, const struct griddle_chain *chain,
			  enum task_owner owner, struct error *err)
{
	struct griddle_chain ours;
	if (struct_import(&ours, sizeof ours, chain, "griddle_chain", err) < 0)
		return NULL;
	if (!ours.steps || ours.step_count == 0 || ours.step_count > MAX_CHAIN_STEPS ||
	    (ours.flags & ~(uint64_t)TASK_FLAGS)) {
		error_set(err, ERROR_INVALID,
			  "a chain has 1 to %d steps, and no flags but GRIDDLE_PROFILE and "
			  "GRIDDLE_MORE",
			  MAX_CHAIN_STEPS);
		return NULL;
	}
	struct task *task = task_new(conn, TASK_JOB, owner, err);
	if (!task)
		return NULL;
	task->is_chain = true;
	task_describe(task, ours.tag, ours.timeout_ns, ours.flags);
	task->step_timings = ours.step_timings;
	if (steps_import(conn, task, &ours, err) == 0 && drafts_plan(task, err) == 0)
		return task;
	task_discard(conn, task);
	return NULL;
}
