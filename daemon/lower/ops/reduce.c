/* The steps of reduce.
 *
 * Items are taken in the order of memory. If the folded axes are then not neighbours, the longest
 * run of them is folded first, and later stages fold the partial results. The stream of a reduce in
 * parts keeps a partial result for each line. */
#include "daemon/items/reduction.h"
#include "daemon/lower/family.h"
#include "daemon/lower/ops/reduce_axes.h"
#include "proto/job/domain.h"

/* Broadcasting can make far more work than memory holds, and only between steps can it be
 * cancelled. */
#define MAX_STEP_ITEMS ((uint64_t)1 << 30)

/* Where a slab is several steps, each has at least this many of its lines, if there are so many. */
#define LEAST_STEP_COLUMNS 4096

static struct reducer job_reducer(const struct job_spec *spec)
{
	return reducer_for(&spec->options, job_result_dtype(spec, 0),
			   job_layout(spec, ROLE_OUT)->dtype);
}

static uint64_t operand_bytes(const struct job_spec *spec)
{
	uint64_t bytes = 0;
	FOR_EACH_ROLE(role, spec->roles) {
		bytes += job_layout(spec, role)->bytes;
	}
	return bytes;
}

/* ---- Cutting one stage into steps ---- */

static uint64_t most_items_of(const struct step *step)
{
	return step->evaluation ? min_u64(evaluation_step_items(step->evaluation), MAX_STEP_ITEMS)
				: MAX_STEP_ITEMS;
}

static struct step step_from_result(struct step step, uint64_t result)
{
	const struct reducer *reducer = &step.reduce.reducer;
	step.out = (char *)step.out + result * (step.reduce.leaves_partials
							? partial_bytes(reducer)
							: dtype_bytes(reducer->out_dtype));
	if (step.reduce.earlier)
		step.reduce.earlier =
			(const char *)step.reduce.earlier + result * partial_bytes(reducer);
	return step;
}

/* Folds some lines of one slab, a stretch of their rows at a time. */
static void rows_emit(struct builder *builder, const struct step *whole, char *carried)
{
	uint64_t length = whole->reduce.lines.length;
	uint64_t rows = most_items_of(whole) / whole->reduce.lines.inner;
	for (uint64_t row = 0; row < length; row = builder_next_part(builder, row, rows, length)) {
		struct step step = *whole;
		step.reduce.lines.length = min_u64(rows, length - row);
		step.reduce.first_item += row * step.reduce.pitch;
		step.reduce.first_position += row * step.reduce.position_stride;
		if (row)
			step.reduce.earlier = carried;
		if (row + rows < length) {
			step.out = carried;
			step.reduce.leaves_partials = true;
		}
		if (builder_begin_chunk(builder))
			builder_emit_with_scratch(builder, step);
	}
}

static void slab_emit(struct builder *builder, const struct step *slab)
{
	struct lines lines = slab->reduce.lines;
	uint64_t columns = max_u64(most_items_of(slab) / lines.length, LEAST_STEP_COLUMNS);
	uint64_t mark = builder_mark(builder);
	char *carried = builder_take(builder, min_u64(lines.inner, LEAST_STEP_COLUMNS) *
						      partial_bytes(&slab->reduce.reducer));
	for (uint64_t column = 0; column < lines.inner;
	     column = builder_next_part(builder, column, columns, lines.inner)) {
		struct step step = step_from_result(*slab, column);
		step.reduce.first_item += column;
		step.reduce.lines.inner = min_u64(columns, lines.inner - column);
		rows_emit(builder, &step, carried);
	}
	builder_give_back(builder, mark);
}

static void stage_emit(struct builder *builder, const struct step *stage)
{
	struct lines lines = stage->reduce.lines;
	uint64_t slab_items = lines.length * lines.inner;
	uint64_t slab_results = reduce_result_count(&stage->reduce) / lines.outer;
	uint64_t slabs = max_u64(most_items_of(stage) / max_u64(slab_items, slab_results), 1);
	for (uint64_t slab = 0; slab < lines.outer;
	     slab = builder_next_part(builder, slab, slabs, lines.outer)) {
		struct step step = step_from_result(*stage, slab * slab_results);
		step.reduce.first_item = slab * slab_items;
		step.reduce.lines.outer = min_u64(slabs, lines.outer - slab);
		if (slab_items > most_items_of(stage) && !step.reduce.segments.count)
			slab_emit(builder, &step);
		else if (builder_begin_chunk(builder))
			builder_emit_with_scratch(builder, step);
	}
}

/* ---- Stages ---- */

/* An input that the evaluation only reads in order, or NULL. */
static const void *packed_input(const struct evaluation *evaluation)
{
	const struct node *result = evaluation_result(evaluation, 0);
	if (result->function != FUNCTION_INPUT || evaluation->ndim > 1)
		return NULL;
	const int64_t *view = evaluation_view(evaluation, (uint8_t)result->source);
	bool is_packed = evaluation->count == 1 || view[1] == dtype_bytes(result->dtype);
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	return is_packed ? (const void *)(intptr_t)view[0] : NULL;
}

