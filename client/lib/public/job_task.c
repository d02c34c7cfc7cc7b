/* Finding the memory of a job's operands, and checking the steps of a chain. */
#include "client/lib/public/job_task.h"

#include <inttypes.h>

#include "client/lib/public/abi.h"
#include "client/lib/public/job_fields.h"
#include "client/lib/public/job_formula.h"
#include "client/lib/tasks/drafts.h"
#include "client/lib/tasks/strided.h"

/* These keep a chain's message within the daemon's limits on bytes and values. */
#define MAX_CHAIN_INSTRUCTIONS 16384
#define MAX_CHAIN_OPERANDS 12288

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

/* Which of the caller's operands it is, or ROLE_COUNT for an input that is past the roles. */
static enum role callers_role(const struct import *import, enum role role)
{
	if (!import->portion_inputs || (role != ROLE_IN && role_list(role) != ROLES_MORE_IN))
		return role;
	unsigned number =
		import->portion_inputs[(role != ROLE_IN) + role_place_in_list(role)].number;
	return number < MAX_INPUTS ? input_role(number) : ROLE_COUNT;
}

/* Tells shared from ordinary memory, and finds which bytes the operand is. */
static int operand_locate(struct tasks *tasks, struct import *import, enum role role,
			  struct span *ret_span, struct error *err)
{
	struct operand *operand = job_operand(import->spec, role);
	if (!operand->region)
		operand->region = buffer_find(tasks->regions, operand->data);
	const struct region *region = operand->region;
	if (!region && !operand->data && import->task->io &&
	    callers_role(import, role) < ROLE_COUNT) {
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

/* A job may have more small operands than a message has room for. A caller's chain that does is
 * refused. */
static void ordinary_operand_note(const struct tasks *tasks, struct task *task,
				  struct operand *operand, enum role role, struct span span)
{
	operand->lacks_room =
		!task->step_count && task->inline_bytes + operand->layout.bytes >
					     tasks->requests->daemon.max_chain_inline_bytes;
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

static void accesses_note(const struct tasks *tasks, struct task *task, const struct import *import,
			  const struct span *spans)
{
	FOR_EACH_ROLE(role, import->spec->roles) {
		struct operand *operand = job_operand(import->spec, role);
		if (operand->place == PLACE_NEW_NAME)
			access_add_lifetime(&task->access, spans[role].space);
		else if (operand->place != PLACE_TEMPORARY)
			access_push(&task->access, access_of(operand, role, spans[role]));
		if (operand->place == PLACE_INLINE)
			ordinary_operand_note(tasks, task, operand, role, spans[role]);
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
	    out->place != PLACE_TEMPORARY && !spec->options.clear) {
		operand_copy(job_add(spec, ROLE_BASE), out);
		job_operand(spec, ROLE_BASE)->is_counted = false;
	}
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
		accesses_note(tasks, task, import, spans);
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

/* Where the jobs go that one of the caller's becomes. */
struct destination {
	struct tasks *tasks;
	struct task *task;
	unsigned step;
};

static int chain_size_check(const struct task *task, struct error *err)
{
	if (task->job_count <= MAX_CHAIN_STEPS && task->operand_count <= MAX_CHAIN_OPERANDS &&
	    task->instruction_count <= MAX_CHAIN_INSTRUCTIONS)
		return 0;
	return error_set(
		err, ERROR_TOO_LARGE,
		"with its long expressions cut, a chain may have %d steps, %d operands and "
		"%d instructions, and this has at least %zu, %zu and %zu",
		MAX_CHAIN_STEPS, MAX_CHAIN_OPERANDS, MAX_CHAIN_INSTRUCTIONS, task->job_count,
		task->operand_count, task->instruction_count);
}

/* For the task's last job, which has an expression or is a step towards one. */
static int formula_job_note(struct task *task, struct import *import, struct error *err)
{
	task->instruction_count += import->expression ? import->expression->instruction_count : 0;
	import->expression = NULL;
	for (size_t i = task->jobs[task->job_count - 1].first_operand; i < task->operand_count; i++)
		task->operands[i].callers_role = callers_role(import, task->operands[i].role);
	return chain_size_check(task, err);
}

static int job_append(struct import *import, void *context, struct error *err)
{
	const struct destination *to = context;
	struct task *task = to->task;
	task->is_chain |= import->is_leading;
	role_set roles = import->roles | (roles_of_op(import->theirs->op) & HAS(BASE));
	struct task_job *job = task_job_begin(task, import->theirs->op, roles_count(roles), err);
	int status = job ? import_finish(import, &job->spec, err) : -ENOMEM;
	if (status == 0)
		status = operands_locate(to->tasks, task, import, err);
	if (status < 0)
		return status;

	job->step = to->step;
	job->stream = import->stream;
	task->has_counts |= job_operand(&job->spec, ROLE_OUT)->is_counted;
	if (import->has_strides)
		status = task_job_finish_strided(task, err);
	else
		task_job_finish(task);
	return status == 0 && (import->expression || import->portion_inputs)
		       ? formula_job_note(task, import, err)
		       : status;
}

static int step_import(struct destination *to, const struct griddle_job *theirs, struct error *err)
{
	struct import import;
	int status = import_begin(&import, to->task, theirs, err);
	if (status < 0)
		return status;
	const struct griddle_job *job = import.theirs;
	if (!to->task->step_count)
		task_describe(to->task, job->tag, job->timeout_ns, job->flags);
	else if (job->tag || job->timeout_ns || (job->flags & TASK_FLAGS))
		return error_set(err, ERROR_INVALID,
				 "tag, timeout_ns, GRIDDLE_PROFILE and GRIDDLE_MORE belong to the "
				 "whole chain");
	return job->expression
		       ? job_formula_import(&import, to->tasks->regions, job_append, to, err)
		       : job_append(&import, to, err);
}

struct task *job_task_new(struct tasks *tasks, const struct griddle_job *job, struct job_io *io,
			  enum task_owner owner, struct error *err)
{
	struct task *task = task_new(&tasks->pool, TASK_JOB, owner, err);
	if (task)
		task->io = io;
	if (task && step_import(&(struct destination){tasks, task, 0}, job, err) == 0 &&
	    drafts_plan(task, err) == 0)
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
		if (step_import(&(struct destination){tasks, task, i}, step, err) < 0)
			return error_name_step(err, i);
	}
	if (task->inline_bytes > tasks->requests->daemon.max_chain_inline_bytes)
		return error_set(err, ERROR_TOO_LARGE,
				 "the chain's small operands in ordinary memory have %" PRIu64
				 " bytes and the limit is %" PRIu64,
				 task->inline_bytes,
				 tasks->requests->daemon.max_chain_inline_bytes);
	return chain_size_check(task, err);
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
	task->step_count = ours.step_count;
	task_describe(task, ours.tag, ours.timeout_ns, ours.flags);
	task->step_timings = ours.step_timings;
	task->step_counts = ours.step_counts;
	if (steps_import(tasks, task, &ours, err) == 0 && drafts_plan(task, err) == 0)
		return task;
	task_discard(&tasks->pool, task);
	return NULL;
}
