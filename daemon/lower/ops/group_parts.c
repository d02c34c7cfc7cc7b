/* A part of a group that has been cut.
 *
 * The stream keeps the groups so far as a table. A part puts its items after those rows, as groups
 * of one, sorts them all by their keys, and folds each run into a row of the new table.
 *
 * The table always has `out_length` rows, so that a part's memory does not depend on the parts
 * before it. The rows past the groups repeat the last key, with values that change no result. */
#include "daemon/items/keys.h"
#include "daemon/items/reduction.h"
#include "daemon/lower/evaluate.h"
#include "daemon/lower/ops/group.h"
#include "proto/job/result.h"

/* The columns of the table. Those that the job does not need have no dtype. */
struct table {
	struct column keys[1 + MAX_MORE_KEYS];
	struct column firsts, sizes;
	struct column folds;   /* the reduction so far, but a sum for a mean */
	struct column numbers; /* how many values have not been skipped */
	struct column places;  /* the position of each extreme, or -1 */
	uint64_t bytes;
};

struct merger {
	struct builder *builder;
	struct table table;
	struct reducer reducer;
	struct column values;
	uint64_t earlier, own; /* the rows from the table, and from the part */
	struct column order;   /* sorts all of those */
	struct column starts;  /* of each group in that order; the end of the last follows */
};

static struct reducer job_reducer(const struct job_spec *spec)
{
	if (!job_has(spec, ROLE_VALUES))
		return (struct reducer){0};
	return reducer_for(&spec->options, job_layout(spec, ROLE_VALUES)->dtype,
			   job_layout(spec, ROLE_VALUES_OUT)->dtype);
}

static enum dtype folds_dtype(const struct reducer *reducer)
{
	if (reduction_picks_item(reducer->reduction))
		return reducer->in_dtype;
	if (dtype_is_complex(reducer->out_dtype))
		return DTYPE_COMPLEX128;
	return dtype_is_float(reducer->out_dtype) ? DTYPE_FLOAT64 : reducer->out_dtype;
}

static struct table table_at(const struct job_spec *spec, const char *memory)
{
	struct table table = {0};
	struct reducer reducer = job_reducer(spec);
	for (unsigned i = 0; i < COUNT_OF(table.keys) && job_has(spec, key_role(i)); i++)
		table.keys[i].dtype = job_layout(spec, key_role(i))->dtype;
	if (job_has(spec, ROLE_INDICES_OUT))
		table.firsts.dtype = DTYPE_INT64;
	if (job_has(spec, ROLE_COUNTS_OUT))
		table.sizes.dtype = DTYPE_INT64;
	if (reducer.in_dtype && reducer.reduction != REDUCE_COUNT)
		table.folds.dtype = folds_dtype(&reducer);
	if (reducer.reduction == REDUCE_COUNT || reducer.reduction == REDUCE_MEAN)
		table.numbers.dtype = DTYPE_INT64;
	if (reduction_gives_position(reducer.reduction))
		table.places.dtype = DTYPE_INT64;

	struct column *others[] = {&table.firsts, &table.sizes, &table.folds, &table.numbers,
				   &table.places};
	for (unsigned i = 0; i < COUNT_OF(others) + COUNT_OF(table.keys); i++) {
		struct column *column =
			i < COUNT_OF(others) ? others[i] : &table.keys[i - COUNT_OF(others)];
		if (!column->dtype)
			continue;
		column->items = memory + table.bytes;
		column->count = spec->options.out_length;
		table.bytes +=
			round_up(column->count * dtype_bytes(column->dtype), DEVICE_ALIGNMENT);
	}
	return table;
}

uint64_t group_stream_bytes(const struct job_spec *spec)
{
	return table_at(spec, region_memory(NULL)).bytes;
}

static struct column rows_of(struct column column, uint64_t first, uint64_t count)
{
	return (struct column){(const char *)column.items + first * dtype_bytes(column.dtype),
			       column.dtype, count};
}

/* ---- Formulas: expressions of up to two columns, whose result is their last instruction ---- */

struct formula {
	struct node nodes[8];
	uint8_t node_count, input_count;
	struct column inputs[2]; /* one of a single row is repeated */
};

static uint8_t node_add(struct formula *formula, struct node node)
{
	formula->nodes[formula->node_count] = node;
	return formula->node_count++;
}

static uint8_t input_add(struct formula *formula, struct column column)
{
	formula->inputs[formula->input_count] = column;
	return node_add(formula, (struct node){FUNCTION_INPUT, column.dtype,
					       .source = (int8_t)formula->input_count++});
}

