/* Grouping in a batch, where the host does not know the count. Every key gets a row in sorted
 * order, and the first row of each run of equal keys is kept. */
#include "daemon/lower/evaluate.h"
#include "daemon/lower/ops/group.h"

/* Replaces each item by a function of it and a second operand, which may be input 1, `other`. */
static void items_update(struct builder *builder, struct column items, enum function function,
			 struct node second, const void *other)
{
	second.dtype = items.dtype;
	const struct node nodes[] = {{FUNCTION_INPUT, .dtype = items.dtype},
				     second,
				     {function, items.dtype, .arguments = {0, 1}}};
	const struct layout line = {.ndim = 1, .count = items.count, .shape = {items.count}};
	const struct view own = {items.items, items.dtype, &line, NULL};
	emit_map(builder,
		 &(struct binding){&(struct expression){COUNT_OF(nodes), 1, {2}, nodes}, &line,
				   .inputs = {own, {other, items.dtype, &line, NULL}},
				   .targets = {own}, .target_count = 1});
}

static void emit_reorder(struct builder *builder, struct column in, struct column order, void *out)
{
	struct take_step take = {{1, in.count, 1}, order, .item_bytes = dtype_bytes(in.dtype)};
	builder_emit(builder,
		     (struct step){.kind = STEP_TAKE, .in = in.items, .out = out, .take = take});
}

/* Writes the rows of the keys' outputs, and returns a bool for each that is true if a run begins.
 */
static struct column heads_find(const struct grouping *grouping, struct column order)
{
	struct builder *builder = grouping->builder;
	struct column heads = column_take(builder, DTYPE_BOOL, order.count),
		      further = column_take(builder, DTYPE_BOOL, order.count);
	for (unsigned i = 0; i < grouping->key_count; i++) {
		struct column keys = key_column(&grouping->keys, i),
			      sorted = column_take(builder, keys.dtype, keys.count);
		emit_reorder(builder, keys, order, (void *)sorted.items);
		if (i < job_output_count(builder->spec))
			builder->operands[output_role(i)] = (char *)sorted.items;
		builder_emit(builder,
			     (struct step){.kind = STEP_HEADS,
					   .out = (void *)(i ? further : heads).items,
					   .heads = {HEADS_AT_NEW_KEYS, sorted, 0, keys.count}});
		if (i)
			items_update(builder, heads, FUNCTION_BITWISE_OR,
				     (struct node){FUNCTION_INPUT, .source = 1}, further.items);
	}
	return heads;
}

/* Each row gets the distance to the end of its run, which for the first is the run's length. */
static void counts_write(struct builder *builder)
{
	struct column tallies = builder->tallies,
		      ends = column_take(builder, DTYPE_INT64, tallies.count);
	builder_emit(builder, (struct step){.kind = STEP_SEARCH,
					    .out = (void *)ends.items,
					    .search = {tallies, tallies, true, sizeof(int64_t)}});
	items_update(builder, ends, FUNCTION_SUBTRACT, (struct node){.function = FUNCTION_POSITION},
		     NULL);
	builder->operands[ROLE_COUNTS_OUT] = (char *)ends.items;
}

/* A key's group is one less than the tally at its rank. The order of an order is the ranks. */
static void inverse_write(struct builder *builder, struct column order)
{
	struct column ranks = column_take(builder, DTYPE_INT64, order.count),
		      inverse = builder_column(builder, ROLE_INVERSE_OUT);
	builder_lower_inner(
		builder, &(struct inner_job){OP_ARGSORT, .operands = {order, [ROLE_OUT] = ranks}});
	emit_reorder(builder, builder->tallies, ranks, (void *)inverse.items);
	items_update(builder, inverse, FUNCTION_SUBTRACT,
		     (struct node){FUNCTION_CONSTANT, .constant.integer = 1}, NULL);
}

void group_in_batch(const struct grouping *grouping)
{
	struct builder *builder = grouping->builder;
	struct column order = column_take(builder, DTYPE_INT64, grouping->keys.count);
	emit_keys_order(builder, &grouping->keys, (char *)order.items);
	builder_keep_rows(builder, heads_find(grouping, order));
	if (grouping_has(grouping, ROLE_INDICES_OUT))
		builder->operands[ROLE_INDICES_OUT] = (char *)order.items;
	if (grouping_has(grouping, ROLE_COUNTS_OUT))
		counts_write(builder);
	if (grouping_has(grouping, ROLE_INVERSE_OUT))
		inverse_write(builder, order);
}

/* A fold shares out its threads by the number of groups, so it must wait for the count. So must an
 * inverse, if it may have to stay as it was for lack of room. */
bool group_fits_batch(const struct job_spec *spec, const struct lowering *lowering)
{
	(void)lowering;
	uint64_t keys = job_layout(spec, ROLE_IN)->count;
	return keys && !job_has(spec, ROLE_VALUES) &&
	       (!job_has(spec, ROLE_INVERSE_OUT) || job_layout(spec, ROLE_OUT)->count >= keys);
}
