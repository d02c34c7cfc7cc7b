/* The steps of a gather, and of the interval family. */
#include "daemon/lower/builder.h"

void lower_gather(struct builder *builder)
{
	struct lines lines = job_lines(builder->spec);
	struct column indices = builder_column(builder, ROLE_INDICES);
	enum gather_mode mode = builder->spec->options.mode;
	bool is_flat = lines.outer * lines.inner == 1 && !builder_is_batched(builder);
	/* A flat gather uses each index once, so a check of its own would read them all twice. But
	 * a named array must be left alone if one is bad. NumPy too checks them for empty items. */
	if (mode == GATHER_RAISE && lines.outer &&
	    (!is_flat || job_writes_name_in_place(builder->job, ROLE_OUT)))
		emit_check(builder, ROLE_INDICES, CHECK_INDICES, lines.length);
	if (builder_layout(builder, ROLE_OUT)->count == 0)
		return;

	unsigned item_bytes = dtype_bytes(builder_layout(builder, ROLE_IN)->dtype);
	struct step step = {.in = builder->operands[ROLE_IN], .out = builder->operands[ROLE_OUT]};

	if (!is_flat) {
		step.kind = STEP_TAKE;
		step.take = (struct take_step){lines, indices, false, mode, item_bytes};
		builder_emit(builder, step);
		return;
	}
	step.kind = STEP_GATHER;
	step.gather = (struct gather_step){indices, mode, item_bytes, lines.length};
	if (mode == GATHER_RAISE)
		builder_emit_checking(builder, step, ROLE_INDICES, CHECK_INDICES, lines.length);
	else
		builder_emit(builder, step);
}

void lower_interval(struct builder *builder)
{
	enum op op = builder->spec->op;
	const struct layout *in = builder_layout(builder, ROLE_IN),
			    *out = builder_layout(builder, ROLE_OUT);
	uint64_t count = op == OP_INTERVAL_SCATTER ? in->count : out->count;
	if (op == OP_INTERVAL_MOVE)
		emit_check(builder, ROLE_SEGMENTS, CHECK_OPEN_SEGMENTS,
			   MAX_MOVED_ITEMS / builder->work->job_count);
	else
		emit_check(builder, ROLE_SEGMENTS, CHECK_SEGMENTS, count);
	emit_check(builder, ROLE_FROM, CHECK_STARTS, in->count);
	emit_check(builder, ROLE_TO, CHECK_STARTS, out->count);

	if (job_has(builder->spec, ROLE_BASE))
		emit_copy(builder, builder->operands[ROLE_BASE], builder->operands[ROLE_OUT],
			  out->bytes);
	else if (OPS_OF(op) & OPS_PLACING)
		emit_zero(builder, builder->operands[ROLE_OUT], out->bytes);

	struct interval_step interval = {.segments = builder_column(builder, ROLE_SEGMENTS),
					 .from = builder_column(builder, ROLE_FROM),
					 .to = builder_column(builder, ROLE_TO),
					 .expand = op == OP_INTERVAL_EXPAND,
					 .item_bytes = dtype_bytes(in->dtype),
					 .likely_count = count};
	if (count)
		builder_emit(builder, (struct step){.kind = STEP_INTERVAL,
						    .in = builder->operands[ROLE_IN],
						    .out = builder->operands[ROLE_OUT],
						    .interval = interval});
}