static uint8_t constant_add(struct formula *formula, enum dtype dtype, int value)
{
	struct node node = {FUNCTION_CONSTANT, dtype, .constant.integer = (uint64_t)value};
	if (value_kind_of(dtype) != VALUE_INTEGER)
		node.constant.parts[0] = value;
	return node_add(formula, node);
}

static uint8_t cast_add(struct formula *formula, uint8_t value, enum dtype dtype)
{
	if (formula->nodes[value].dtype == dtype)
		return value;
	return node_add(formula, (struct node){FUNCTION_CAST, dtype, .arguments = {value}});
}

static void replacement_add(struct formula *formula, uint8_t condition, int constant, uint8_t value)
{
	enum dtype dtype = formula->nodes[value].dtype;
	uint8_t other = constant_add(formula, dtype, constant);
	node_add(formula,
		 (struct node){FUNCTION_WHERE, dtype, .arguments = {condition, other, value}});
}

static void formula_emit(struct builder *builder, const struct formula *formula, struct column out)
{
	const struct layout line = {.ndim = 1, .count = out.count, .shape = {out.count}},
			    one = {.ndim = 1, .count = 1, .shape = {1}};
	const struct expression expression = {
		formula->node_count, 1, {formula->node_count - 1}, formula->nodes};
	struct binding binding = {
		&expression, &line, .targets = {{out.items, out.dtype, &line, NULL}},
		.target_count = 1, .first_position = builder->spec->options.part_start};
	for (unsigned i = 0; i < formula->input_count; i++) {
		const struct column *in = &formula->inputs[i];
		binding.inputs[i] =
			(struct view){in->items, in->dtype, in->count == 1 ? &one : &line, NULL};
	}
	emit_map(builder, &binding);
}

static struct formula formula_of_column(struct column column)
{
	struct formula formula = {0};
	input_add(&formula, column);
	return formula;
}

static struct formula formula_of_constant(enum dtype dtype, int value)
{
	struct formula formula = {0};
	constant_add(&formula, dtype, value);
	return formula;
}

static const struct formula positions = {{{FUNCTION_POSITION, .dtype = DTYPE_INT64}},
					 .node_count = 1};

/* ---- Merging ---- */

/* The table's rows of a column, and after them what the formula gives for the part's items. */
static struct column rows_join(const struct merger *merger, struct column kept,
			       const struct formula *own)
{
	struct builder *builder = merger->builder;
	struct column joined = column_take(builder, kept.dtype, merger->earlier + merger->own);
	emit_copy(builder, kept.items, (char *)joined.items,
		  merger->earlier * dtype_bytes(kept.dtype));
	formula_emit(builder, own, rows_of(joined, merger->earlier, merger->own));
	return joined;
}

static void rows_pick(const struct merger *merger, struct column from, struct column at,
		      struct column through, struct column to)
{
	emit_pick(merger->builder,
		  (struct pick_step){PICK_ITEMS, .at = at, .through = through,
				     .out_bytes = dtype_bytes(from.dtype)},
		  from.items, (void *)to.items);
}

static struct column rows_sort(const struct merger *merger, struct column kept,
			       const struct formula *own)
{
	struct column sorted = column_take(merger->builder, kept.dtype, merger->order.count);
	uint64_t mark = builder_mark(merger->builder);
	rows_pick(merger, rows_join(merger, kept, own), merger->order, (struct column){0}, sorted);
	builder_give_back(merger->builder, mark);
	return sorted;
}

static int neutral_value(enum reduction reduction)
{
	return reduction == REDUCE_PROD || reduction == REDUCE_ALL;
}

static void spare_rows_fill(const struct merger *merger, struct column kept, struct formula with)
{
	uint64_t groups = merger->starts.count;
	formula_emit(merger->builder, &with, rows_of(kept, groups, kept.count - groups));
}

static void last_row_repeat(const struct merger *merger, struct column kept)
{
	spare_rows_fill(merger, kept,
			formula_of_column(rows_of(kept, merger->starts.count - 1, 1)));
}

static void runs_fold(const struct merger *merger, struct column sorted, enum reduction reduction,
		      struct column out)
{
	struct column starts = merger->starts;
	bool skips = merger->reducer.skip_nan && reduction_picks_item(reduction);
	builder_lower_inner(
		merger->builder,
		&(struct inner_job){
			OP_REDUCE,
			{.reduction = reduction, .skip_nan = skips},
			.operands = {sorted, [ROLE_SEGMENTS] = rows_of(starts, 0, starts.count + 1),
				     [ROLE_OUT] = rows_of(out, 0, starts.count)}});
}

