/* The steps of searchsorted. */
#include "daemon/lower/family.h"

/* A row with this many values is a search of its own, for which a backend may build a tree. */
#define LEAST_LONE_VALUES ((uint64_t)1 << 22)

static void emit_search(struct builder *builder, struct search_step search, char *out)
{
	struct step step = {.kind = STEP_SEARCH, .out = out, .search = search};
	builder_offer_scratch(builder, &step);
	builder_emit(builder, step);
}

static void column_skip(struct column *column)
{
	column->items = (const char *)column->items + column->count * dtype_bytes(column->dtype);
}

static void lower_search(struct builder *builder)
{
	struct search_step search = {builder_column(builder, ROLE_IN),
				     builder_column(builder, ROLE_VALUES),
				     builder->spec->options.side, .out_bytes = sizeof(int64_t)};
	if (search.values.count == 0)
		return;
	struct lines lines = job_lines(builder->spec);
	char *out = builder->operands[ROLE_OUT];
	uint64_t row_values = search.values.count / lines.outer;
	search.sorted.count = lines.length;
	if (lines.outer == 1 || row_values < LEAST_LONE_VALUES) {
		search.row_values = lines.outer > 1 ? row_values : 0;
		emit_search(builder, search, out);
		return;
	}
	search.values.count = row_values;
	for (uint64_t row = 0; row < lines.outer; row++) {
		if (builder_begin_chunk(builder))
			emit_search(builder, search, out + row * row_values * sizeof(int64_t));
		if (builder_needs_only_sizes(builder))
			break;
		column_skip(&search.sorted);
		column_skip(&search.values);
	}
}

static void warm_search(struct warmer *warmer)
{
	struct operand few = zero_items(DTYPE_FLOAT32, FEW_ITEMS);
	WARM(warmer, .op = OP_SEARCHSORTED, .operands = {few, [ROLE_VALUES] = few});
	struct operand many = zero_items(DTYPE_FLOAT32, BULK_ITEMS);
	WARM(warmer, .op = OP_SEARCHSORTED, .operands = {few, [ROLE_VALUES] = many});
	struct operand rows = zero_rows(DTYPE_FLOAT32, 2, FEW_ITEMS);
	WARM(warmer, .op = OP_SEARCHSORTED, .operands = {rows, [ROLE_VALUES] = rows});
}

DEFINE_FAMILY(search, );
