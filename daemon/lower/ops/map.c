/* The steps of a map. */
#include "daemon/lower/evaluate.h"
#include "daemon/lower/family.h"
#include "proto/job/domain.h"

void emit_map(struct builder *builder, const struct binding *binding)
{
	if (binding->domain->count == 0)
		return;
	union evaluation_room room;
	builder_emit_with_scratch(builder,
				  (struct step){.kind = STEP_MAP,
						.out = (char *)binding->targets[0].items,
						.evaluation = evaluation_make(&room, binding),
						.map = {0, binding->domain->count}});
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
	role_set roles = resident_input_roles(job);
	FOR_EACH_ROLE(role, job->spec.roles & ROLES_OUTPUTS) {
		const struct operand *out = job_operand(&job->spec, role);
		if (operand_is_resident(out) && layout_same_shape(&out->layout, &domain) &&
		    !output_is_an_input(job, role))
			roles |= ROLES_OF(role);
	}
	return roles;
}

const struct family map_family = {.unpacked_roles = map_unpacked_roles, .lower = lower_map};
