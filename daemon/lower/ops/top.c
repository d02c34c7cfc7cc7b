/* The steps of top and quantile.
 *
 * The backend selects the items that are wanted without sorting the rest. Where most are wanted,
 * and in batches, all items are sorted instead, and the results picked from them. */
#include "daemon/items/ranks.h"
#include "daemon/lower/evaluate.h"
#include "daemon/lower/family.h"
#include "proto/job/counted.h"

/* Returns the sorted rows, or their argsort. */
static void *rows_sort(struct builder *builder, const void *rows, struct sort_step sort)
{
	unsigned item_bytes = sort.indices ? sizeof(int64_t) : dtype_bytes(sort.dtype);
	char *sorted = builder_take(builder, sort.rows * sort.columns * item_bytes);
	builder_emit_with_scratch(
		builder, (struct step){.kind = STEP_SORT, .in = rows, .out = sorted, .sort = sort});
	return sorted;
}

/* A counted input goes one way whatever its length, since its memory was measured for that way. */
static bool can_select(const struct builder *builder, uint64_t columns)
{
	const struct operand *in = job_operand(builder->spec, ROLE_IN);
	uint64_t most_columns =
		in->is_counted ? in->capacity_bytes / dtype_bytes(in->layout.dtype) : columns;
	return !builder_is_batched(builder) && most_columns <= MAX_SELECTION_COLUMNS;
}

/* Selects the best of each row in the order of their columns, and aims the step at those. */
static void winners_select(struct builder *builder, struct step *step)
{
	uint64_t count = step->top.rows * step->top.k;
	struct step selection = *step;
	selection.out = builder_take(builder, count * dtype_bytes(step->top.dtype));
	if (step->top.indices_out)
		selection.top.indices_out =
			(int64_t *)builder_take(builder, count * sizeof(int64_t));
	builder_emit_with_scratch(builder, selection);
	step->in = selection.out;
	step->top.indices = selection.top.indices_out;
	step->top.columns = step->top.k;
}

static void top_emit(struct builder *builder, struct step step)
{
	const struct top_step *top = &step.top;
	if (can_select(builder, top->columns)) {
		if (top->kth || top->k <= MAX_ORDERED_TOP) {
			builder_emit_with_scratch(builder, step);
			return;
		}
		if (top->k <= top->columns / 2 || job_follows_count(builder->spec))
			winners_select(builder, &step);
	}
	step.kind = STEP_TOP_PICK;
	struct sort_step sort = {top->dtype, top->rows, top->columns, top->largest,
				 .indices = top->indices_out};
	if (sort.indices)
		step.top.order = rows_sort(builder, step.in, sort);
	else
		step.in = rows_sort(builder, step.in, sort);
	builder_emit(builder, step);
}

static void top_lower(struct builder *builder, struct lines lines, enum dtype dtype)
{
	const struct job_options *options = &builder->spec->options;
	struct top_step top = {dtype,
			       .largest = !options->smallest,
			       .kth = options->kth,
			       .rows = lines.outer * lines.inner,
			       .columns = lines.length,
			       .k = min_u64(options->k, lines.length)};
	struct lines results = {lines.outer, top_width(&top), lines.inner};
	char *out = builder->operands[ROLE_OUT], *indices_out = builder->operands[ROLE_INDICES_OUT];
	bool has_indices = job_has(builder->spec, ROLE_INDICES_OUT);
	char *out_rows = rows_for_lines(builder, out, results, dtype);
	if (has_indices)
		top.indices_out =
			(int64_t *)rows_for_lines(builder, indices_out, results, DTYPE_INT64);
	char *rows = lines_as_rows(builder, builder->operands[ROLE_IN], lines, dtype);
	top_emit(builder, (struct step){.kind = STEP_TOP, .in = rows, .out = out_rows, .top = top});
	rows_to_lines(builder, out_rows, out, results, dtype);
	if (has_indices)
		rows_to_lines(builder, (char *)top.indices_out, indices_out, results, DTYPE_INT64);
}

