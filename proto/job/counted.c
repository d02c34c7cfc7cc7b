/* The rules for counted results, and fitting jobs to a count. */
#include "proto/job/counted.h"

#include <inttypes.h>

static void counted_mark(struct operand *operand, const struct operand *source)
{
	operand->is_counted = true;
	operand->capacity_bytes = operand->layout.bytes;
	operand->source = source;
}

int operand_follow_count(struct operand *input, enum role role, const struct operand *source,
			 struct error *err)
{
	if (input->is_strided || !layout_same_shape(&input->layout, &source->layout))
		return error_set(err, ERROR_INVALID,
				 "%s: this temporary holds a counted result, so it can only be "
				 "read whole, as %s",
				 role_name(role), layout_describe(&source->layout).text);
	counted_mark(input, source);
	return 0;
}

bool job_follows_count(const struct job_spec *spec)
{
	FOR_EACH_ROLE(role, spec->roles & ROLES_INPUTS) {
		if (job_operand(spec, role)->is_counted)
			return true;
	}
	return false;
}

/* The outputs that take the count of a job that COUNTS. */
static role_set counting_roles(const struct job_spec *spec)
{
	return op_has_trait(spec->op, COUNTS) ? spec->roles & ROLES_OUTPUTS & ~HAS(INVERSE_OUT) : 0;
}

int job_mark_counted(struct job_spec *spec, struct error *err)
{
	bool follows = job_follows_count(spec);
	if (!follows && !op_has_trait(spec->op, COUNTS))
		return 0;
	if (follows && !op_has_trait(spec->op, TAKES_COUNTED))
		return error_set(err, ERROR_INVALID,
				 "%s cannot read a counted result in the same chain",
				 op_name(spec->op));
	if (follows && (spec->stream.present || job_has(spec, ROLE_SEGMENTS)))
		return error_set(err, ERROR_INVALID,
				 "a counted input cannot go with a stream or segments");
	FOR_EACH_ROLE(role, follows ? spec->roles & ROLES_OUTPUTS : counting_roles(spec)) {
		struct operand *out = job_operand(spec, role);
		if (out->is_strided)
			return error_set(err, ERROR_INVALID,
					 "%s is a counted result, so it takes no strides",
					 role_name(role));
		/* Requests that follow are checked against the name's shape before the count is
		 * known. */
		if (out->name && (out->place == PLACE_NEW_NAME || out->place == PLACE_NEW_ARRAY))
			return error_set(err, ERROR_INVALID,
					 "%s is a counted result, so it cannot replace a name; "
					 "copy it there once its count is known",
					 role_name(role));
		counted_mark(out, NULL);
	}
	return 0;
}

static uint64_t counted_columns(const struct job_spec *spec)
{
	return spec->options.coordinates ? job_layout(spec, ROLE_IN)->ndim : 1;
}

uint64_t job_counted_items(const struct job_spec *spec, uint64_t rows)
{
	return rows * counted_columns(spec);
}

int capacity_refuse(const struct job_spec *spec, uint64_t rows, struct error *err)
{
	return error_set(err, ERROR_TOO_LARGE,
			 "the result of %s has %" PRIu64 " items, but out has room for %" PRIu64,
			 op_name(spec->op), job_counted_items(spec, rows),
			 job_layout(spec, ROLE_OUT)->count);
}

int job_take_count(struct job_spec *spec, uint64_t rows, struct error *err)
{
	struct layout *layout = &job_operand(spec, ROLE_OUT)->layout;
	if (job_counted_items(spec, rows) > layout->count)
		return capacity_refuse(spec, rows, err);
	int status = 0;
	FOR_EACH_ROLE(role, counting_roles(spec)) {
		layout = &job_operand(spec, role)->layout;
		layout->ndim = spec->options.coordinates ? 2 : 1;
		layout->shape[0] = rows;
		layout->shape[1] = counted_columns(spec);
		if (status == 0)
			status = layout_measure(layout, "the result", err);
	}
	return status;
}

int job_follow_counts(struct job_spec *spec, struct error *err)
{
	FOR_EACH_ROLE(role, spec->roles) {
		struct operand *operand = job_operand(spec, role);
		if (role_is_output(role))
			operand->has_shape = op_has_trait(spec->op, OUT_IS_STATED) ||
					     (counting_roles(spec) & ROLES_OF(role));
		else if (operand->is_counted)
			layout_copy(&operand->layout, &operand->source->layout);
	}
	int status = job_fit_outputs(spec, err);
	FOR_EACH_ROLE(role, status < 0 ? 0 : spec->roles & ROLES_OUTPUTS) {
		const struct operand *out = job_operand(spec, role);
		if (out->layout.bytes > out->capacity_bytes)
			return error_set(err, ERROR_TOO_LARGE, "%s has no room for %s",
					 role_name(role), layout_describe(&out->layout).text);
	}
	return status;
}
