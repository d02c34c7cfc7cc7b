/* Deciding to cut a job, and finding the largest pieces that fit. */
#include "client/lib/tasks/cut.h"

#include "proto/job/geometry.h"

#define DEVICE_SHARE 16

/* Where the search for a piece in a slot begins. It is far more than a slot, because the splitter
 * also counts the work of overlapping frames, which take no room there. */
#define MOST_PIECE_BYTES (32 * MIB)

/* An `initial`, which is one item, goes in the message of every piece. */
#define MAX_REPEATED_BYTES 16

/* A part of a group sorts the positions of its items, however narrow those are. */
#define LEAST_GROUPED_ROW_BYTES 24

uint64_t device_share_bytes(const struct tasks *tasks)
{
	return max_u64(tasks->requests->daemon.device_bytes / DEVICE_SHARE, INLINE_OPERAND_BYTES);
}

static bool task_has_a_name(const struct task *task)
{
	for (size_t i = 0; i < task->operand_count; i++)
		if (task->operands[i].operand->name)
			return true;
	return false;
}

static bool has_too_many_frames(const struct job_spec *spec)
{
	if (spec->op != OP_SPECTRUM)
		return false;
	struct framing framing = job_framing(spec);
	double samples = (double)job_layout(spec, ROLE_IN)->count;
	return samples * (double)framing.size / (double)framing.hop > (double)MAX_FRAMED_SAMPLES;
}

/* Whether the job should not count on running whole. Some hold out longer than others, since pieces
 * would cost them more: copies of names, scratch files, or the promise that a bad index or a lack
 * of room leaves the output alone. The daemon can still cut them if it is their scratch that does
 * not fit. */
static bool may_not_fit(const struct tasks *tasks, const struct task *task)
{
	const struct job_spec *spec = &task->jobs->spec;
	uint64_t limit = tasks->requests->daemon.device_bytes, bytes = 0;
	FOR_EACH_ROLE(role, spec->roles) {
		bytes += job_layout(spec, role)->bytes;
	}
	if (task->io && task->io->cutting == IO_CUT_IF_TOO_LARGE)
		return bytes > limit;
	if (job_checks_indices(spec) || task->has_counts || task_has_a_name(task))
		return bytes > limit - limit / 8;
	return bytes > limit / 2 || has_too_many_frames(spec) ||
	       (!task->io && task->staged_bytes > device_share_bytes(tasks));
}

/* In place, pieces need a copy of the input in case one fails. A profile is to show the job as it
 * is, and that of a file is in pieces. */
static bool pieces_may_be_faster(const struct task *task)
{
	return op_has_trait(task->jobs->spec.op, PIPELINES) &&
	       task->staged_bytes > SMALLEST_SLOT_COUNT * MIN_SLOT_BYTES &&
	       (task->io ? task->io->cutting == IO_CUT_FREELY : !task->profile) &&
	       !task_has_a_name(task) &&
	       !task_replaces_input(task, PLACES_ORDINARY | PLACES_UNNAMED);
}

/* They are not if they go backwards, or if much of each is sent twice. */
static bool pieces_are_faster(const struct task *task, const struct cut *cut, uint64_t slot_bytes)
{
	return pieces_may_be_faster(task) && !cut->stand_in_roles &&
	       split_step_back_bytes(&cut->split, &task->jobs->spec, ROLE_IN) <= slot_bytes / 16;
}

/* Whether each piece has as large a share of `out` as it has of `in`. */
static bool results_match_items(const struct job_spec *spec)
{
	if (spec->op == OP_MAP)
		return job_layout(spec, ROLE_IN)->count == job_layout(spec, ROLE_OUT)->count;
	enum split_rule rule = operations[spec->op].split;
	return rule == SPLIT_ITEMS || rule == SPLIT_ROWS || rule == SPLIT_SCAN;
}

static bool cut_make(const struct task *task, uint64_t piece_bytes, bool outgrows_slots,
		     struct cut *ret_cut)
{
	const struct job_spec *spec = &task->jobs->spec;
	struct cut cut = {0};
	/* Counted rows are appended as they are copied from their slots. */
	if (task->has_counts && task->output_places != PLACES_ORDINARY)
		return false;
	if (!split_choose(spec, task_replaced_roles(task, PLACES_ORDINARY | PLACES_UNNAMED),
			  piece_bytes, &cut.split))
		return false;
	FOR_EACH_ROLE(role, spec->roles) {
		const struct operand *operand = job_operand(spec, role);
		bool is_shared = cut.split.shared_roles & ROLES_OF(role);
		if (operand->place == PLACE_INLINE &&
		    (is_shared ? operand->layout.bytes > MAX_REPEATED_BYTES
			       : outgrows_slots && operand_is_staged(operand)))
			cut.stand_in_roles |= ROLES_OF(role);
	}
	cut.out_replaces_in = results_match_items(spec) && !outgrows_slots &&
			      !(cut.split.shared_roles & HAS(IN)) &&
			      job_operand(spec, ROLE_IN)->place == PLACE_INLINE &&
			      job_layout(spec, ROLE_IN)->bytes == job_layout(spec, ROLE_OUT)->bytes;
	*ret_cut = cut;
	return true;
}

struct piece_size {
	uint64_t slot_bytes, device_bytes;
};

