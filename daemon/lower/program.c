/* The frame around every operation: bringing operands to the device, timing marks, delivery. */
#include <assert.h>
#include <string.h>

#include "daemon/engine/plan_cache.h"
#include "daemon/log.h"
#include "daemon/lower/builder.h"

/* While measuring there is no memory yet. This stands in for it and is never read or written. */
// NOLINTNEXTLINE(performance-no-int-to-ptr)
#define PLACEHOLDER ((char *)(uintptr_t)DEVICE_ALIGNMENT)

char *builder_take(struct builder *builder, uint64_t bytes)
{
	char *memory = builder->workspace + builder->needs.workspace_bytes;
	builder->needs.workspace_bytes += round_up(bytes, DEVICE_ALIGNMENT);
	return memory;
}

static void program_append(struct program *program, struct step step)
{
	if (program->count == program->capacity) {
		program->capacity = program->capacity ? 2 * program->capacity : 64;
		program->steps = must_have(
			reallocarray(program->steps, program->capacity, sizeof *program->steps));
	}
	program->steps[program->count++] = step;
}

static void program_enter_phase(struct program *program, enum phase phase)
{
	unsigned marks = program->mark_count;
	if (phase == (marks ? program->phase_after[marks - 1] : PHASE_NONE))
		return;
	assert(marks < MAX_MARKS);
	program->phase_after[program->mark_count++] = phase;
	program_append(program, (struct step){.kind = STEP_MARK, .mark = marks});
}

void builder_emit(struct builder *builder, struct step step)
{
	if (!builder->program)
		return;
	enum phase phase = step.kind == STEP_UPLOAD     ? PHASE_H2D
			   : step.kind == STEP_DOWNLOAD ? PHASE_D2H
							: PHASE_KERNEL;
	program_enter_phase(builder->program, phase);
	program_append(builder->program, step);
}

struct backend_plan builder_plan(struct builder *builder, struct plan_key key)
{
	for (unsigned i = 0; i < builder->work->plan_count; i++)
		if (plan_key_equal(&builder->work->plans[i]->key, &key))
			return builder->work->plans[i]->made;
	assert(!builder->program);
	builder->needs.plan_missing = true;
	builder->needs.plan = key;
	return (struct backend_plan){0};
}

static bool is_resident(const struct operand *operand)
{
	return operand->place == PLACE_ARRAY || operand->place == PLACE_NEW_ARRAY;
}

static char *resident_memory(const struct builder *builder, enum role role)
{
	char *memory = builder->work->regions[role]->memory;
	return (memory ? memory : PLACEHOLDER) + builder->spec->operands[role].offset;
}

static char *mailbox_slot(const struct builder *builder, enum role role)
{
	if (role_is_output(role))
		return builder->mailbox->out;
	char *slot = builder->mailbox->in;
	for (enum role earlier = 0; earlier < role; earlier++)
		if (builder->spec->operands[earlier].place == PLACE_INLINE)
			slot += builder_layout(builder, earlier)->bytes;
	return slot;
}

/* Moves a host operand to `device` if it is an input, and from there if it is an output. */
static void transfer(struct builder *builder, enum role role, char *device)
{
	const struct operand *operand = &builder->spec->operands[role];
	uint64_t bytes = operand->layout.bytes;
	if (!builder->program || bytes == 0)
		return;
	bool down = role_is_output(role), is_inline = operand->place == PLACE_INLINE;
	char *host = is_inline ? mailbox_slot(builder, role)
			       : builder->work->regions[role]->memory + operand->offset;
	if (is_inline && !down)
		memcpy(host, operand->data, bytes);
	builder_emit(builder, (struct step){.kind = down ? STEP_DOWNLOAD : STEP_UPLOAD,
					    .in = down ? device : host,
					    .out = down ? host : device,
					    .bytes = bytes});
}

