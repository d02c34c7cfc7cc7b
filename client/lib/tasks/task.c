/* What can be told from one task alone. */
#include "client/lib/tasks/task.h"

bool task_uses(const struct task *task, const struct region *region)
{
	for (size_t i = 0; i < task->access.count; i++)
		if (task->access.items[i].span.space == region->space)
			return true;
	return false;
}

/* A copy to or from a name needs a stand-in: another connection could use the name between two
 * parts, and a later part could fail. Only a job_io reads a name where it lies, as a file would be
 * read. A strided array needs one too, since a part of that may have no strides. */
bool task_is_a_transfer(const struct task *task)
{
	if (task->is_chain || task->jobs[0].spec.op != OP_COPY)
		return false;
	const struct operand *in = task->operands[0].operand, *out = task->operands[1].operand;
	return (!in->name || task->io) && !out->name && !in->is_strided && !out->is_strided &&
	       operand_is_staged(in) != operand_is_staged(out);
}

static struct span operand_span(const struct task_operand *held)
{
	const struct operand *operand = held->memory;
	if (!operand->region && !operand->data)
		return (struct span){0};
	return span_of_operand((uintptr_t)operand->region,
			       (uintptr_t)operand->data + operand->offset, operand);
}

role_set task_replaced_roles(const struct task *task, unsigned places)
{
	role_set roles = 0;
	const struct task_operand *end = task->operands + task->operand_count;
	for (const struct task_operand *out = task->operands; out < end; out++) {
		if (!role_is_output(out->role) || !(PLACES_OF(out->operand->place) & places))
			continue;
		struct span written = operand_span(out);
		for (const struct task_operand *in = task->operands; in < out; in++) {
			struct span read = operand_span(in);
			if (!role_is_output(in->role) && spans_overlap(&read, &written))
				roles |= ROLES_OF(in->role);
		}
	}
	return roles;
}

/* A job that is reported as failed must have changed no name, and lost none of its input. */
bool task_is_bound(const struct task *task)
{
	return task->has_sent_names ||
	       (task->has_sent_write && task_replaces_input(task, PLACES_UNNAMED)) ||
	       (task->output_touched && !task->undo.copy &&
		task_replaces_input(task, PLACES_ORDINARY));
}

uint64_t task_step_count(const struct task *task, size_t step)
{
	const struct task_operand *out = &task->operands[task->jobs[step].end_operand - 1];
	while (out->role != ROLE_OUT)
		out--;
	return out->bytes >> __builtin_ctz(dtype_bytes(out->operand->layout.dtype));
}

/* The caller's timeout runs from submission, and the daemon's from arrival. */
uint64_t task_timeout_left_ns(const struct task *task)
{
	if (!task->timeout_ns)
		return 0;
	uint64_t spent_ns = now_ns() - task->submitted_ns;
	return task->timeout_ns > spent_ns ? task->timeout_ns - spent_ns : 1;
}

static uint64_t ordinary_output_bytes(const struct task *task)
{
	uint64_t bytes = 0;
	for (const struct task_operand *held = task->operands;
	     held < task->operands + task->operand_count; held++)
		if (role_is_output(held->role) && held->operand->place == PLACE_INLINE)
			bytes += held->operand->layout.bytes;
	return bytes;
}

/* The copy takes time, so it is made only for the jobs that the daemon may still refuse after part
 * of their result has arrived: those that go in pieces, and those that write names last. A job that
 * also replaces an input in the daemon's reach gets none, since putting back only one of two inputs
 * would break their pairs. */
void task_begin_undo(struct task *task)
{
	if ((task_is_cut(task) || task->drafts_names) &&
	    task_replaces_input(task, PLACES_ORDINARY) &&
	    !task_replaces_input(task, PLACES_UNNAMED))
		undo_begin(&task->undo, ordinary_output_bytes(task));
}

void task_undo(struct task *task)
{
	if (!task->undo.copy)
		return;
	undo_restore(&task->undo);
	task->output_touched &= task->has_sent_write;
}
