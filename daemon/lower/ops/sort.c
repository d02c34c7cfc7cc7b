/* The steps of the sorts.
 *
 * The backend sorts rows by one key. An order by several is built from the least significant key
 * up, and segments are one more key, the most significant, unless the backend sorts them apart.
 * If it can sort pairs, the values or the order so far travel with the keys, which saves gathers.
 */
#include "daemon/lower/family.h"

struct sorter {
	struct builder *builder;
	struct lines lines;
	uint64_t rows, count;
	char *order; /* int64 columns for each row, or NULL before the first key */
	char *spare_order;
	struct column segments; /* those that the backend sorts apart, if any */
	bool sorts_by_segment;  /* there are segments, and the backend does not */
	bool has_written_keys;
};

static struct step sort_step(const struct sorter *sorter, enum dtype dtype, bool descending,
			     bool indices)
{
	return (struct step){.kind = sorter->segments.count ? STEP_SEGMENT_SORT : STEP_SORT,
			     .sort = {dtype, sorter->rows, sorter->lines.length, descending,
				      indices, job_may_reach_host(sorter->builder),
				      sorter->segments}};
}

static bool sorts_pairs(const struct sorter *sorter, enum dtype dtype)
{
	struct step step = sort_step(sorter, dtype, false, true);
	step.kind = STEP_PAIR_SORT;
	return builder_takes_shortcut(sorter->builder, &step);
}

static void emit_pair_sort(const struct sorter *sorter, struct step step, const char *keys,
			   char *keys_out, struct column values, char *values_out)
{
	step.kind = STEP_PAIR_SORT;
	step.in = keys;
	step.sort.keys_out = keys_out;
	step.sort.values = values;
	step.out = values_out;
	builder_emit_with_scratch(sorter->builder, step);
}

static void emit_sort(const struct sorter *sorter, const char *keys, enum dtype dtype,
		      bool descending, bool indices, char *out)
{
	struct step step = sort_step(sorter, dtype, descending, indices);
	step.in = keys;
	step.out = out;
	builder_emit_with_scratch(sorter->builder, step);
}

static void emit_reorder(const struct sorter *sorter, const char *in, enum dtype dtype,
			 const char *order, char *out)
{
	struct take_step take = {.lines = {sorter->rows, sorter->lines.length, 1},
				 .indices = {order, DTYPE_INT64, sorter->lines.length},
				 .indices_per_line = true,
				 .item_bytes = dtype_bytes(dtype)};
	builder_emit(sorter->builder,
		     (struct step){.kind = STEP_TAKE, .in = in, .out = out, .take = take});
}

/* `keys` are in the order found so far, which breaks their ties. `keys_out` must be NULL unless
 * the backend sorts pairs. */
static void order_refine(struct sorter *sorter, const char *keys, enum dtype dtype, bool descending,
			 char *keys_out)
{
	char *next = sorter->spare_order;
	if (sorts_pairs(sorter, dtype)) {
		emit_pair_sort(sorter, sort_step(sorter, dtype, descending, true), keys, keys_out,
			       (struct column){sorter->order, DTYPE_INT64, sorter->count}, next);
	} else {
		char *moves = builder_take(sorter->builder, sorter->count * sizeof(int64_t));
		emit_sort(sorter, keys, dtype, descending, true, moves);
		emit_reorder(sorter, sorter->order, DTYPE_INT64, moves, next);
	}
	sorter->spare_order = sorter->order;
	sorter->order = next;
}

static char *operand_rows(const struct sorter *sorter, enum role role)
{
	return lines_as_rows(sorter->builder, sorter->builder->operands[role], sorter->lines,
			     builder_layout(sorter->builder, role)->dtype);
}

/* Where to write an output's rows, for output_deliver. */
static char *output_rows(const struct sorter *sorter, enum role role)
{
	return rows_for_lines(sorter->builder, sorter->builder->operands[role], sorter->lines,
			      builder_layout(sorter->builder, role)->dtype);
}

static void output_deliver(const struct sorter *sorter, const char *rows, enum role role)
{
	rows_to_lines(sorter->builder, rows, sorter->builder->operands[role], sorter->lines,
		      builder_layout(sorter->builder, role)->dtype);
}

