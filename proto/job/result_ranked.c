/* The rules for the results of top and quantile, which find items by their rank. */
#include <inttypes.h>

#include "proto/job/result.h"

/* With no axis, all the items are one line. */
static uint32_t line_axis(const struct job_spec *spec, struct layout *result)
{
	if (spec->options.axis.count)
		return axis_position(spec->options.axis.items[0], result->ndim);
	result->ndim = 1;
	result->shape[0] = result->count;
	return 0;
}

static void axis_drop(struct layout *layout, uint32_t axis)
{
	layout->ndim--;
	memmove(layout->shape + axis, layout->shape + axis + 1,
		(layout->ndim - axis) * sizeof(uint64_t));
}

/* A line with fewer than k items gives them all. Only the last of its parts has results. */
int shape_of_top(const struct job_spec *spec, struct layout *result, struct error *err)
{
	uint32_t axis = line_axis(spec, result);
	uint64_t k = spec->options.k, length = result->shape[axis];
	if (job_is_part(spec)) {
		if (result->ndim != 1 || !k || !length || k > spec->options.part_of ||
		    (spec->stream.is_new && length < k))
			return INVALID("a part of a top is some items of one line, and the first "
				       "has at least k");
		length = spec->options.part_of;
	}
	if (spec->options.kth && (k == 0 || k > length))
		return INVALID("k is %" PRIu64 ", but must be from 1 to the %" PRIu64 " items", k,
			       length);
	result->shape[axis] = job_has_next_part(spec) ? 0 : min_u64(k, length);
	if (spec->options.kth && !job_has_next_part(spec))
		axis_drop(result, axis);
	return order_check(spec, ROLE_IN, err);
}

/* As in NumPy, the axes of `q` come first. */
int shape_of_quantiles(const struct job_spec *spec, struct layout *result, struct error *err)
{
	const struct layout *q = job_layout(spec, ROLE_Q);
	if (q->dtype != DTYPE_FLOAT64 || q->ndim > 1)
		return INVALID("q must be one float64 or a list of them, not %s",
			       layout_describe(q).text);
	uint32_t axis = line_axis(spec, result);
	if (result->shape[axis] == 0)
		return INVALID("there are no items, so they have no quantile");
	axis_drop(result, axis);
	memmove(result->shape + q->ndim, result->shape, result->ndim * sizeof(uint64_t));
	memcpy(result->shape, q->shape, q->ndim * sizeof(uint64_t));
	result->ndim += q->ndim;
	return order_check(spec, ROLE_IN, err);
}
