/* Grouping by a sort, after which each group is a run of equal keys.
 *
 * One column of keys is sorted itself, and carries its values along, if nothing asks where an item
 * came from. Otherwise the positions are put in order. If that sort would take too much memory, it
 * is done in stretches, which are then merged. */
#include "daemon/items/keys.h"
#include "daemon/items/reduction.h"
#include "daemon/lower/ops/group.h"

#define MAX_STRETCHES_LOG2 8

/* Keys and values in the order of the keys, or else as they came with the positions in `order`. */
struct sorted_items {
	struct key_columns keys;
	struct column values, order;
};

static uint64_t stretch_items_for(uint64_t count, unsigned stretches_log2)
{
	return round_up(divide_up(count, (uint64_t)1 << stretches_log2), MERGED_AT_ONCE);
}

static void stretch_order(struct builder *builder, struct key_columns keys, uint64_t first,
			  uint64_t most, struct column order)
{
	keys.count = min_u64(keys.count - first, most);
	for (unsigned i = 0; keys_have_column(&keys, i); i++)
		keys.items[i] = (const char *)keys.items[i] + first * dtype_bytes(keys.dtypes[i]);
	uint64_t mark = builder_mark(builder);
	struct column wide = column_take(builder, DTYPE_INT64, keys.count);
	emit_keys_order(builder, &keys, (char *)wide.items);
	unsigned bytes = dtype_bytes(order.dtype);
	emit_pick(
		builder,
		(struct pick_step){PICK_POSITIONS, .at = wide, .bound = first, .out_bytes = bytes},
		NULL, (char *)order.items + first * bytes);
	builder_give_back(builder, mark);
}

static void first_stretch_order(const struct grouping *grouping, unsigned stretches_log2)
{
	uint64_t count = grouping->keys.count;
	stretch_order(grouping->builder, grouping->keys, 0,
		      stretch_items_for(count, stretches_log2),
		      column_take(grouping->builder, position_dtype_for(count), count));
}

static struct column order_find_in_stretches(const struct grouping *grouping)
{
	struct builder *builder = grouping->builder;
	uint64_t count = grouping->keys.count;
	struct column order = column_take(builder, position_dtype_for(count), count);
	unsigned bytes = dtype_bytes(order.dtype), stretches_log2 = 0;
	/* Merging takes a second order, so shorter stretches than that allows save nothing. */
	while (stretches_log2 < MAX_STRETCHES_LOG2 &&
	       grouping_trial_bytes(grouping, first_stretch_order, stretches_log2) >
		       max_u64(grouping->budget_bytes, 2 * count * bytes))
		stretches_log2++;
	struct merge_step merge = {grouping->keys, stretch_items_for(count, stretches_log2), bytes};
	for (uint64_t first = 0; first < count;
	     first = builder_next_part(builder, first, merge.stretch_items, count)) {
		builder_begin_chunk(builder);
		stretch_order(builder, grouping->keys, first, merge.stretch_items, order);
	}

	uint64_t mark = builder_mark(builder);
	char *from = (char *)order.items,
	     *to = builder_take(builder, merge.stretch_items < count ? count * bytes : 0);
	for (; merge.stretch_items < count; merge.stretch_items *= 2) {
		builder_emit(
			builder,
			(struct step){.kind = STEP_MERGE, .in = from, .out = to, .merge = merge});
		char *merged = to;
		to = from;
		from = merged;
	}
	if (from != order.items)
		emit_copy(builder, from, to, count * bytes);
	builder_give_back(builder, mark);
	return order;
}

/* An output's memory, if it has this many bytes and no client would see them should the job fail.
 * Until the groups are counted, it then spares scratch. */
static char *output_lent(const struct grouping *grouping, enum role role, uint64_t bytes)
{
	const struct operand *out = job_operand(grouping->builder->spec, role);
	bool lends = out->place != PLACE_ARRAY && operand_capacity_bytes(out) >= bytes;
	return lends ? grouping->builder->operands[role] : NULL;
}

static char *order_room_lent(const struct grouping *grouping)
{
	uint64_t bytes = grouping->keys.count * sizeof(int64_t);
	char *room = output_lent(grouping, ROLE_INVERSE_OUT, bytes);
	return room ? room : output_lent(grouping, ROLE_INDICES_OUT, bytes);
}

static char *key_room_lent(const struct grouping *grouping)
{
	return output_lent(grouping, ROLE_OUT, builder_layout(grouping->builder, ROLE_IN)->bytes);
}

