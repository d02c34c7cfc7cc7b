/* The steps of a map. */
#include "daemon/lower/evaluate.h"
#include "daemon/lower/family.h"
#include "proto/job/counted.h"
#include "proto/job/domain.h"

void emit_map(struct builder *builder, const struct binding *binding)
{
	if (binding->domain->count == 0)
		return;
	union evaluation_room room;
	struct step step = {.kind = STEP_MAP,
			    .out = (char *)binding->targets[0].items,
			    .evaluation = evaluation_make(&room, binding)};
	uint64_t count = binding->domain->count, most = evaluation_step_items(step.evaluation);
	for (uint64_t first = 0; first < count; first += most) {
		step.map = (struct map_step){first, min_u64(count - first, most)};
		if (first == 0 || builder_begin_chunk(builder))
			builder_emit_with_scratch(builder, step);
		if (builder_needs_only_sizes(builder))
			break;
	}
}

void emit_cast(struct builder *builder, struct column in, char *out, enum dtype dtype)
{
	const struct node nodes[] = {{FUNCTION_INPUT, .dtype = in.dtype},
				     {FUNCTION_CAST, .dtype = dtype}};
	const struct layout line = {.ndim = 1, .count = in.count, .shape = {in.count}};
	emit_map(builder,
		 &(struct binding){&(struct expression){COUNT_OF(nodes), 1, {1}, nodes}, &line,
				   .inputs = {{in.items, in.dtype, &line, NULL}},
				   .targets = {{out, dtype, &line, NULL}}, .target_count = 1});
}

static void lower_map(struct builder *builder)
{
	struct layout domain;
	struct binding binding;
	job_domain(builder->spec, &domain);
	job_bind(builder, &domain, &binding);
	binding.target_count = job_output_count(builder->spec);
	for (unsigned i = 0; i < binding.target_count; i++) {
		enum role role = output_role(i);
		const struct operand *out = job_operand(builder->spec, role);
		bool has_strides = out->is_strided && builder->unpacked_roles & ROLES_OF(role);
		binding.targets[i] = (struct view){builder->operands[role], out->layout.dtype,
						   &domain, has_strides ? out->strides : NULL};
	}
	emit_map(builder, &binding);
}

static role_set map_unpacked_roles(const struct job *job)
{
	if (!job_is_strided(&job->spec))
		return 0;
	struct layout domain;
	job_domain(&job->spec, &domain);
	role_set roles = inputs_read_with_strides(job);
	FOR_EACH_ROLE(role, job->spec.roles & ROLES_OUTPUTS) {
		const struct operand *out = job_operand(&job->spec, role);
		if (operand_is_resident(out) && layout_same_shape(&out->layout, &domain) &&
		    !output_is_an_input(job, role))
			roles |= ROLES_OF(role);
	}
	return roles;
}

/* An `in` that must be uploaded goes where `out` is, so it needs that many bytes, and no other
 * input may lie there. */
static bool map_runs_in_place(const struct builder *builder)
{
	const struct job_spec *spec = builder->spec;
	const struct operand *in = job_operand(spec, ROLE_IN), *out = job_operand(spec, ROLE_OUT);
	if (job_output_count(spec) > 1 || job_is_strided(spec))
		return false;
	/* A count of 1 would repeat an input, which is then read after `out` has replaced it. */
	if (job_follows_count(spec) && job_input_count(spec) > 1)
		return false;
	return operand_is_resident(in) ||
	       (in->layout.count == out->layout.count && in->layout.bytes == out->layout.bytes &&
		!out->is_counted && !(inputs_replaced(builder->job) & ROLES_MORE_IN));
}

/* A GPU has one interpreter, and a further kernel that brings it a long expression. */
static void warm_map(struct warmer *warmer)
{
	struct node nodes[MAX_INSTRUCTIONS] = {{FUNCTION_INPUT, .dtype = DTYPE_FLOAT32}};
	for (unsigned i = 1; i < MAX_INSTRUCTIONS; i++)
		nodes[i] = (struct node){FUNCTION_ADD, DTYPE_FLOAT32, .arguments = {i - 1}};
	const struct expression longest = {MAX_INSTRUCTIONS, 1, {MAX_INSTRUCTIONS - 1}, nodes};
	struct operand in = zero_items(DTYPE_FLOAT32, FEW_ITEMS);
	WARM(warmer, .op = OP_MAP, .expression = &longest, .operands = {in});
	warmer->hints.runs_whole = false;
	WARM(warmer, .op = OP_MAP, .expression = &longest, .operands = {in});
}

DEFINE_FAMILY(map, .runs_in_place = map_runs_in_place, .unpacked_roles = map_unpacked_roles);
