/* The rules for running a job again. */
#include "client/lib/reconnecting/retry.h"

#include "client/lib/tasks/queue.h"

/* Unnamed arrays and streams went with the daemon. */
static bool memory_survives(const struct task *task)
{
	for (size_t i = 0; i < task->operand_count; i++)
		if (task->operands[i].operand->place == PLACE_ARRAY)
			return false;
	return !task_has_a_stream(task);
}

static bool may_have_replaced_its_input(const struct task *task)
{
	if (!task->output_touched)
		return false;
	struct taint_set written = {0};
	uint64_t ignored;
	taint_add_writes(&written, &task->access, task->serial);
	bool replaced = taint_pass(&written, &task->access, &ignored) || written.failed;
	taint_done(&written);
	return replaced;
}

static bool job_may_run_again(const struct task *task)
{
	return task->owner != OWNER_LIBRARY && !task->error.status && !task->retries &&
	       !task->never_retry && now_ns() < task_deadline_ns(task) && memory_survives(task) &&
	       !(task->has_sent_names && task->output_touched) &&
	       !may_have_replaced_its_input(task);
}

static bool some_buffer_is_touched(const struct tasks *tasks)
{
	LIST_FOR_EACH(struct task, task, &tasks->open, link) {
		if (task->output_touched && task_writes_buffer(task))
			return true;
	}
	return false;
}

bool retry_choose(struct tasks *tasks, bool daemon_is_gone)
{
	/* A daemon that is not known to be gone could yet overwrite a new result. */
	bool late_writes = !daemon_is_gone && some_buffer_is_touched(tasks), any = false;
	struct taint_set invalid = {0};
	LIST_FOR_EACH(struct task, task, &tasks->open, link) {
		if (task->output_touched)
			taint_add_writes(&invalid, &task->access, task->serial);
	}
	LIST_FOR_EACH(struct task, task, &tasks->open, link) {
		if (task->kind != TASK_JOB)
			continue;
		uint64_t ignored;
		task->goes_on =
			!taint_pass(&invalid, &task->access, &ignored) && !invalid.failed &&
			!(late_writes && (task_writes_buffer(task) || task->packs_buffers)) &&
			job_may_run_again(task);
		if (!task->goes_on)
			taint_add_writes(&invalid, &task->access, task->serial);
		any |= task->goes_on;
	}
	taint_done(&invalid);
	return any;
}

bool retry_needs(const struct tasks *tasks, const struct region *region)
{
	LIST_FOR_EACH(struct task, task, &tasks->open, link) {
		if (task->goes_on && task_uses(task, region))
			return true;
	}
	return false;
}

void retry_rewind(struct tasks *tasks, struct task *task)
{
	staging_drop(tasks, &task->staging);
	for (size_t i = 0; i < task->operand_count; i++) {
		task->operands[i].stand_in_id = task->operands[i].piece_begin =
			task->operands[i].piece_bytes = 0;
		task->operands[i].bytes = task->operands[i].operand->layout.bytes;
	}
	task->slot_request = SLOTS_BEST;
	task->cut = (struct cut){0};
	task->timing = (struct timing){0};
	task->unanswered = 0;
	task->awaits_counts = task->cut_short = task->has_sent_write = task->has_sent_names = false;
	task->retries++;
	stage_enter(task, STAGE_QUEUED);
}
