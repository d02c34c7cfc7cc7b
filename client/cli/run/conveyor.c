/* The main thread leads every piece through its stages, in order, and alone talks to the daemon.
 * It hands the I/O pool what is a plain copy from or to a file. The rest, such as pipes, text and
 * plots, it does itself. */
#include "conveyor.h"

#include <assert.h>

#include "progress.h"

struct slot {
	struct piece piece;
	bool on_device; /* its job has not been collected */
	struct io_task task;
	const struct belt *belt;
	uint64_t file_offset; /* of the task's bytes */
	size_t read_bytes;
	int task_status; /* 0 or a negative errno */
};

/* A conveyor as it runs. */
struct belt {
	const struct conveyor *conveyor;
	struct window *window;
	bool io_pool_reads, io_pool_writes;
	uint64_t in_offset; /* of the first piece in its file, if the I/O pool reads */
	/* How many pieces have reached each stage, so each is at most the one before: */
	uint64_t filling, filled, submitted, draining, retired;
	uint64_t uncollected;
	bool daemon_is_full; /* it allows fewer open jobs than we have slots */
	struct slot slots[WINDOW_MAX_SLOTS];
};

_Static_assert(WINDOW_MAX_SLOTS + 2 * FILE_MAP_MAX_PREPARERS <= IO_POOL_MAX_TASKS,
	       "the crew's queue has room for every errand");

static uint64_t slot_number(const struct belt *belt, uint64_t index)
{
	assert(belt->window->shape.slot_count > 0);
	return index % belt->window->shape.slot_count;
}

static struct slot *slot_of(struct belt *belt, uint64_t index)
{
	return &belt->slots[slot_number(belt, index)];
}

static void read_piece(struct io_task *task)
{
	struct slot *slot = CONTAINER_OF(task, struct slot, task);
	slot->task_status =
		source_read_at(&slot->belt->conveyor->input->source, slot->piece.memory,
			       slot->piece.in_bytes, slot->file_offset, &slot->read_bytes);
}

static void write_piece(struct io_task *task)
{
	struct slot *slot = CONTAINER_OF(task, struct slot, task);
	slot->task_status =
		file_map_write(&slot->belt->conveyor->receiver.output->map, slot->piece.out,
			       slot->piece.out_bytes, slot->file_offset);
}

static void post(struct slot *slot, void (*run)(struct io_task *task), uint64_t file_offset)
{
	slot->task.run = run;
	slot->file_offset = file_offset;
	io_pool_post(slot->belt->window->io_pool, &slot->task);
}

static int begin_filling(struct belt *belt)
{
	const struct conveyor *conveyor = belt->conveyor;
	const struct window *window = belt->window;
	uint64_t index = belt->filling++, start = index * conveyor->piece_in_bytes;
	struct slot *slot = slot_of(belt, index);
	slot->belt = belt;
	slot->piece = (struct piece){
		.index = index,
		.memory = window->memory + slot_number(belt, index) * window->shape.slot_bytes,
		.in_bytes = min_u64(conveyor->piece_in_bytes, conveyor->in_bytes - start),
	};
	if (belt->io_pool_reads)
		post(slot, read_piece, belt->in_offset + start);
	else if (conveyor->input)
		return input_read(conveyor->input, slot->piece.memory, slot->piece.in_bytes);
	return 0;
}

static int end_filling(struct belt *belt)
{
	const struct conveyor *conveyor = belt->conveyor;
	struct slot *slot = slot_of(belt, belt->filled++);
	if (belt->io_pool_reads && slot->read_bytes < slot->piece.in_bytes)
		return input_fail_at(conveyor->input, slot->file_offset + slot->read_bytes,
				     slot->task_status);
	progress_advance(slot->piece.in_bytes);
	return conveyor->make_job(conveyor->context, &slot->piece);
}

