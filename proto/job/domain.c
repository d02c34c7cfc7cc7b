/* Broadcasting, and sets of axes. */
#include "proto/job/domain.h"

#include <inttypes.h>

bool layout_broadcasts_to(const struct layout *from, const struct layout *to)
{
	if (from->ndim > to->ndim)
		return false;
	const uint64_t *last_axes = to->shape + to->ndim - from->ndim;
	for (uint32_t axis = 0; axis < from->ndim; axis++)
		if (from->shape[axis] != 1 && from->shape[axis] != last_axes[axis])
			return false;
	return true;
}

static void domain_widen(struct layout *domain, const struct layout *input)
{
	if (input->ndim > domain->ndim) {
		uint32_t added = input->ndim - domain->ndim;
		memmove(domain->shape + added, domain->shape, domain->ndim * sizeof(uint64_t));
		memcpy(domain->shape, input->shape, added * sizeof(uint64_t));
		domain->ndim = input->ndim;
	}
	uint64_t *last_axes = domain->shape + domain->ndim - input->ndim;
	for (uint32_t axis = 0; axis < input->ndim; axis++)
		if (last_axes[axis] == 1)
			last_axes[axis] = input->shape[axis];
}

int domain_include(struct layout *domain, const struct layout *input, unsigned number,
		   struct error *err)
{
	if (number == 0)
		domain->dtype = input->dtype;
	domain_widen(domain, input);
	if (layout_broadcasts_to(input, domain))
		return 0;
	return error_set(err, ERROR_INVALID,
			 "input %u is %s, which does not broadcast with the %s before it", number,
			 layout_describe(input).text, layout_describe(domain).text);
}

int job_domain_find(const struct job_spec *spec, struct layout *ret_domain, struct error *err)
{
	ret_domain->ndim = 0;
	ret_domain->shape[0] = 0;
	for (unsigned i = 0, count = job_input_count(spec); i < count; i++)
		if (domain_include(ret_domain, job_layout(spec, input_role(i)), i, err) < 0)
			return -EINVAL;
	ret_domain->dtype = job_result_dtype(spec, 0);
	const struct operand *out = job_operand(spec, ROLE_OUT);
	if (operations[spec->op].shape == SHAPE_MAPPED && out->has_shape &&
	    layout_broadcasts_to(ret_domain, &out->layout))
		domain_widen(ret_domain, &out->layout);
	return layout_measure(ret_domain, "the broadcast inputs", err);
}

void job_domain(const struct job_spec *spec, struct layout *ret_domain)
{
	struct error cannot_happen;
	job_domain_find(spec, ret_domain, &cannot_happen);
}

enum dtype job_result_dtype(const struct job_spec *spec, unsigned output)
{
	const struct expression *expression = spec->expression;
	if (!expression)
		return job_layout(spec, ROLE_IN)->dtype;
	unsigned conditions = expression->result_count - job_output_count(spec);
	return expression->nodes[expression->results[conditions + output]].dtype;
}

int axis_set_add(struct axis_set *set, int64_t axis, struct error *err)
{
	if (axis >= MAX_DIMS || axis < -MAX_DIMS)
		return error_set(err, ERROR_INVALID, "axis %" PRId64 " is out of range", axis);
	uint32_t *bits = axis < 0 ? &set->from_end : &set->from_start;
	uint32_t bit = 1U << (axis < 0 ? -1 - axis : axis);
	if (*bits & bit)
		return error_set(err, ERROR_INVALID, "axis %" PRId64 " is named twice", axis);
	*bits |= bit;
	return 0;
}

uint32_t job_reduced_axes(const struct job_spec *spec, uint32_t ndim)
{
	struct axis_set over = spec->options.over;
	uint32_t axes = over.from_start;
	for (uint32_t axis = 0; axis < ndim; axis++)
		if (!(over.from_start | over.from_end) || over.from_end >> (ndim - 1 - axis) & 1)
			axes |= 1U << axis;
	return axes;
}

uint64_t job_folded_length(const struct job_spec *spec, const struct layout *domain)
{
	uint64_t length = 1;
	uint32_t axes = job_reduced_axes(spec, domain->ndim);
	for (uint32_t axis = 0; axis < domain->ndim; axis++)
		length *= axes >> axis & 1 ? domain->shape[axis] : 1;
	return length;
}
