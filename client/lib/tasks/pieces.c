/* Narrowing a job to its next piece, and placing that in a slot. */
#include "client/lib/tasks/pieces.h"

#include "client/lib/tasks/exchange.h"
#include "client/lib/tasks/ids.h"
#include "client/lib/tasks/parts.h"
#include "proto/job/geometry.h"
#include "proto/job/slabs.h"

static void items_take(struct job_spec *spec, enum role role, uint64_t first, uint64_t count)
{
	operand_take_items(job_operand(spec, role), first, count);
}

/* The piece follows the caller's stream, or else one of its own. */
static void stream_follow(struct tasks *tasks, struct task *task, struct job_spec *spec,
			  uint64_t first_item)
{
	struct region *callers = task->jobs[0].stream;
	spec->stream.present = true;
	spec->stream.position += first_item;
	stream_identify(tasks, callers ? &callers->id : &task->cut.stream_id, &spec->stream);
	if (first_item && job_has(spec, ROLE_INITIAL))
		job_remove(spec, ROLE_INITIAL);
}

static void forward_narrow(struct tasks *tasks, struct task *task, struct job_spec *spec,
			   uint64_t count)
{
	uint64_t first = task->cut.sent_units;
	items_take(spec, ROLE_IN, first, count);
	items_take(spec, ROLE_OUT, first + spec->options.include_initial, count);
	spec->options.include_initial = false;
	stream_follow(tasks, task, spec, first);
}

/* Each piece begins from the last one's final result, wherever that now is. */
static void backward_narrow(const struct cut *cut, struct job_spec *spec, uint64_t count)
{
	uint64_t end = cut->units - cut->sent_units;
	if (cut->sent_units) {
		operand_copy(job_add(spec, ROLE_INITIAL), job_operand(spec, ROLE_OUT));
		items_take(spec, ROLE_INITIAL, end, 1);
	}
	items_take(spec, ROLE_IN, end - count, count);
	items_take(spec, ROLE_OUT, end - count, count);
	spec->options.include_initial = false;
}

/* With include_initial, a scan of nothing gives the one result that the other pieces leave out. */
static void initial_narrow(const struct cut *cut, struct job_spec *spec)
{
	items_take(spec, ROLE_IN, 0, 0);
	items_take(spec, ROLE_OUT, spec->options.reverse ? cut->units : 0, 1);
}

static void frames_narrow(struct tasks *tasks, struct task *task, struct job_spec *spec,
			  uint64_t count)
{
	struct cut *cut = &task->cut;
	uint64_t items_per_sample = spec->options.iq ? 2 : 1;
	items_take(spec, ROLE_IN, cut->sent_units * items_per_sample, count * items_per_sample);
	stream_follow(tasks, task, spec, cut->sent_units * items_per_sample);

	struct framing framing = job_framing(spec);
	items_take(spec, ROLE_OUT, cut->sent_results, framing.rows * framing.bins);
	if (spec->options.average != AVERAGE_ALL) {
		cut->sent_results += framing.rows * framing.bins;
	} else if (cut->sent_units + count < cut->units) {
		/* The mean so far stays in the slot. */
		job_operand(spec, ROLE_OUT)->place = PLACE_INLINE;
		job_operand(spec, ROLE_OUT)->id = 0;
	}
}

/* Makes the job its next piece. Returns whether that is the last. */
static bool piece_narrow(struct tasks *tasks, struct task *task, struct job_spec *spec)
{
	struct cut *cut = &task->cut;
	uint64_t count = min_u64(cut->units - cut->sent_units, cut->piece_units);
	bool initial_follows = cut->kind != CUT_SLABS && spec->options.include_initial && count;
	if (cut->kind != CUT_SLABS && job_layout(spec, ROLE_IN)->ndim > 1)
		spec->options.axis = (struct axis_list){0};

	if (cut->kind == CUT_SLABS)
		job_take_slabs(spec, cut->sent_units, count);
	else if (cut->kind == CUT_FRAMES)
		frames_narrow(tasks, task, spec, count);
	else if (!count)
		initial_narrow(cut, spec);
	else if (cut->kind == CUT_FORWARD)
		forward_narrow(tasks, task, spec, count);
	else
		backward_narrow(cut, spec, count);
	cut->sent_units += count;
	return cut->sent_units == cut->units && !initial_follows;
}

/* Returns whether an output is left that the daemon writes itself. */
static bool piece_place(struct tasks *tasks, const struct task *task, struct slot *slot,
			struct job_spec *spec)
{
	bool writes_region = false;
	uint64_t used_bytes = 0;
	FOR_EACH_ROLE(role, roles_of_op(spec->op)) {
		struct operand *operand = job_operand(spec, role);
		if (!job_slabs_share_out(spec, role))
			continue;
		if (operand->place != PLACE_INLINE) {
			writes_region |= role_is_output(role);
		} else if (role == ROLE_OUT && task->cut.out_replaces_in) {
			part_place(tasks, task, slot, 0, operand, role);
		} else {
			part_place(tasks, task, slot, used_bytes, operand, role);
			used_bytes += round_up(operand->layout.bytes, SLOT_ALIGNMENT);
		}
	}
	return writes_region;
}

/* The first piece goes alone, so that a job which is refused has written nothing. */
static bool first_piece_is_open(const struct task *task)
{
	return task->cut.sent_units <= task->cut.piece_units && task->unanswered;
}

bool piece_step(struct tasks *tasks, struct task *task)
{
	if (first_piece_is_open(task) || (task->cut.kind == CUT_BACKWARD && task->unanswered))
		return false;
	struct slot *slot = slot_take(task->staging);
	if (!slot)
		return false;

	struct job_spec *spec = job_copy(&tasks->scratch, &task->jobs->spec);
	for (struct task_operand *held = task->operands;
	     held < task->operands + task->operand_count; held++)
		if (held->operand->region)
			operand_identify(tasks, task, held, job_operand(spec, held->role));
		else
			part_begin(task, held, job_operand(spec, held->role));
	bool is_first = !task->cut.sent_units, is_last = piece_narrow(tasks, task, spec);
	bool writes_region = piece_place(tasks, task, slot, spec);
	spec->options.profile = task->profile;
	spec->options.timeout_ns = is_first ? task_timeout_left_ns(task) : 0;
	job_send(tasks, task, spec,
		 (struct exchange){.kind = EXCHANGE_PIECE,
				   .writes_output = writes_region,
				   .is_sequel = !is_first,
				   .slot = slot});
	if (is_last)
		stage_enter(task, STAGE_CLEANUP);
	return true;
}