static struct piece_size piece_measure(const struct task *task, const struct cut *cut)
{
	const struct job_spec *spec = &task->jobs->spec;
	struct piece_size size = {0};
	FOR_EACH_ROLE(role, spec->roles & ~cut->split.shared_roles) {
		uint64_t bytes =
			round_up(split_most_bytes(&cut->split, spec, role), SLOT_ALIGNMENT);
		size.device_bytes += bytes;
		if (job_operand(spec, role)->place == PLACE_INLINE &&
		    !(cut->stand_in_roles & ROLES_OF(role)) &&
		    !(role == ROLE_OUT && cut->out_replaces_in))
			size.slot_bytes += bytes;
	}
	if (spec->op == OP_GROUP)
		size.device_bytes = max_u64(size.device_bytes,
					    cut->split.part_length * LEAST_GROUPED_ROW_BYTES);
	return size;
}

/* The cut with the smallest pieces; false if the task is not to be cut at all. */
static bool finest_cut(const struct tasks *tasks, const struct task *task, struct cut *ret_cut)
{
	return !task->is_chain && !task->is_uncuttable && !task_is_a_transfer(task) &&
	       !(task->io && task->io->cutting == IO_CUT_NEVER) &&
	       (pieces_may_be_faster(task) || may_not_fit(tasks, task)) &&
	       cut_make(task, 1, false, ret_cut);
}

uint64_t cut_least_slot_bytes(const struct tasks *tasks, const struct task *task)
{
	struct cut cut;
	if (!finest_cut(tasks, task, &cut))
		return 0;
	/* The size of a group's parts bounds its distinct keys. */
	if (task->jobs->spec.op == OP_GROUP)
		return min_u64(device_share_bytes(tasks), MAX_SLOT_BYTES);
	/* Whole slabs can run side by side, which their parts cannot. */
	struct cut slab = cut;
	slab.split.parts = 1;
	uint64_t slab_bytes = piece_measure(task, &slab).slot_bytes;
	return cut.split.slabs > 1 && slab_bytes <= MAX_SLOT_BYTES
		       ? slab_bytes
		       : piece_measure(task, &cut).slot_bytes;
}

/* Halves the size of a piece while it is far too large, and then takes a little off at a time. */
static bool largest_cut(const struct task *task, struct piece_size most, bool outgrows_slots,
			struct cut *ret_cut)
{
	for (uint64_t bytes = outgrows_slots ? most.device_bytes : MOST_PIECE_BYTES; bytes;) {
		struct piece_size size = {UINT64_MAX, UINT64_MAX};
		if (cut_make(task, bytes, outgrows_slots, ret_cut))
			size = piece_measure(task, ret_cut);
		if (size.slot_bytes <= most.slot_bytes && size.device_bytes <= most.device_bytes)
			return true;
		if (size.slot_bytes > 2 * most.slot_bytes ||
		    size.device_bytes > 2 * most.device_bytes)
			bytes /= 2;
		else
			bytes -= max_u64(power_of_two_within(bytes) / 32, 1);
	}
	return false;
}

void cut_plan(const struct tasks *tasks, struct task *task, uint64_t slot_bytes)
{
	struct cut cut;
	if (!finest_cut(tasks, task, &cut))
		return;
	struct piece_size least = piece_measure(task, &cut);
	/* The daemon would see its arrays one by one, and advise trying the last again. */
	if (least.device_bytes > tasks->requests->daemon.device_bytes)
		return;
	struct piece_size most = {slot_bytes,
				  max_u64(device_share_bytes(tasks), least.device_bytes)};
	if (largest_cut(task, most, least.slot_bytes > slot_bytes, &cut) &&
	    (may_not_fit(tasks, task) || pieces_are_faster(task, &cut, slot_bytes)))
		task->cut = cut;
}

void cut_mark_ranges(struct task *task)
{
	const struct cut *cut = &task->cut;
	if (!cut->stand_in_roles)
		return;
	struct roomy_job room;
	struct job_spec *piece = job_copy(&room, &task->jobs->spec);
	FOR_EACH_ROLE(role, piece->roles) {
		job_operand(piece, role)->data = NULL;
	}
	split_narrow(&cut->split, cut->sent, piece);
	role_set moved = cut->stand_in_roles & ~(cut->sent ? cut->split.shared_roles : 0);
	for (struct task_operand *held = task->operands;
	     held < task->operands + task->operand_count; held++) {
		const struct operand *range = job_operand(piece, held->role);
		held->piece_begin = range->offset;
		held->piece_bytes = moved & ROLES_OF(held->role) ? range->layout.bytes : 0;
	}
}

/* A name with a slash may be another user's, and count against their limit. */
static bool is_first_on_own_array(const struct task *task, const struct task_operand *held)
{
	const struct operand *operand = held->operand;
	bool is_first = operand->place == PLACE_ARRAY ||
			(operand->place == PLACE_NAME && !strchr(operand->region->name, '/'));
	for (const struct task_operand *earlier = task->operands; is_first && earlier < held;
	     earlier++)
		is_first = !earlier->operand->region ||
			   earlier->operand->region->space != operand->region->space;
	return is_first;
}

uint64_t uncut_least_device_bytes(const struct task *task)
{
	if (task->is_chain || task_is_cut(task) || task_is_a_transfer(task))
		return 0;
	uint64_t bytes = 0;
	for (const struct task_operand *held = task->operands;
	     held < task->operands + task->operand_count; held++) {
		if (operand_is_staged(held->operand) && !role_is_output(held->role))
			bytes = add_saturating(bytes, held->bytes);
		else if (is_first_on_own_array(task, held))
			bytes = add_saturating(bytes, held->operand->region->layout.bytes);
	}
	return bytes;
}