static void order_to_lent_room(const struct grouping *grouping, unsigned unused)
{
	(void)unused;
	struct column keys = key_column(&grouping->keys, 0);
	struct step step = {.kind = STEP_PAIR_SORT,
			    .in = keys.items,
			    .out = order_room_lent(grouping),
			    .sort = {keys.dtype, 1, keys.count, .indices = true,
				     .spare_keys = key_room_lent(grouping)}};
	/* Narrower keys have a sort that needs less anyway. */
	if (grouping->key_count == 1 && dtype_bytes(keys.dtype) == sizeof(uint64_t) &&
	    builder_takes_shortcut(grouping->builder, &step))
		builder_emit_with_scratch(grouping->builder, step);
	else
		emit_keys_order(grouping->builder, &grouping->keys, step.out);
}

struct column positions_narrow(struct builder *builder, struct column wide)
{
	struct column order = column_take(builder, position_dtype_for(wide.count), wide.count);
	emit_pick(builder,
		  (struct pick_step){PICK_POSITIONS, .at = wide,
				     .out_bytes = dtype_bytes(order.dtype)},
		  NULL, (void *)order.items);
	return order;
}

static struct column order_find(const struct grouping *grouping)
{
	uint64_t count = grouping->keys.count;
	struct column wide = {order_room_lent(grouping), DTYPE_INT64, count};
	if (!wide.items ||
	    grouping_trial_bytes(grouping, order_to_lent_room, 0) > grouping->budget_bytes)
		return order_find_in_stretches(grouping);
	order_to_lent_room(grouping, 0);
	return positions_narrow(grouping->builder, wide);
}

/* Carrying values takes more than the budget, unless the sorted keys lie in `out`. */
static bool borrows_output(const struct grouping *grouping)
{
	return grouping->values.dtype && key_room_lent(grouping);
}

static struct sorted_items items_sort(const struct grouping *grouping)
{
	struct builder *builder = grouping->builder;
	struct sorted_items sorted = {.keys = grouping->keys};
	struct column keys = key_column(&grouping->keys, 0);
	sorted.keys.items[0] = borrows_output(grouping)
				       ? builder->operands[ROLE_OUT]
				       : column_take(builder, keys.dtype, keys.count).items;
	if (grouping->values.dtype)
		sorted.values = column_take(builder, grouping->values.dtype, keys.count);
	builder_lower_inner(
		builder,
		&(struct inner_job){OP_SORT, .operands = {keys, [ROLE_VALUES] = grouping->values,
							  [ROLE_OUT] = key_column(&sorted.keys, 0),
							  [ROLE_VALUES_OUT] = sorted.values}});
	return sorted;
}

static void keys_write(const struct grouping *grouping, const struct sorted_items *sorted,
		       struct column starts)
{
	struct builder *builder = grouping->builder;
	struct pick_step pick = {PICK_ITEMS, .at = starts, .through = sorted->order};
	for (unsigned i = 0; i < job_output_count(builder->spec); i++) {
		uint64_t mark = builder_mark(builder);
		char *out = builder->operands[output_role(i)];
		pick.out_bytes = dtype_bytes(sorted->keys.dtypes[i]);
		uint64_t bytes = starts.count * pick.out_bytes;
		bool is_in_place = !sorted->order.count && borrows_output(grouping);
		char *picked = is_in_place ? builder_take(builder, bytes) : out;
		emit_pick(builder, pick, sorted->keys.items[i], picked);
		emit_copy(builder, picked, out, is_in_place ? bytes : 0);
		builder_give_back(builder, mark);
	}
	pick.kind = PICK_POSITIONS;
	pick.out_bytes = sizeof(int64_t);
	if (grouping_has(grouping, ROLE_INDICES_OUT))
		emit_pick(builder, pick, NULL, builder->operands[ROLE_INDICES_OUT]);
}

static void lengths_write(struct builder *builder, struct column starts, enum role role)
{
	emit_pick(builder,
		  (struct pick_step){PICK_LENGTHS, .at = starts, .out_bytes = sizeof(int64_t)},
		  NULL, builder->operands[role]);
}

