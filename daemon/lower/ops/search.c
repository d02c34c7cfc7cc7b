/* The step of searchsorted. */
#include "daemon/lower/family.h"

static void lower_search(struct builder *builder)
{
	struct search_step search = {builder_column(builder, ROLE_IN),
				     builder_column(builder, ROLE_VALUES),
				     builder->spec->options.side, .out_bytes = sizeof(int64_t)};
	if (search.values.count == 0)
		return;
	struct lines lines = job_lines(builder->spec);
	if (lines.outer > 1) {
		search.sorted.count = lines.length;
		search.row_values = search.values.count / lines.outer;
	}
	struct step step = {
		.kind = STEP_SEARCH, .out = builder->operands[ROLE_OUT], .search = search};
	builder_offer_scratch(builder, &step);
	builder_emit(builder, step);
}

static void warm_search(struct warmer *warmer)
{
	struct operand few = zero_items(DTYPE_FLOAT32, FEW_ITEMS);
	WARM(warmer, .op = OP_SEARCHSORTED, .operands = {few, [ROLE_VALUES] = few});
	struct operand many = zero_items(DTYPE_FLOAT32, BULK_ITEMS);
	WARM(warmer, .op = OP_SEARCHSORTED, .operands = {few, [ROLE_VALUES] = many});
}

DEFINE_FAMILY(search, );
