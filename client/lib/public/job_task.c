/* Finding the memory of a job's operands, and checking the steps of a chain. */
#include "client/lib/public/job_task.h"

#include <inttypes.h>

#include "client/lib/public/abi.h"
#include "client/lib/public/job_fields.h"
#include "client/lib/public/job_import.h"
#include "client/lib/tasks/drafts.h"
#include "client/lib/tasks/strided.h"

static int region_check(const struct tasks *tasks, const struct region *region, const char *name,
			struct error *err)
{
	if (region->set != tasks->regions)
		return error_set(err, ERROR_INVALID, "%s belongs to another connection", name);
	return region->failure.code
		       ? error_set(err, region->failure.code, "%s", region->failure.message)
		       : 0;
}

static int ordinary_check(const struct operand *operand, enum role role, struct error *err)
{
	if (!operand->data && operand->layout.bytes)
		return error_set(err, ERROR_INVALID, "%s has neither data nor an array",
				 role_name(role));
	if (operand_bytes_before(operand) > (uintptr_t)operand->data)
		return error_set(err, ERROR_INVALID,
				 "%s: its strides reach back past the start of memory",
				 role_name(role));
	return 0;
}

/* Tells shared from ordinary memory, and finds which bytes the operand is. */
static int operand_locate(struct tasks *tasks, struct import *import, enum role role,
			  struct span *ret_span, struct error *err)
{
	struct operand *operand = job_operand(import->spec, role);
	if (!operand->region)
		operand->region = buffer_find(tasks->regions, operand->data);
	const struct region *region = operand->region;
	if (!region && !operand->data && import->task->io) {
		*ret_span = (struct span){ORDINARY_SPACE, 0, 0};
		return 0;
	}
	if (!region) {
		*ret_span = span_of_operand(ORDINARY_SPACE, (uintptr_t)operand->data, operand);
		return ordinary_check(operand, role, err);
	}
	int status = region_check(tasks, region, role_name(role), err);
	if (status == 0 && region->kind == REGION_BUFFER) {
		operand->place = PLACE_BUFFER;
		operand->offset = (const char *)operand->data - region->data;
		operand->data = NULL;
		status = operand_check_bounds(operand, role, region->bytes, err);
	}
	*ret_span = operand->place == PLACE_NEW_NAME
			    ? span_of(region->space, 0, 0)
			    : span_of_operand(region->space, operand->offset, operand);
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
	task->packs_inputs |= !role_is_output(role) && !ordinary_is_packed(operand);
	struct span *writes = &task->ordinary_writes;
	if (!role_is_output(role) || span.begin == span.end || span.space != ORDINARY_SPACE)
		return;
	writes->begin = writes->end ? min_u64(writes->begin, span.begin) : span.begin;
	writes->end = max_u64(writes->end, span.end);
}

static struct access access_of(const struct operand *operand, enum role role, struct span span)
{
	bool writes = role_is_output(role);
	return (struct access){span, writes, .leaves_gaps = writes && operand_leaves_gaps(operand)};
}

static void accesses_note(struct task *task, const struct import *import, const struct span *spans)
{
	FOR_EACH_ROLE(role, import->spec->roles) {
		const struct operand *operand = job_operand(import->spec, role);
		if (operand->place == PLACE_NEW_NAME)
			access_add_lifetime(&task->access, spans[role].space);
		else if (operand->place != PLACE_TEMPORARY)
			access_push(&task->access, access_of(operand, role, spans[role]));
		if (operand->place == PLACE_INLINE)
			ordinary_operand_note(task, operand, role, spans[role]);
		if (role_is_output(role))
			task->output_places |= PLACES_OF(operand->place);
	}
	if (import->stream)
		access_add_stream(&task->access, import->stream->space);
}