static void values_fold(const struct grouping *grouping, struct sorted_items sorted,
			struct column starts)
{
	struct builder *builder = grouping->builder;
	struct job_options options = builder->spec->options;
	struct column values = grouping->values;
	if (options.reduction == REDUCE_COUNT && !options.skip_nan) {
		lengths_write(builder, starts, ROLE_VALUES_OUT);
		return;
	}
	if (sorted.order.count) {
		sorted.values = column_take(builder, values.dtype, values.count);
		emit_pick(builder,
			  (struct pick_step){PICK_ITEMS, .at = sorted.order,
					     .out_bytes = dtype_bytes(values.dtype)},
			  values.items, (void *)sorted.values.items);
	}
	/* Only a NaN differs from itself. */
	const struct node nodes[] = {{FUNCTION_INPUT, .dtype = values.dtype},
				     {FUNCTION_EQUAL, .dtype = DTYPE_BOOL}};
	const struct expression is_number = {COUNT_OF(nodes), 1, {1}, nodes};
	struct column out = builder_column(builder, ROLE_VALUES_OUT);
	out.count = starts.count;
	builder_lower_inner(
		builder, &(struct inner_job){
				 OP_REDUCE,
				 options,
				 options.reduction == REDUCE_COUNT ? &is_number : NULL,
				 {sorted.values,
				  [ROLE_SEGMENTS] = {starts.items, starts.dtype, starts.count + 1},
				  [ROLE_OUT] = out}});
	if (reduction_gives_position(options.reduction))
		emit_pick(builder,
			  (struct pick_step){PICK_CHOSEN, .at = starts, .through = sorted.order,
					     .out_bytes = sizeof(int64_t)},
			  out.items, (void *)out.items);
}

const char *runs_count(struct builder *builder, const struct key_columns *keys, struct column order,
		       struct step *ret_step)
{
	uint64_t count = keys->count, words = mark_word_count(count);
	enum dtype dtype = position_dtype_for(count);
	char *tallies =
		builder_take(builder, (words + 1) * sizeof(uint64_t) + words * sizeof(uint32_t));
	*ret_step = (struct step){.kind = STEP_MARK_RUNS,
				  .in = order.items,
				  .runs = {*keys, (uint64_t *)tallies, NULL, dtype_bytes(dtype)}};
	builder_emit(builder, *ret_step);
	builder_emit_with_scratch(builder, (struct step){.kind = STEP_SCAN,
							 .in = tallies,
							 .out = tallies,
							 .scan = {DTYPE_UINT64, DTYPE_UINT64,
								  words + 1, .exclusive = true}});
	return tallies + words * sizeof(uint64_t);
}

struct column runs_number(struct builder *builder, struct step step, uint64_t runs, char *inverse)
{
	struct column starts =
		column_take(builder, position_dtype_for(step.runs.keys.count), runs + 1);
	starts.count = runs;
	step.kind = STEP_NUMBER_RUNS;
	step.runs.offsets = (void *)starts.items;
	step.out = inverse;
	builder_emit(builder, step);
	return starts;
}

static void runs_group(const struct grouping *grouping, struct sorted_items sorted)
{
	struct builder *builder = grouping->builder;
	struct step step;
	unsigned bits = keys_bits(&sorted.keys);
	uint64_t groups =
		groups_await(grouping, runs_count(builder, &sorted.keys, sorted.order, &step),
			     bits < 64 ? (uint64_t)1 << bits : UINT64_MAX);
	if (!groups)
		return;

	struct column starts =
		runs_number(builder, step, groups, builder->operands[ROLE_INVERSE_OUT]);
	keys_write(grouping, &sorted, starts);
	if (grouping_has(grouping, ROLE_COUNTS_OUT))
		lengths_write(builder, starts, ROLE_COUNTS_OUT);
	if (grouping->values.dtype)
		values_fold(grouping, sorted, starts);
}

static void group_by_sorted_items(const struct grouping *grouping, unsigned unused)
{
	(void)unused;
	runs_group(grouping, items_sort(grouping));
}

void group_by_sorting(const struct grouping *grouping)
{
	const struct job_spec *spec = grouping->builder->spec;
	bool needs_positions = grouping->key_count > 1 ||
			       spec->roles & (HAS(INDICES_OUT) | HAS(INVERSE_OUT)) ||
			       reduction_gives_position(spec->options.reduction);
	if (!needs_positions &&
	    grouping_trial_bytes(grouping, group_by_sorted_items, 0) <= grouping->budget_bytes)
		group_by_sorted_items(grouping, 0);
	else
		runs_group(grouping,
			   (struct sorted_items){grouping->keys, .order = order_find(grouping)});
}
