/* The steps of one piece of a job that has been cut. Each is lowered as a job of its own.
 *
 * Piece 0 brings and checks the inputs that the others share, and the splitter's pieces follow it.
 * The workspace begins with those inputs and the stream through which parts hand their state on.
 * After that comes a slot for each piece that can be under way. */
#include "daemon/lower/builder.h"
#include "proto/job/domain.h"

struct piece {
	struct job job;
	struct roomy_job room;
	struct region inputs[MAX_JOB_OPERANDS], outputs[ROLE_COUNT - ROLE_OUT], stream;
};

/* Inline inputs are small, so they too are brought whole. So is `q`, to be checked. */
static role_set roles_brought_first(const struct job_spec *spec, const struct split *split)
{
	role_set roles = split->shared_roles | (spec->roles & HAS(Q));
	FOR_EACH_ROLE(role, spec->roles & ROLES_INPUTS) {
		if (job_operand(spec, role)->place == PLACE_INLINE)
			roles |= ROLES_OF(role);
	}
	return roles;
}

static void segments_check(struct builder *builder, const struct job_spec *spec)
{
	if (spec->op != OP_REDUCE) {
		emit_check(builder, ROLE_SEGMENTS, CHECK_SEGMENTS,
			   job_layout(spec, ROLE_IN)->count);
		return;
	}
	struct layout domain;
	job_domain(spec, &domain);
	emit_check(builder, ROLE_SEGMENTS, CHECK_SEGMENTS, job_folded_length(spec, &domain));
	if (reduction_picks_item(spec->options.reduction))
		emit_check(builder, ROLE_SEGMENTS, CHECK_FILLED_SEGMENTS,
			   job_folded_length(spec, &domain));
}

/* For any piece but the first, only finds where that one put things. */
static void shared_inputs_place(struct builder *builder, const struct job *job, role_set roles,
				bool is_first)
{
	struct program *program = builder->program;
	builder->program = is_first ? program : NULL;
	inputs_place(builder, job, roles);
	segments_check(builder, &job->spec);
	emit_check(builder, ROLE_Q, CHECK_FRACTIONS, 0);
	builder->program = program;
}

static void shared_inputs_adopt(struct piece *piece, role_set roles, const struct builder *builder)
{
	struct region *region = piece->inputs;
	FOR_EACH_ROLE(role, roles) {
		struct operand *operand = job_operand(&piece->job.spec, role);
		*region = (struct region){.memory = builder->operands[role]};
		operand->region = region++;
		operand->place = PLACE_TEMPORARY;
		operand->offset = 0;
		operand->data = NULL;
	}
}

/* An inline output lies after the whole of the inline outputs before it, and not the piece's. */
static void inline_outputs_space(struct job_spec *spec, const struct job_spec *whole)
{
	uint64_t skipped_bytes = 0;
	FOR_EACH_ROLE(role, spec->roles & ROLES_OUTPUTS) {
		struct operand *out = job_operand(spec, role);
		if (out->place != PLACE_INLINE)
			continue;
		out->offset += skipped_bytes;
		skipped_bytes += job_layout(whole, role)->bytes - out->layout.bytes;
	}
}

uint64_t piece_slack_bytes(const struct job_spec *spec)
{
	/* A part may finish one mean more than another: a row of sums, and one of results. */
	if (!spec->options.average)
		return 0;
	return 2 * round_up(job_framing(spec).bins * sizeof(double), DEVICE_ALIGNMENT);
}

/* A piece that counts writes to its slot, since it may have more rows than the job has room for. */
static void counted_outputs_divert(struct builder *builder, struct piece *piece)
{
	FOR_EACH_ROLE(role, piece->job.spec.roles & ROLES_OUTPUTS) {
		struct operand *out = job_operand(&piece->job.spec, role);
		out->region = &piece->outputs[role - ROLE_OUT];
		*out->region = (struct region){.memory = builder_take(builder, out->layout.bytes)};
		out->place = PLACE_TEMPORARY;
		out->offset = 0;
	}
}

/* These steps are kept only once the piece has been counted. Pieces go on after the room has run
 * out, since the job's error tells how much it needs. */
static void rows_append(struct builder *builder, const struct piece *piece)
{
	const struct cut *cut = &builder->work->sizing.cut;
	char *inline_out = builder->placement.inline_out;
	FOR_EACH_ROLE(role, builder->spec->roles & ROLES_OUTPUTS) {
		const struct operand *out = job_operand(builder->spec, role);
		const char *rows = piece->outputs[role - ROLE_OUT].memory;
		uint64_t begin = cut->earlier_rows * dtype_bytes(out->layout.dtype);
		uint64_t bytes = cut->piece_rows * dtype_bytes(out->layout.dtype);
		if (begin + bytes > out->capacity_bytes)
			return;
		char *to = out->place == PLACE_INLINE ? inline_out
						      : region_memory(out->region) + out->offset;
		inline_out += out->place == PLACE_INLINE ? bytes : 0;
		if (operand_is_resident(out))
			emit_copy(builder, rows, to + begin, bytes);
		else
			emit_transfer(builder, STEP_DOWNLOAD, rows, to + begin, bytes);
		/* New memory may hold another client's bytes. */
		if (builder->job->has_count && out->place == PLACE_NEW_ARRAY)
			emit_zero(builder, to + begin + bytes, out->capacity_bytes - begin - bytes);
	}
}

/* No stream is larger than that of the first piece. */
static uint64_t first_stream_bytes(const struct job_spec *whole, const struct split *split)
{
	struct roomy_job room;
	struct job_spec *first = job_copy(&room, whole);
	split_narrow(split, 0, first);
	return stream_bytes(first);
}

uint64_t lower_piece(struct builder *builder, uint64_t number)
{
	const struct cut *cut = &builder->work->sizing.cut;
	const struct job *whole = builder->work->jobs[0];
	role_set brought = roles_brought_first(&whole->spec, &cut->split);
	shared_inputs_place(builder, whole, brought, number == 0);
	bool needs_stream =
		cut->split.parts > 1 && op_has_trait(whole->spec.op, STREAMS) && !whole->stream;
	char *stream = builder_take(
		builder, needs_stream ? first_stream_bytes(&whole->spec, &cut->split) : 0);
	uint64_t shared_bytes = builder_mark(builder);
	if (number-- == 0)
		return shared_bytes;

	struct piece piece;
	piece.stream = (struct region){.memory = stream};
	piece.job = (struct job){.spec = *job_copy(&piece.room, &whole->spec),
				 .stream = needs_stream ? &piece.stream : whole->stream};
	shared_inputs_adopt(&piece, brought, builder);
	split_narrow(&cut->split, number, &piece.job.spec);
	inline_outputs_space(&piece.job.spec, &whole->spec);

	if (builder->program)
		builder_take(builder, number % cut->slots * cut->slot_bytes);
	bool counts = op_has_trait(whole->spec.op, COUNTS);
	if (counts)
		counted_outputs_divert(builder, &piece);
	lower_job(builder, &piece.job);
	builder->job = whole;
	builder->spec = &whole->spec;
	if (counts)
		rows_append(builder, &piece);
	return shared_bytes;
}
