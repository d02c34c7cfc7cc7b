/* The next request of each kind of task, at each of its stages. */
#include "client/lib/tasks/send.h"

#include "client/lib/tasks/drafts.h"
#include "client/lib/tasks/ending.h"
#include "client/lib/tasks/exchange.h"
#include "client/lib/tasks/ids.h"
#include "client/lib/tasks/parts.h"
#include "client/lib/tasks/pieces.h"
#include "client/lib/tasks/slot_request.h"
#include "client/lib/tasks/staging.h"
#include "client/lib/tasks/strided.h"
#include "client/lib/transport/memfd.h"
#include "proto/wire/options.h"

/* Requests are not written while this much is still to go out. */
#define MAX_UNSENT_BYTES (256 * KIB)

/* Returns the job as the daemon is to see it. Most jobs need only their ids filled in, which is
 * done in place. The daemon makes a new stream before new outputs, so its id comes first. */
static struct job_spec *job_on_wire(struct tasks *tasks, struct task *task, struct task_job *job)
{
	bool has_parts = task_sends_parts(task);
	struct job_spec *spec = has_parts ? job_copy(&tasks->scratch, &job->spec) : &job->spec;
	if (job->stream)
		stream_identify(tasks, &job->stream->id, &spec->stream);
	for (size_t i = job->first_operand; i < job->end_operand; i++) {
		struct task_operand *held = &task->operands[i];
		struct operand *sent = has_parts ? job_operand(spec, held->role) : held->operand;
		operand_identify(tasks, task, held, sent);
		if (has_parts && sent->place == PLACE_INLINE)
			part_begin(task, held, sent);
	}
	return spec;
}

static void chain_send(struct tasks *tasks, struct task *task, struct exchange exchange)
{
	struct wire_map params = exchange_begin(tasks, task, "chain", exchange);
	options_put(&params, &(struct job_options){.timeout_ns = task_timeout_left_ns(task),
						   .profile = task->profile});
	if (task->step_timings)
		wire_put_bool(&params, "step_timing", true);
	wire_put_list(&params, "steps", task->job_count);
	for (struct task_job *job = task->jobs; job < task->jobs + task->job_count; job++)
		chain_step_put(tasks, task, job_on_wire(tasks, task, job));
}

static bool main_step(struct tasks *tasks, struct task *task)
{
	if (!requests_have_inline_room(tasks->requests, task->inline_bytes))
		return false;
	unsigned written =
		task->output_places & (task->drafts_names ? PLACES_UNNAMED : PLACES_REGIONS);
	task->has_sent_names = written & PLACES_NAMED;
	struct exchange exchange = {.kind = EXCHANGE_MAIN,
				    .writes_output = written,
				    .inline_bytes = task->inline_bytes};
	if (task->is_chain) {
		chain_send(tasks, task, exchange);
	} else {
		struct job_spec *spec = job_on_wire(tasks, task, task->jobs);
		spec->options.timeout_ns = task_timeout_left_ns(task);
		spec->options.profile = task->profile;
		job_send(tasks, task, spec, exchange);
	}
	task->awaits_counts = task->has_counts;
	if (task->staged_bytes)
		stage_enter_or_skip(task, STAGE_DOWNLOAD);
	else
		stage_enter(task, STAGE_SENT);
	return true;
}

/* The daemon cannot order jobs by our ordinary memory, so one that uses what an earlier job is to
 * write there waits here. What earlier jobs read has been copied already. */
static bool task_must_wait(const struct tasks *tasks, const struct task *task)
{
	for (size_t i = 0; i < task->access.count; i++) {
		const struct span *span = &task->access.items[i].span;
		if (span->space != ORDINARY_SPACE)
			continue;
		LIST_FOR_EACH(struct task, earlier, &tasks->open, link) {
			if (earlier == task)
				break;
			if (task_writes_ordinary(earlier, span))
				return true;
		}
	}
	return false;
}

/* Returns false if the job must wait for a reply. */
static bool job_step(struct tasks *tasks, struct task *task)
{
	if (task->error.status && task->stage < STAGE_CLEANUP)
		stage_enter(task, STAGE_CLEANUP);
	switch (task->stage) {
	case STAGE_QUEUED:
		if (task_must_wait(tasks, task) || task_waits_for_packing(tasks, task))
			return false;
		if (task->staged_bytes)
			return slot_request_step(tasks, task);
		task->stage = STAGE_MAIN;
		return true;
	case STAGE_STAND_INS:
	case STAGE_UPLOAD:
	case STAGE_DRAFTS:
	case STAGE_DOWNLOAD:
		return staging_step(tasks, task);
	case STAGE_MAIN:
		return task_is_cut(task) ? piece_step(tasks, task) : main_step(tasks, task);
	case STAGE_COMMIT:
		return commit_step(tasks, task);
	default:
		cleanup_step(tasks, task);
		return true;
	}
}

static void attach_send(struct tasks *tasks, struct task *task)
{
	struct region *buffer = task->subject;
	buffer->id = ++tasks->requests->last_region_id;
	struct wire_map params =
		exchange_begin(tasks, task, "attach", (struct exchange){.kind = EXCHANGE_MAIN});
	wire_put_u64(&params, "id", buffer->id);
	wire_put_u64(&params, "bytes", buffer->bytes);
	wire_put_u64(&params, "inode", memfd_inode(buffer->fd));
	tasks->link->outgoing_fd = buffer->fd;
}

static bool task_step(struct tasks *tasks, struct task *task)
{
	if (task->kind == TASK_JOB)
		return job_step(tasks, task);
	if (task->kind == TASK_RELEASE && buffer_is_being_packed(tasks, task->subject))
		return false;
	if (task->kind == TASK_ATTACH)
		attach_send(tasks, task);
	else if (task->kind == TASK_CALL)
		call_send(tasks, task);
	else if (task->subject->id)
		release_send(tasks, task, task->subject->id);
	task->stage = STAGE_SENT;
	return true;
}

bool tasks_send(struct tasks *tasks)
{
	while (tasks->unsent && requests_have_room(tasks->requests)) {
		struct task *task = tasks->unsent;
		/* A descriptor goes out with the next write, and only one can wait for that. */
		if (bytes_size(&tasks->link->out) >
		    (task->kind == TASK_ATTACH ? 0 : MAX_UNSENT_BYTES))
			return true;
		if (!task_step(tasks, task))
			break;
		task_settle(tasks, task);
	}
	return false;
}
