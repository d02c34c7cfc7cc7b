/* Copying parts into slots and messages. */
#include "client/lib/tasks/parts.h"

void part_begin(const struct task *task, const struct task_operand *held, struct operand *part)
{
	part->data = NULL;
	part->id = held - task->operands + 1;
}

/* The operand that this is a part of, or NULL if it is no part or has no bytes to copy. */
static const struct operand *whole_of(const struct task *task, const struct operand *part)
{
	return part->place == PLACE_INLINE && part->id && part->layout.bytes
		       ? task->operands[part->id - 1].memory
		       : NULL;
}

/* Has an input's bytes copied to its slot, unless that was done as the slot was filled ahead. */
static void part_read(struct tasks *tasks, const struct task *task, struct slot *slot,
		      const struct operand *whole, struct io_range range)
{
	if (slot->state == SLOT_FILLED)
		return;
	if (whole->data)
		ordinary_read(task_copy_means(tasks, task), whole, range.begin, range.bytes,
			      range.memory);
	else
		slot->reads[slot->read_count++] = range;
}

void part_place(struct tasks *tasks, const struct task *task, struct slot *slot, uint64_t offset,
		struct operand *part, enum role role)
{
	const struct region *buffer = task->staging->region;
	char *memory = buffer ? buffer->data : task->staging->unshared;
	char *in_slot = memory ? memory + slot->offset + offset : NULL;
	const struct operand *whole = whole_of(task, part);
	if (whole && role_is_output(role))
		slot->deliveries[slot->delivery_count++] =
			(struct delivery){whole, part->offset, part->layout.bytes, in_slot, role};
	else if (whole && in_slot)
		part_read(tasks, task, slot, whole,
			  (struct io_range){task->operands[part->id - 1].callers_role, part->offset,
					    part->layout.bytes, in_slot});
	if (buffer) {
		part->place = PLACE_BUFFER;
		part->id = buffer->id;
		part->offset = slot->offset + offset;
	} else if (in_slot && !role_is_output(role)) {
		part->id = 0;
		part->data = in_slot;
	}
}

static uint64_t bytes_to_pack(const struct task *task, const struct job_spec *spec)
{
	uint64_t bytes = 0;
	FOR_EACH_ROLE(role, spec->roles & ROLES_INPUTS) {
		const struct operand *whole = whole_of(task, job_operand(spec, role));
		if (whole && !ordinary_is_packed(whole))
			bytes += job_layout(spec, role)->bytes;
	}
	return bytes;
}

bool parts_inline(struct tasks *tasks, const struct task *task, struct job_spec *spec)
{
	uint64_t bytes = bytes_to_pack(task, spec);
	char *room = bytes ? bytes_reserve(&tasks->packed, bytes) : NULL;
	if (bytes && !room)
		return false;
	FOR_EACH_ROLE(role, spec->roles) {
		struct operand *part = job_operand(spec, role);
		const struct operand *whole = role_is_output(role) ? NULL : whole_of(task, part);
		if (whole && ordinary_is_packed(whole)) {
			part->data = (const char *)whole->data + part->offset;
		} else if (whole) {
			/* The link is not flushed, since a message is half written. */
			ordinary_read((struct copy_means){0}, whole, part->offset,
				      part->layout.bytes, room);
			part->data = room;
			room += part->layout.bytes;
		}
		if (part->place == PLACE_INLINE)
			part->offset = 0;
	}
	return true;
}
