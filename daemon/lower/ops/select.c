/* The steps of select and nonzero. One pass writes the rows and counts them, so the host learns the
 * count only afterwards. Where a result that does not fit must leave its output as it was, a pass
 * before that one only counts. A batch instead maps every item to a row, and then keeps some. */
#include "daemon/lower/evaluate.h"
#include "daemon/lower/family.h"
#include "proto/job/domain.h"

/* The job's outputs, as rows. */
struct room {
	uint64_t capacity;
	bool is_visible; /* the client can see one of them even if the job fails */
	uint8_t cleared_targets;
};

static uint64_t row_bytes_of(const struct builder *builder, enum role role)
{
	const struct job_spec *spec = builder->spec;
	return dtype_bytes(job_layout(spec, role)->dtype) *
	       (spec->options.coordinates ? job_layout(spec, ROLE_IN)->ndim : 1);
}

static struct room room_find(struct builder *builder, uint64_t all_count)
{
	uint64_t row_bytes = row_bytes_of(builder, ROLE_OUT);
	uint64_t bytes = operand_capacity_bytes(job_operand(builder->spec, ROLE_OUT));
	struct room room = {.capacity = row_bytes ? bytes / row_bytes : 0};
	for (unsigned i = 0; i < job_output_count(builder->spec); i++) {
		enum role role = output_role(i);
		const struct operand *out = job_operand(builder->spec, role);
		if (output_is_an_input(builder->job, role))
			continue;
		room.is_visible |= out->place == PLACE_ARRAY;
		if (out->place != PLACE_NEW_ARRAY)
			continue;
		/* Clearing new memory in the same pass spares a launch after the count is known. */
		room.cleared_targets |= 1U << i;
		builder->cleared_roles |= ROLES_OF(role);
		uint64_t reached = min_u64(room.capacity, all_count) * row_bytes_of(builder, role);
		emit_zero(builder, builder->operands[role] + reached,
			  operand_capacity_bytes(out) - reached);
	}
	return room;
}

static bool must_count_first(const struct room *room, uint64_t all_count)
{
	return room->is_visible && room->capacity && room->capacity < all_count;
}

/* Emits a step for each part of the items. They hand their count on in two `running` ones by turns.
 */
static void pass_emit(struct builder *builder, struct step step, uint64_t *running, uint64_t *total)
{
	struct select_step *select = &step.select;
	uint64_t most = MAX_SELECT_ITEMS;
	if (step.evaluation)
		most = min_u64(most, evaluation_step_items(step.evaluation));
	for (; select->first < select->all_count; select->first += most) {
		select->count = min_u64(select->all_count - select->first, most);
		select->earlier = select->total;
		select->total = select->first + most < select->all_count
					? &running[select->first / most % 2]
					: total;
		if (select->first == 0 || builder_begin_chunk(builder))
			builder_emit_with_scratch(builder, step);
		if (builder_needs_only_sizes(builder))
			break;
	}
}

/* `counting` is the step that only counts, which is used if the room calls for it. */
static void passes_emit(struct builder *builder, const struct room *room, struct step counting,
			struct step writing)
{
	uint64_t all_count = writing.select.all_count;
	uint64_t *counts = (uint64_t *)builder_take(builder, 4 * sizeof *counts);
	uint64_t *needed = &counts[2], *total = &counts[3];
	if (all_count == 0)
		emit_zero(builder, (char *)total, sizeof *total);
	else if (builder->lowering->reaches_host)
		total = builder->placement.count;
	if (must_count_first(room, all_count)) {
		pass_emit(builder, counting, counts, needed);
		writing.select.needed = needed;
	}
	writing.select.capacity = room->capacity;
	writing.select.cleared_targets = room->cleared_targets;
	pass_emit(builder, room->capacity ? writing : counting, counts, total);
	builder_await_count(builder, (const char *)total);
}

/* The condition and the outputs may be more than one map can write. */
static void batched_selection_emit(struct builder *builder, struct binding binding)
{
	const struct expression *whole = binding.expression;
	struct expression part = *whole;
	binding.expression = &part;
	uint64_t rows = binding.domain->count;
	char *is_kept = builder_take(builder, rows);
	for (unsigned i = 0; i < whole->result_count; i++) {
		struct view target = {is_kept, DTYPE_BOOL, binding.domain, NULL};
		if (i > 0) {
			enum role role = output_role(i - 1);
			builder->operands[role] =
				builder_take(builder, rows * row_bytes_of(builder, role));
			target.items = builder->operands[role];
			target.dtype = builder_layout(builder, role)->dtype;
		}
		part.results[binding.target_count] = whole->results[i];
		binding.targets[binding.target_count++] = target;
		part.result_count = binding.target_count;
		if (binding.target_count == MAX_OUTPUTS || i + 1 == whole->result_count) {
			emit_map(builder, &binding);
			binding.target_count = 0;
		}
	}
	builder_keep_rows(builder, (struct column){is_kept, DTYPE_BOOL, rows});
}

