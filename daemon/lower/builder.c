/* Appending steps, and finding the memory and the plans that they use. */
#include "daemon/lower/builder.h"

#include <assert.h>

#include "daemon/log.h"
#include "daemon/lower/family.h"
#include "proto/job/counted.h"
#include "proto/job/domain.h"

/* The chirp squares an index in 64 bits. */
#define MAX_GENERAL_LENGTH UINT32_MAX

char *region_memory(const struct region *region)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	return region && region->memory ? region->memory : (char *)(uintptr_t)DEVICE_ALIGNMENT;
}

struct column builder_column(const struct builder *builder, enum role role)
{
	if (!(builder->spec->roles & ROLES_OF(role)))
		return (struct column){0};
	const struct layout *layout = builder_layout(builder, role);
	return (struct column){builder->operands[role], layout->dtype, layout->count};
}

char *builder_take(struct builder *builder, uint64_t bytes)
{
	char *memory = builder->placement.workspace + builder->taken_bytes;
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

static bool lies_within(uintptr_t address, const struct region *region)
{
	return address - (uintptr_t)region->memory < region->bytes;
}

static bool step_writes_in(const struct step *step, const struct region *region)
{
	const void *further = NULL;
	if (step->kind == STEP_TOP || step->kind == STEP_TOP_PICK)
		further = step->top.indices_out;
	else if (step->kind == STEP_PAIR_SORT)
		further = step->sort.keys_out;
	bool writes = lies_within((uintptr_t)step->out, region) ||
		      lies_within((uintptr_t)further, region);
	const struct evaluation *evaluation = step->evaluation;
	for (unsigned i = 0; evaluation && i < evaluation->target_count; i++)
		writes |= lies_within(*evaluation_view(evaluation, evaluation->source_count + i),
				      region);
	return writes;
}

/* Whether the step writes where the client can see it even if the work fails. The builder's own job
 * may be an inner one, so this asks the client's. */
static bool touches_output(const struct builder *builder, const struct step *step)
{
	const struct job_spec *spec = &builder->work->jobs[builder->at.job]->spec;
	FOR_EACH_ROLE(role, spec->roles & ROLES_OUTPUTS) {
		const struct operand *out = job_operand(spec, role);
		if (out->region && (out->place == PLACE_BUFFER || out->place == PLACE_ARRAY) &&
		    step_writes_in(step, out->region))
			return true;
	}
	return false;
}

static bool keeps_steps(const struct builder *builder)
{
	return builder->program && !builder->program->has_more &&
	       builder->at.chunk >= builder->first_chunk;
}

bool builder_section_ends(struct builder *builder)
{
	struct program *program = builder->program;
	if (!program || builder_is_batched(builder))
		return false;
	if (!program->has_more && program->count >= builder->lowering->backend->queue_steps) {
		program->has_more = true;
		program->next = builder->at;
	}
	return program->has_more;
}

bool builder_begin_chunk(struct builder *builder)
{
	builder->at.chunk++;
	return !builder_section_ends(builder) && builder->at.chunk >= builder->first_chunk;
}

uint64_t builder_next_part(const struct builder *builder, uint64_t at, uint64_t stride,
			   uint64_t end)
{
	if (builder->program && builder->program->has_more)
		return end;
	return builder_needs_only_sizes(builder) ? max_u64(at + stride, (end - 1) / stride * stride)
						 : at + stride;
}

void builder_await_count(struct builder *builder, const char *count)
{
	struct program *program = builder->program;
	if (count != (const char *)builder->placement.count)
		emit_transfer(builder, STEP_DOWNLOAD, count, (char *)builder->placement.count,
			      sizeof(uint64_t));
	builder->at.chunk++;
	const struct job *job = builder->job;
	if (program && !program->has_more && !job->has_count &&
	    builder->at.chunk > builder->first_chunk) {
		program->has_more = program->ends_at_count = true;
		program->next = builder->at;
	}
}

void builder_keep_rows(struct builder *builder, struct column is_kept)
{
	uint64_t rows = is_kept.count;
	char *tallies = builder_take(builder, rows * sizeof(uint64_t));
	builder_emit_with_scratch(builder, (struct step){.kind = STEP_SCAN,
							 .in = is_kept.items,
							 .out = tallies,
							 .scan = {DTYPE_BOOL, DTYPE_INT64, rows}});
	emit_transfer(builder, STEP_DOWNLOAD, tallies + (rows - 1) * sizeof(uint64_t),
		      (char *)builder->placement.count, sizeof(uint64_t));
	builder->tallies = (struct column){tallies, DTYPE_INT64, rows};
}

void builder_lower_inner(struct builder *builder, const struct inner_job *inner)
{
	struct roomy_job room;
	struct job job = {.spec = *job_begin(&room, inner->op)};
	job.spec.options = inner->options;
	job.spec.expression = inner->expression;
	struct builder nested = *builder;
	nested.job = &job;
	nested.spec = &job.spec;
	nested.unpacked_roles = 0;
	nested.is_inner = true;
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct column *column = &inner->operands[role];
		nested.operands[role] = (char *)column->items;
		if (!column->dtype)
			continue;
		struct operand *operand = job_add(&job.spec, role);
		operand->place = PLACE_TEMPORARY;
		operand->has_shape = true;
		operand->layout = (struct layout){column->dtype,
						  1,
						  column->count,
						  column->count * dtype_bytes(column->dtype),
						  {column->count}};
	}
	family_of(inner->op)->lower(&nested);
	builder->peak_bytes = nested.peak_bytes;
	builder->steps = nested.steps;
	builder->evaluation_bytes = nested.evaluation_bytes;
	builder->at = nested.at;
}

