/* The values in a formula, and NumPy 2's rules for the dtypes in which they meet. */
#pragma once

#include "proto/text/graph.h"

/* An array's items, which have a term, or a scalar, which has none until it is given a dtype. A
 * scalar that the device must compute has both a kind and a term. With neither, it is None. */
struct value {
	struct scalar scalar;
	bool has_term;
	unsigned term;
};

static inline struct value value_of_term(unsigned term)
{
	return (struct value){.has_term = true, .term = term};
}

static inline bool value_is_none(const struct value *value)
{
	return !value->has_term && value->scalar.kind == NOT_SCALAR;
}

static inline bool value_is_int(const struct value *value)
{
	return value->scalar.kind == SCALAR_INT;
}

static inline bool dtype_is_inexact(enum dtype dtype)
{
	return dtype_is_float(dtype) || dtype_is_complex(dtype);
}

/* As np.promote_types. */
enum dtype dtypes_promote(enum dtype a, enum dtype b);

/* That of its term, or what np.asarray would give a scalar. */
enum dtype value_dtype(const struct graph *graph, const struct value *value);

/* As np.result_type, for one value or more. */
enum dtype common_dtype(const struct graph *graph, const struct value *values, unsigned count);

/* The dtype in which a function such as sqrt or atan2 takes them: the least float or complex one
 * that holds each. */
enum dtype inexact_dtype(const struct graph *graph, const struct value *values, unsigned count);

/* Returns the value's term in this dtype. Refuses an int that is out of its range, and to drop an
 * imaginary part. */
unsigned value_convert(struct graph *graph, const struct value *value, enum dtype dtype);