static int submit(struct belt *belt)
{
	struct slot *slot = slot_of(belt, belt->submitted);
	slot->piece.job.tag = slot->piece.index;
	struct griddle_error error;
	int submitted = griddle_submit(belt->window->conn, &slot->piece.job, &error);
	belt->daemon_is_full = submitted == -EAGAIN;
	if (submitted < 0)
		return belt->daemon_is_full ? 0 : fail_library(&error);
	slot->on_device = true;
	belt->submitted++;
	belt->uncollected++;
	return 0;
}

static int collect(struct belt *belt)
{
	struct griddle_result result = {.size = sizeof result};
	int status = griddle_wait(belt->window->conn, -1, &result);
	if (status == -EINTR)
		return 0;
	if (status < 0)
		return FAIL("cannot wait for the daemon: %s", strerror(-status));
	if (result.error.status < 0)
		return fail_library(&result.error);

	struct slot *slot = slot_of(belt, result.tag);
	slot->on_device = belt->daemon_is_full = false;
	belt->uncollected--;
	if (slot->piece.job.op == GRIDDLE_COPY)
		stopwatch_add_transfer(belt->window->stopwatch, &result);
	else
		stopwatch_add_piece(belt->window->stopwatch, &result);
	return 0;
}

static int begin_draining(struct belt *belt)
{
	const struct receiver *receiver = &belt->conveyor->receiver;
	struct slot *slot = slot_of(belt, belt->draining++);
	const struct piece *piece = &slot->piece;
	if (!piece->out_bytes || !receiver->take)
		return 0;
	if (!belt->io_pool_writes)
		return receiver->take(receiver->context, piece->out, piece->out_bytes);
	post(slot, write_piece, output_claim(receiver->output, piece->out_bytes));
	return 0;
}

static int retire(struct belt *belt)
{
	const struct slot *slot = slot_of(belt, belt->retired++);
	if (slot->task_status < 0)
		return output_fail(belt->conveyor->receiver.output, slot->task_status);
	if (!belt->conveyor->input)
		progress_advance(slot->piece.out_bytes);
	return 0;
}

/* Takes one step. Those that feed the device or the I/O pool come before those that may block. */
static int advance(struct belt *belt)
{
	bool can_fill = belt->filling < min_u64(belt->conveyor->piece_count,
						belt->retired + belt->window->shape.slot_count);
	bool can_drain =
		belt->draining < belt->submitted && !slot_of(belt, belt->draining)->on_device;

	if (belt->submitted < belt->filled && !belt->daemon_is_full)
		return submit(belt);
	if (can_drain && belt->io_pool_writes)
		return begin_draining(belt);
	if (belt->retired < belt->draining && !slot_of(belt, belt->retired)->task.pending)
		return retire(belt);
	if (can_fill && belt->io_pool_reads)
		return begin_filling(belt);
	if (belt->filled == belt->submitted && belt->filled < belt->filling &&
	    !slot_of(belt, belt->filled)->task.pending)
		return end_filling(belt);
	if (can_fill)
		return begin_filling(belt);
	if (can_drain)
		return begin_draining(belt);
	if (belt->uncollected || belt->daemon_is_full)
		return collect(belt);
	io_pool_wait_for_any(belt->window->io_pool);
	return 0;
}

int conveyor_run(const struct conveyor *conveyor)
{
	struct io_pool *io_pool = conveyor->window->io_pool;
	struct belt belt = {
		.conveyor = conveyor,
		.window = conveyor->window,
		.io_pool_reads =
			io_pool->thread_count && conveyor->input && input_is_plain(conveyor->input),
		.io_pool_writes = conveyor->receiver.output,
	};
	int status = belt.io_pool_reads
			     ? input_claim(conveyor->input, conveyor->in_bytes, &belt.in_offset)
			     : 0;
	while (!status && belt.retired < conveyor->piece_count)
		status = advance(&belt);
	for (size_t i = 0; i < COUNT_OF(belt.slots); i++)
		io_pool_wait_for(io_pool, &belt.slots[i].task);
	return status;
}