static void column_accumulate(const struct merger *merger, struct column kept, struct formula own,
			      enum reduction reduction)
{
	if (!kept.dtype)
		return;
	uint64_t mark = builder_mark(merger->builder);
	runs_fold(merger, rows_sort(merger, kept, &own), reduction, kept);
	spare_rows_fill(merger, kept, formula_of_constant(kept.dtype, neutral_value(reduction)));
	builder_give_back(merger->builder, mark);
}

/* A NaN is replaced here, because one that a sum of infinities gives must not be skipped later. */
static struct formula terms_formula(const struct merger *merger)
{
	struct formula formula = formula_of_column(merger->values);
	uint8_t term = cast_add(&formula, cast_add(&formula, 0, merger->reducer.out_dtype),
				merger->table.folds.dtype);
	if (merger->reducer.skip_nan)
		replacement_add(
			&formula,
			node_add(&formula, (struct node){FUNCTION_ISNAN, .dtype = DTYPE_BOOL}),
			neutral_value(merger->reducer.reduction), term);
	return formula;
}

static struct formula numbers_formula(const struct merger *merger)
{
	if (!merger->reducer.skip_nan)
		return formula_of_constant(DTYPE_INT64, 1);
	/* Only a NaN differs from itself. */
	struct formula formula = formula_of_column(merger->values);
	cast_add(&formula, node_add(&formula, (struct node){FUNCTION_EQUAL, .dtype = DTYPE_BOOL}),
		 DTYPE_INT64);
	return formula;
}

/* The table's rows come first in their runs, so ties still go to the earlier item. */
static void places_merge(const struct merger *merger, struct column sorted)
{
	struct builder *builder = merger->builder;
	struct column places = rows_of(merger->table.places, 0, merger->starts.count);
	struct column joined = rows_join(merger, places, &positions);
	struct column chosen = column_take(builder, DTYPE_INT64, places.count),
		      found = column_take(builder, DTYPE_INT64, places.count);
	runs_fold(merger, sorted, merger->reducer.reduction, chosen);
	emit_pick(builder,
		  (struct pick_step){PICK_CHOSEN, .at = merger->starts, .through = merger->order,
				     .out_bytes = sizeof(int64_t)},
		  chosen.items, (void *)chosen.items);
	builder_lower_inner(
		builder,
		&(struct inner_job){
			OP_GATHER,
			{.mode = GATHER_CLIP},
			.operands = {joined, [ROLE_INDICES] = chosen, [ROLE_OUT] = found}});

	struct formula formula = formula_of_column(chosen);
	uint8_t zero = constant_add(&formula, DTYPE_INT64, 0);
	uint8_t is_missing = node_add(
		&formula, (struct node){FUNCTION_LESS, DTYPE_BOOL, .arguments = {0, zero}});
	replacement_add(&formula, is_missing, -1, input_add(&formula, found));
	formula_emit(builder, &formula, places);
}

static void extremes_merge(const struct merger *merger)
{
	struct column kept = merger->table.folds;
	struct formula own = formula_of_column(merger->values);
	struct column sorted = rows_sort(merger, kept, &own);
	if (merger->table.places.dtype)
		places_merge(merger, sorted);
	runs_fold(merger, sorted,
		  reduction_seeks_least(merger->reducer.reduction) ? REDUCE_MIN : REDUCE_MAX, kept);
	last_row_repeat(merger, kept);
}

static void table_merge(const struct merger *merger, const struct key_columns *keys)
{
	const struct table *table = &merger->table;
	for (unsigned i = 0; keys_have_column(keys, i); i++) {
		rows_pick(merger, key_column(keys, i), merger->starts, merger->order,
			  table->keys[i]);
		last_row_repeat(merger, table->keys[i]);
	}
	uint64_t mark = builder_mark(merger->builder);
	if (table->firsts.dtype)
		rows_pick(merger, rows_join(merger, table->firsts, &positions), merger->starts,
			  merger->order, table->firsts);
	builder_give_back(merger->builder, mark);
	column_accumulate(merger, table->sizes, formula_of_constant(DTYPE_INT64, 1), REDUCE_SUM);
	column_accumulate(merger, table->numbers, numbers_formula(merger), REDUCE_SUM);
	enum reduction reduction = merger->reducer.reduction;
	if (reduction_picks_item(reduction))
		extremes_merge(merger);
	else if (table->folds.dtype)
		column_accumulate(merger, table->folds, terms_formula(merger),
				  reduction == REDUCE_MEAN ? REDUCE_SUM : reduction);
}

