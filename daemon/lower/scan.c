/* The steps of a scan. */
#include "daemon/lower/builder.h"

static bool is_plain_sum(const struct job_spec *spec)
{
	const struct job_options *options = &spec->options;
	enum dtype in = spec->operands[ROLE_IN].layout.dtype,
		   out = spec->operands[ROLE_OUT].layout.dtype;
	bool widens = (in == DTYPE_BOOL || dtype_is_integer(in)) &&
		      (out == DTYPE_INT64 || out == DTYPE_UINT64);
	struct lines lines = job_lines(spec);
	return options->op == SCAN_SUM && !options->reverse && !options->include_initial &&
	       !spec->stream.present && !job_has(spec, ROLE_SEGMENTS) && !job_has(spec, ROLE_BY) &&
	       !job_has(spec, ROLE_INITIAL) && lines.outer * lines.inner == 1 &&
	       (in == out || widens);
}

bool scan_runs_in_place(const struct job_spec *spec)
{
	return is_plain_sum(spec) &&
	       spec->operands[ROLE_IN].layout.bytes == spec->operands[ROLE_OUT].layout.bytes;
}

/* A byte for each item, and one for an offset at the very end. */
static const uint8_t *heads_find(struct builder *builder, uint64_t count)
{
	bool from_keys = job_has(builder->spec, ROLE_BY);
	if (!from_keys && !job_has(builder->spec, ROLE_SEGMENTS))
		return NULL;
	char *heads = builder_take(builder, count + 1);
	if (!from_keys)
		emit_zero(builder, heads, count + 1);
	struct heads_step step = {builder_column(builder, from_keys ? ROLE_BY : ROLE_SEGMENTS),
				  from_keys};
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

/* The stream holds the total so far, which is the next job's initial value. */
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

void lower_scan(struct builder *builder)
{
	const struct job_options *options = &builder->spec->options;
	const struct layout *in = builder_layout(builder, ROLE_IN),
			    *out = builder_layout(builder, ROLE_OUT);
	emit_check(builder, ROLE_SEGMENTS, CHECK_SEGMENTS, in->count);
	if (out->count == 0 && !builder->spec->stream.is_new)
		return;
	if (is_plain_sum(builder->spec)) {
		builder_emit_with_scratch(builder,
					  (struct step){.kind = STEP_SCAN,
							.in = builder->operands[ROLE_IN],
							.out = builder->operands[ROLE_OUT],
							.scan = {in->dtype, out->dtype, in->count,
								 options->exclusive}});
		return;
	}
	struct fold_step fold = {.in_dtype = in->dtype,
				 .out_dtype = out->dtype,
				 .op = options->op,
				 .lines = job_lines(builder->spec),
				 .reverse = options->reverse,
				 .exclusive = options->exclusive,
				 .include_initial = options->include_initial,
				 .initial = builder_column(builder, ROLE_INITIAL),
				 .heads = heads_find(builder, in->count)};
	if (builder->spec->stream.present)
		stream_lower(builder, fold);
	else
		emit_fold(builder, fold, builder->operands[ROLE_OUT]);
}