/* Gives the first stage its items. Few are evaluated beforehand, as a batch needs them to be. */
static void items_bind(struct builder *builder, const struct binding *binding,
		       union evaluation_room *room, struct step *step)
{
	const struct layout *domain = binding->domain;
	if (!domain->count)
		return;
	const struct evaluation *evaluation = evaluation_make(room, binding);
	step->in = packed_input(evaluation);
	if (step->in)
		return;
	if (domain->count > BATCH_ITEMS) {
		step->evaluation = evaluation;
		return;
	}
	int64_t strides[MAX_DIMS], stride = dtype_bytes(domain->dtype);
	for (uint32_t i = domain->ndim; i-- > 0;) {
		strides[binding->axis_order[i]] = stride;
		stride *= (int64_t)domain->shape[binding->axis_order[i]];
	}
	struct binding map = *binding;
	step->in = builder_take(builder, domain->bytes);
	map.targets[0] = (struct view){step->in, domain->dtype, domain, strides};
	map.target_count = 1;
	emit_map(builder, &map);
}

static void axes_arrange(const struct job_spec *spec, const struct binding *binding,
			 const struct reducer *reducer, struct axes *ret_axes)
{
	bool keeps_positions = reduction_gives_position(reducer->reduction);
	struct axis_set over = spec->options.over;
	bool has_flat_segments = job_has(spec, ROLE_SEGMENTS) && !(over.from_start | over.from_end);
	axes_list(spec, binding->domain, ret_axes);
	/* A stream's lines keep one order, however each part lies in memory. */
	if (binding->domain->count > BATCH_ITEMS && !job_is_part(spec) && !has_flat_segments) {
		axes_follow_memory(ret_axes, binding, job_input_count(spec));
		struct lines lines =
			axes_lines(ret_axes, axes_longest_run(ret_axes, keeps_positions));
		/* Further stages pay only if their items are far fewer. */
		if (lines.outer * lines.inner * partial_bytes(reducer) <= operand_bytes(spec) / 2)
			return;
	}
	axes_gather_folded(ret_axes, keeps_positions);
}

/* Gives the step the next run of axes, and takes that out of them. */
static void stage_prepare(struct step *step, struct axes *axes)
{
	struct reduce_step *reduce = &step->reduce;
	struct axis_run run =
		axes_longest_run(axes, reduction_gives_position(reduce->reducer.reduction));
	reduce->lines = axes_lines(axes, run);
	reduce->pitch = reduce->lines.inner;
	reduce->position_stride = run.begin < run.end ? axes->at[run.end - 1].position_stride : 1;
	axes_fold(axes, run, &reduce->segments);
}

/* Emits a stage that leaves partials, and makes those the step's items. */
static void partials_emit(struct builder *builder, struct step *step, char *partials)
{
	step->out = partials;
	step->reduce.leaves_partials = true;
	stage_emit(builder, step);
	*step = (struct step){.kind = STEP_REDUCE,
			      .in = partials,
			      .reduce = {step->reduce.reducer, .takes_partials = true,
					 .most_scratch_bytes = step->reduce.most_scratch_bytes}};
}

/* ---- Results ---- */

/* Whether a line of NaNs fails the job, which must then leave `out` as it was. */
static bool positions_may_be_missing(const struct reducer *reducer)
{
	return reducer->skip_nan && reduction_gives_position(reducer->reduction);
}

/* How many results follow one of a segment before one of the next segment does. */
static uint64_t results_a_segment(const struct job_spec *spec, const struct layout *domain)
{
	uint32_t folded = job_reduced_axes(spec, domain->ndim);
	return folded ? lines_along(domain, 31 - __builtin_clz(folded)).inner : 1;
}

/* Emits the last stage, whose results have these axes. */
static void results_emit(struct builder *builder, struct step *step, const struct axes *axes,
			 const struct layout *domain)
{
	const struct layout *layout = builder_layout(builder, ROLE_OUT);
	char *out = builder->operands[ROLE_OUT];
	/* A group has written other outputs by now, and keeps the -1. */
	bool is_checked = positions_may_be_missing(&step->reduce.reducer) && !builder->is_inner;
	/* A piece's download does not wait for the verdict, so its `out` must be written anyway. */
	bool is_held = is_checked && !builder_is_in_pieces(builder);
	char *ordered = is_held ? builder_take(builder, layout->bytes) : out;
	step->out = axes_are_in_c_order(axes) ? ordered : builder_take(builder, layout->bytes);
	stage_emit(builder, step);
	if (!axes_are_in_c_order(axes)) {
		struct layout shape;
		int64_t strides[MAX_DIMS];
		axes_view(axes, layout->dtype, &shape, strides);
		emit_map(builder,
			 &(struct binding){.domain = &shape,
					   .inputs = {{step->out, layout->dtype, &shape, strides}},
					   .targets = {{ordered, layout->dtype, &shape, NULL}},
					   .target_count = 1});
	}
	if (!is_checked)
		return;
	struct check_step check = {CHECK_FOUND_POSITIONS,
				   .checked = {ordered, layout->dtype, layout->count}};
	builder_emit_checking(builder, (struct step){.kind = STEP_CHECK, .check = check}, ROLE_OUT,
			      check.kind, results_a_segment(builder->spec, domain));
	emit_copy(builder, ordered, out, layout->bytes);
}

