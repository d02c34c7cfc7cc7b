/* Choosing the size of slots, and asking the daemon for them. */
#include "client/lib/tasks/slot_request.h"

#include "client/lib/tasks/cut.h"
#include "client/lib/tasks/drafts.h"
#include "client/lib/tasks/failure.h"
#include "client/lib/tasks/queue.h"

/* Copy threads meet at the end of each slot, and each slot is a request, so they want large ones.
 * But fresh shared pages come at 1 GB/s, so slots grow only if the job is much larger than they
 * are. */
#define STAGED_BYTES_PER_SLOT_BYTE 128

/* The daemon's pinned memory is for all its clients. */
#define PINNED_BYTES_PER_SLOT_BYTE 32

#define MAX_STAGING_BYTES (16 * MIB)

static const struct staging_shape smallest_shape = {MIN_SLOT_BYTES, SMALLEST_SLOT_COUNT};

/* For a job_io, by the size of the largest operand. A command pays for fresh pages each time it
 * runs, so more and larger slots are worth their price only when there is much to move. A piece
 * keeps its slot while it is read and while it is written, so it gains more from further slots than
 * a copy does. From sorts and scans of 8 MiB, 32 MiB, 128 MiB and 1 GiB on tmpfs, on an H200's
 * host. */
static const struct io_shapes {
	uint64_t least_bytes;
	struct staging_shape for_copies, for_pieces;
} io_shapes[] = {
	{GIB, {MIB, JOB_IO_MAX_SLOTS}, {MIB, JOB_IO_MAX_SLOTS}},
	{128 * MIB, {MIB, 8}, {MIB, 8}},
	{24 * MIB, {512 * KIB, 8}, {512 * KIB, 8}},
	{12 * MIB, {256 * KIB, 8}, {256 * KIB, 8}},
	{4 * MIB, {256 * KIB, 4}, {128 * KIB, 8}},
	{0, {512 * KIB, 2}, {128 * KIB, 8}},
};

static struct staging_shape io_shape(const struct tasks *tasks, const struct task *task)
{
	uint64_t bytes = 0;
	for (size_t i = 0; i < task->operand_count; i++)
		if (operand_is_staged(task->operands[i].operand))
			bytes = max_u64(bytes, task->operands[i].bytes);
	const struct io_shapes *row = io_shapes;
	while (bytes < row->least_bytes)
		row++;

	uint64_t piece_bytes = cut_least_slot_bytes(tasks, task);
	if (piece_bytes && piece_bytes <= MAX_SLOT_BYTES) {
		uint64_t slot_bytes = max_u64(row->for_pieces.slot_bytes, piece_bytes);
		return (struct staging_shape){slot_bytes, min_u64(row->for_pieces.slot_count,
								  MAX_STAGING_BYTES / slot_bytes)};
	}
	return bytes > row->for_copies.slot_bytes
		       ? row->for_copies
		       : (struct staging_shape){round_up(bytes, SLOT_ALIGNMENT), 1};
}

struct staging_shape best_staging_shape(const struct tasks *tasks, const struct task *task)
{
	if (task->io)
		return io_shape(tasks, task);
	uint64_t most = min_u64(task->staged_bytes / STAGED_BYTES_PER_SLOT_BYTE,
				tasks->requests->daemon.pinned_bytes / PINNED_BYTES_PER_SLOT_BYTE);
	struct staging_shape shape = smallest_shape;
	while (tasks->copy_threads.count && 2 * shape.slot_bytes <= min_u64(most, MAX_SLOT_BYTES))
		shape.slot_bytes *= 2;
	return shape;
}

static bool has_smaller_shape(struct staging_shape shape)
{
	return staging_shape_bytes(shape) > staging_shape_bytes(smallest_shape);
}

/* Makes a staging buffer with a region, and queues its attach. Returns NULL on failure. */
static struct staging_buffer *pinned_staging_new(struct tasks *tasks, struct staging_shape shape)
{
	struct error ignored;
	struct staging_buffer *staging = staging_buffer_new(shape);
	struct region *buffer =
		staging ? buffer_new(tasks->regions, staging_shape_bytes(shape), &ignored) : NULL;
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
	uint64_t slot_bytes = task->staging->shape.slot_bytes;
	if (task->jobs[0].spec.op == OP_SCAN)
		slot_bytes = min_u64(slot_bytes, best_staging_shape(tasks, task).slot_bytes);
	cut_plan(tasks, task, slot_bytes);
	task->least_device_bytes = uncut_least_device_bytes(task);
	if (task->io)
		task->io->is_in_pieces = task_is_cut(task);
	struct error err;
	if (task_is_cut(task) && !task->drafts_names && drafts_plan(task, &err) < 0)
		task_fail_with(tasks, task, err.code, err.message);
	task_begin_undo(task);
	stage_enter(task, STAGE_STAND_INS);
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

static void slot_request_lower(struct task *task, struct staging_shape refused)
{
	task->slot_request = has_smaller_shape(refused) ? SLOTS_SMALLEST : SLOTS_UNPINNED;
}

/* At first the old staging buffer stays, for the task to fall back on. After a refusal, or with
 * nothing smaller to try, it goes first, so that the daemon can count on its pinned memory. */
static bool slots_ask_for(struct tasks *tasks, struct task *task, struct staging_shape shape)
{
	/* Without this wait, each job that gave up on a silent daemon would leave a buffer behind.
	 */
	if (staging_is_being_attached(tasks))
		return false;
	if (!has_smaller_shape(shape)) {
		if (some_task_has_slots(tasks))
			return false;
		staging_drop(tasks, &tasks->staging);
	}
	task->staging = pinned_staging_new(tasks, shape);
	if (!task->staging)
		slot_request_lower(task, shape);
	return true;
}

static bool answer_take(struct tasks *tasks, struct task *task)
{
	if (staging_is_being_attached(tasks))
		return false;
	if (task->staging->region->failure.code) {
		slot_request_lower(task, task->staging->shape);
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
	struct staging_shape shape = {min_u64(MIN_SLOT_BYTES, fitting_bytes), SMALLEST_SLOT_COUNT};
	task->staging = staging_buffer_new(shape);
	if (task->staging && task->io)
		task->staging->unshared = malloc(staging_shape_bytes(shape));
	if (task->staging && (!task->io || task->staging->unshared))
		task_begin(tasks, task);
	else
		task_fail_with(tasks, task, ERROR_OUT_OF_MEMORY, "no memory for a staging buffer");
}

bool slot_request_step(struct tasks *tasks, struct task *task)
{
	if (task->staging)
		return answer_take(tasks, task);
	if (task->slot_request == SLOTS_UNPINNED) {
		task_begin_unpinned(tasks, task);
		return true;
	}
	struct staging_shape shape =
		task->slot_request == SLOTS_BEST ? best_staging_shape(tasks, task) : smallest_shape;
	if (!tasks->staging || tasks->staging->shape.slot_bytes < shape.slot_bytes ||
	    tasks->staging->shape.slot_count < shape.slot_count)
		return slots_ask_for(tasks, task, shape);
	task->staging = staging_buffer_hold(tasks->staging);
	task_begin(tasks, task);
	return true;
}
