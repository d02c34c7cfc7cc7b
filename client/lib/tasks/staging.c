/* The stages of a job that runs whole. */
#include "client/lib/tasks/staging.h"

#include "client/lib/tasks/drafts.h"
#include "client/lib/tasks/exchange.h"
#include "client/lib/tasks/ids.h"
#include "client/lib/tasks/parts.h"
#include "proto/job/slabs.h"

/* Whether it is an upload or download that needs no array to stand in. A copy to or from a name
 * does need one: another connection could use the name between two parts, and a later part could
 * fail. So does one to or from a strided array, since a part of that may have no strides. */
static bool task_is_its_pieces(const struct task *task)
{
	if (task->is_chain || task->jobs[0].spec.op != OP_COPY)
		return false;
	const struct operand *in = task->operands[0].operand, *out = task->operands[1].operand;
	return !in->name && !out->name && !in->is_strided && !out->is_strided &&
	       operand_is_staged(in) != operand_is_staged(out);
}

/* Moves the cursor to an input, or output, that has parts left to send; false if there is none. */
static bool cursor_seek(struct task *task, bool outputs)
{
	for (; task->cursor < task->operand_count; task->cursor++, task->moved_bytes = 0) {
		const struct task_operand *held = &task->operands[task->cursor];
		if (role_is_output(held->role) == outputs && operand_is_staged(held->operand) &&
		    task->moved_bytes < held->bytes)
			return true;
	}
	return false;
}

/* Sends the next part of the operand at the cursor. Returns false if no slot is free. */
static bool part_send(struct tasks *tasks, struct task *task)
{
	struct slot *slot = slot_take(task->staging);
	if (!slot)
		return false;
	struct task_operand *host = &task->operands[task->cursor];
	bool down = role_is_output(host->role), direct = task_is_its_pieces(task);
	struct task_operand *other = direct ? &task->operands[1 - task->cursor] : host;
	uint64_t done = task->moved_bytes, item_bytes = dtype_bytes(host->operand->layout.dtype);
	uint64_t bytes = min_u64(host->bytes - done, task->staging->slot_bytes);

	struct job_spec *spec = job_begin(&tasks->scratch, OP_COPY);
	spec->options.profile = task->profile;
	spec->options.timeout_ns = (direct ? !done : !down) ? task_timeout_left_ns(task) : 0;
	struct operand *near = job_add(spec, down ? ROLE_OUT : ROLE_IN),
		       *far = job_add(spec, down ? ROLE_IN : ROLE_OUT);
	operand_copy(far, other->operand);
	operand_identify(tasks, task, other, far);
	operand_take_items(far, done / item_bytes, bytes / item_bytes);
	operand_copy(near, host->operand);
	part_begin(task, host, near);
	operand_take_items(near, done / item_bytes, bytes / item_bytes);
	part_place(tasks, task, slot, 0, near, host->role);

	job_send(tasks, task, spec,
		 (struct exchange){.kind = EXCHANGE_PIECE,
				   .writes_output = direct && !down,
				   .is_sequel = down,
				   .slot = slot});
	task->moved_bytes += bytes;
	return true;
}

static void stand_in_make(struct tasks *tasks, struct task *task, struct task_operand *held)
{
	struct job_spec *spec = job_begin(&tasks->scratch, OP_ZEROS);
	spec->options.timeout_ns = task_timeout_left_ns(task);
	operand_copy(job_add(spec, ROLE_OUT), held->operand);
	operand_identify(tasks, task, held, job_operand(spec, ROLE_OUT));
	job_send(tasks, task, spec, (struct exchange){.kind = EXCHANGE_HOUSEKEEPING});
}

/* The stage must move on as soon as its last request is written: a task from STAGE_CLEANUP on is
 * decided by its replies, even if the daemon then leaves. */
static void stages_skip_finished(struct task *task)
{
	if (task->stage == STAGE_UPLOAD && !cursor_seek(task, false))
		stage_enter(task, task_is_its_pieces(task) ? STAGE_DOWNLOAD : STAGE_DRAFTS);
	if (task->stage == STAGE_DRAFTS && !draft_seek(task))
		stage_enter(task, STAGE_MAIN);
	if (task->stage == STAGE_DOWNLOAD && !cursor_seek(task, true))
		stage_enter(task, task->drafts_names ? STAGE_COMMIT : STAGE_CLEANUP);
}

void stage_enter_or_skip(struct task *task, enum stage stage)
{
	stage_enter(task, stage);
	stages_skip_finished(task);
}

bool staging_step(struct tasks *tasks, struct task *task)
{
	if (task->awaits_counts)
		return false;
	struct task_operand *held = &task->operands[task->cursor];
	if (task->stage == STAGE_DRAFTS)
		draft_fill_send(tasks, task);
	else if (!held->stand_in_id && !task_is_its_pieces(task))
		stand_in_make(tasks, task, held);
	else if (!part_send(tasks, task))
		return false;
	stages_skip_finished(task);
	return true;
}

void cleanup_step(struct tasks *tasks, struct task *task)
{
	if (task->cut.stream_id) {
		release_send(tasks, task, task->cut.stream_id);
		task->cut.stream_id = 0;
		return;
	}
	while (task->cursor < task->operand_count) {
		uint64_t id = task->operands[task->cursor++].stand_in_id;
		if (id) {
			release_send(tasks, task, id);
			return;
		}
	}
	task->stage = STAGE_SENT;
}