static void order_by_key(struct sorter *sorter, unsigned key, bool is_first)
{
	struct builder *builder = sorter->builder;
	enum dtype dtype = builder_layout(builder, key_role(key))->dtype;
	bool descending = builder->spec->options.descending >> key & 1;
	uint64_t mark = builder_mark(builder);
	char *keys = operand_rows(sorter, key_role(key));
	sorter->has_written_keys = key == 0 && builder->spec->op == OP_SORT &&
				   !sorter->sorts_by_segment && sorts_pairs(sorter, dtype);
	char *keys_out = sorter->has_written_keys ? output_rows(sorter, ROLE_OUT) : NULL;
	if (!is_first) {
		char *ordered = builder_take(builder, sorter->count * dtype_bytes(dtype));
		emit_reorder(sorter, keys, dtype, sorter->order, ordered);
		order_refine(sorter, ordered, dtype, descending, keys_out);
	} else if (sorter->has_written_keys) {
		emit_pair_sort(sorter, sort_step(sorter, dtype, descending, true), keys, keys_out,
			       (struct column){0}, sorter->order);
	} else {
		emit_sort(sorter, keys, dtype, descending, true, sorter->order);
	}
	if (sorter->has_written_keys)
		output_deliver(sorter, keys_out, ROLE_OUT);
	builder_give_back(builder, mark);
}

static void order_by_segment(struct sorter *sorter)
{
	struct builder *builder = sorter->builder;
	struct column segments = builder_column(builder, ROLE_SEGMENTS);
	/* Narrower keys take fewer passes. */
	enum dtype dtype = segments.count <= UINT16_MAX   ? DTYPE_UINT16
			   : segments.count <= UINT32_MAX ? DTYPE_UINT32
							  : DTYPE_UINT64;
	uint64_t mark = builder_mark(builder);
	char *numbers = builder_take(builder, sorter->count * dtype_bytes(dtype));
	struct search_step search = {segments,
				     {sorter->order, DTYPE_INT64, sorter->count},
				     true,
				     .out_bytes = dtype_bytes(dtype)};
	builder_emit(builder, (struct step){.kind = STEP_SEARCH, .out = numbers, .search = search});
	order_refine(sorter, numbers, dtype, false, NULL);
	builder_give_back(builder, mark);
}

/* Writes an output: the keys sorted directly if there is no order yet, else an input in order. */
static void output_write(const struct sorter *sorter, enum role in, enum role out)
{
	struct builder *builder = sorter->builder;
	enum dtype dtype = builder_layout(builder, out)->dtype;
	uint64_t mark = builder_mark(builder);
	char *items = operand_rows(sorter, in);
	char *rows = output_rows(sorter, out);
	if (sorter->order)
		emit_reorder(sorter, items, dtype, sorter->order, rows);
	else
		emit_sort(sorter, items, builder_layout(builder, in)->dtype,
			  builder->spec->options.descending & 1, builder->spec->op == OP_ARGSORT,
			  rows);
	output_deliver(sorter, rows, out);
	builder_give_back(builder, mark);
}

/* Writes both outputs of a sort by one key, if its values can travel with the keys. */
static bool pairs_write(const struct sorter *sorter)
{
	struct builder *builder = sorter->builder;
	enum dtype dtype = builder_layout(builder, ROLE_IN)->dtype;
	enum dtype value_dtype = builder_layout(builder, ROLE_VALUES)->dtype;
	if (dtype_bytes(value_dtype) > MAX_CARRIED_BYTES || !sorts_pairs(sorter, dtype))
		return false;
	char *keys = operand_rows(sorter, ROLE_IN), *keys_out = output_rows(sorter, ROLE_OUT);
	struct column values = {operand_rows(sorter, ROLE_VALUES), value_dtype, sorter->count};
	char *values_out = output_rows(sorter, ROLE_VALUES_OUT);
	emit_pair_sort(sorter,
		       sort_step(sorter, dtype, builder->spec->options.descending & 1, false), keys,
		       keys_out, values, values_out);
	output_deliver(sorter, keys_out, ROLE_OUT);
	output_deliver(sorter, values_out, ROLE_VALUES_OUT);
	return true;
}

