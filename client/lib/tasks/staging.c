/* The stages that move operands through stand-ins. */
#include "client/lib/tasks/staging.h"

#include "client/lib/tasks/cut.h"
#include "client/lib/tasks/drafts.h"
#include "client/lib/tasks/exchange.h"
#include "client/lib/tasks/ids.h"
#include "client/lib/tasks/parts.h"
#include "client/lib/tasks/slots.h"

/* A job_io hears whether its arrays fit before it reads a file or uses up a pipe, unless the job is
 * so small that the round trip would show in its time. */
#define LEAST_PROBED_BYTES (16 * MIB)

/* Whether an array is made for the operand before anything is moved. Otherwise a whole job makes
 * those of its outputs itself. Pieces work on copies of names, since another connection could use a
 * name between two of them. */
static bool needs_array_first(const struct task *task, const struct task_operand *held)
{
	if (!task_is_cut(task))
		return operand_is_staged(held->operand) && !task_is_a_transfer(task) &&
		       (task->io || !role_is_output(held->role));
	if (held->drafter)
		return held->drafter == held && drafter_makes_draft(held);
	return held->operand->name || task->cut.stand_in_roles & ROLES_OF(held->role);
}

static bool stand_in_seek(struct task *task)
{
	while (task->cursor < task->operand_count &&
	       !needs_array_first(task, &task->operands[task->cursor]))
		task->cursor++;
	return task->cursor < task->operand_count;
}

/* The array is a copy of a named input, and else zeros. */
static void stand_in_make(struct tasks *tasks, struct task *task, struct task_operand *held)
{
	bool copies = held->operand->name && !held->drafter;
	struct job_spec *spec = job_begin(&tasks->scratch, copies ? OP_COPY : OP_ZEROS);
	spec->options.timeout_ns = task_timeout_left_ns(task);
	if (copies)
		operand_copy(job_add(spec, ROLE_IN), held->operand);
	struct operand *array = job_add(spec, ROLE_OUT);
	array->place = PLACE_NEW_ARRAY;
	array->id = held->stand_in_id = ++tasks->requests->last_region_id;
	array->has_shape = true;
	layout_copy(&array->layout, &held->operand->layout);
	if (task->cut.stand_in_roles & ROLES_OF(held->role))
		operand_take_items(
			array, 0,
			split_most_bytes(&task->cut.split, &task->jobs->spec, held->role) /
				dtype_bytes(array->layout.dtype));
	job_send(tasks, task, spec, (struct exchange){.kind = EXCHANGE_HOUSEKEEPING});
}

static bool stand_ins_step(struct tasks *tasks, struct task *task)
{
	if (stand_in_seek(task)) {
		stand_in_make(tasks, task, &task->operands[task->cursor++]);
		return true;
	}
	if (task->io && task->unanswered && task->staged_bytes >= LEAST_PROBED_BYTES)
		return false;
	if (task->io)
		slots_begin_io(tasks, task);
	cut_mark_ranges(task);
	stage_enter(task, STAGE_UPLOAD);
	return true;
}

/* How many of the operand's bytes go up before the job or its present piece, or come down after. */
static uint64_t bytes_to_move(const struct task *task, const struct task_operand *held)
{
	if (task_is_cut(task))
		return held->piece_bytes;
	return operand_is_staged(held->operand) ? held->bytes : 0;
}

/* Moves the cursor to an input, or output, that has parts left to send; false if there is none. */
static bool cursor_seek(struct task *task, bool outputs)
{
	for (; task->cursor < task->operand_count; task->cursor++, task->moved_bytes = 0) {
		const struct task_operand *held = &task->operands[task->cursor];
		if (role_is_output(held->role) == outputs &&
		    task->moved_bytes < bytes_to_move(task, held))
			return true;
	}
	return false;
}