/* ---- Results ---- */

static void result_write(const struct merger *merger, enum role role, struct formula formula)
{
	struct column out = builder_column(merger->builder, role);
	if (!out.dtype)
		return;
	cast_add(&formula, formula.node_count - 1, out.dtype);
	formula_emit(merger->builder, &formula, rows_of(out, 0, merger->starts.count));
}

static struct formula folds_formula(const struct table *table)
{
	if (table->places.dtype || !table->folds.dtype)
		return formula_of_column(table->places.dtype ? table->places : table->numbers);
	struct formula formula = formula_of_column(table->folds);
	if (table->numbers.dtype) {
		enum dtype dtype = table->folds.dtype;
		uint8_t divisor = cast_add(&formula, input_add(&formula, table->numbers), dtype);
		node_add(&formula,
			 (struct node){FUNCTION_DIVIDE, dtype, .arguments = {0, divisor}});
	}
	return formula;
}

static void results_write(const struct merger *merger)
{
	const struct table *table = &merger->table;
	for (unsigned i = 0; i < job_output_count(merger->builder->spec); i++)
		result_write(merger, output_role(i), formula_of_column(table->keys[i]));
	result_write(merger, ROLE_INDICES_OUT, formula_of_column(table->firsts));
	result_write(merger, ROLE_COUNTS_OUT, formula_of_column(table->sizes));
	result_write(merger, ROLE_VALUES_OUT, folds_formula(table));
}

/* Returns how many groups there are, or 0 if the steps that need to know are not being built. */
static uint64_t groups_count(struct builder *builder, const char *count, uint64_t most)
{
	/* A piece's downloads come after all its kernels, so a kernel gives the host its count. */
	if (builder_is_in_pieces(builder)) {
		emit_pick(builder,
			  (struct pick_step){PICK_POSITIONS, .at = {count, DTYPE_UINT64, 1},
					     .out_bytes = sizeof(uint64_t)},
			  NULL, builder->placement.count);
		count = (const char *)builder->placement.count;
	}
	builder_await_count(builder, count);
	if (!builder->program)
		return most;
	return builder->at.chunk > builder->first_chunk
		       ? 0
		       : builder->work->jobs[builder->at.job]->kept_groups;
}

void group_part_lower(struct builder *builder)
{
	const struct job_spec *spec = builder->spec;
	char *stream = region_memory(builder->job->stream);
	struct merger merger = {builder,
				table_at(spec, stream),
				job_reducer(spec),
				builder_column(builder, ROLE_VALUES),
				.earlier = spec->stream.is_new ? 0 : spec->options.out_length,
				.own = builder_layout(builder, ROLE_IN)->count};
	/* No later job may find stale memory there, whatever its dtypes. */
	if (spec->stream.is_new)
		emit_zero(builder, stream, merger.table.bytes);

	struct key_columns keys = {.count = merger.earlier + merger.own};
	for (unsigned i = 0; i < COUNT_OF(keys.items) && merger.table.keys[i].dtype; i++) {
		struct formula own = formula_of_column(builder_column(builder, key_role(i)));
		keys.items[i] = rows_join(&merger, merger.table.keys[i], &own).items;
		keys.dtypes[i] = merger.table.keys[i].dtype;
	}
	merger.order = column_take(builder, DTYPE_INT64, keys.count);
	uint64_t mark = builder_mark(builder);
	emit_keys_order(builder, &keys, (char *)merger.order.items);
	builder_give_back(builder, mark);
	merger.order = positions_narrow(builder, merger.order);

	struct step runs;
	uint64_t most = min_u64(spec->options.out_length, keys.count);
	uint64_t groups =
		groups_count(builder, runs_count(builder, &keys, merger.order, &runs), most);
	if (!groups)
		return;
	merger.starts = runs_number(builder, runs, groups, NULL);
	/* Fewer groups than were measured may take another kernel, which needs a little more. */
	if (!builder->program)
		builder_take(builder, keys.count * sizeof(uint64_t));
	table_merge(&merger, &keys);
	if (!job_has_next_part(spec))
		results_write(&merger);
}
