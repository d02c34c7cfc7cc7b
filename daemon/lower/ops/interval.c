/* The steps of the interval gather, expand, scatter and move. */
#include "daemon/lower/family.h"

#define MAX_MOVED_IN_BATCH (4 * BATCH_ITEMS)

static void lower_interval(struct builder *builder)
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
	else if (op_has_role(op, ROLE_BASE))
		emit_zero(builder, builder->operands[ROLE_OUT], out->bytes);

	bool has_wide_starts = (job_has(builder->spec, ROLE_FROM) && in->count > UINT32_MAX) ||
			       (job_has(builder->spec, ROLE_TO) && out->count > UINT32_MAX);
	struct interval_step interval = {.segments = builder_column(builder, ROLE_SEGMENTS),
					 .from = builder_column(builder, ROLE_FROM),
					 .to = builder_column(builder, ROLE_TO),
					 .expand = op == OP_INTERVAL_EXPAND,
					 .has_wide_starts = has_wide_starts,
					 .item_bytes = dtype_bytes(in->dtype),
					 .likely_count = count};
	if (count)
		builder_emit(builder, (struct step){.kind = STEP_INTERVAL,
						    .in = builder->operands[ROLE_IN],
						    .out = builder->operands[ROLE_OUT],
						    .interval = interval});
}

static bool interval_fits_batch(const struct job_spec *spec, const struct lowering *lowering)
{
	(void)lowering;
	return job_most_moved_items(spec) <= MAX_MOVED_IN_BATCH;
}

static void warm_interval(struct warmer *warmer)
{
	struct operand few = zero_items(DTYPE_FLOAT32, FEW_ITEMS), one = zero_items(DTYPE_INT32, 1);
	WARM(warmer, .op = OP_INTERVAL_MOVE,
	     .operands = {few, [ROLE_SEGMENTS] = one_segment(warmer, 0), [ROLE_FROM] = one,
			  [ROLE_TO] = one, [ROLE_OUT] = few});
	WARM(warmer, .op = OP_INTERVAL_EXPAND,
	     .operands = {one, [ROLE_SEGMENTS] = one_segment(warmer, BULK_ITEMS),
			  [ROLE_OUT] = zero_items(DTYPE_INT32, BULK_ITEMS)});
}

DEFINE_FAMILY(interval, .fits_batch = interval_fits_batch);
