/* Choosing and filling in ids. */
#include "client/lib/tasks/ids.h"

void draft_identify(struct tasks *tasks, const struct task_operand *held, struct operand *operand)
{
	struct task_operand *drafter = held->drafter;
	operand->place = drafter->stand_in_id ? PLACE_ARRAY : PLACE_NEW_ARRAY;
	if (!drafter->stand_in_id)
		drafter->stand_in_id = ++tasks->requests->last_region_id;
	operand->id = drafter->stand_in_id;
	operand->offset -= drafter->draft_begin;
	operand->is_whole = false;
}

void operand_identify(struct tasks *tasks, struct task *task, struct task_operand *held,
		      struct operand *operand)
{
	if (operand->place == PLACE_NEW_ARRAY) {
		operand->id = task->subject->id = ++tasks->requests->last_region_id;
	} else if (operand->place == PLACE_BUFFER || operand->place == PLACE_ARRAY) {
		operand->id = held->operand->region->id;
	} else if (held->drafter) {
		draft_identify(tasks, held, operand);
	} else if (operand_is_staged(operand)) {
		operand->place = held->stand_in_id ? PLACE_ARRAY : PLACE_NEW_ARRAY;
		if (!held->stand_in_id)
			held->stand_in_id = ++tasks->requests->last_region_id;
		operand->id = held->stand_in_id;
		operand->data = NULL;
	}
}

void stand_in_use(const struct task_operand *held, struct operand *operand)
{
	operand->place = PLACE_ARRAY;
	operand->id = held->stand_in_id;
	operand->offset = 0;
	operand->data = NULL;
	operand->is_whole = false;
}

void stream_identify(struct tasks *tasks, uint64_t *id, struct job_stream *stream)
{
	stream->is_new = !*id;
	if (stream->is_new)
		*id = ++tasks->requests->last_region_id;
	stream->id = *id;
}
