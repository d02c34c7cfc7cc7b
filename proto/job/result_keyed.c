/* The rules for the results of scatter, histogram and group, which bring items together by an index
 * or a key. */
#include "proto/job/result.h"

/* The `out` of a part has the shape (out_length, n) in the last, and (0, n) before that. */
static int scattered_part_check(const struct job_spec *spec, struct error *err)
{
	const struct layout *out = job_layout(spec, ROLE_OUT);
	uint64_t length = spec->options.out_length;
	if (!length && !job_is_part(spec))
		return 0;
	if (!length || !job_is_part(spec) || out->ndim != 2 || !out->shape[1] ||
	    (out->shape[0] && out->shape[0] != length))
		return INVALID(
			"a part of a scatter needs part_of and out_length, and an out of two axes "
			"whose first has that length or none");
	if (job_has(spec, ROLE_BASE) && !spec->stream.is_new)
		return INVALID("only the first part of a scatter takes a base");
	struct layout whole = {DTYPE_COMPLEX128, 2, .shape = {length, out->shape[1]}};
	return layout_measure(&whole, "the whole of out", err);
}

/* `in` has an item for each that a gather from `out` by these indices would give, or just one. */
int shape_scattered(const struct job_spec *spec, struct layout *result, struct error *err)
{
	const struct layout *in = job_layout(spec, ROLE_IN), *out = job_layout(spec, ROLE_OUT);
	const struct job_options *options = &spec->options;
	layout_copy(result, out);
	bool widens = options->combine == COMBINE_SUM && out->dtype == sum_dtype_of(in->dtype);
	if (in->dtype != out->dtype && !widens)
		return INVALID("out is %s, but in is %s", dtype_name(out->dtype),
			       dtype_name(in->dtype));
	if (job_has(spec, ROLE_BASE) && options->clear)
		return INVALID("a scatter takes a base or clear, not both");
	if (job_has(spec, ROLE_BASE) && job_layout(spec, ROLE_BASE)->dtype != out->dtype)
		return INVALID("the base is %s, but out is %s",
			       dtype_name(job_layout(spec, ROLE_BASE)->dtype),
			       dtype_name(out->dtype));
	if (options->combine >= COMBINE_MIN && order_check(spec, ROLE_IN, err) < 0)
		return -EINVAL;

	int status = scattered_part_check(spec, err);
	if (status < 0)
		return status;
	struct lines lines = job_lines(spec);
	uint64_t indices = job_layout(spec, ROLE_INDICES)->count, items;
	if (__builtin_mul_overflow(lines.outer * lines.inner, indices, &items) ||
	    items > MAX_MOVED_ITEMS)
		return error_set(err, ERROR_TOO_LARGE, "the scatter would write over 2^%d items",
				 __builtin_ctzll(MAX_MOVED_ITEMS));
	if (lines.length == 0 && items)
		return error_set(err, ERROR_INDEX_OUT_OF_RANGE,
				 "the index at position 0 is out of range: the output is empty");
	status = count_check(spec, ROLE_BASE, lines.outer * lines.length * lines.inner,
			     "as many as out", err);
	if (status == 0 && in->count != 1)
		status = count_check(spec, ROLE_IN, items, "one for each place, or just one", err);
	return status;
}

int shape_of_bins(const struct job_spec *spec, struct layout *result, struct error *err)
{
	const struct layout *edges = job_layout(spec, ROLE_EDGES);
	if (edges->ndim != 1 || edges->count < 2)
		return INVALID("edges must be a list, one longer than there are bins, not %s",
			       layout_describe(edges).text);
	int status = count_check(spec, ROLE_VALUES, result->count, "a weight for each item", err);
	result->ndim = 1;
	result->shape[0] = job_has_next_part(spec) ? 0 : edges->count - 1;
	if (status == 0)
		status = order_check(spec, ROLE_IN, err);
	return status < 0 ? status : order_check(spec, ROLE_EDGES, err);
}

static int grouped_part_check(const struct job_spec *spec, struct error *err)
{
	uint64_t length = spec->options.out_length;
	if (!length && !job_is_part(spec))
		return 0;
	if (!length || length > MAX_KEPT_GROUPS || !job_is_part(spec) ||
	    !job_layout(spec, ROLE_IN)->count)
		return INVALID("a part of a group needs some items, part_of, and an out_length "
			       "from 1 to 2^%d",
			       __builtin_ctzll(MAX_KEPT_GROUPS));
	if (!job_groups_can_merge(spec))
		return INVALID("a part of a group cannot give the inverse, var or std");
	return 0;
}

int shape_grouped(const struct job_spec *spec, struct layout *result, struct error *err)
{
	const struct job_options *options = &spec->options;
	FOR_EACH_ROLE(role, spec->roles & ROLES_INPUTS) {
		if (count_check(spec, role, result->count, "as many as in", err) < 0 ||
		    (role != ROLE_VALUES && order_check(spec, role, err) < 0))
			return -EINVAL;
	}
	if (job_has(spec, ROLE_VALUES) != job_has(spec, ROLE_VALUES_OUT))
		return INVALID("values and values_out go together");
	if (!job_has(spec, ROLE_VALUES) &&
	    (options->reduction || options->skip_nan || options->correction != 0))
		return INVALID("reduction, skip_nan and correction need values");
	if (job_output_count(spec) - 1 > roles_count(spec->roles & ROLES_THEN_BY))
		return INVALID("there are more outputs in more_out than there are further keys");
	result->ndim = 1;
	result->shape[0] =
		capacity_of(spec, job_is_part(spec) ? options->out_length : result->count);
	return grouped_part_check(spec, err);
}
