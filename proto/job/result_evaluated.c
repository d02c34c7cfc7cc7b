/* The rules for the results of map, reduce and select, which evaluate expressions. Their dtype's
 * rule gives the result the shape of the domain. */
#include <inttypes.h>
#include <math.h>

#include "proto/job/cost.h"
#include "proto/job/counted.h"
#include "proto/job/result.h"

static int inputs_check(const struct job_spec *spec, struct error *err)
{
	const struct expression *expression = spec->expression;
	for (unsigned i = 0; i < expression->instruction_count; i++) {
		const struct node *node = &expression->nodes[i];
		if (node->function != FUNCTION_INPUT)
			continue;
		if ((unsigned)node->source >= job_input_count(spec))
			return INVALID("instruction %u: there is no input %d, as the job has %u", i,
				       node->source, job_input_count(spec));
		enum dtype dtype = job_layout(spec, input_role(node->source))->dtype;
		if (dtype != node->dtype)
			return INVALID("instruction %u: input %d is %s, not %s", i, node->source,
				       dtype_name(dtype), dtype_name(node->dtype));
	}
	return 0;
}

int job_expression_check(const struct job_spec *spec, struct error *err)
{
	const struct expression *expression = spec->expression;
	enum shape_rule rule = operations[spec->op].shape;
	if (job_has(spec, ROLE_MORE_IN) && !job_has(spec, ROLE_IN))
		return INVALID("more_in needs in, which is the first input");
	if (!expression && (rule != SHAPE_REDUCED || job_has(spec, ROLE_MORE_IN)))
		return INVALID("%s needs an expression", op_name(spec->op));
	if (!expression)
		return 0;
	if (expression_check(expression, err) < 0)
		return -EINVAL;
	bool selects = rule == SHAPE_SELECTED;
	if (expression->result_count != selects + job_output_count(spec))
		return INVALID(
			"the expression has %u results and must have %u: %sone for each output",
			expression->result_count, selects + job_output_count(spec),
			selects ? "the condition, and " : "");
	enum dtype first = expression->nodes[expression->results[0]].dtype;
	if (selects && first != DTYPE_BOOL)
		return INVALID("instruction %u: the condition must be bool, not %s",
			       expression->results[0], dtype_name(first));
	return inputs_check(spec, err);
}

int dtype_evaluated(const struct job_spec *spec, struct layout *result, struct error *err)
{
	int status = job_domain_find(spec, result, err);
	const struct expression *expression = spec->expression;
	for (unsigned i = 0; status == 0 && expression && i < expression->instruction_count; i++) {
		const struct node *node = &expression->nodes[i];
		if (node->function == FUNCTION_INDEX &&
		    (node->source >= (int)result->ndim || node->source < -(int)result->ndim))
			return INVALID("instruction %u: axis %d is out of range for %s", i,
				       node->source, layout_describe(result).text);
	}
	return status;
}

int reduction_dtype_derive(const struct job_spec *spec, enum role out, enum dtype *dtype,
			   struct error *err)
{
	const struct job_options *options = &spec->options;
	enum dtype in = *dtype, asked = job_layout(spec, out)->dtype;
	bool is_spread = options->reduction == REDUCE_VAR || options->reduction == REDUCE_STD;
	if (options->correction != 0 && !is_spread)
		return INVALID("correction applies only to var and std");
	if (!isfinite(options->correction))
		return INVALID("correction must be finite");
	switch ((enum reduction)options->reduction) {
	case REDUCE_SUM:
	case REDUCE_PROD:
		*dtype = asked ? asked : sum_dtype_of(in);
		if (dtype_is_complex(in) && !dtype_is_complex(*dtype))
			return INVALID("a reduction in %s would drop the imaginary parts",
				       dtype_name(*dtype));
		break;
	case REDUCE_MIN:
	case REDUCE_MAX:
		break;
	case REDUCE_MEAN:
		*dtype = mean_dtype_of(in);
		break;
	case REDUCE_VAR:
	case REDUCE_STD:
		*dtype = real_dtype_of(mean_dtype_of(in));
		break;
	case REDUCE_ANY:
	case REDUCE_ALL:
		*dtype = DTYPE_BOOL;
		break;
	case REDUCE_COUNT:
	case REDUCE_ARGMIN:
	case REDUCE_ARGMAX:
		*dtype = DTYPE_INT64;
		break;
	}
	return 0;
}

int dtype_reduced(const struct job_spec *spec, struct layout *result, struct error *err)
{
	int status = dtype_evaluated(spec, result, err);
	return status < 0 ? status : reduction_dtype_derive(spec, ROLE_OUT, &result->dtype, err);
}

