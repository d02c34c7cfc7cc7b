/* The steps of one piece of a job that has been cut. Each is lowered as a job of its own.
 *
 * The workspace begins with what the pieces share: segments, an initial value, and what each part
 * hands on to the next. After that comes a slot for each piece that can be under way. */
#include "daemon/lower/builder.h"
#include "proto/job/slabs.h"

#define SHARED_ROLES (ROLES_OF(ROLE_SEGMENTS) | ROLES_OF(ROLE_INITIAL))

struct cutter {
	struct job job;
	struct roomy_job room;
	struct piece piece;
	struct region shared[2], state;
	uint64_t part, items_per_part;
	bool is_last_part;
};

/* Narrows an input to a part of its one slab's axis. */
static void input_take_part(struct job_spec *spec, enum role role, struct lines lines,
			    uint64_t first, uint64_t length)
{
	struct operand *operand = job_operand(spec, role);
	operand_take_items(operand, first * lines.inner, length * lines.inner);
	operand->layout.ndim = 2;
	operand->layout.shape[0] = length;
	operand->layout.shape[1] = lines.inner;
	spec->options.axis = (struct axis_list){1, {0}};
}

/* A part begins with the last results of the part before, which it is handed. It is also the one to
 * deliver them, so a scan in place overwrites nothing that a later part has yet to read. */
static void scan_take_part(struct cutter *cutter)
{
	struct job_spec *spec = &cutter->job.spec;
	const struct job_options *options = &spec->options;
	struct lines lines = job_lines(spec);
	uint64_t first = cutter->part * cutter->items_per_part;
	uint64_t results = min_u64(lines.length + options->include_initial - first,
				   cutter->items_per_part + 1);
	uint64_t items = results - options->include_initial;
	if (options->reverse)
		first = lines.length - first - items;

	input_take_part(spec, ROLE_IN, lines, first, items);
	if (job_has(spec, ROLE_BY))
		input_take_part(spec, ROLE_BY, lines, first, items);
	struct operand *out = job_operand(spec, ROLE_OUT);
	operand_take_items(out, first * lines.inner, results * lines.inner);

	uint64_t held_back = cutter->is_last_part ? 0 : out->layout.bytes / results;
	cutter->piece = (struct piece){.first_item = first,
				       .carry_in = cutter->part ? cutter->state.memory : NULL,
				       .carry_out = held_back ? cutter->state.memory : NULL,
				       .delivered_from = options->reverse ? held_back : 0,
				       .delivered_bytes = out->layout.bytes - held_back};
}

/* The parts are the jobs of a stream. */
static void spectrum_take_part(struct cutter *cutter)
{
	struct job_spec *spec = &cutter->job.spec;
	struct lines lines = job_lines(spec);
	uint64_t first = cutter->part * cutter->items_per_part, average = spec->options.average;
	input_take_part(spec, ROLE_IN, lines, first,
			min_u64(lines.length - first, cutter->items_per_part));
	spec->stream =
		(struct job_stream){.present = true, .is_new = first == 0, .position = first};
	cutter->job.stream = &cutter->state;

	struct framing framing = job_framing(spec);
	struct operand *out = job_operand(spec, ROLE_OUT);
	operand_take_items(out, framing.frames_before / max_u64(average, 1) * framing.bins,
			   framing.rows * framing.bins);
	cutter->piece.delivered_bytes =
		average == AVERAGE_ALL && !cutter->is_last_part ? 0 : out->layout.bytes;
}

uint64_t piece_slack_bytes(const struct job_spec *spec)
{
	/* A part may finish one mean more than another: a row of sums, and one of results. */
	if (spec->op != OP_SPECTRUM || !spec->options.average)
		return 0;
	return 2 * round_up(job_framing(spec).bins * sizeof(double), DEVICE_ALIGNMENT);
}

static uint64_t state_bytes(const struct job_spec *spec, const struct cut *cut)
{
	if (cut->parts == 1)
		return 0;
	return stream_bytes(spec) * job_lines(spec).inner;
}

static void shared_inputs_adopt(struct cutter *cutter, const struct builder *builder)
{
	struct region *region = cutter->shared;
	FOR_EACH_ROLE(role, cutter->job.spec.roles) {
		if (!(SHARED_ROLES & ROLES_OF(role)))
			continue;
		region->memory = builder->operands[role];
		job_operand(&cutter->job.spec, role)->region = region++;
		job_operand(&cutter->job.spec, role)->place = PLACE_TEMPORARY;
		job_operand(&cutter->job.spec, role)->offset = 0;
	}
}

/* For any piece but the first, only finds where that one put things. */
static void shared_inputs_place(struct builder *builder, const struct job *job, bool is_first)
{
	struct program *program = builder->program;
	builder->program = is_first ? program : NULL;
	inputs_place(builder, job, SHARED_ROLES);
	emit_check(builder, ROLE_SEGMENTS, CHECK_SEGMENTS, job_layout(&job->spec, ROLE_IN)->count);
	builder->program = program;
}

uint64_t lower_piece(struct builder *builder, uint64_t number)
{
	const struct cut *cut = &builder->work->sizing.cut;
	const struct job *whole = builder->work->jobs[0];
	shared_inputs_place(builder, whole, number == 0);
	char *state = builder_take(builder, state_bytes(&whole->spec, cut));
	uint64_t shared_bytes = builder_mark(builder);
	if (number-- == 0)
		return shared_bytes;

	struct cutter cutter = {.state.memory = state,
				.part = number % cut->parts,
				.items_per_part = cut->items_per_part};
	cutter.job.spec = *job_copy(&cutter.room, &whole->spec);
	cutter.is_last_part = cutter.part == cut->parts - 1;
	shared_inputs_adopt(&cutter, builder);
	struct job_spec *spec = &cutter.job.spec;
	uint64_t first_slab = number / cut->parts * cut->slabs_per_piece;
	if (cut->slabs > 1)
		job_take_slabs(spec, first_slab,
			       min_u64(cut->slabs - first_slab, cut->slabs_per_piece));
	cutter.piece.delivered_bytes = job_layout(spec, ROLE_OUT)->bytes;
	if (cut->parts > 1 && spec->op == OP_SCAN)
		scan_take_part(&cutter);
	else if (cut->parts > 1)
		spectrum_take_part(&cutter);

	if (builder->program)
		builder_take(builder, number % cut->slots * cut->slot_bytes);
	builder->piece = &cutter.piece;
	lower_job(builder, &cutter.job);
	builder->piece = NULL;
	builder->job = whole;
	builder->spec = &whole->spec;
	return shared_bytes;
}
