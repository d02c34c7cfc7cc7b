/* Taking slots, and driving a job_io. */
#include "client/lib/tasks/slots.h"

#include "client/lib/tasks/failure.h"

static unsigned ring_position(const struct task *task, uint64_t number)
{
	return number % task->staging->shape.slot_count;
}

static struct slot *ring_slot(const struct task *task, uint64_t number)
{
	return &task->staging->slots[ring_position(task, number)];
}

static void io_heed_failure(struct tasks *tasks, struct task *task)
{
	if (task->io->has_failed)
		task_fail_with(tasks, task, ERROR_CANCELLED, "an operand could not be copied");
}

static bool io_is_busy(struct tasks *tasks, struct task *task, uint64_t number)
{
	bool is_busy = task->io->is_busy(task->io, ring_position(task, number));
	io_heed_failure(tasks, task);
	return is_busy;
}

/* The requests written so far go out first, since the copy may block. */
static void io_start(struct tasks *tasks, struct task *task, uint64_t number,
		     const struct io_range *ranges, unsigned count)
{
	if (!count || task->error.status)
		return;
	link_flush(tasks->link);
	task->io->start(task->io, ring_position(task, number), ranges, count);
	io_heed_failure(tasks, task);
}

static bool read_ahead(struct tasks *tasks, struct task *task, slot_filler *fill)
{
	struct slot_ring *ring = &task->ring;
	struct slot *slot = ring_slot(task, ring->filled);
	if (slot->state != SLOT_FREE || io_is_busy(tasks, task, ring->filled))
		return false;
	slot_clear(slot);
	if (!fill(tasks, task, ring->filled - ring->sent, slot))
		return false;
	slot->state = SLOT_FILLED;
	io_start(tasks, task, ring->filled++, slot->reads, slot->read_count);
	return true;
}

/* Sending comes before reading ahead, and replies before waiting for a copy. */
static struct slot *ring_await(struct tasks *tasks, struct task *task, slot_filler *fill)
{
	struct slot_ring *ring = &task->ring;
	for (;;) {
		bool is_busy = io_is_busy(tasks, task, ring->sent);
		if (task->error.status)
			return NULL;
		if (!is_busy && ring->sent < ring->filled)
			return ring_slot(task, ring->sent++);
		if (read_ahead(tasks, task, fill))
			continue;
		if (!is_busy || task->unanswered)
			return NULL;
		task->io->wait(task->io);
	}
}

struct slot *slot_fill(struct tasks *tasks, struct task *task, slot_filler *fill)
{
	struct slot *slot =
		task->io ? ring_await(tasks, task, fill) : slot_find_free(task->staging);
	if (!slot)
		return NULL;
	slot_clear(slot);
	fill(tasks, task, 0, slot);
	slot->state = SLOT_SENT;
	return slot;
}

/* In a copy from a stand-in, any output has the role of `out`. */
static enum role role_in_job(const struct task *task, const struct operand *output)
{
	const struct task_operand *held = &task->operands[task->operand_count - 1];
	while (held->role > ROLE_OUT && held->operand != output && held->memory != output)
		held--;
	return held->role;
}

static void slot_drain(struct tasks *tasks, struct task *task, uint64_t number)
{
	struct slot *slot = ring_slot(task, number);
	struct io_range ranges[COUNT_OF(slot->deliveries)];
	unsigned count = 0;
	for (const struct delivery *d = slot->deliveries;
	     d < slot->deliveries + slot->delivery_count; d++)
		if (!d->to->data)
			ranges[count++] = (struct io_range){role_in_job(task, d->to), d->begin,
							    d->bytes, (char *)d->from};
	io_start(tasks, task, number, ranges, count);
	slot->state = SLOT_FREE;
}

void slot_answered(struct tasks *tasks, struct task *task, struct slot *slot)
{
	bool drains = task->io && !task->error.status && !task->cut_short;
	slot->state = drains ? SLOT_ANSWERED : SLOT_FREE;
	while (drains && ring_slot(task, task->ring.drained)->state == SLOT_ANSWERED)
		slot_drain(tasks, task, task->ring.drained++);
}

void slots_begin_io(struct tasks *tasks, struct task *task)
{
	const struct job_spec *spec = &task->jobs->spec;
	FOR_EACH_ROLE(role, task_is_cut(task) ? spec->roles : 0) {
		task->io->step_back_bytes[role] =
			split_step_back_bytes(&task->cut.split, spec, role);
	}
	task->io->begin(task->io);
	io_heed_failure(tasks, task);
}

void slots_end_io(struct task *task)
{
	for (unsigned i = 0; task->staging && i < task->staging->shape.slot_count; i++) {
		while (task->io->is_busy(task->io, i))
			task->io->wait(task->io);
		if (task->staging->slots[i].state != SLOT_SENT)
			task->staging->slots[i].state = SLOT_FREE;
	}
	task->io = NULL;
}
