/* Placing the operands of each piece, and sending it. */
#include "client/lib/tasks/pieces.h"

#include "client/lib/tasks/exchange.h"
#include "client/lib/tasks/ids.h"
#include "client/lib/tasks/parts.h"
#include "client/lib/tasks/slots.h"
#include "client/lib/tasks/staging.h"
#include "proto/job/counted.h"
#include "proto/wire/job.h"

/* Points each operand at all of its memory, as the piece is to be cut from that. */
static void operands_identify(struct tasks *tasks, struct task *task, struct job_spec *spec)
{
	for (struct task_operand *held = task->operands;
	     held < task->operands + task->operand_count; held++) {
		struct operand *operand = job_operand(spec, held->role);
		if (operand->place == PLACE_INLINE)
			part_begin(task, held, operand);
		else if (operand->name && !held->drafter)
			stand_in_use(held, operand);
		else
			operand_identify(tasks, task, held, operand);
	}
}

static void parts_place(struct tasks *tasks, const struct task *task, struct slot *slot,
			struct job_spec *spec)
{
	const struct cut *cut = &task->cut;
	uint64_t used_bytes = 0;
	for (const struct task_operand *held = task->operands;
	     held < task->operands + task->operand_count; held++) {
		enum role role = held->role;
		struct operand *part = job_operand(spec, role);
		if (part->place != PLACE_INLINE)
			continue;
		if (cut->stand_in_roles & ROLES_OF(role)) {
			stand_in_use(held, part);
		} else if (role == ROLE_OUT && cut->out_replaces_in) {
			part_place(tasks, task, slot, 0, part, role);
		} else if (!(cut->split.shared_roles & ROLES_OF(role))) {
			part_place(tasks, task, slot, used_bytes, part, role);
			used_bytes += round_up(part->layout.bytes, SLOT_ALIGNMENT);
		}
	}
}

static bool piece_fill(struct tasks *tasks, struct task *task, uint64_t ahead, struct slot *slot)
{
	const struct cut *cut = &task->cut;
	bool takes_turns = cut->stand_in_roles & ~cut->split.shared_roles;
	if (cut->sent + ahead == cut->split.pieces || (ahead && takes_turns))
		return false;
	struct job_spec *spec = job_copy(&tasks->scratch, &task->jobs->spec);
	operands_identify(tasks, task, spec);
	split_narrow(&cut->split, cut->sent + ahead, spec);
	parts_place(tasks, task, slot, spec);
	return true;
}

int piece_rows_append(struct task *task, struct slot *slot, const msgpack_object *result,
		      struct error *err)
{
	const struct job_spec *spec = &task->jobs->spec;
	struct cut *cut = &task->cut;
	uint64_t rows = wire_find_u64(wire_find_role(result, ROLE_OUT), "count");
	uint64_t capacity = job_layout(spec, ROLE_OUT)->count;
	for (unsigned i = 0; i < slot->delivery_count; i++) {
		struct delivery *delivery = &slot->deliveries[i];
		unsigned item_bytes = dtype_bytes(job_layout(spec, delivery->role)->dtype);
		if (rows > delivery->bytes / item_bytes)
			return error_set(err, ERROR_BAD_MESSAGE,
					 "the daemon's count does not fit its output");
		delivery->begin = cut->rows * item_bytes;
		delivery->bytes = rows * item_bytes;
	}
	cut->rows += rows;
	/* Pieces go on after the room has run out, since the error tells how much is needed. */
	if (!rows || cut->rows > capacity)
		slot->delivery_count = 0;
	if (cut->sent < cut->split.pieces)
		return 0;
	if (cut->rows > capacity) {
		task->needed_count = cut->rows;
		return capacity_refuse(spec, cut->rows, err);
	}
	for (struct task_operand *held = task->operands;
	     held < task->operands + task->operand_count; held++)
		if (role_is_output(held->role))
			held->bytes = cut->rows * dtype_bytes(held->operand->layout.dtype);
	return 0;
}

bool piece_step(struct tasks *tasks, struct task *task)
{
	struct cut *cut = &task->cut;
	/* The first piece goes alone, so that a job which is refused has written nothing. A job_io
	 * gets its results in order, which does as much. */
	if (cut->sent == 1 && task->unanswered && !task->io)
		return false;
	/* Counted rows are appended in the order of their replies. */
	if (task->has_counts && task->unanswered)
		return false;
	/* The parts of each slab have a stream of their own. */
	if (cut->stream_id && cut->sent % cut->split.parts == 0) {
		cut_stream_release(tasks, task);
		return true;
	}
	struct slot *slot = slot_fill(tasks, task, piece_fill);
	if (!slot)
		return false;

	struct job_spec *spec = &tasks->scratch.spec;
	struct region *callers = task->jobs->stream;
	if (spec->stream.present)
		stream_identify(tasks, callers ? &callers->id : &cut->stream_id, &spec->stream);
	spec->options.profile = task->profile;
	spec->options.timeout_ns = cut->sent ? 0 : task_timeout_left_ns(task);
	job_send(tasks, task, spec,
		 (struct exchange){.kind = EXCHANGE_PIECE,
				   .writes_output = task->output_places & PLACES_UNNAMED,
				   .is_sequel = cut->sent,
				   .slot = slot});
	cut->sent++;
	stage_enter_or_skip(task, STAGE_DOWNLOAD);
	return true;
}