/* Makes the copy of one part of the operand at the cursor, between a slot and its array. */
static bool copy_fill(struct tasks *tasks, struct task *task, uint64_t ahead, struct slot *slot)
{
	struct task_operand *host = &task->operands[task->cursor];
	uint64_t slot_bytes = task->staging->shape.slot_bytes;
	uint64_t done = task->moved_bytes + ahead * slot_bytes, end = bytes_to_move(task, host);
	if (done >= end)
		return false;
	uint64_t item_bytes = dtype_bytes(host->operand->layout.dtype);
	uint64_t count = min_u64(end - done, slot_bytes) / item_bytes;

	bool down = role_is_output(host->role);
	struct job_spec *spec = job_begin(&tasks->scratch, OP_COPY);
	struct operand *near = job_add(spec, down ? ROLE_OUT : ROLE_IN),
		       *far = job_add(spec, down ? ROLE_IN : ROLE_OUT);
	if (task_is_a_transfer(task)) {
		struct task_operand *other = &task->operands[1 - task->cursor];
		operand_copy(far, other->operand);
		operand_identify(tasks, task, other, far);
	} else {
		operand_copy(far, host->operand);
		stand_in_use(host, far);
	}
	operand_take_items(far, done / item_bytes, count);
	operand_copy(near, host->operand);
	part_begin(task, host, near);
	operand_take_items(near, (host->piece_begin + done) / item_bytes, count);
	part_place(tasks, task, slot, 0, near, down ? ROLE_OUT : ROLE_IN);
	return true;
}

static bool copy_step(struct tasks *tasks, struct task *task)
{
	struct slot *slot = slot_fill(tasks, task, copy_fill);
	if (!slot)
		return false;
	bool down = task->stage == STAGE_DOWNLOAD, is_transfer = task_is_a_transfer(task);
	bool is_sequel = down || task->cut.sent;
	struct job_spec *spec = &tasks->scratch.spec;
	spec->options.profile = task->profile;
	spec->options.timeout_ns =
		(is_transfer ? !task->moved_bytes : !is_sequel) ? task_timeout_left_ns(task) : 0;
	task->moved_bytes += job_layout(spec, ROLE_IN)->bytes;
	job_send(tasks, task, spec,
		 (struct exchange){.kind = EXCHANGE_PIECE,
				   .writes_output = is_transfer && !down,
				   .is_sequel = is_sequel,
				   .slot = slot});
	return true;
}

static void uploads_skip_finished(struct task *task)
{
	if (task->stage == STAGE_UPLOAD && !cursor_seek(task, false))
		stage_enter(task, task_is_a_transfer(task) ? STAGE_DOWNLOAD : STAGE_DRAFTS);
	if (task->stage == STAGE_DRAFTS && !draft_seek(task))
		stage_enter(task, STAGE_MAIN);
}

/* The stage must move on as soon as its last request is written: a task from STAGE_CLEANUP on is
 * decided by its replies, even if the daemon then leaves. */
static void stages_skip_finished(struct task *task)
{
	uploads_skip_finished(task);
	if (task->stage != STAGE_DOWNLOAD || cursor_seek(task, true))
		return;
	if (task->cut.sent == task->cut.split.pieces) {
		stage_enter(task, task->drafts_names ? STAGE_COMMIT : STAGE_CLEANUP);
		return;
	}
	cut_mark_ranges(task);
	stage_enter(task, STAGE_UPLOAD);
	uploads_skip_finished(task);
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
	if (task->stage == STAGE_DRAFTS)
		draft_fill_send(tasks, task);
	else if (!(task->stage == STAGE_STAND_INS ? stand_ins_step : copy_step)(tasks, task))
		return false;
	stages_skip_finished(task);
	return true;
}

void cut_stream_release(struct tasks *tasks, struct task *task)
{
	release_send(tasks, task, task->cut.stream_id);
	task->cut.stream_id = 0;
}

void cleanup_step(struct tasks *tasks, struct task *task)
{
	if (task->cut.stream_id) {
		cut_stream_release(tasks, task);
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