static void lower_reduce(struct builder *builder)
{
	const struct job_spec *spec = builder->spec;
	struct layout domain;
	job_domain(spec, &domain);
	uint64_t length = job_folded_length(spec, &domain);
	/* What all pieces share is checked before the first. */
	bool checks = !builder_is_in_pieces(builder);
	if (checks)
		emit_check(builder, ROLE_SEGMENTS, CHECK_SEGMENTS, length);
	if (!builder_layout(builder, ROLE_OUT)->count && !job_is_part(spec))
		return;
	struct step step = {
		.kind = STEP_REDUCE,
		.reduce = {job_reducer(spec), .segments = builder_column(builder, ROLE_SEGMENTS),
			   .first_position = spec->options.part_start,
			   .most_scratch_bytes = min_u64(operand_bytes(spec), INT32_MAX)}};
	const struct reducer reducer = step.reduce.reducer;
	if (checks && reduction_picks_item(reducer.reduction))
		emit_check(builder, ROLE_SEGMENTS, CHECK_FILLED_SEGMENTS, length);

	struct binding binding;
	struct axes axes;
	uint8_t order[MAX_DIMS];
	union evaluation_room room;
	job_bind(builder, &domain, &binding);
	axes_arrange(spec, &binding, &reducer, &axes);
	axes_order(&axes, domain.ndim, order);
	binding.axis_order = order;
	items_bind(builder, &binding, &room, &step);

	for (stage_prepare(&step, &axes); axes_have_folded(&axes); stage_prepare(&step, &axes)) {
		uint64_t bytes = reduce_result_count(&step.reduce) * partial_bytes(&reducer);
		partials_emit(builder, &step, builder_take(builder, bytes));
	}
	/* Even the last part writes its stream, so that no later job can read stale memory there.
	 */
	if (job_is_part(spec)) {
		char *kept = region_memory(builder->job->stream);
		step.reduce.earlier = spec->stream.is_new ? NULL : kept;
		partials_emit(builder, &step, kept);
		if (job_has_next_part(spec))
			return;
		stage_prepare(&step, &axes);
	}
	results_emit(builder, &step, &axes, &domain);
}

static bool reduce_fits_batch(const struct job_spec *spec, const struct lowering *lowering)
{
	(void)lowering;
	struct layout domain;
	job_domain(spec, &domain);
	return domain.count <= BATCH_ITEMS;
}

static uint64_t reduce_stream_bytes(const struct job_spec *spec)
{
	struct layout domain;
	struct reducer reducer = job_reducer(spec);
	job_domain(spec, &domain);
	return domain.count / job_folded_length(spec, &domain) * partial_bytes(&reducer);
}

/* A GPU has kernels for the common kinds of partial, further ones for those of the commonest
 * floats, and one for all the rest. */
static void warm_reduce(struct warmer *warmer)
{
	static const struct {
		enum reduction reduction;
		enum dtype dtype;
	} kinds[] = {{REDUCE_COUNT, DTYPE_FLOAT32}, {REDUCE_SUM, DTYPE_FLOAT32},
		     {REDUCE_SUM, DTYPE_FLOAT64},   {REDUCE_MAX, DTYPE_FLOAT32},
		     {REDUCE_VAR, DTYPE_FLOAT32},   {REDUCE_PROD, DTYPE_FLOAT32},
		     {REDUCE_SUM, DTYPE_FLOAT16},   {REDUCE_MEAN, DTYPE_INT8},
		     {REDUCE_MAX, DTYPE_INT8},      {REDUCE_VAR, DTYPE_INT8}};
	/* The CPU has one function for them all. */
	bool has_kernels = warmer->backend->large_copy_bytes;
	for (size_t i = 0; has_kernels && i < COUNT_OF(kinds); i++) {
		struct operand in = zero_items(kinds[i].dtype, BATCH_ITEMS + 1);
		WARM(warmer, .op = OP_REDUCE, .options.reduction = kinds[i].reduction,
		     .operands = {in});
		WARM(warmer, .op = OP_REDUCE, .options.reduction = kinds[i].reduction,
		     .operands = {in, [ROLE_SEGMENTS] = one_segment(warmer, BATCH_ITEMS + 1)});
	}
	const struct node nodes[] = {{FUNCTION_INPUT, .dtype = DTYPE_FLOAT32},
				     {FUNCTION_MULTIPLY, .dtype = DTYPE_FLOAT32}};
	WARM(warmer, .op = OP_REDUCE, .operands = {zero_items(DTYPE_FLOAT32, FEW_ITEMS)});
	WARM(warmer, .op = OP_REDUCE, .operands = {zero_items(DTYPE_FLOAT32, BATCH_ITEMS + 1)},
	     .expression = &(struct expression){COUNT_OF(nodes), 1, {1}, nodes});
}

DEFINE_FAMILY(reduce, .fits_batch = reduce_fits_batch, .unpacked_roles = inputs_read_with_strides,
	      .stream_bytes = reduce_stream_bytes);