/* A result that follows a count takes its shape from the inputs alone. */
static int counted_domain_check(const struct job_spec *spec, const struct layout *domain,
				struct error *err)
{
	struct layout of_inputs = {0};
	for (unsigned i = 0; i < job_input_count(spec); i++)
		domain_include(&of_inputs, job_layout(spec, input_role(i)), i, err);
	if (!layout_same_shape(&of_inputs, domain))
		return INVALID("a counted input cannot be broadcast to the shape of out, %s",
			       layout_describe(domain).text);
	return 0;
}

int shape_mapped(const struct job_spec *spec, struct layout *result, struct error *err)
{
	if (job_follows_count(spec))
		return counted_domain_check(spec, result, err);
	if (!job_has(spec, ROLE_IN) && !job_operand(spec, ROLE_OUT)->has_shape)
		return INVALID("a map with no input needs the dtype and shape of out");
	return 0;
}

static int reduced_axes_check(const struct job_spec *spec, const struct layout *domain,
			      struct error *err)
{
	struct axis_set over = spec->options.over;
	for (uint32_t i = 0; i < MAX_DIMS; i++) {
		bool from_start = over.from_start >> i & 1, from_end = over.from_end >> i & 1;
		int axis = from_start ? (int)i : -1 - (int)i;
		if (i >= domain->ndim && (from_start || from_end))
			return INVALID("axis %d is out of range for %s", axis,
				       layout_describe(domain).text);
		if (from_start && over.from_end >> (domain->ndim - 1 - i) & 1)
			return INVALID("axis %d is named twice", axis);
	}
	return 0;
}

static int reduced_part_check(const struct job_spec *spec, const struct layout *domain,
			      struct error *err)
{
	if (job_is_part(spec) && (!domain->count || job_has(spec, ROLE_SEGMENTS)))
		return INVALID("a part of a reduce needs some items, and takes no segments");
	return 0;
}

/* The axes before the segments' own do not count, since the work can be cut along those. */
static int segmented_work_check(const struct job_spec *spec, const struct layout *domain,
				uint32_t axes, struct error *err)
{
	uint64_t items = domain->count;
	uint64_t most = MAX_SEGMENTED_EVALUATIONS / job_item_cost(spec);
	for (uint32_t axis = 0; items && axis < domain->ndim && !(axes >> axis & 1); axis++)
		items /= domain->shape[axis];
	if (items > most)
		return error_set(err, ERROR_TOO_LARGE,
				 "the segments have %" PRIu64
				 " items, and with this expression the limit is %" PRIu64
				 "; send them in parts",
				 items, most);
	return 0;
}

/* Segments lie along the one axis that is named, or with none among all the items. Only the last
 * part of a reduce has results. */
int shape_reduced(const struct job_spec *spec, struct layout *result, struct error *err)
{
	if (reduced_axes_check(spec, result, err) < 0 || reduced_part_check(spec, result, err) < 0)
		return -EINVAL;
	if (job_has_next_part(spec)) {
		result->ndim = 1;
		result->shape[0] = 0;
		return 0;
	}
	uint32_t axes = job_reduced_axes(spec, result->ndim);
	if (job_has(spec, ROLE_SEGMENTS)) {
		struct axis_set over = spec->options.over;
		bool has_axis = over.from_start | over.from_end;
		if (has_axis && __builtin_popcount(axes) > 1)
			return INVALID("segments lie along one axis, not %d",
				       __builtin_popcount(axes));
		int status = segmented_work_check(spec, result, axes, err);
		result->ndim = has_axis ? result->ndim : 1;
		result->shape[has_axis ? __builtin_ctz(axes) : 0] =
			job_layout(spec, ROLE_SEGMENTS)->count - 1;
		return status;
	}
	bool folds_nothing = false;
	uint32_t kept = 0;
	for (uint32_t axis = 0; axis < result->ndim; axis++) {
		if (axes >> axis & 1)
			folds_nothing |= result->shape[axis] == 0;
		else
			result->shape[kept++] = result->shape[axis];
	}
	result->ndim = kept;
	if (folds_nothing && reduction_picks_item(spec->options.reduction))
		return INVALID("there are no items, so none is the least or the greatest");
	return 0;
}

int shape_selected(const struct job_spec *spec, struct layout *result, struct error *err)
{
	(void)err;
	result->ndim = 1;
	result->shape[0] = capacity_of(spec, result->count);
	return 0;
}