static void selection_emit(struct builder *builder, const struct expression *expression)
{
	struct layout domain;
	struct binding binding;
	job_domain(builder->spec, &domain);
	job_bind(builder, &domain, &binding);
	binding.expression = expression;
	if (builder_is_batched(builder)) {
		batched_selection_emit(builder, binding);
		return;
	}
	struct room room = room_find(builder, domain.count);
	struct step counting = {.kind = STEP_SELECT, .select = {.all_count = domain.count}};
	struct step writing = counting;

	union evaluation_room counting_room, writing_room;
	if (!room.capacity || must_count_first(&room, domain.count)) {
		struct expression condition = *binding.expression;
		condition.result_count = 1;
		binding.expression = &condition;
		counting.evaluation = evaluation_make(&counting_room, &binding);
		binding.expression = expression;
	}
	const struct layout origin_only = {.count = 1};
	binding.target_count = job_output_count(builder->spec);
	for (unsigned i = 0; i < binding.target_count; i++)
		binding.targets[i] = (struct view){builder->operands[output_role(i)],
						   builder_layout(builder, output_role(i))->dtype,
						   &origin_only, NULL};
	writing.evaluation = evaluation_make(&writing_room, &binding);
	passes_emit(builder, &room, counting, writing);
}

static void lower_select(struct builder *builder)
{
	selection_emit(builder, builder->spec->expression);
}

static void positions_select(struct builder *builder)
{
	enum dtype dtype = builder_layout(builder, ROLE_IN)->dtype;
	const struct node nodes[] = {{FUNCTION_INPUT, .dtype = dtype},
				     {FUNCTION_CAST, .dtype = DTYPE_BOOL},
				     {FUNCTION_POSITION, .dtype = DTYPE_INT64}};
	selection_emit(builder,
		       &(struct expression){COUNT_OF(nodes), 2, {dtype != DTYPE_BOOL, 2}, nodes});
}

static void lower_nonzero(struct builder *builder)
{
	/* Only an expression's positions can count from elsewhere than 0, or be in a batch. */
	if (builder->spec->options.first_position || builder_is_batched(builder)) {
		positions_select(builder);
		return;
	}
	const struct layout *in = builder_layout(builder, ROLE_IN);
	struct room room = room_find(builder, in->count);
	struct step counting = {
		.kind = STEP_NONZERO,
		.in = builder->operands[ROLE_IN],
		.select = {.all_count = in->count,
			   .ndim = builder->spec->options.coordinates ? in->ndim : 1,
			   .dtype = in->dtype,
			   .shape = in->shape}};
	if (must_count_first(&room, in->count))
		counting.select.found =
			(uint32_t *)builder_take(builder, round_up(in->count, FOUND_RUN_ITEMS) / 8);
	struct step writing = counting;
	writing.out = builder->operands[ROLE_OUT];
	passes_emit(builder, &room, counting, writing);
}

/* Small inputs may broadcast to a large domain, and a position is no row of several coordinates. */
static bool selection_fits_batch(const struct job_spec *spec, const struct lowering *lowering)
{
	(void)lowering;
	struct layout domain;
	job_domain(spec, &domain);
	return domain.count && domain.count <= BATCH_ITEMS &&
	       (!spec->options.coordinates || domain.ndim == 1);
}

/* A condition that is an input needs no interpreter, and one that is computed does. */
static void warm_select(struct warmer *warmer)
{
	static const struct node nodes[] = {{FUNCTION_INPUT, .dtype = DTYPE_BOOL},
					    {FUNCTION_BITWISE_AND, .dtype = DTYPE_BOOL}};
	for (unsigned condition = 0; condition < COUNT_OF(nodes); condition++)
		WARM(warmer, .op = OP_SELECT,
		     .expression = &(struct expression){condition + 1, 2, {condition, 0}, nodes},
		     .operands = {zero_items(DTYPE_BOOL, FEW_ITEMS)});
}

/* The offsets of a segment are the only items at hand that are not all zero. */
static void warm_nonzero(struct warmer *warmer)
{
	struct operand in = zero_items(DTYPE_INT32, FEW_ITEMS);
	in.offset = one_segment(warmer, 1).offset;
	WARM(warmer, .op = OP_NONZERO, .operands = {in});
}

DEFINE_FAMILY(select, .fits_batch = selection_fits_batch,
	      .unpacked_roles = inputs_read_with_strides);
DEFINE_FAMILY(nonzero, .fits_batch = selection_fits_batch);