static int operands_locate(struct tasks *tasks, struct task *task, struct import *import,
			   struct error *err)
{
	struct job_spec *spec = import->spec;
	const struct operand *out = job_operand(spec, ROLE_OUT);
	/* The daemon never sees ordinary memory, so it must be sent the values to keep. */
	if (op_has_role(spec->op, ROLE_BASE) && out->place != PLACE_NEW_NAME &&
	    out->place != PLACE_TEMPORARY && !spec->options.clear)
		operand_copy(job_add(spec, ROLE_BASE), out);
	struct span spans[ROLE_COUNT]; /* only those of the job's roles are set */
	int status = import->stream ? region_check(tasks, import->stream, "stream", err) : 0;
	for (enum role role = 0; status == 0 && roles_seek(spec->roles, &role); role++) {
		if (job_operand(spec, role)->place == PLACE_TEMPORARY && !task->is_chain)
			return error_set(err, ERROR_INVALID,
					 "%s is a temporary, which needs a chain", role_name(role));
		status = operand_locate(tasks, import, role, &spans[role], err);
		if (status == 0 && task->is_chain)
			status = ordinary_order_check(task, spans[role], role, err);
	}
	if (status == 0)
		status = spans_check_overlap(spec, spans, spec->roles, err);
	if (status == 0 && import->has_strides)
		strided_job_plan(tasks, task, spec, spans);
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

static int step_import(struct tasks *tasks, struct task *task, const struct griddle_job *theirs,
		       struct error *err)
{
	struct import import;
	int status = import_begin(&import, task, theirs, err);
	if (status < 0)
		return status;
	role_set roles = import.roles | (roles_of_op(import.theirs->op) & HAS(BASE));
	struct task_job *step = task_job_begin(task, import.theirs->op, roles_count(roles), err);
	status = step ? import_finish(&import, &step->spec, err) : -ENOMEM;
	if (status == 0)
		status = operands_locate(tasks, task, &import, err);
	if (status < 0)
		return status;

	const struct griddle_job *job = import.theirs;
	if (!task->is_chain)
		task_describe(task, job->tag, job->timeout_ns, job->flags);
	else if (job->tag || job->timeout_ns || (job->flags & TASK_FLAGS))
		return error_set(err, ERROR_INVALID,
				 "tag, timeout_ns, GRIDDLE_PROFILE and GRIDDLE_MORE belong to the "
				 "whole chain");
	step->stream = import.stream;
	task->has_counts |= job_operand(&step->spec, ROLE_OUT)->is_counted;
	if (import.has_strides)
		return task_job_finish_strided(task, err);
	task_job_finish(task);
	return 0;
}

struct task *job_task_new(struct tasks *tasks, const struct griddle_job *job, struct job_io *io,
			  enum task_owner owner, struct error *err)
{
	struct task *task = task_new(&tasks->pool, TASK_JOB, owner, err);
	if (task)
		task->io = io;
	if (task && step_import(tasks, task, job, err) == 0 && drafts_plan(task, err) == 0)
		return task;
	task_discard(&tasks->pool, task);
	return NULL;
}

static int steps_import(struct tasks *tasks, struct task *task, const struct griddle_chain *chain,
			struct error *err)
{
	for (unsigned i = 0; i < chain->step_count; i++) {
		/* The caller's jobs may be of a later release's size. */
		const struct griddle_job *step =
			(const void *)((const char *)chain->steps + (size_t)i * chain->steps->size);
		if (step_import(tasks, task, step, err) < 0)
			return error_name_step(err, i);
	}
	if (task->inline_bytes > tasks->requests->daemon.max_chain_inline_bytes)
		return error_set(err, ERROR_TOO_LARGE,
				 "the chain's small operands in ordinary memory have %" PRIu64
				 " bytes and the limit is %" PRIu64,
				 task->inline_bytes,
				 tasks->requests->daemon.max_chain_inline_bytes);
	return 0;
}

struct task *chain_task_new(struct tasks *tasks, const struct griddle_chain *chain,
			    enum task_owner owner, struct error *err)
{
	struct griddle_chain ours;
	if (STRUCT_IMPORT(griddle_chain, &ours, chain, err) < 0)
		return NULL;
	if (!ours.steps || ours.step_count == 0 || ours.step_count > MAX_CHAIN_STEPS ||
	    (ours.flags & ~(uint64_t)TASK_FLAGS)) {
		error_set(err, ERROR_INVALID,
			  "a chain has 1 to %d steps, and no flags but GRIDDLE_PROFILE and "
			  "GRIDDLE_MORE",
			  MAX_CHAIN_STEPS);
		return NULL;
	}
	struct task *task = task_new(&tasks->pool, TASK_JOB, owner, err);
	if (!task)
		return NULL;
	task->is_chain = true;
	task_describe(task, ours.tag, ours.timeout_ns, ours.flags);
	task->step_timings = ours.step_timings;
	task->step_counts = ours.step_counts;
	if (steps_import(tasks, task, &ours, err) == 0 && drafts_plan(task, err) == 0)
		return task;
	task_discard(&tasks->pool, task);
	return NULL;
}
