/* Appending steps, with the marks that time them and the stages that group them. */
#include "daemon/lower/builder.h"

#include <assert.h>

#include "daemon/engine/plan_cache.h"
#include "daemon/log.h"

/* Launching blocks once the driver's queue is full, and the engine has other jobs to serve. */
#define MAX_STAGE_STEPS 256

char *region_memory(const struct region *region)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	return region && region->memory ? region->memory : (char *)(uintptr_t)DEVICE_ALIGNMENT;
}

struct column builder_column(const struct builder *builder, enum role role)
{
	const struct layout *layout = builder_layout(builder, role);
	return (struct column){builder->operands[role], layout->dtype, layout->count};
}

char *builder_take(struct builder *builder, uint64_t bytes)
{
	char *memory = builder->workspace + builder->taken_bytes;
	builder->taken_bytes =
		min_u64(builder->taken_bytes + round_up(bytes, DEVICE_ALIGNMENT), MAX_DEMAND_BYTES);
	builder->peak_bytes = max_u64(builder->peak_bytes, builder->taken_bytes);
	return memory;
}

uint64_t builder_mark(const struct builder *builder)
{
	return builder->taken_bytes;
}

void builder_give_back(struct builder *builder, uint64_t mark)
{
	builder->taken_bytes = mark;
}

static void program_append(struct program *program, struct step step)
{
	program->steps = must_have(
		array_make_room(program->steps, program->count, &program->capacity, sizeof step));
	program->steps[program->count++] = step;
}

static void mark_append(struct builder *builder, unsigned mark, enum phase phase)
{
	builder->stage.last_mark = mark;
	builder->stage.phase_after[mark] = phase;
	program_append(builder->program, (struct step){.kind = STEP_MARK, .mark = mark});
}

void builder_end_stage(struct builder *builder)
{
	struct program *program = builder->program;
	if (!program || !builder->stage_is_open)
		return;
	mark_append(builder, builder->stage.last_mark + 1, PHASE_NONE);
	builder->stage.end = program->count;
	program->stages =
		must_have(array_make_room(program->stages, program->stage_count,
					  &program->stage_capacity, sizeof *program->stages));
	program->stages[program->stage_count++] = builder->stage;
	builder->stage =
		(struct stage){.first_mark = 1, .output_touched = builder->stage.output_touched};
	builder->stage_is_open = false;
}

static bool lies_within(const void *pointer, const void *begin, uint64_t bytes)
{
	return (uintptr_t)pointer - (uintptr_t)begin < bytes;
}

/* Whether the step writes where the client can see it even if the work fails. */
static bool touches_output(const struct builder *builder, const struct step *step)
{
	for (enum role role = ROLE_OUT; role < ROLE_COUNT; role++) {
		const struct operand *out = &builder->spec->operands[role];
		const struct region *region = builder->job->regions[role];
		if ((out->place == PLACE_BUFFER || out->place == PLACE_ARRAY) &&
		    lies_within(step->out, region->memory, region->bytes))
			return true;
	}
	return false;
}

void builder_emit(struct builder *builder, struct step step)
{
	if (!builder->program)
		return;
	struct stage *stage = &builder->stage;
	enum phase phase = step.kind == STEP_UPLOAD     ? PHASE_H2D
			   : step.kind == STEP_DOWNLOAD ? PHASE_D2H
							: PHASE_KERNEL;
	bool new_phase = !builder->stage_is_open || phase != stage->phase_after[stage->last_mark];
	/* Fetching a result for the reply harms nothing, so it need not wait for a check's verdict.
	 */
	bool must_wait = stage->check.present &&
			 !lies_within(step.out, builder->mailbox->out, MAX_INLINE_BYTES);
	const struct program *program = builder->program;
	size_t first_step =
		program->stage_count ? program->stages[program->stage_count - 1].end : 0;
	if (must_wait || program->count - first_step >= MAX_STAGE_STEPS ||
	    (new_phase && stage->last_mark + 2 >= MAX_MARKS))
		builder_end_stage(builder);

	if (!builder->stage_is_open)
		mark_append(builder, stage->first_mark, phase);
	else if (new_phase)
		mark_append(builder, stage->last_mark + 1, phase);
	builder->stage_is_open = true;
	stage->job = builder->job_index;
	stage->output_touched |= touches_output(builder, &step);
	program_append(builder->program, step);
}