/* In rows of these lengths each q costs a good part of a sort: 210 us for 2^26 float32 in rows of
 * 1,000 (H200). */
#define LEAST_MIDDLING_COLUMNS 513
#define MOST_MIDDLING_COLUMNS 65536
#define MOST_MIDDLING_QUANTILES 3

static uint64_t most_selected_quantiles(const struct builder *builder, uint64_t columns)
{
	bool is_middling = columns >= LEAST_MIDDLING_COLUMNS && columns <= MOST_MIDDLING_COLUMNS;
	return is_middling && !job_follows_count(builder->spec) ? MOST_MIDDLING_QUANTILES
								: MAX_SELECTED_QUANTILES;
}

/* The stream of a line in parts keeps the positions of the best k items so far, and then those. */
static uint64_t top_stream_bytes(const struct job_spec *spec)
{
	return round_up(spec->options.k * sizeof(int64_t), DEVICE_ALIGNMENT) +
	       spec->options.k * dtype_bytes(job_layout(spec, ROLE_IN)->dtype);
}

/* Writes the best k of a line, or all of a shorter one, and their positions in it. */
static void best_emit(struct builder *builder, struct column line, char *out, char *positions)
{
	const struct job_options *options = &builder->spec->options;
	uint64_t mark = builder_mark(builder);
	struct top_step top = {line.dtype,
			       .largest = !options->smallest,
			       .rows = 1,
			       .columns = line.count,
			       .k = min_u64(options->k, line.count),
			       .indices_out = (int64_t *)positions};
	top_emit(builder,
		 (struct step){.kind = STEP_TOP, .in = line.items, .out = out, .top = top});
	builder_give_back(builder, mark);
}

static void positions_shift(struct builder *builder, const char *in, char *out, uint64_t count)
{
	/* Along an axis of length 1, an index is a constant. */
	static const struct node nodes[] = {{FUNCTION_INPUT, .dtype = DTYPE_INT64},
					    {FUNCTION_INDEX, .dtype = DTYPE_INT64},
					    {FUNCTION_ADD, DTYPE_INT64, .arguments = {0, 1}}};
	const struct layout row = {.ndim = 2, .count = count, .shape = {1, count}};
	emit_map(builder,
		 &(struct binding){
			 &(struct expression){COUNT_OF(nodes), 1, {2}, nodes}, &row,
			 .inputs = {{in, DTYPE_INT64, &row, NULL}},
			 .targets = {{out, DTYPE_INT64, &row, NULL}}, .target_count = 1,
			 .first_index = {1, {(int64_t)builder->spec->options.part_start}}});
}

/* The part's best go after those that were kept, so ties still go to the earlier item. */
static void top_part_lower(struct builder *builder)
{
	const struct job_spec *spec = builder->spec;
	struct column in = builder_column(builder, ROLE_IN);
	uint64_t k = spec->options.k, item_bytes = dtype_bytes(in.dtype);
	uint64_t earlier = spec->stream.is_new ? 0 : k, own = min_u64(k, in.count);
	char *kept_positions = region_memory(builder->job->stream);
	char *kept = kept_positions + round_up(k * sizeof(int64_t), DEVICE_ALIGNMENT);
	char *items = builder_take(builder, 2 * k * item_bytes);
	char *positions = builder_take(builder, 2 * k * sizeof(int64_t));
	char *order = builder_take(builder, k * sizeof(int64_t));
	emit_copy(builder, kept, items, earlier * item_bytes);
	emit_copy(builder, kept_positions, positions, earlier * sizeof(int64_t));
	best_emit(builder, in, items + earlier * item_bytes, order);
	positions_shift(builder, order, positions + earlier * sizeof(int64_t), own);
	best_emit(builder, (struct column){items, in.dtype, earlier + own}, kept, order);
	builder_lower_inner(
		builder, &(struct inner_job){
				 OP_GATHER,
				 {.mode = GATHER_CLIP},
				 .operands = {[ROLE_IN] = {positions, DTYPE_INT64, earlier + own},
					      [ROLE_INDICES] = {order, DTYPE_INT64, k},
					      [ROLE_OUT] = {kept_positions, DTYPE_INT64, k}}});

	uint64_t count = builder_layout(builder, ROLE_OUT)->count;
	emit_copy(builder, kept + (k - count) * item_bytes, builder->operands[ROLE_OUT],
		  count * item_bytes);
	if (job_has(spec, ROLE_INDICES_OUT))
		emit_copy(builder, kept_positions + (k - count) * sizeof(int64_t),
			  builder->operands[ROLE_INDICES_OUT], count * sizeof(int64_t));
}

