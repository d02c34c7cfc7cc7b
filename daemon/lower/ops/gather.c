/* The steps of a gather. */
#include "daemon/lower/family.h"

static void lower_gather(struct builder *builder)
{
	struct lines lines = job_lines(builder->spec);
	struct column indices = builder_column(builder, ROLE_INDICES);
	enum gather_mode mode = builder->spec->options.mode;
	/* A piece is downloaded before its check is known, and must not show stale memory. */
	if (mode == GATHER_RAISE && builder_is_in_pieces(builder))
		emit_zero(builder, builder->operands[ROLE_OUT],
			  builder_layout(builder, ROLE_OUT)->bytes);
	bool is_batched = builder_is_batched(builder),
	     is_flat = lines.outer * lines.inner == 1 && !is_batched;
	bool is_empty = builder_layout(builder, ROLE_OUT)->count == 0;
	/* The step checks the indices as it uses them, which saves a launch and a reading. But a
	 * named array must be left alone if one is bad. NumPy too checks them for empty items. */
	bool checks_first =
		is_batched || is_empty || job_writes_name_in_place(builder->job, ROLE_OUT);
	if (mode == GATHER_RAISE && lines.outer && checks_first)
		emit_check(builder, ROLE_INDICES, CHECK_INDICES, lines.length);
	if (is_empty)
		return;

	unsigned item_bytes = dtype_bytes(builder_layout(builder, ROLE_IN)->dtype);
	struct step step = {.in = builder->operands[ROLE_IN], .out = builder->operands[ROLE_OUT]};
	if (is_flat) {
		step.kind = STEP_GATHER;
		step.gather = (struct gather_step){indices, mode, item_bytes, lines.length};
		builder_offer_scratch(builder, &step);
	} else {
		bool per_line = builder->spec->options.per_line;
		if (per_line)
			indices.count /= max_u64(lines.outer * lines.inner, 1);
		step.kind = STEP_TAKE;
		step.take = (struct take_step){lines, indices, per_line, mode, item_bytes};
	}
	if (mode == GATHER_RAISE && (is_flat || !checks_first))
		builder_emit_checking(builder, step, ROLE_INDICES, CHECK_INDICES, lines.length);
	else
		builder_emit(builder, step);
}

static void gathers_warm(struct warmer *warmer, struct operand in)
{
	WARM(warmer, .op = OP_GATHER,
	     .operands = {in, [ROLE_INDICES] = zero_items(DTYPE_INT32, in.layout.count)});
}

static void warm_gather(struct warmer *warmer)
{
	warm_each_dtype(warmer, gathers_warm);
	WARM(warmer, .op = OP_GATHER, .options.axis = {1, {0}},
	     .operands = {zero_rows(DTYPE_FLOAT32, 2, FEW_ITEMS), [ROLE_INDICES] = zero_items(
									  DTYPE_INT32, 2)});
	/* Indices of empty rows are checked by a step of their own. */
	WARM(warmer, .op = OP_GATHER, .options.axis = {1, {0}},
	     .operands = {zero_rows(DTYPE_FLOAT32, 2, 0), [ROLE_INDICES] = zero_items(DTYPE_INT32,
										      BULK_ITEMS)});
	/* Many short lines have a kernel of their own. */
	struct operand lines = zero_rows(DTYPE_FLOAT32, MANY_ITEMS / FEW_ITEMS, FEW_ITEMS);
	WARM(warmer, .op = OP_GATHER, .options.axis = {1, {1}},
	     .operands = {lines, [ROLE_INDICES] = zero_items(DTYPE_INT32, FEW_ITEMS)});
}

DEFINE_FAMILY(gather, );
