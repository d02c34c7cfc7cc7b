/* Parts of ordinary operands, on their way to or from the daemon.
 *
 * A part is a copy of an ordinary operand that has no `data`. Its `id` says which of the task's
 * operands it comes from, and its `offset` where it begins in that operand's packed form. So a part
 * can be narrowed, or given another role, just as an operand in an array can. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* If not, the task's jobs can be written to the link as they stand. */
static inline bool task_sends_parts(const struct task *task)
{
	return task->staged_bytes || task->packs_inputs;
}

/* Turns a copy of an ordinary operand into a part that covers all of it. */
void part_begin(const struct task *task, const struct task_operand *held, struct operand *part);

/* Moves a part, which has this role in its request, to this offset in a slot. An input is copied
 * there now, or becomes one of the slot's reads, and an output becomes one of its deliveries. If
 * the staging buffer has no region, the part stays inline. */
void part_place(struct tasks *tasks, const struct task *task, struct slot *slot, uint64_t offset,
		struct operand *part, enum role role);

/* Makes the job's remaining parts plain inline operands, whose data lasts until the next call.
 * Returns false if there is no memory for that. */
bool parts_inline(struct tasks *tasks, const struct task *task, struct job_spec *spec);
