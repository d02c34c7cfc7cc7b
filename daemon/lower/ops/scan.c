/* The steps of a scan.
 *
 * A stream keeps the total so far. The stream of a scan in parts keeps the last result of each
 * line, which the next part takes as its first. */
#include "daemon/lower/family.h"

static bool is_streamed(const struct job_spec *spec)
{
	return spec->stream.present && !job_is_part(spec);
}

/* The first results of a part, or NULL if it has to find them itself. */
static const char *carry_in(const struct builder *builder)
{
	return job_is_part(builder->spec) && !builder->spec->stream.is_new
		       ? region_memory(builder->job->stream)
		       : NULL;
}

/* Of one line, with these operands and no others. */
static bool is_forward_sum(const struct builder *builder, uint32_t roles)
{
	const struct job_options *options = &builder->spec->options;
	struct lines lines = job_lines(builder->spec);
	return options->op == SCAN_SUM && !options->reverse && !options->include_initial &&
	       !is_streamed(builder->spec) && builder->spec->roles == roles &&
	       lines.outer * lines.inner == 1;
}

static bool scan_is_plain_sum(const struct builder *builder)
{
	const struct job_spec *spec = builder->spec;
	const struct job_options *options = &spec->options;
	enum dtype in = job_layout(spec, ROLE_IN)->dtype, out = job_layout(spec, ROLE_OUT)->dtype;
	bool widens = (in == DTYPE_BOOL || dtype_is_integer(in)) &&
		      (out == DTYPE_INT64 || out == DTYPE_UINT64);
	/* A plain sum takes a carry only in place of its first item, in our own copy of that. A
	 * float would then swallow the small items beside it. */
	if (carry_in(builder) && (in != out || !dtype_is_integer(in) || options->exclusive ||
				  job_operand(spec, ROLE_IN)->place != PLACE_BUFFER))
		return false;
	/* A batch has no such sum, and the bits must not depend on whether there is a batch. */
	if (dtype_is_complex(in) && job_layout(spec, ROLE_IN)->count <= BATCH_ITEMS)
		return false;
	return is_forward_sum(builder, ROLES_OF(ROLE_IN) | ROLES_OF(ROLE_OUT)) &&
	       (in == out || widens);
}

static bool scan_runs_in_place(const struct builder *builder)
{
	return scan_is_plain_sum(builder) && builder_layout(builder, ROLE_IN)->bytes ==
						     builder_layout(builder, ROLE_OUT)->bytes +
							     job_held_back_bytes(builder->spec);
}

/* A byte for each item, and one for an offset at the very end. */
static const uint8_t *heads_find(struct builder *builder, uint64_t count)
{
	if (!job_has(builder->spec, ROLE_BY) && !job_has(builder->spec, ROLE_SEGMENTS))
		return NULL;
	char *heads = builder_take(builder, count + 1);
	struct heads_step step = {HEADS_AT_NEW_KEYS, builder_column(builder, ROLE_BY), 0, count};
	struct column segments = builder_column(builder, ROLE_SEGMENTS);
	if (segments.count && job_is_part(builder->spec)) {
		step = (struct heads_step){HEADS_AMONG_OFFSETS, segments,
					   builder->spec->options.part_start, count};
	} else if (segments.count) {
		step = (struct heads_step){HEADS_AT_OFFSETS, segments, 0, segments.count};
		emit_zero(builder, heads, count + 1);
	}
	builder_emit(builder, (struct step){.kind = STEP_HEADS, .out = heads, .heads = step});
	return (const uint8_t *)heads;
}

static void emit_fold(struct builder *builder, struct fold_step fold, char *out)
{
	builder_emit_with_scratch(builder, (struct step){.kind = STEP_FOLD,
							 .in = builder->operands[ROLE_IN],
							 .out = out,
							 .fold = fold});
}

/* The total so far is the next job's initial value. */
static void stream_lower(struct builder *builder, struct fold_step fold)
{
	char *carry = region_memory(builder->job->stream), *out = builder->operands[ROLE_OUT];
	uint64_t item_bytes = dtype_bytes(fold.out_dtype),
		 out_bytes = fold.lines.length * item_bytes;
	if (!builder->spec->stream.is_new)
		fold.initial = (struct column){carry, fold.out_dtype, 1};
	if (!fold.exclusive && out_bytes) {
		emit_fold(builder, fold, out);
		emit_copy(builder, out + out_bytes - item_bytes, carry, item_bytes);
		return;
	}
	fold.exclusive = false;
	fold.include_initial = true;
	char *with_total = builder_take(builder, out_bytes + item_bytes);
	emit_fold(builder, fold, with_total);
	emit_copy(builder, with_total, out, out_bytes);
	emit_copy(builder, with_total + out_bytes, carry, item_bytes);
}

