/* The frame around every operation: bringing operands to the device, and delivering results. */
#include <assert.h>
#include <string.h>

#include "daemon/lower/builder.h"

static bool is_resident(const struct operand *operand)
{
	return operand->place == PLACE_ARRAY || operand->place == PLACE_NEW_ARRAY ||
	       operand->place == PLACE_TEMPORARY;
}

static char *resident_memory(const struct builder *builder, enum role role)
{
	return region_memory(builder->job->regions[role]) + builder->spec->operands[role].offset;
}

static char *host_memory(struct builder *builder, enum role role)
{
	const struct operand *operand = &builder->spec->operands[role];
	if (operand->place == PLACE_BUFFER)
		return builder->job->regions[role]->memory + operand->offset;

	bool is_output = role_is_output(role);
	uint64_t *used =
		is_output ? &builder->program->inline_result_bytes : &builder->inline_in_bytes;
	char *slot = (is_output ? builder->mailbox->out : builder->mailbox->in) + *used;
	*used += operand->layout.bytes;
	return is_output ? slot : memcpy(slot, operand->data, operand->layout.bytes);
}

/* Moves a host operand to its place on the device if it is an input, and from it if an output. */
static void transfer(struct builder *builder, enum role role)
{
	uint64_t bytes = builder_layout(builder, role)->bytes;
	if (!builder->program || bytes == 0)
		return;
	bool down = role_is_output(role);
	char *host = host_memory(builder, role), *device = builder->operands[role];
	builder_emit(builder, (struct step){.kind = down ? STEP_DOWNLOAD : STEP_UPLOAD,
					    .in = down ? device : host,
					    .out = down ? host : device,
					    .bytes = bytes});
}

/* A base is meant to be the output. */
static bool output_is_an_input(const struct builder *builder, enum role out)
{
	const struct operand *operands = builder->spec->operands;
	for (enum role role = 0; !role_is_output(role); role++)
		if (role != ROLE_BASE &&
		    builder->job->regions[role] == builder->job->regions[out] &&
		    operands[role].offset == operands[out].offset)
			return true;
	return false;
}

static char *output_place(struct builder *builder, enum role role, bool in_place)
{
	const struct job_spec *spec = builder->spec;
	if (is_resident(&spec->operands[role]) && (in_place || !output_is_an_input(builder, role)))
		return resident_memory(builder, role);
	if (spec->op == OP_COPY && is_resident(&spec->operands[ROLE_IN]))
		return resident_memory(builder, ROLE_IN);
	return builder_take(builder, builder_layout(builder, role)->bytes);
}

static void operands_place(struct builder *builder)
{
	const struct job_spec *spec = builder->spec;
	bool in_place = spec->op == OP_COPY || (spec->op == OP_SCAN && scan_runs_in_place(spec));
	memset(builder->operands, 0, sizeof builder->operands);
	for (enum role role = ROLE_OUT; role < ROLE_COUNT; role++)
		if (job_has(spec, role))
			builder->operands[role] = output_place(builder, role, in_place);

	for (enum role role = 0; !role_is_output(role); role++) {
		const struct operand *operand = &spec->operands[role];
		if (is_resident(operand)) {
			builder->operands[role] = resident_memory(builder, role);
		} else if (job_has(spec, role)) {
			builder->operands[role] =
				role == ROLE_IN && in_place
					? builder->operands[ROLE_OUT]
					: builder_take(builder, operand->layout.bytes);
			transfer(builder, role);
		}
	}
}

static void operation_lower(struct builder *builder)
{
	char *out = builder->operands[ROLE_OUT];
	uint64_t out_bytes = builder_layout(builder, ROLE_OUT)->bytes;
	enum op op = builder->spec->op;
	if (op == OP_ZEROS)
		emit_zero(builder, out, out_bytes);
	else if (op == OP_COPY)
		emit_copy(builder, builder->operands[ROLE_IN], out, out_bytes);
	else if (op == OP_SCAN)
		lower_scan(builder);
	else if (OPS_OF(op) & OPS_SORTS)
		lower_sort(builder);
	else if (op == OP_SEARCHSORTED)
		lower_searchsorted(builder);
	else if (op == OP_GATHER)
		lower_gather(builder);
	else if (OPS_OF(op) & OPS_INTERVALS)
		lower_interval(builder);
	else if (op == OP_SPECTRUM)
		lower_spectrum(builder);
	else
		lower_fft(builder);
}

static void outputs_deliver(struct builder *builder)
{
	for (enum role role = ROLE_OUT; role < ROLE_COUNT; role++) {
		const struct operand *out = &builder->spec->operands[role];
		if (is_resident(out))
			emit_copy(builder, builder->operands[role], resident_memory(builder, role),
				  out->layout.bytes);
		else
			transfer(builder, role);
	}
}

static void work_lower(struct builder *builder)
{
	const struct work *work = builder->work;
	for (size_t i = 0; i < work->temporaries.count; i++)
		work->temporaries.items[i]->memory =
			builder_take(builder, work->temporaries.items[i]->bytes);

	for (builder->job_index = 0; builder->job_index < work->job_count; builder->job_index++) {
		builder->job = &work->jobs[builder->job_index];
		builder->spec = &builder->job->spec;
		uint64_t mark = builder_mark(builder);
		operands_place(builder);
		operation_lower(builder);
		outputs_deliver(builder);
		builder_give_back(builder, mark);
		if (work->step_timing)
			builder_end_stage(builder);
	}
	builder_end_stage(builder);
}

uint64_t program_measure(const struct work *work, const struct backend *backend,
			 struct plan_keys *missing_plans)
{
	struct builder builder = {.work = work,
				  .backend = backend,
				  .workspace = region_memory(NULL),
				  .missing_plans = missing_plans};
	work_lower(&builder);
	return builder.peak_bytes;
}

void program_build(struct program *program, const struct work *work, const struct backend *backend,
		   void *workspace, struct mailbox *mailbox)
{
	program->count = program->stage_count = program->inline_result_bytes = 0;
	struct builder builder = {.work = work,
				  .backend = backend,
				  .program = program,
				  .mailbox = mailbox,
				  .workspace = workspace ? workspace : region_memory(NULL)};
	work_lower(&builder);
	assert(builder.peak_bytes == work->workspace_bytes);
}

void program_done(struct program *program)
{
	free(program->steps);
	free(program->stages);
}