struct builder builder_for_trial(const struct builder *builder)
{
	struct builder trial = *builder;
	trial.program = NULL;
	trial.taken_bytes = trial.peak_bytes = 0;
	return trial;
}

/* A step is measured for its input's capacity, but with fewer items it may take another kernel,
 * which needs a little more. */
static uint64_t counted_slack_bytes(const struct builder *builder, uint64_t scratch_bytes)
{
	if (builder->program || !job_follows_count(builder->spec))
		return 0;
	uint64_t items = max_u64(builder_layout(builder, ROLE_IN)->count,
				 builder_layout(builder, ROLE_INDICES)->count);
	if (op_has_trait(builder->spec->op, EVALUATES)) {
		struct layout domain;
		job_domain(builder->spec, &domain);
		items = domain.count;
	}
	return scratch_bytes / 8 + min_u64(32 * items, 2 * MIB);
}

void builder_emit(struct builder *builder, struct step step)
{
	struct program *program = builder->program;
	assert(!builder_is_batched(builder) || step_has_trait(step.kind, IN_BATCHES));
	builder->steps++;
	uint32_t evaluation_bytes = step.evaluation ? step.evaluation->bytes : 0;
	builder->evaluation_bytes += step.evaluation ? batch_room_bytes(step.evaluation) : 0;
	if (!keeps_steps(builder))
		return;
	if (step.evaluation)
		step.evaluation = memcpy(must_have(malloc(evaluation_bytes)), step.evaluation,
					 evaluation_bytes);
	step.number = program->count;
	program->items = must_have(array_make_room(program->items, program->count,
						   &program->capacity, sizeof *program->items));
	struct instruction *instruction = &program->items[program->count++];
	instruction->step = step;
	instruction->job = builder->at.job;
	instruction->touches_output = touches_output(builder, &step);
	instruction->check.present = false;
}

void builder_emit_with_scratch(struct builder *builder, struct step step)
{
	uint64_t mark = builder_mark(builder);
	step.scratch_bytes =
		builder->lowering->backend->scratch_bytes(&step, builder_is_batched(builder));
	step.scratch = builder_take(
		builder, step.scratch_bytes + counted_slack_bytes(builder, step.scratch_bytes));
	builder_emit(builder, step);
	builder_give_back(builder, mark);
}

bool builder_allows_optional_scratch(const struct builder *builder)
{
	const struct work *work = builder->work;
	/* Pieces and counted inputs are measured at one size, and may need more at a smaller. */
	return work->sizing.route == ROUTE_WHOLE && !job_follows_count(builder->spec) &&
	       !work->forgoes_optional_scratch && !work->is_short_of_memory;
}

void builder_offer_scratch(struct builder *builder, struct step *step)
{
	struct work *work = builder->work;
	if (!builder_allows_optional_scratch(builder))
		return;
	uint64_t mark = builder_mark(builder);
	step->scratch_bytes = builder->lowering->backend->scratch_bytes(step, false);
	step->scratch = builder_take(builder, step->scratch_bytes);
	work->sizing.has_optional_scratch |= step->scratch_bytes > 0;
	builder_give_back(builder, mark);
}

bool builder_takes_shortcut(const struct builder *builder, const struct step *step)
{
	const struct backend *backend = builder->lowering->backend;
	return !builder_is_batched(builder) && backend->takes_shortcut &&
	       backend->takes_shortcut(step);
}

void builder_emit_checking(struct builder *builder, struct step step, enum role role,
			   enum check_kind kind, uint64_t bound)
{
	builder_emit(builder, step);
	if (keeps_steps(builder))
		builder->program->items[builder->program->count - 1].check = (struct check_note){
			true, role, kind, bound,
			kind == CHECK_INDICES ? builder->spec->options.part_start : 0};
}

