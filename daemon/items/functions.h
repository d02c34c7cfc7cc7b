/* The functions of expressions, for one item. They give NumPy's answers on every backend.
 *
 * Each type that they compute in has its own entry points, which compile down to one case when the
 * function is a constant. TYPE_apply has the functions whose result has the arguments' type or its
 * parts', and TYPE_test those that give a bool. A function of one argument ignores the second.
 *
 *     TYPE         holds                                       in
 *     integer32    bools and integers of up to 32 bits         uint32_t, sign-extended if signed
 *     integer64    any bool or integer                         uint64_t, likewise
 *     half         float16 and bfloat16 (tested as floats)     float
 *     float        float32                                     float
 *     double       float64                                     double
 *     complex64    complex64                                   struct single_number
 *     complex128   complex128                                  struct number
 *
 * The casts are in functions_casts.h. `where`, and the instructions that have no arguments, are
 * left to the evaluators. */
#pragma once

#include "daemon/items/functions_casts.h"
#include "daemon/items/functions_elementary.h"

/* C has no templates, so each of these files is included once for each width. */
#define TYPED(name) integer32_##name
#define UNSIGNED uint32_t
#define SIGNED int32_t
#include "daemon/items/functions_integers.h"

#define TYPED(name) integer64_##name
#define UNSIGNED uint64_t
#define SIGNED int64_t
#include "daemon/items/functions_integers.h"

#define TYPED(name) float_##name
#define REAL float
#define MATH(name) name##f
#define ROUNDED(operation) __f##operation##_rn
#define COMPLEX struct single_number
#define COMPLEX_TYPED(name) complex64_##name
#include "daemon/items/functions_floats.h"

#define TYPED(name) double_##name
#define REAL double
#define MATH(name) name
#define ROUNDED(operation) __d##operation##_rn
#define COMPLEX struct number
#define COMPLEX_TYPED(name) complex128_##name
#include "daemon/items/functions_floats.h"

ITEM_RULE float half_next_after(enum dtype dtype, float from, float toward)
{
	if (isnan(from) || isnan(toward))
		return from + toward;
	if (from == toward)
		return toward;
	if (from == 0)
		return copysignf(half_value(1, dtype), toward);
	int outward = (from < toward) == (from > 0) ? 1 : -1;
	return half_value(half_bits_of_float(from, dtype) + outward, dtype);
}

FOLDING_RULE float half_apply(enum function function, enum dtype dtype, float a, float b)
{
	if (function == FUNCTION_NEXTAFTER)
		return half_next_after(dtype, a, b);
	return half_round(float_apply(function, a, b), dtype);
}

FOLDING_RULE bool function_is_test(enum function function)
{
#define FUNCTION_IF_TEST(id, name, argument_count, kinds, result)                                  \
	|| ((result) == GIVES_BOOL && function == FUNCTION_##id)
	return false FUNCTIONS(FUNCTION_IF_TEST);
#undef FUNCTION_IF_TEST
}

/* Any of the above, for arguments of any dtype. */
FOLDING_RULE struct value value_apply(enum function function, enum dtype dtype, struct value a,
				      struct value b)
{
	struct value result = {0, {0, 0}};
	struct single_number x = single_number_of(a.number), y = single_number_of(b.number);
	if (value_kind_of(dtype) == VALUE_INTEGER)
		result.integer = function_is_test(function)
					 ? integer64_test(function, dtype, a.integer, b.integer)
					 : integer64_apply(function, dtype, a.integer, b.integer);
	else if (function_is_test(function))
		result.integer = dtype_is_complex(dtype)
					 ? complex128_test(function, a.number, b.number)
					 : double_test(function, a.number.real, b.number.real);
	else if (dtype == DTYPE_COMPLEX128)
		result.number = complex128_apply(function, a.number, b.number);
	else if (dtype == DTYPE_COMPLEX64)
		result.number = number_of_single(complex64_apply(function, x, y));
	else if (dtype == DTYPE_FLOAT64)
		result.number.real = double_apply(function, a.number.real, b.number.real);
	else if (dtype == DTYPE_FLOAT32 || function != FUNCTION_NEXTAFTER)
		result.number.real = float_round(float_apply(function, x.real, y.real), dtype);
	else
		result.number.real = half_next_after(dtype, x.real, y.real);
	return result;
}