/* Leaves the segments to the backend if it can sort them apart by every key. */
static void segments_offer(struct sorter *sorter, unsigned keys)
{
	struct builder *builder = sorter->builder;
	bool indices =
		keys > 1 || builder->spec->op == OP_ARGSORT || job_has(builder->spec, ROLE_VALUES);
	sorter->segments = builder_column(builder, ROLE_SEGMENTS);
	for (unsigned key = 0; key < keys && sorter->segments.count; key++) {
		struct step step = sort_step(sorter, builder_layout(builder, key_role(key))->dtype,
					     false, indices);
		if (!builder_takes_shortcut(builder, &step))
			sorter->segments = (struct column){0};
	}
	sorter->sorts_by_segment = job_has(builder->spec, ROLE_SEGMENTS) && !sorter->segments.count;
}

static void order_find(struct sorter *sorter, unsigned keys)
{
	struct builder *builder = sorter->builder;
	sorter->order = builder_take(builder, sorter->count * sizeof(int64_t));
	if (keys > 1 || sorter->sorts_by_segment)
		sorter->spare_order = builder_take(builder, sorter->count * sizeof(int64_t));
	for (unsigned key = keys; key-- > 0;)
		order_by_key(sorter, key, key == keys - 1);
	if (sorter->sorts_by_segment)
		order_by_segment(sorter);
}

static void lower_sort(struct builder *builder)
{
	struct sorter sorter = {.builder = builder,
				.lines = job_lines(builder->spec),
				.count = builder_layout(builder, ROLE_IN)->count};
	sorter.rows = sorter.lines.outer * sorter.lines.inner;
	emit_check(builder, ROLE_SEGMENTS, CHECK_SEGMENTS, sorter.count);
	if (sorter.count == 0)
		return;

	unsigned keys = 1;
	while (keys <= MAX_MORE_KEYS && job_has(builder->spec, key_role(keys)))
		keys++;
	segments_offer(&sorter, keys);
	bool has_one_key = keys == 1 && !sorter.sorts_by_segment;
	bool has_values = job_has(builder->spec, ROLE_VALUES);
	if (has_one_key && has_values && pairs_write(&sorter))
		return;
	if (!has_one_key || has_values)
		order_find(&sorter, keys);

	if (sorter.order && builder->spec->op == OP_ARGSORT)
		output_deliver(&sorter, sorter.order, ROLE_OUT);
	else if (!sorter.has_written_keys)
		output_write(&sorter, ROLE_IN, ROLE_OUT);
	if (has_values)
		output_write(&sorter, ROLE_VALUES, ROLE_VALUES_OUT);
}

static bool sort_can_reach_host(const struct builder *builder)
{
	return builder->spec->roles == IN_OUT && job_lines(builder->spec).inner == 1;
}

static void key_sorts_warm(struct warmer *warmer, struct operand in)
{
	WARM(warmer, .op = OP_SORT, .operands = {in});
	WARM(warmer, .op = OP_SORT, .options.descending = true, .operands = {in});
}

static void sorts_warm(struct warmer *warmer, struct operand in)
{
	key_sorts_warm(warmer, in);
	WARM(warmer, .op = OP_ARGSORT, .operands = {in});
}

static void warm_sort(struct warmer *warmer)
{
	warm_each_dtype(warmer, sorts_warm);
	uint64_t large_items = warmer->backend->large_sort_items;
	for (enum dtype dtype = DTYPE_BOOL; large_items && dtype < DTYPE_COUNT; dtype++)
		if (!dtype_is_half(dtype))
			key_sorts_warm(warmer, zero_rows(dtype, 1, large_items));
	WARM(warmer, .op = OP_SORT, .options.axis = {1, {0}},
	     .operands = {zero_rows(DTYPE_FLOAT32, 2, FEW_ITEMS)});
	WARM(warmer, .op = OP_SORT,
	     .operands = {zero_items(DTYPE_INT32, MANY_ITEMS), [ROLE_SEGMENTS] = one_segment(
								       warmer, MANY_ITEMS)});
}

DEFINE_FAMILY(sort, .can_reach_host = sort_can_reach_host);
