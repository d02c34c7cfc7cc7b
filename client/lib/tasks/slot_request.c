/* Choosing the size of slots, and asking the daemon for them. */
#include "client/lib/tasks/slot_request.h"

#include "client/lib/tasks/cut.h"
#include "client/lib/tasks/failure.h"
#include "client/lib/tasks/queue.h"
#include "client/lib/tasks/staging.h"

/* Fresh shared pages come at 1 GB/s, so slots grow for the copy threads only if the job is much
 * larger than they are. */
#define STAGED_BYTES_PER_SLOT_BYTE 128

/* What suits the task, whatever came before it. */
static uint64_t own_slot_bytes(const struct tasks *tasks, const struct task *task)
{
	uint64_t most = min_u64(task->staged_bytes / STAGED_BYTES_PER_SLOT_BYTE,
				min_u64(MAX_THREADED_SLOT_BYTES,
					most_slot_bytes(tasks->requests->daemon.pinned_bytes)));
	uint64_t bytes = MIN_SLOT_BYTES;
	while (tasks->copy_threads.count && 2 * bytes <= most)
		bytes *= 2;
	return max_u64(bytes, task->needed_slot_bytes);
}

static uint64_t best_slot_bytes(const struct tasks *tasks, const struct task *task)
{
	/* Doubling saves making a staging buffer for each of many jobs whose rows grow. */
	uint64_t present = tasks->staging ? tasks->staging->slot_bytes : 0;
	if (slots_are_huge(present) && task->needed_slot_bytes > present)
		return max_u64(
			task->needed_slot_bytes,
			round_up(min_u64(2 * present,
					 most_slot_bytes(tasks->requests->daemon.pinned_bytes)),
				 SLOT_ALIGNMENT));
	return own_slot_bytes(tasks, task);
}

static uint64_t requested_slot_bytes(const struct tasks *tasks, const struct task *task)
{
	if (task->slot_request == SLOTS_BEST)
		return best_slot_bytes(tasks, task);
	return task->slot_request == SLOTS_NEEDED ? task->needed_slot_bytes : MIN_SLOT_BYTES;
}

/* Makes a staging buffer with a region, and queues its attach. Returns NULL on failure. */
static struct staging_buffer *pinned_staging_new(struct tasks *tasks, uint64_t slot_bytes)
{
	struct error ignored;
	struct staging_buffer *staging = staging_buffer_new(slot_bytes);
	struct region *buffer =
		staging ? buffer_new(tasks->regions, STAGING_SLOTS * slot_bytes, &ignored) : NULL;
	if (buffer) {
		buffer->is_staging = true;
		staging->region = buffer;
		if (buffer_attach(tasks, buffer, OWNER_LIBRARY, &ignored))
			return staging;
		region_free(buffer);
	}
	staging_buffer_let_go(&staging);
	return NULL;
}

/* Gives the staging buffer to this task and, if it is pinned, to those after it. */
static void task_begin(struct tasks *tasks, struct task *task)
{
	if (task->staging->region && tasks->staging != task->staging) {
		staging_drop(tasks, &tasks->staging);
		tasks->staging = staging_buffer_hold(task->staging);
	}
	/* Where a scan is cut decides its float bits, which an earlier job's staging buffer must
	 * not change. */
	uint64_t most = task->jobs[0].spec.op == OP_SCAN
				? own_slot_bytes(tasks, task)
				: max_u64(task->needed_slot_bytes, MAX_THREADED_SLOT_BYTES);
	cut_plan(tasks, task, min_u64(task->staging->slot_bytes, most));
	task_begin_undo(task);
	stage_enter_or_skip(task, task->cut.kind ? STAGE_PIECES : STAGE_UPLOAD);
}

static bool some_task_has_slots(const struct tasks *tasks)
{
	LIST_FOR_EACH(struct task, task, &tasks->open, link) {
		if (task->staging)
			return true;
	}
	return false;
}

static bool staging_is_being_attached(const struct tasks *tasks)
{
	LIST_FOR_EACH(struct task, task, &tasks->open, link) {
		if (task->kind == TASK_ATTACH && task->subject->is_staging)
			return true;
	}
	return false;
}

static void slot_request_lower(struct task *task, uint64_t refused_slot_bytes)
{
	task->slot_request =
		refused_slot_bytes == MIN_SLOT_BYTES ? SLOTS_UNPINNED : task->slot_request + 1;
}

/* At first the old staging buffer stays, for the task to fall back on. After a refusal, or with
 * nothing smaller to try, it goes first, so that the daemon can count on its pinned memory. */
static bool slots_ask_for(struct tasks *tasks, struct task *task, uint64_t slot_bytes)
{
	/* Without this wait, each job that gave up on a silent daemon would leave a buffer behind.
	 */
	if (staging_is_being_attached(tasks))
		return false;
	if (task->slot_request != SLOTS_BEST || slot_bytes == MIN_SLOT_BYTES) {
		if (some_task_has_slots(tasks))
			return false;
		staging_drop(tasks, &tasks->staging);
	}
	task->staging = pinned_staging_new(tasks, slot_bytes);
	if (!task->staging)
		slot_request_lower(task, slot_bytes);
	return true;
}

static bool answer_take(struct tasks *tasks, struct task *task)
{
	if (staging_is_being_attached(tasks))
		return false;
	if (task->staging->region->failure.code) {
		slot_request_lower(task, task->staging->slot_bytes);
		staging_drop(tasks, &task->staging);
	} else {
		task_begin(tasks, task);
	}
	return true;
}

static void task_begin_unpinned(struct tasks *tasks, struct task *task)
{
	uint64_t fitting_bytes =
		tasks->requests->daemon.max_chain_inline_bytes / SLOT_ALIGNMENT * SLOT_ALIGNMENT;
	task->staging = staging_buffer_new(min_u64(MIN_SLOT_BYTES, fitting_bytes));
	if (!task->staging) {
		task_fail_with(tasks, task, ERROR_OUT_OF_MEMORY, "no memory for a staging buffer");
		return;
	}
	task_begin(tasks, task);
}

bool slot_request_step(struct tasks *tasks, struct task *task)
{
	if (task->staging)
		return answer_take(tasks, task);
	if (task->slot_request == SLOTS_UNPINNED) {
		task_begin_unpinned(tasks, task);
		return true;
	}
	uint64_t slot_bytes = requested_slot_bytes(tasks, task);
	if (!tasks->staging || tasks->staging->slot_bytes < slot_bytes)
		return slots_ask_for(tasks, task, slot_bytes);
	task->staging = staging_buffer_hold(tasks->staging);
	task_begin(tasks, task);
	return true;
}