static struct step sum_step(const struct builder *builder, enum step_kind kind)
{
	const struct layout *in = builder_layout(builder, ROLE_IN);
	return (struct step){.kind = kind,
			     .in = builder->operands[ROLE_IN],
			     .out = builder->operands[ROLE_OUT],
			     .scan = {in->dtype, builder_layout(builder, ROLE_OUT)->dtype,
				      in->count, builder->spec->options.exclusive,
				      builder_column(builder, ROLE_SEGMENTS)}};
}

static void sum_lower(struct builder *builder, const char *carry)
{
	if (carry)
		emit_copy(builder, carry, builder->operands[ROLE_IN],
			  dtype_bytes(builder_layout(builder, ROLE_IN)->dtype));
	builder_emit_with_scratch(builder, sum_step(builder, STEP_SCAN));
}

/* Returns false if the scan is not a plain sum of segments, or the backend has no kernel for it. */
static bool segment_sums_lower(struct builder *builder)
{
	if (job_is_part(builder->spec) ||
	    !is_forward_sum(builder,
			    ROLES_OF(ROLE_IN) | ROLES_OF(ROLE_SEGMENTS) | ROLES_OF(ROLE_OUT)))
		return false;
	struct step step = sum_step(builder, STEP_SEGMENT_SCAN);
	if (!builder_takes_shortcut(builder, &step))
		return false;
	builder_emit_with_scratch(builder, step);
	return true;
}

static void fold_lower(struct builder *builder, const char *carry)
{
	const struct job_options *options = &builder->spec->options;
	const struct layout *in = builder_layout(builder, ROLE_IN);
	struct fold_step fold = {.in_dtype = in->dtype,
				 .out_dtype = builder_layout(builder, ROLE_OUT)->dtype,
				 .op = options->op,
				 .lines = job_lines(builder->spec),
				 .reverse = options->reverse,
				 .exclusive = options->exclusive,
				 .include_initial = options->include_initial,
				 .initial = builder_column(builder, ROLE_INITIAL),
				 .heads = heads_find(builder, in->count),
				 .carry = carry};
	if (is_streamed(builder->spec))
		stream_lower(builder, fold);
	else
		emit_fold(builder, fold, builder->operands[ROLE_OUT]);
}

static uint64_t scan_stream_bytes(const struct job_spec *spec)
{
	return job_lines(spec).inner * dtype_bytes(job_layout(spec, ROLE_OUT)->dtype);
}

/* Hands a part's last results on, and leaves `out` at those that it delivers. A new stream is
 * written even by the last part, so that no later job can read stale memory from it. */
static void carry_out(struct builder *builder)
{
	const struct job_spec *spec = builder->spec;
	uint64_t held_back = job_held_back_bytes(spec), bytes = scan_stream_bytes(spec);
	uint64_t last = job_layout(spec, ROLE_OUT)->bytes + held_back - bytes;
	if (held_back || spec->stream.is_new)
		emit_copy(builder, builder->operands[ROLE_OUT] + (spec->options.reverse ? 0 : last),
			  region_memory(builder->job->stream), bytes);
	if (spec->options.reverse)
		builder->operands[ROLE_OUT] += held_back;
}

static void lower_scan(struct builder *builder)
{
	const struct job_spec *spec = builder->spec;
	/* The segments of a whole line are checked once. A part only searches them, which is safe
	 * whatever they hold. */
	if (!builder_is_in_pieces(builder) && !carry_in(builder))
		emit_check(builder, ROLE_SEGMENTS, CHECK_SEGMENTS,
			   job_is_part(spec) ? spec->options.part_of
					     : job_layout(spec, ROLE_IN)->count);
	if (job_layout(spec, ROLE_OUT)->count == 0 && !spec->stream.is_new)
		return;
	if (scan_is_plain_sum(builder))
		sum_lower(builder, carry_in(builder));
	else if (!segment_sums_lower(builder))
		fold_lower(builder, carry_in(builder));
	if (job_is_part(spec))
		carry_out(builder);
}

static void scans_warm(struct warmer *warmer, struct operand in)
{
	WARM(warmer, .op = OP_SCAN, .operands = {in});
	WARM(warmer, .op = OP_SCAN, .options.exclusive = true,
	     .operands = {in, [ROLE_OUT].layout.dtype = in.layout.dtype});
	WARM(warmer, .op = OP_SCAN, .options.op = SCAN_MAX, .operands = {in});
}

static void warm_scan(struct warmer *warmer)
{
	warm_each_dtype(warmer, scans_warm);
	struct operand few = zero_rows(DTYPE_FLOAT32, 2, FEW_ITEMS);
	WARM(warmer, .op = OP_SCAN, .operands = {few, [ROLE_BY] = few});
	struct operand many = zero_items(DTYPE_INT32, MANY_ITEMS);
	WARM(warmer, .op = OP_SCAN,
	     .operands = {
		     many, [ROLE_SEGMENTS] = one_segment(warmer, MANY_ITEMS), [ROLE_OUT] = many});
}

DEFINE_FAMILY(scan, .runs_in_place = scan_runs_in_place, .can_reach_host = scan_is_plain_sum,
	      .stream_bytes = scan_stream_bytes);