static bool runs_in_place(const struct job_spec *spec)
{
	return (spec->op == OP_COPY || spec->op == OP_SCAN) &&
	       spec->operands[ROLE_IN].layout.bytes == spec->operands[ROLE_OUT].layout.bytes;
}

static bool output_is_an_input(const struct builder *builder)
{
	const struct operand *operands = builder->spec->operands;
	for (enum role role = 0; !role_is_output(role); role++)
		if (builder->work->regions[role] == builder->work->regions[ROLE_OUT] &&
		    operands[role].offset == operands[ROLE_OUT].offset)
			return true;
	return false;
}

static void place_operands(struct builder *builder)
{
	const struct job_spec *spec = builder->spec;
	bool in_place = runs_in_place(spec);
	char **out = &builder->operands[ROLE_OUT];
	if (is_resident(&spec->operands[ROLE_OUT]) && (in_place || !output_is_an_input(builder)))
		*out = resident_memory(builder, ROLE_OUT);
	else if (spec->op == OP_COPY && is_resident(&spec->operands[ROLE_IN]))
		*out = resident_memory(builder, ROLE_IN);
	else
		*out = builder_take(builder, builder_layout(builder, ROLE_OUT)->bytes);

	for (enum role role = 0; !role_is_output(role); role++) {
		const struct operand *operand = &spec->operands[role];
		if (is_resident(operand)) {
			builder->operands[role] = resident_memory(builder, role);
		} else if (operand->place != PLACE_NONE) {
			builder->operands[role] =
				role == ROLE_IN && in_place
					? *out
					: builder_take(builder, operand->layout.bytes);
			transfer(builder, role, builder->operands[role]);
		}
	}
}

static void deliver(struct builder *builder)
{
	const struct operand *out = &builder->spec->operands[ROLE_OUT];
	char *result = builder->operands[ROLE_OUT];
	if (!is_resident(out))
		transfer(builder, ROLE_OUT, result);
	else if (result != resident_memory(builder, ROLE_OUT))
		builder_emit(builder, (struct step){.kind = STEP_COPY,
						    .in = result,
						    .out = resident_memory(builder, ROLE_OUT),
						    .bytes = out->layout.bytes});
}

/* A fault must not cost the client what its output held, which may be the job's own input. So
 * delivery waits for the check, unless the result goes to the reply or was written directly. */
static void guard_output(struct builder *builder)
{
	struct program *program = builder->program;
	const struct operand *out = &builder->spec->operands[ROLE_OUT];
	if (!program || !program->can_fault || out->place == PLACE_INLINE)
		return;
	program->fault_spoils_output =
		is_resident(out) &&
		builder->operands[ROLE_OUT] == resident_memory(builder, ROLE_OUT);
	program_enter_phase(program, PHASE_NONE);
	program->checkpoint = program->count;
}

static void lower_job(struct builder *builder)
{
	if (builder_layout(builder, ROLE_OUT)->count == 0)
		return;
	place_operands(builder);
	lower_operation(builder);
	guard_output(builder);
	deliver(builder);
}

struct program_needs program_measure(const struct work *work, const struct backend *backend)
{
	struct builder builder = {
		.work = work, .spec = &work->spec, .backend = backend, .workspace = PLACEHOLDER};
	lower_job(&builder);
	return builder.needs;
}

void program_build(struct program *program, const struct work *work, const struct backend *backend,
		   void *workspace, struct mailbox *mailbox)
{
	*program = (struct program){.steps = program->steps, .capacity = program->capacity};
	struct builder builder = {.work = work,
				  .spec = &work->spec,
				  .backend = backend,
				  .program = program,
				  .mailbox = mailbox,
				  .workspace = workspace ? workspace : PLACEHOLDER};
	lower_job(&builder);
	assert(builder.needs.workspace_bytes == work->workspace_bytes);
	program_enter_phase(program, PHASE_NONE);
	if (!program->checkpoint)
		program->checkpoint = program->count;
}

void program_done(struct program *program)
{
	free(program->steps);
}
