/* Choosing the kind and the size of pieces. */
#include "client/lib/tasks/cut.h"

#include "proto/job/geometry.h"
#include "proto/job/slabs.h"

/* Operands within this fraction of the device's memory leave room for their scratch. */
#define DEVICE_SHARE 16

/* A staging buffer takes about a second to make for each GiB. */
#define MAX_SLOT_BYTES (256 * MIB)

/* Another connection could change a name between two pieces. */
static bool task_has_a_name(const struct task *task)
{
	for (size_t i = 0; i < task->operand_count; i++)
		if (task->operands[i].operand->name)
			return true;
	return false;
}

/* Fills in the kind and the units. */
static void kind_choose(const struct job_spec *spec, struct cut *cut)
{
	cut->units = job_slab_count(spec);
	if (cut->units > 1) {
		cut->kind = CUT_SLABS;
		return;
	}
	if (!op_has_trait(spec->op, STREAMS) || job_has(spec, ROLE_SEGMENTS) ||
	    job_has(spec, ROLE_BY))
		return;
	struct lines lines = job_lines(spec);
	if (lines.outer != 1 || lines.inner != 1)
		return;
	cut->units = lines.length / (spec->options.iq ? 2 : 1);
	/* Frames may outrun the samples that they replace, and an exclusive scan's results do not
	 * hold its carry. */
	if (spec->op == OP_SPECTRUM)
		cut->kind = cut->in_place ? CUT_NONE : CUT_FRAMES;
	else if (spec->options.reverse)
		cut->kind = spec->options.exclusive ? CUT_NONE : CUT_BACKWARD;
	else
		cut->kind = CUT_FORWARD;
}

/* The most that a piece of this many units, 1 or more, has of an operand. */
static uint64_t operand_piece_bytes(const struct job_spec *spec, const struct cut *cut,
				    enum role role, uint64_t units)
{
	const struct layout *layout = job_layout(spec, role);
	if (cut->kind != CUT_FRAMES || role != ROLE_OUT)
		return layout->count / cut->units * units * dtype_bytes(layout->dtype);
	struct framing framing = job_framing(spec);
	uint64_t rows = (units - 1) / framing.hop / max_u64(spec->options.average, 1) + 1;
	return rows * framing.bins * dtype_bytes(layout->dtype);
}

struct piece_size {
	uint64_t slot_bytes, device_bytes;
};

static struct piece_size piece_measure(const struct job_spec *spec, const struct cut *cut,
				       uint64_t units)
{
	struct piece_size size = {0};
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		if (!job_slabs_share_out(spec, role))
			continue;
		uint64_t bytes =
			round_up(operand_piece_bytes(spec, cut, role, units), SLOT_ALIGNMENT);
		size.device_bytes += bytes;
		/* A running mean goes to the slot wherever the last one goes. */
		if (role == ROLE_OUT && cut->kind == CUT_FRAMES)
			size.slot_bytes += bytes;
		else if (job_operand(spec, role)->place == PLACE_INLINE)
			size.slot_bytes += role == ROLE_OUT && cut->out_replaces_in ? 0 : bytes;
	}
	return size;
}

/* Sorts of few rows leave most of a GPU idle, pieces that run one at a time overlap nothing, and a
 * profile is to show the job as it is. In place, pieces need a copy of the input in case one fails.
 */
static bool pieces_are_faster(const struct task *task, const struct cut *cut)
{
	return task->staged_bytes > STAGING_SLOTS * MIN_SLOT_BYTES && !task->profile &&
	       !cut->in_place && !op_has_option(task->jobs[0].spec.op, OPTION_DESCENDING) &&
	       cut->kind != CUT_BACKWARD;
}

uint64_t device_share_bytes(const struct tasks *tasks)
{
	return max_u64(tasks->requests->daemon.device_bytes / DEVICE_SHARE, INLINE_OPERAND_BYTES);
}

/* The cut with the smallest pieces, if any is of use. */
static struct cut finest_cut(struct tasks *tasks, const struct task *task)
{
	if (task->is_chain || task->is_uncuttable || task_has_a_name(task))
		return (struct cut){.kind = CUT_NONE};
	const struct job_spec *spec = &task->jobs->spec;
	struct cut cut = {.in_place = task_replaces_input(task, PLACES_ORDINARY | PLACES_UNNAMED)};
	kind_choose(spec, &cut);
	bool may_not_fit = task->staged_bytes > device_share_bytes(tasks);
	/* A stream copies up to a frame for each piece. */
	cut.piece_units = cut.kind == CUT_FRAMES ? job_framing(spec).size : 1;
	if (!cut.kind || cut.units <= cut.piece_units ||
	    !(may_not_fit || pieces_are_faster(task, &cut)))
		return (struct cut){.kind = CUT_NONE};

	cut.out_replaces_in = cut.kind != CUT_FRAMES &&
			      job_operand(spec, ROLE_IN)->place == PLACE_INLINE &&
			      operand_piece_bytes(spec, &cut, ROLE_IN, 1) ==
				      operand_piece_bytes(spec, &cut, ROLE_OUT, 1);
	return cut;
}

uint64_t cut_needed_slot_bytes(struct tasks *tasks, const struct task *task)
{
	if (task->staged_bytes <= device_share_bytes(tasks))
		return MIN_SLOT_BYTES;
	struct cut cut = finest_cut(tasks, task);
	uint64_t bytes =
		cut.kind ? piece_measure(&task->jobs->spec, &cut, cut.piece_units).slot_bytes : 0;
	return bytes <= min_u64(most_slot_bytes(tasks->requests->daemon.pinned_bytes),
				MAX_SLOT_BYTES)
		       ? max_u64(bytes, MIN_SLOT_BYTES)
		       : MIN_SLOT_BYTES;
}

void cut_plan(struct tasks *tasks, struct task *task, uint64_t slot_bytes)
{
	struct cut cut = finest_cut(tasks, task);
	if (!cut.kind ||
	    piece_measure(&task->jobs->spec, &cut, cut.piece_units).slot_bytes > slot_bytes)
		return;
	for (; cut.piece_units < cut.units; cut.piece_units *= 2) {
		struct piece_size twice =
			piece_measure(&task->jobs->spec, &cut, 2 * cut.piece_units);
		if (twice.slot_bytes > slot_bytes || twice.device_bytes > device_share_bytes(tasks))
			break;
	}
	task->cut = cut;
}
