/* Promoting dtypes, and converting values. */
#include "proto/text/promotion.h"

#include <inttypes.h>

static enum scalar_kind kind_of(enum dtype dtype)
{
	return dtype_is_complex(dtype)   ? SCALAR_COMPLEX
	       : dtype_is_float(dtype)   ? SCALAR_FLOAT
	       : dtype_is_integer(dtype) ? SCALAR_INT
					 : SCALAR_BOOL;
}

static enum dtype default_dtype(enum scalar_kind kind)
{
	static const enum dtype dtypes[] = {DTYPE_NONE, DTYPE_BOOL, DTYPE_INT64, DTYPE_FLOAT64,
					    DTYPE_COMPLEX128};
	return dtypes[kind];
}

/* The least float dtype that holds its values, or their parts. */
static enum dtype least_float(enum dtype dtype)
{
	if (dtype_is_inexact(dtype))
		return real_dtype_of(dtype);
	return dtype_bytes(dtype) == 1 ? DTYPE_FLOAT16 : float_dtype_of(dtype_bytes(dtype) == 2);
}

// NOLINTBEGIN(*EnumCastOutOfRange): the analyzer cannot see through the sets of dtypes
static enum dtype integers_promote(enum dtype a, enum dtype b)
{
	if (dtype_is_signed(a) == dtype_is_signed(b))
		return dtype_bytes(a) > dtype_bytes(b) ? a : b;
	enum dtype with_sign = dtype_is_signed(a) ? a : b, without = dtype_is_signed(a) ? b : a;
	if (dtype_bytes(with_sign) > dtype_bytes(without))
		return with_sign;
	return without == DTYPE_UINT8    ? DTYPE_INT16
	       : without == DTYPE_UINT16 ? DTYPE_INT32
	       : without == DTYPE_UINT32 ? DTYPE_INT64
					 : DTYPE_FLOAT64;
}

enum dtype dtypes_promote(enum dtype a, enum dtype b)
{
	enum dtype higher = kind_of(a) > kind_of(b) ? a : b, lower = higher == a ? b : a;
	if (a == b || lower == DTYPE_BOOL)
		return higher;
	if (dtype_is_integer(higher))
		return integers_promote(a, b);
	if (dtype_bytes(lower) == 1)
		return higher;
	bool single = least_float(a) != DTYPE_FLOAT64 && least_float(b) != DTYPE_FLOAT64;
	return dtype_is_complex(higher) ? complex_dtype_of(single) : float_dtype_of(single);
}

enum dtype value_dtype(const struct graph *graph, const struct value *value)
{
	if (value_is_int(value) && value->scalar.integer > INT64_MAX)
		return DTYPE_UINT64;
	return value->has_term ? graph_dtype(graph, value->term)
			       : default_dtype(value->scalar.kind);
}

/* Of those that are not scalars, or DTYPE_NONE. Floats go first, since int8 and uint8 each fit
 * float16, but what they promote to does not. */
static enum dtype arrays_dtype(const struct graph *graph, const struct value *values,
			       unsigned count)
{
	enum dtype common = DTYPE_NONE;
	for (enum scalar_kind kind = SCALAR_COMPLEX; kind > NOT_SCALAR; kind--) {
		for (unsigned i = 0; i < count; i++) {
			enum dtype dtype = value_dtype(graph, &values[i]);
			if (values[i].scalar.kind == NOT_SCALAR && kind_of(dtype) == kind)
				common = common ? dtypes_promote(common, dtype) : dtype;
		}
	}
	return common;
}

enum dtype common_dtype(const struct graph *graph, const struct value *values, unsigned count)
{
	if (count == 1)
		return value_dtype(graph, values);
	enum scalar_kind kind = NOT_SCALAR;
	for (unsigned i = 0; i < count; i++)
		kind = values[i].scalar.kind > kind ? values[i].scalar.kind : kind;
	enum dtype common = arrays_dtype(graph, values, count);
	if (common && kind <= kind_of(common))
		return common;
	return dtype_is_float(common) ? dtypes_promote(common, DTYPE_COMPLEX64)
				      : default_dtype(kind);
}
// NOLINTEND(*EnumCastOutOfRange)

enum dtype inexact_dtype(const struct graph *graph, const struct value *values, unsigned count)
{
	enum dtype common = common_dtype(graph, values, count), inexact = DTYPE_FLOAT16;
	if (dtype_is_inexact(common))
		return common;
	for (unsigned i = 0; i < count; i++)
		inexact = dtypes_promote(inexact, value_is_int(&values[i])
							  ? common
							  : value_dtype(graph, &values[i]));
	return inexact;
}

static unsigned range_refuse(struct graph *graph, const struct scalar *scalar, enum dtype dtype)
{
	if (!scalar_fits(scalar, DTYPE_INT64))
		return GRAPH_REFUSE(graph, "an integer here is out of range for %s",
				    dtype_name(dtype));
	return GRAPH_REFUSE(graph,
			    "%" PRId64 " is out of range for %s; cast to a dtype that holds it",
			    (int64_t)scalar->integer, dtype_name(dtype));
}

unsigned value_convert(struct graph *graph, const struct value *value, enum dtype dtype)
{
	enum dtype own = value_dtype(graph, value);
	if (dtype_is_complex(own) && !dtype_is_complex(dtype) && dtype != DTYPE_BOOL)
		return GRAPH_REFUSE(
			graph, "a cast of %s to %s would drop the imaginary part; use real or abs",
			dtype_name(own), dtype_name(dtype));
	if (value->has_term)
		return graph_cast(graph, value->term, dtype);
	if (dtype_is_integer(dtype) && dtype_is_float(own))
		return graph_cast(graph, graph_constant(graph, value->scalar, own), dtype);
	if (dtype_is_integer(dtype) && !scalar_fits(&value->scalar, dtype))
		return range_refuse(graph, &value->scalar, dtype);
	return graph_constant(graph, value->scalar, dtype);
}
