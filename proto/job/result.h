/* What the files that hold the rules for results share. result.c says how a rule works. */
#pragma once

#include "proto/job/domain.h"
#include "proto/job/geometry.h"

#define INVALID(...) error_set(err, ERROR_INVALID, __VA_ARGS__)

/* As NumPy widens sums and products, and means. */
enum dtype sum_dtype_of(enum dtype in);

static inline enum dtype mean_dtype_of(enum dtype in)
{
	return dtype_is_float(in) || dtype_is_complex(in) ? in : DTYPE_FLOAT64;
}

/* The length of a counted result: what `out` states, or else the most that it could be. */
static inline uint64_t capacity_of(const struct job_spec *spec, uint64_t most)
{
	const struct operand *out = job_operand(spec, ROLE_OUT);
	return out->has_shape ? out->layout.count : most;
}

int needs_one_line(const struct job_spec *spec, const char *what, struct error *err);
int order_check(const struct job_spec *spec, enum role role, struct error *err);
int count_check(const struct job_spec *spec, enum role role, uint64_t count, const char *why,
		struct error *err);

/* result_evaluated.c */
int job_expression_check(const struct job_spec *spec, struct error *err);
/* Turns the dtype of the values into that of their reduction, which goes to this output. */
int reduction_dtype_derive(const struct job_spec *spec, enum role out, enum dtype *dtype,
			   struct error *err);
int dtype_evaluated(const struct job_spec *spec, struct layout *result, struct error *err);
int dtype_reduced(const struct job_spec *spec, struct layout *result, struct error *err);
int shape_mapped(const struct job_spec *spec, struct layout *result, struct error *err);
int shape_reduced(const struct job_spec *spec, struct layout *result, struct error *err);
int shape_selected(const struct job_spec *spec, struct layout *result, struct error *err);

/* result_keyed.c */
int shape_scattered(const struct job_spec *spec, struct layout *result, struct error *err);
int shape_of_bins(const struct job_spec *spec, struct layout *result, struct error *err);
int shape_grouped(const struct job_spec *spec, struct layout *result, struct error *err);

/* result_ranked.c */
int shape_of_top(const struct job_spec *spec, struct layout *result, struct error *err);
int shape_of_quantiles(const struct job_spec *spec, struct layout *result, struct error *err);