static void missing_plan_note(struct sizing *sizing, struct plan_key key, bool needed)
{
	sizing->lacks_plan |= needed;
	for (size_t i = 0; i < sizing->missing_count; i++) {
		if (plan_key_equal(&sizing->missing_plans[i].key, &key)) {
			sizing->missing_plans[i].needed |= needed;
			return;
		}
	}
	sizing->missing_plans = must_have(
		array_make_room(sizing->missing_plans, sizing->missing_count,
				&sizing->missing_capacity, sizeof *sizing->missing_plans));
	sizing->missing_plans[sizing->missing_count++] = (struct missing_plan){key, needed};
}

/* The plan that the work holds, or else the cache's, which it then holds. NULL if there is none. */
static const struct plan *plan_hold(struct builder *builder, const struct plan_key *key)
{
	struct work *work = builder->work;
	for (size_t i = 0; i < work->plan_count; i++)
		if (plan_key_equal(&work->plans[i]->key, key))
			return work->plans[i];
	/* A plan that came after the work was measured would need other memory. */
	struct plan *plan =
		builder->program ? NULL : plan_cache_find(builder->lowering->plans, key);
	if (!plan)
		return NULL;
	work->plans = must_have(array_make_room(work->plans, work->plan_count, &work->plan_capacity,
						sizeof(struct plan *)));
	work->plans[work->plan_count++] = plan;
	plan->users++;
	return plan;
}

struct backend_plan builder_plan(struct builder *builder, struct plan_key key)
{
	struct work *work = builder->work;
	enum general_fft general = builder->lowering->general_fft;
	bool needed = general == GENERAL_FFT_NEVER || work->is_short_of_memory ||
		      builder->spec->options.wait_for_plan || key.length > MAX_GENERAL_LENGTH;
	if (builder_is_batched(builder) || work->hints.uses_no_plan ||
	    (general == GENERAL_FFT_ALWAYS && !needed))
		return (struct backend_plan){0};
	const struct plan *plan = plan_hold(builder, &key);
	if (!plan && !builder->program)
		missing_plan_note(&work->sizing, key, needed);
	return plan ? plan->made : (struct backend_plan){0};
}

bool builder_allows_optional_plan(const struct builder *builder)
{
	return builder->lowering->general_fft == GENERAL_FFT_UNTIL_PLANNED &&
	       !builder->spec->options.wait_for_plan && !builder->work->hints.uses_no_plan &&
	       builder_allows_optional_scratch(builder);
}

struct backend_plan builder_optional_plan(struct builder *builder, struct plan_key key)
{
	const struct plan *plan = plan_hold(builder, &key);
	if (plan)
		return plan->made;
	if (!builder->program && plan_cache_misses_again(builder->lowering->plans, &key))
		missing_plan_note(&builder->work->sizing, key, false);
	return (struct backend_plan){0};
}

void emit_copy(struct builder *builder, const char *in, char *out, uint64_t bytes)
{
	/* While measuring, arrays that are yet to be made all seem to be in one place. */
	if (bytes && (in != out || !builder->program))
		builder_emit(
			builder,
			(struct step){.kind = STEP_COPY, .in = in, .out = out, .bytes = bytes});
}

/* A large one is several steps, since the engine can turn to other work only between two. */
void emit_transfer(struct builder *builder, enum step_kind kind, const char *in, char *out,
		   uint64_t bytes)
{
	assert(!bytes || (in && out));
	uint64_t most_bytes = burst_weight(builder->lowering->backend) * TRANSFER_BYTES_PER_WEIGHT;
	for (uint64_t done = 0; done < bytes; done += most_bytes)
		builder_emit(builder, (struct step){.kind = kind,
						    .in = in + done,
						    .out = out + done,
						    .bytes = min_u64(bytes - done, most_bytes)});
}

void emit_zero(struct builder *builder, char *out, uint64_t bytes)
{
	if (bytes)
		builder_emit(builder, (struct step){.kind = STEP_ZERO, .out = out, .bytes = bytes});
}

void emit_check(struct builder *builder, enum role role, enum check_kind kind, uint64_t bound)
{
	if (!(builder->spec->roles & ROLES_OF(role)))
		return;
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
	if (lines_are_rows(lines))
		emit_copy(builder, rows, out,
			  lines.outer * lines.length * lines.inner * dtype_bytes(dtype));
	emit_transpose(builder, rows, out, (struct lines){lines.outer, lines.inner, lines.length},
		       dtype);
}
