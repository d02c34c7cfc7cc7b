/* From a caller's job or chain to a checked task. */
#include <inttypes.h>
#include <string.h>

#include "client/lib/internal.h"
#include "proto/job_wire.h"

#define FIRST_JOB_BYTES (offsetof(struct griddle_job, more_key_count) + sizeof(uint64_t))
#define FIRST_CHAIN_BYTES (offsetof(struct griddle_chain, step_timings) + sizeof(void *))
#define KNOWN_FLAGS (2 * GRIDDLE_WAIT_FOR_PLAN - 1)

/* Leaves room in a message for the keys and shapes of the longest chain. */
#define MAX_CHAIN_INLINE_BYTES (MAX_INLINE_BYTES / 2)

void layout_export(struct griddle_layout *theirs, const struct layout *layout)
{
	*theirs = (struct griddle_layout){
		layout->dtype, layout->ndim, layout->count, layout->bytes, {0}};
	memcpy(theirs->shape, layout->shape, layout->ndim * sizeof layout->shape[0]);
}

int layout_import(struct layout *layout, uint32_t dtype, uint32_t ndim, const uint64_t *shape,
		  const char *what, struct error *err)
{
	if (!griddle_dtype_name(dtype))
		return error_set(err, ERROR_INVALID, "%s needs a dtype, and %u is not one", what,
				 dtype);
	if (ndim > MAX_DIMS)
		return error_set(err, ERROR_INVALID, "%s has %u dimensions and the limit is %d",
				 what, ndim, MAX_DIMS);
	if (ndim && !shape)
		return error_set(err, ERROR_INVALID, "%s has %u dimensions but no shape", what,
				 ndim);
	*layout = (struct layout){.dtype = dtype, .ndim = ndim};
	if (ndim)
		memcpy(layout->shape, shape, ndim * sizeof *shape);
	return layout_measure(layout, what, err);
}

/* One job being read. The task's earlier jobs have been, but have not yet changed any handle. */
struct import {
	struct griddle_job theirs;
	struct task_job *job;
	const struct task_job *first_job;
};

static const struct layout *handle_layout(const struct import *import, const struct region *region)
{
	const struct layout *layout = &region->layout;
	for (const struct task_job *job = import->first_job;
	     job < import->job && region->kind == REGION_REPLACING_NAME; job++)
		for (enum role role = ROLE_OUT; role < ROLE_COUNT; role++)
			if (job->regions[role] == region)
				layout = &job->spec.operands[role].layout;
	return layout;
}

static uint64_t stream_position(const struct import *import, const struct region *stream)
{
	uint64_t position = stream->position;
	for (const struct task_job *job = import->first_job; job < import->job; job++)
		position += job->stream == stream ? job->spec.operands[ROLE_IN].layout.count : 0;
	return position;
}