void builder_emit_with_scratch(struct builder *builder, struct step step)
{
	uint64_t mark = builder_mark(builder);
	step.scratch_bytes = builder->backend->scratch_bytes(&step);
	step.scratch = builder_take(builder, step.scratch_bytes);
	builder_emit(builder, step);
	builder_give_back(builder, mark);
}

void builder_emit_checking(struct builder *builder, struct step step, enum role role,
			   enum check_kind kind, uint64_t bound)
{
	if (!builder->program)
		return;
	step.fault = &builder->mailbox->fault;
	builder_emit(builder, step);
	builder->stage.check = (struct stage_check){true, builder->job_index, role, kind, bound};
}

struct backend_plan builder_plan(struct builder *builder, struct plan_key key)
{
	for (size_t i = 0; i < builder->work->plan_count; i++)
		if (plan_key_equal(&builder->work->plans[i]->key, &key))
			return builder->work->plans[i]->made;
	assert(!builder->program);
	struct plan_keys *missing = builder->missing_plans;
	for (size_t i = 0; i < missing->count; i++)
		if (plan_key_equal(&missing->items[i], &key))
			return (struct backend_plan){0};
	missing->items = must_have(
		array_make_room(missing->items, missing->count, &missing->capacity, sizeof key));
	missing->items[missing->count++] = key;
	return (struct backend_plan){0};
}

void emit_copy(struct builder *builder, const char *in, char *out, uint64_t bytes)
{
	if (bytes && in != out)
		builder_emit(
			builder,
			(struct step){.kind = STEP_COPY, .in = in, .out = out, .bytes = bytes});
}

void emit_zero(struct builder *builder, char *out, uint64_t bytes)
{
	if (bytes)
		builder_emit(builder, (struct step){.kind = STEP_ZERO, .out = out, .bytes = bytes});
}

void emit_check(struct builder *builder, enum role role, enum check_kind kind, uint64_t bound)
{
	struct check_step check = {kind, builder_column(builder, role),
				   builder_column(builder, ROLE_SEGMENTS), bound};
	if (check.checked.count)
		builder_emit_checking(builder, (struct step){.kind = STEP_CHECK, .check = check},
				      role, kind, bound);
}

static bool lines_are_rows(struct lines lines)
{
	return lines.inner == 1 || lines.length == 1;
}

char *rows_for_lines(struct builder *builder, char *out, struct lines lines, enum dtype dtype)
{
	return lines_are_rows(lines)
		       ? out
		       : builder_take(builder, lines.outer * lines.length * lines.inner *
						       dtype_bytes(dtype));
}

static void emit_transpose(struct builder *builder, const char *in, char *out, struct lines lines,
			   enum dtype dtype)
{
	if (!lines_are_rows(lines))
		builder_emit(builder, (struct step){.kind = STEP_TRANSPOSE,
						    .in = in,
						    .out = out,
						    .transpose = {lines, dtype_bytes(dtype)}});
}

char *lines_as_rows(struct builder *builder, char *in, struct lines lines, enum dtype dtype)
{
	char *rows = rows_for_lines(builder, in, lines, dtype);
	emit_transpose(builder, in, rows, lines, dtype);
	return rows;
}

void rows_to_lines(struct builder *builder, const char *rows, char *out, struct lines lines,
		   enum dtype dtype)
{
	emit_transpose(builder, rows, out, (struct lines){lines.outer, lines.inner, lines.length},
		       dtype);
}