static void quantile_lower(struct builder *builder, struct lines lines, enum dtype dtype)
{
	const struct layout *q = builder_layout(builder, ROLE_Q);
	uint64_t rows = lines.outer * lines.inner;
	struct step step = {.kind = STEP_QUANTILE,
			    .in = lines_as_rows(builder, builder->operands[ROLE_IN], lines, dtype),
			    .out = builder->operands[ROLE_OUT],
			    .quantile = {dtype, builder->spec->options.skip_nan, q->ndim == 0, rows,
					 lines.length, (const double *)builder->operands[ROLE_Q],
					 q->count}};
	if (can_select(builder, lines.length) &&
	    q->count <= most_selected_quantiles(builder, lines.length)) {
		builder_emit_with_scratch(builder, step);
		return;
	}
	step.kind = STEP_QUANTILE_PICK;
	step.in = rows_sort(builder, step.in,
			    (struct sort_step){dtype, rows, .columns = lines.length});
	builder_emit(builder, step);
}

static void lower_top(struct builder *builder)
{
	if (job_is_part(builder->spec)) {
		top_part_lower(builder);
		return;
	}
	/* What all pieces share is checked before the first. */
	if (!builder_is_in_pieces(builder))
		emit_check(builder, ROLE_Q, CHECK_FRACTIONS, 0);
	if (builder_layout(builder, ROLE_OUT)->count == 0)
		return;
	struct lines lines = job_lines(builder->spec);
	enum dtype dtype = builder_layout(builder, ROLE_IN)->dtype;
	if (builder->spec->op == OP_TOP)
		top_lower(builder, lines, dtype);
	else
		quantile_lower(builder, lines, dtype);
}

static void keys_warm(struct warmer *warmer, enum dtype dtype)
{
	struct operand q = zero_items(DTYPE_FLOAT64, 1);
	/* Each length has kernels of its own. Only a GPU has some for the last. */
	const uint64_t lengths[] = {FEW_ITEMS, BATCH_ITEMS / 2, warmer->backend->large_sort_items};
	for (unsigned i = 0; i < COUNT_OF(lengths) && lengths[i]; i++) {
		struct operand in = zero_items(dtype, lengths[i]);
		WARM(warmer, .op = OP_TOP, .options.k = lengths[i] / 32, .operands = {in});
		WARM(warmer, .op = OP_QUANTILE, .operands = {in, [ROLE_Q] = q});
	}
	WARM(warmer, .op = OP_TOP, .options.k = 1,
	     .operands = {zero_items(dtype, BATCH_ITEMS / 2)});
}

static void warm_top(struct warmer *warmer)
{
	keys_warm(warmer, DTYPE_FLOAT32);
	keys_warm(warmer, DTYPE_FLOAT64);
	WARM(warmer, .op = OP_QUANTILE,
	     .operands = {
		     zero_items(DTYPE_FLOAT32, FEW_ITEMS), [ROLE_Q] = zero_items(
								   DTYPE_FLOAT64,
								   MAX_SELECTED_QUANTILES + 1)});
}

DEFINE_FAMILY(top, .stream_bytes = top_stream_bytes);