void task_update_handles(const struct task *task)
{
	for (const struct task_job *job = task->jobs; job < task->jobs + task->job_count; job++) {
		if (job->stream)
			job->stream->position += job->spec.operands[ROLE_IN].layout.count;
		for (enum role role = ROLE_OUT; role < ROLE_COUNT; role++)
			if (job->spec.operands[role].place == PLACE_NEW_NAME)
				job->regions[role]->layout = job->spec.operands[role].layout;
	}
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
static int operand_import(const struct import *import, enum role role,
			  const struct griddle_operand *theirs, bool shape_is_open,
			  struct error *err)
{
	const char *name = role_name(role);
	int status = operand_fields_check(theirs, name, err);
	if (status < 0)
		return status;
	struct region *region = import->job->regions[role] =
		theirs->array ? &theirs->array->region : NULL;
	struct operand *operand = &import->job->spec.operands[role];
	*operand = (struct operand){
		.place = place_of(region, role), .offset = theirs->offset, .data = theirs->data};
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
	operand->is_whole = !operand->has_shape;
	if (operand->place == PLACE_NEW_NAME)
		return 0;
	const struct layout *whole = handle_layout(import, region);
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
	spec->options =
		(struct job_options){.wait_for_plan = job->flags & GRIDDLE_WAIT_FOR_PLAN,
				     .exclusive = job->flags & GRIDDLE_EXCLUSIVE,
				     .reverse = job->flags & GRIDDLE_REVERSE,
				     .include_initial = job->flags & GRIDDLE_INCLUDE_INITIAL,
				     .iq = job->flags & GRIDDLE_IQ,
				     .shift = job->flags & GRIDDLE_SHIFT,
				     .db = job->flags & GRIDDLE_DECIBELS,
				     .descending = !!(job->flags & GRIDDLE_DESCENDING),
				     .op = job->scan_op,
				     .side = !!(job->flags & GRIDDLE_RIGHT),
				     .mode = job->mode,
				     .norm = job->norm,
				     .window = job->window,
				     .hop = job->hop,
				     .average = job->average};
	axes_import(&spec->options, job, OPS_OF(spec->op) & OPS_FFTS);
	for (uint64_t i = 0; i < job->more_key_count; i++) {
		if (job->more_keys[i].flags & ~(uint64_t)GRIDDLE_DESCENDING)
			return error_set(err, ERROR_INVALID,
					 "a key takes no flag but GRIDDLE_DESCENDING");
		spec->options.descending |= job->more_keys[i].flags ? 2U << i : 0;
	}
	if (job->stream && !(OPS_OF(spec->op) & OPS_STREAMING))
		return error_set(err, ERROR_INVALID, "stream does not apply to %s",
				 op_name(spec->op));
	return options_check(spec->op, &spec->options, err);
}

/* NULL if the job leaves the role empty. */
static const struct griddle_operand *operand_in_role(const struct griddle_job *job, enum role role)
{
	static const struct griddle_operand absent;
	if (role >= ROLE_THEN_BY && role < ROLE_OUT)
		return role - ROLE_THEN_BY < job->more_key_count
			       ? &job->more_keys[role - ROLE_THEN_BY].operand
			       : NULL;
	const struct griddle_operand *operands[ROLE_COUNT] = {[ROLE_IN] = &job->in,
							      [ROLE_INDICES] = &job->indices,
							      [ROLE_SEGMENTS] = &job->segments,
							      [ROLE_BY] = &job->by,
							      [ROLE_INITIAL] = &job->initial,
							      [ROLE_VALUES] = &job->values,
							      [ROLE_FROM] = &job->from,
							      [ROLE_TO] = &job->to,
							      [ROLE_BASE] = &absent,
							      [ROLE_OUT] = &job->out,
							      [ROLE_VALUES_OUT] = &job->values_out};
	return op_needs_role(job->op, role) || memcmp(operands[role], &absent, sizeof absent) != 0
		       ? operands[role]
		       : NULL;
}

/* Reads the options and the inputs. */
static int inputs_import(struct import *import, const struct griddle_job *theirs, struct error *err)
{
	struct job_spec *spec = &import->job->spec;
	int status = struct_import(&import->theirs, sizeof import->theirs, FIRST_JOB_BYTES, theirs,
				   "griddle_job", err);
	if (status == 0)
		status = options_import(spec, &import->theirs, err);
	for (enum role role = 0; role < ROLE_COUNT && status == 0; role++) {
		const struct griddle_operand *operand = operand_in_role(&import->theirs, role);
		if (operand && !op_has_role(spec->op, role))
			return error_set(err, ERROR_INVALID, "%s does not apply to %s",
					 role_name(role), op_name(spec->op));
		if (operand && !role_is_output(role))
			status = operand_import(import, role, operand, false, err);
	}
	if (status == 0 && import->theirs.stream) {
		import->job->stream = &import->theirs.stream->region;
		spec->stream = (struct job_stream){
			.present = true, .position = stream_position(import, import->job->stream)};
	}
	return status;
}

int griddle_describe(const struct griddle_job *job, struct griddle_layout *ret_layout,
		     struct griddle_error *error)
{
	struct error err;
	struct task_job described = {0};
	struct import import = {.job = &described, .first_job = &described};
	struct job_spec *spec = &described.spec;
	int status = inputs_import(&import, job, &err);
	if (status == 0 && (OPS_OF(spec->op) & OPS_INTERVALS))
		status = operand_import(&import, ROLE_OUT, &import.theirs.out, false, &err);
	else if (status == 0)
		status = operand_import(&import, ROLE_OUT,
					&(struct griddle_operand){.dtype = import.theirs.out.dtype},
					true, &err);
	if (spec->op == OP_SORT && job_has(spec, ROLE_VALUES))
		spec->operands[ROLE_VALUES_OUT].place = PLACE_INLINE;
	if (status < 0 || job_fit_outputs(spec, &err) < 0)
		return error_export(error, &err);
	layout_export(ret_layout, &spec->operands[ROLE_OUT].layout);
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
static int operand_locate(struct griddle_conn *conn, struct task_job *job, enum role role,
			  struct span *ret_span, struct error *err)
{
	struct operand *operand = &job->spec.operands[role];
	uint64_t bytes = operand->layout.bytes;
	if (!job->regions[role])
		job->regions[role] = buffer_find(conn, operand->data);
	const struct region *region = job->regions[role];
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
	struct access read = {.span = span};
	if (span.space == ORDINARY_SPACE &&
	    access_conflicts(&task->access, &(struct access_set){.items = &read, .count = 1}))
		return error_set(
			err, ERROR_INVALID,
			"%s is ordinary memory that an earlier step writes; pass it on in an array",
			role_name(role));
	return 0;
}

static void accesses_note(struct task *task, const struct task_job *job, const struct span *spans)
{
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct operand *operand = &job->spec.operands[role];
		if (operand->place == PLACE_NEW_NAME)
			access_add_lifetime(&task->access, spans[role].space);
		else if (operand->place != PLACE_NONE && operand->place != PLACE_TEMPORARY)
			access_add(&task->access, spans[role], role_is_output(role));
		if (operand_is_staged(operand))
			task->staged_bytes += operand->layout.bytes;
		else if (operand->place == PLACE_INLINE)
			task->inline_bytes += operand->layout.bytes;
	}
	if (job->stream)
		access_add_stream(&task->access, job->stream->space);
}

static int operands_locate(struct griddle_conn *conn, struct task *task, struct task_job *job,
			   struct error *err)
{
	struct operand *operands = job->spec.operands;
	/* The daemon never sees ordinary memory, so it must be sent the values to keep. */
	if ((OPS_OF(job->spec.op) & OPS_PLACING) && operands[ROLE_OUT].place != PLACE_NEW_NAME &&
	    operands[ROLE_OUT].place != PLACE_TEMPORARY) {
		operands[ROLE_BASE] = operands[ROLE_OUT];
		job->regions[ROLE_BASE] = job->regions[ROLE_OUT];
	}
	struct span spans[ROLE_COUNT] = {0};
	int status = job->stream ? region_check(conn, job->stream, "stream", err) : 0;
	for (enum role role = 0; role < ROLE_COUNT && status == 0; role++) {
		if (operands[role].place == PLACE_TEMPORARY && !task->is_chain)
			return error_set(err, ERROR_INVALID,
					 "%s is a temporary, which needs a chain", role_name(role));
		if (job_has(&job->spec, role))
			status = operand_locate(conn, job, role, &spans[role], err);
		if (status == 0)
			status = ordinary_order_check(task, spans[role], role, err);
	}
	if (status == 0)
		status = spans_check_overlap(spans, err);
	if (status == 0)
		accesses_note(task, job, spans);
	return task->access.failed ? error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a request")
				   : status;
}

static int step_import(struct griddle_conn *conn, struct task *task, unsigned index,
		       const struct griddle_job *theirs, struct error *err)
{
	struct import import = {.job = &task->jobs[index], .first_job = task->jobs};
	int status = inputs_import(&import, theirs, err);
	for (enum role role = ROLE_OUT; role < ROLE_COUNT && status == 0; role++)
		if (operand_in_role(&import.theirs, role))
			status = operand_import(&import, role,
						operand_in_role(&import.theirs, role), false, err);
	if (status == 0)
		status = job_fit_outputs(&import.job->spec, err);
	if (status == 0)
		status = operands_locate(conn, task, import.job, err);
	if (status < 0)
		return status;

	bool profile = import.theirs.flags & GRIDDLE_PROFILE;
	if (task->is_chain && (import.theirs.tag || import.theirs.timeout_ns || profile))
		return error_set(err, ERROR_INVALID,
				 "tag, timeout_ns and GRIDDLE_PROFILE belong to the whole chain");
	if (!task->is_chain) {
		task->tag = import.theirs.tag;
		task->timeout_ns = import.theirs.timeout_ns;
		task->profile = profile;
	}
	return 0;
}

struct task *job_import(struct griddle_conn *conn, const struct griddle_job *job,
			enum task_owner owner, struct error *err)
{
	struct task *task = task_new(TASK_JOB, owner, 1, err);
	if (task && step_import(conn, task, 0, job, err) == 0)
		return task;
	task_discard(task);
	return NULL;
}

static int steps_import(struct griddle_conn *conn, struct task *task,
			const struct griddle_job *steps, struct error *err)
{
	for (unsigned i = 0; i < task->job_count; i++) {
		/* The caller's jobs may be of another release's size. */
		const struct griddle_job *step =
			(const void *)((const char *)steps + (size_t)i * steps->size);
		if (step_import(conn, task, i, step, err) < 0)
			return error_name_step(err, i);
	}
	if (task->inline_bytes > MAX_CHAIN_INLINE_BYTES)
		return error_set(err, ERROR_TOO_LARGE,
				 "the chain's small operands in ordinary memory have %" PRIu64
				 " bytes and the limit is %" PRIu64,
				 task->inline_bytes, MAX_CHAIN_INLINE_BYTES);
	return 0;
}

struct task *chain_import(struct griddle_conn *conn, const struct griddle_chain *chain,
			  enum task_owner owner, struct error *err)
{
	struct griddle_chain ours;
	if (struct_import(&ours, sizeof ours, FIRST_CHAIN_BYTES, chain, "griddle_chain", err) < 0)
		return NULL;
	if (!ours.steps || ours.step_count == 0 || ours.step_count > MAX_CHAIN_STEPS ||
	    (ours.flags & ~(uint64_t)GRIDDLE_PROFILE)) {
		error_set(err, ERROR_INVALID,
			  "a chain has 1 to %d steps, and no flag but GRIDDLE_PROFILE",
			  MAX_CHAIN_STEPS);
		return NULL;
	}
	struct task *task = task_new(TASK_JOB, owner, ours.step_count, err);
	if (!task)
		return NULL;
	task->is_chain = true;
	task->tag = ours.tag;
	task->timeout_ns = ours.timeout_ns;
	task->profile = ours.flags & GRIDDLE_PROFILE;
	task->step_timings = ours.step_timings;
	if (steps_import(conn, task, ours.steps, err) == 0)
		return task;
	task_discard(task);
	return NULL;
}
