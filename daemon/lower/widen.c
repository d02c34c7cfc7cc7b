/* Running a family that has no steps for the 16-bit floats: it is given its job in float32, between
 * a cast of `in` and one of `out`. What a stream carries therefore keeps float32's precision. */
#include "daemon/lower/evaluate.h"
#include "daemon/lower/family.h"

role_set job_widened_roles(const struct job_spec *spec)
{
	role_set roles = 0;
	FOR_EACH_ROLE(role, family_of(spec->op)->widens_halves ? IN_OUT : 0) {
		if (dtype_is_half(job_layout(spec, role)->dtype))
			roles |= ROLES_OF(role);
	}
	return roles;
}

const struct job_spec *job_widen(struct roomy_job *room, const struct job_spec *spec)
{
	role_set roles = job_widened_roles(spec);
	if (!roles)
		return spec;
	struct job_spec *wide = job_copy(room, spec);
	FOR_EACH_ROLE(role, roles) {
		struct layout *layout = &job_operand(wide, role)->layout;
		layout->dtype = DTYPE_FLOAT32;
		layout->bytes = layout->count * sizeof(float);
	}
	return wide;
}

void lower_widened(struct builder *builder)
{
	const struct job_spec *spec = builder->spec;
	struct roomy_job room;
	const struct job_spec *wide = job_widen(&room, spec);
	role_set roles = job_widened_roles(spec);
	char **operands = builder->operands, *out = operands[ROLE_OUT];
	if (roles & HAS(IN)) {
		struct column in = builder_column(builder, ROLE_IN);
		operands[ROLE_IN] = builder_take(builder, job_layout(wide, ROLE_IN)->bytes);
		emit_cast(builder, in, operands[ROLE_IN], DTYPE_FLOAT32);
	}
	if (roles & HAS(OUT))
		operands[ROLE_OUT] = builder_take(builder, job_layout(wide, ROLE_OUT)->bytes +
								   job_held_back_bytes(wide));

	builder->spec = wide;
	family_of(spec->op)->lower(builder);
	struct column result = builder_column(builder, ROLE_OUT);
	builder->spec = spec;

	if (roles & HAS(OUT)) {
		emit_cast(builder, result, out, job_layout(spec, ROLE_OUT)->dtype);
		operands[ROLE_OUT] = out;
	}
}
