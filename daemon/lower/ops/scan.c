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

static bool has_only_in_and_out(const struct job_spec *spec)
{
	return spec->roles == (ROLES_OF(ROLE_IN) | ROLES_OF(ROLE_OUT));
}

static bool scan_is_plain_sum(const struct builder *builder)
{
	const struct job_spec *spec = builder->spec;
	const struct job_options *options = &spec->options;
	struct lines lines = job_lines(spec);
	enum dtype in = job_layout(spec, ROLE_IN)->dtype, out = job_layout(spec, ROLE_OUT)->dtype;
	bool widens = (in == DTYPE_BOOL || dtype_is_integer(in)) &&
		      (out == DTYPE_INT64 || out == DTYPE_UINT64);
	return options->op == SCAN_SUM && !options->reverse && !options->include_initial &&
	       !is_streamed(spec) && !carry_in(builder) && has_only_in_and_out(spec) &&
	       lines.outer * lines.inner == 1 && !dtype_is_complex(in) && (in == out || widens);
}

static bool scan_runs_in_place(const struct builder *builder)
{
	const struct job_spec *spec = builder->spec;
	bool is_shifted = spec->options.exclusive || spec->options.include_initial;
	return (scan_is_plain_sum(builder) || (has_only_in_and_out(spec) && !is_shifted)) &&
	       dtype_bytes(job_layout(spec, ROLE_IN)->dtype) ==
		       dtype_bytes(job_layout(spec, ROLE_OUT)->dtype);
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

static struct step scan_step_of(const struct builder *builder, enum step_kind kind)
{
	return (struct step){
		.kind = kind, .in = builder->operands[ROLE_IN], .out = builder->operands[ROLE_OUT]};
}

static void sum_lower(struct builder *builder)
{
	const struct layout *in = builder_layout(builder, ROLE_IN);
	struct step step = scan_step_of(builder, STEP_SCAN);
	step.scan = (struct scan_step){in->dtype, builder_layout(builder, ROLE_OUT)->dtype,
				       in->count, builder->spec->options.exclusive};
	builder_emit_with_scratch(builder, step);
}

/* The total so far is the next job's initial value. */
static void stream_lower(struct builder *builder, struct step step)
{
	struct fold_step *fold = &step.fold;
	char *carry = region_memory(builder->job->stream), *total;
	uint64_t item_bytes = dtype_bytes(fold->out_dtype);
	if (!builder->spec->stream.is_new)
		fold->initial = (struct column){carry, fold->out_dtype, 1};
	if (!fold->exclusive && fold->lines.length) {
		total = (char *)step.out + (fold->lines.length - 1) * item_bytes;
	} else {
		fold->exclusive = false;
		fold->include_initial = true;
		fold->total = total = builder_take(builder, item_bytes);
	}
	builder_emit_with_scratch(builder, step);
	emit_copy(builder, total, carry, item_bytes);
}

/* Returns false if the backend wants the segments' heads marked. So does a part of a line. */
static bool segments_lower(struct builder *builder, struct step step)
{
	step.kind = STEP_SEGMENT_SCAN;
	step.fold.segments = builder_column(builder, ROLE_SEGMENTS);
	if (!step.fold.segments.count || job_is_part(builder->spec) ||
	    !builder_takes_shortcut(builder, &step))
		return false;
	builder_emit_with_scratch(builder, step);
	return true;
}

static void fold_lower(struct builder *builder)
{
	const struct job_options *options = &builder->spec->options;
	const struct layout *in = builder_layout(builder, ROLE_IN);
	struct step step = scan_step_of(builder, STEP_FOLD);
	step.fold = (struct fold_step){.in_dtype = in->dtype,
				       .out_dtype = builder_layout(builder, ROLE_OUT)->dtype,
				       .op = options->op,
				       .lines = job_lines(builder->spec),
				       .reverse = options->reverse,
				       .exclusive = options->exclusive,
				       .include_initial = options->include_initial,
				       .initial = builder_column(builder, ROLE_INITIAL),
				       .carry = carry_in(builder)};
	if (is_streamed(builder->spec)) {
		stream_lower(builder, step);
	} else if (!segments_lower(builder, step)) {
		step.fold.heads = heads_find(builder, in->count);
		builder_emit_with_scratch(builder, step);
	}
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
		sum_lower(builder);
	else
		fold_lower(builder);
	if (job_is_part(spec))
		carry_out(builder);
}

static void scans_warm(struct warmer *warmer, struct operand in)
{
	WARM(warmer, .op = OP_SCAN, .operands = {in});
	WARM(warmer, .op = OP_SCAN, .options.op = SCAN_MAX, .operands = {in});
}

/* A product in single precision has kernels apart from the other operators'. */
static void large_scans_warm(struct warmer *warmer, enum dtype dtype, enum scan_op op)
{
	struct operand out = {.layout.dtype = dtype}, many = zero_items(dtype, MANY_ITEMS);
	struct operand square = zero_rows(dtype, 2 * FEW_ITEMS, 2 * FEW_ITEMS);
	WARM(warmer, .op = OP_SCAN, .options.op = op, .operands = {many, [ROLE_OUT] = out});
	WARM(warmer, .op = OP_SCAN, .options.op = op,
	     .operands = {
		     many, [ROLE_SEGMENTS] = one_segment(warmer, MANY_ITEMS), [ROLE_OUT] = out});
	WARM(warmer, .op = OP_SCAN, .options = {.op = op, .axis = {1, {0}}},
	     .operands = {square, [ROLE_OUT] = out});
	WARM(warmer, .op = OP_SCAN, .options = {.op = op, .axis = {1, {0}}},
	     .operands = {zero_rows(dtype, 2, MANY_ITEMS / 2), [ROLE_OUT] = out});
}

static void warm_scan(struct warmer *warmer)
{
	warm_each_dtype(warmer, scans_warm);
	for (enum dtype dtype = DTYPE_BOOL; dtype < DTYPE_COUNT; dtype++) {
		if (!dtype_is_signed(dtype) && !dtype_is_half(dtype))
			large_scans_warm(warmer, dtype, SCAN_SUM);
		if (dtype_is_single(dtype))
			large_scans_warm(warmer, dtype, SCAN_PROD);
	}
	struct operand few = zero_rows(DTYPE_FLOAT32, 2, FEW_ITEMS);
	WARM(warmer, .op = OP_SCAN, .operands = {few, [ROLE_BY] = few});
	/* Keys of each size have a kernel, and bools take the general one. */
	static const enum dtype keys[] = {DTYPE_BOOL, DTYPE_UINT8, DTYPE_UINT16, DTYPE_UINT32,
					  DTYPE_UINT64};
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		struct operand many = zero_items(keys[i], MANY_ITEMS);
		WARM(warmer, .op = OP_SCAN, .operands = {many, [ROLE_BY] = many});
	}
}

DEFINE_FAMILY(scan, .runs_in_place = scan_runs_in_place, .can_reach_host = scan_is_plain_sum,
	      .widens_halves = true, .stream_bytes = scan_stream_bytes);
