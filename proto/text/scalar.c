/* Python's arithmetic. */
#include "proto/text/scalar.h"

#include <math.h>

#define INVALID(...) error_set(err, ERROR_INVALID, __VA_ARGS__)
#define WIDE_BITS 128
#define LN_2 0.693147180559945309417232121458176568L

/* Enough for either series below to reach the last bit of any long double. */
#define SERIES_TERMS 40

bool scalar_fits(const struct scalar *scalar, enum dtype dtype)
{
	bool is_signed = dtype_is_signed(dtype);
	wide_integer end = (wide_integer)1 << (8 * dtype_bytes(dtype) - is_signed);
	return scalar->integer < end && scalar->integer >= (is_signed ? -end : 0);
}

/* Returns false if the result is too wide. */
static bool integer_power(wide_integer base, wide_integer exponent, wide_integer *ret_power)
{
	for (*ret_power = 1; exponent; exponent >>= 1)
		if ((exponent & 1 && __builtin_mul_overflow(*ret_power, base, ret_power)) ||
		    (exponent > 1 && __builtin_mul_overflow(base, base, &base)))
			return false;
	return true;
}

/* Likewise. A divisor is not zero, and an exponent or a shift is not negative. */
static bool integers_operate(enum function function, wide_integer a, wide_integer b,
			     wide_integer *ret)
{
	switch (function) {
	case FUNCTION_ADD:
		return !__builtin_add_overflow(a, b, ret);
	case FUNCTION_SUBTRACT:
		return !__builtin_sub_overflow(a, b, ret);
	case FUNCTION_MULTIPLY:
		return !__builtin_mul_overflow(a, b, ret);
	case FUNCTION_NEGATIVE:
		return !__builtin_sub_overflow(0, a, ret);
	case FUNCTION_POW:
		return integer_power(a, b, ret);
	case FUNCTION_FLOOR_DIVIDE:
		if (b == -1)
			return !__builtin_sub_overflow(0, a, ret);
		*ret = a / b - (a % b != 0 && (a < 0) != (b < 0));
		return true;
	case FUNCTION_REMAINDER:
		*ret = b == -1 ? 0 : a % b;
		*ret += *ret != 0 && (a < 0) != (b < 0) ? b : 0;
		return true;
	case FUNCTION_BITWISE_LEFT_SHIFT:
		return integer_power(2, a ? b : 0, ret) && !__builtin_mul_overflow(a, *ret, ret);
	case FUNCTION_BITWISE_RIGHT_SHIFT:
		*ret = a >> (b < WIDE_BITS ? (unsigned)b : WIDE_BITS - 1);
		return true;
	case FUNCTION_BITWISE_AND:
		*ret = a & b;
		return true;
	case FUNCTION_BITWISE_OR:
		*ret = a | b;
		return true;
	case FUNCTION_BITWISE_XOR:
		*ret = a ^ b;
		return true;
	default:
		*ret = ~a;
		return true;
	}
}

static long double whole_power(long double base, int64_t exponent)
{
	long double power = 1;
	for (int64_t left = exponent; left; left /= 2, base *= base)
		power *= left % 2 ? base : 1;
	return exponent < 0 ? 1 / power : power;
}

/* Of a positive, finite number, by the series of atanh. */
static long double logarithm(long double x)
{
	int halvings = 0;
	for (; x > 1.5L; halvings++)
		x /= 2;
	for (; x < 0.75L; halvings--)
		x *= 2;
	long double z = (x - 1) / (x + 1), sum = 0;
	for (int n = SERIES_TERMS; n >= 0; n--)
		sum = sum * z * z + 1.0L / (2 * n + 1);
	return 2 * z * sum + halvings * LN_2;
}

static long double exponential(long double x)
{
	const int beyond_doubles = 1000;
	if (x > beyond_doubles || x < -beyond_doubles)
		return x > 0 ? INFINITY : 0;
	int doublings = (int)(x / LN_2);
	long double rest = x - doublings * LN_2, sum = 1;
	for (int n = SERIES_TERMS; n > 0; n--)
		sum = 1 + sum * rest / n;
	return sum * whole_power(2, doublings);
}

/* The extra bits of a long double keep the result within one unit in a double's last place. */
static int real_power(double base, double exponent, struct scalar *result, struct error *err)
{
	const double most_multiplied = 1024, least_without_fraction = 0x1p52;
	if (!isfinite(base) || !isfinite(exponent))
		return 0;
	double size = exponent < 0 ? -exponent : exponent;
	bool is_whole = size >= least_without_fraction || exponent == (double)(int64_t)exponent;
	if (is_whole && size <= most_multiplied) {
		result->parts[0] = (double)whole_power(base, (int64_t)exponent);
	} else if (base > 0) {
		result->parts[0] = (double)exponential(exponent * logarithm(base));
	} else {
		result->kind = is_whole || base == 0 ? SCALAR_FLOAT : SCALAR_COMPLEX;
		return 0;
	}
	return isinf(result->parts[0]) ? INVALID("this power is too large for a float") : 1;
}

/* By Smith's method. */
static void complex_divide(const double *a, const double *b, double *quotient)
{
	if (__builtin_fabs(b[0]) >= __builtin_fabs(b[1])) {
		double ratio = b[1] / b[0], scale = b[0] + b[1] * ratio;
		quotient[0] = (a[0] + a[1] * ratio) / scale;
		quotient[1] = (a[1] - a[0] * ratio) / scale;
	} else {
		double ratio = b[0] / b[1], scale = b[0] * ratio + b[1];
		quotient[0] = (a[0] * ratio + a[1]) / scale;
		quotient[1] = (a[1] * ratio - a[0]) / scale;
	}
}

static int floats_operate(enum function function, const double *a, const double *b,
			  struct scalar *result, struct error *err)
{
	double *parts = result->parts;
	bool is_complex = result->kind == SCALAR_COMPLEX;
	switch (function) {
	case FUNCTION_ADD:
		parts[0] = a[0] + b[0];
		parts[1] = a[1] + b[1];
		return 1;
	case FUNCTION_SUBTRACT:
		parts[0] = a[0] - b[0];
		parts[1] = a[1] - b[1];
		return 1;
	case FUNCTION_NEGATIVE:
		parts[0] = -a[0];
		parts[1] = is_complex ? -a[1] : 0;
		return 1;
	case FUNCTION_MULTIPLY:
		parts[0] = a[0] * b[0] - a[1] * b[1];
		parts[1] = is_complex ? a[0] * b[1] + a[1] * b[0] : 0;
		return 1;
	case FUNCTION_DIVIDE:
		if (is_complex)
			complex_divide(a, b, parts);
		else
			parts[0] = a[0] / b[0];
		return 1;
	case FUNCTION_POW:
		return is_complex ? 0 : real_power(a[0], b[0], result, err);
	default:
		return 0;
	}
}

static bool scalars_compare(enum function function, const struct scalar *a, const struct scalar *b)
{
	bool is_less = a->integer < b->integer, is_equal = a->integer == b->integer;
	if (a->kind > SCALAR_INT || b->kind > SCALAR_INT) {
		long double x = a->kind > SCALAR_INT ? a->parts[0] : (long double)a->integer,
			    y = b->kind > SCALAR_INT ? b->parts[0] : (long double)b->integer;
		is_less = x < y;
		is_equal = x == y && a->parts[1] == b->parts[1];
	}
	if (function == FUNCTION_LESS || function == FUNCTION_LESS_EQUAL)
		return is_less || (is_equal && function == FUNCTION_LESS_EQUAL);
	return is_equal == (function == FUNCTION_EQUAL);
}

static int operands_check(enum function function, const struct scalar *a, const struct scalar *b,
			  enum scalar_kind kind, struct error *err)
{
	bool orders = function == FUNCTION_LESS || function == FUNCTION_LESS_EQUAL;
	if (kind == SCALAR_COMPLEX && (orders || !(signatures[function].kinds & ON_COMPLEX)))
		return INVALID("this operator does not take complex numbers");
	if (kind == SCALAR_FLOAT && !(signatures[function].kinds & ON_FLOATS))
		return INVALID("this operator does not take floats");
	if (signatures[function].kinds == ON_INTEGERS && b->integer < 0)
		return INVALID("the count of a shift cannot be negative");
	bool divides = function == FUNCTION_DIVIDE || function == FUNCTION_FLOOR_DIVIDE ||
		       function == FUNCTION_REMAINDER;
	bool inverts = function == FUNCTION_POW && (b->parts[0] < 0 || b->parts[1] != 0);
	const double *divisor = divides ? b->parts : a->parts;
	if ((divides || inverts) && divisor[0] == 0 && divisor[1] == 0)
		return INVALID(
			"this divides a constant by zero; write inf or nan if that is meant");
	return 0;
}

int scalar_operate(enum function function, const struct scalar *a, const struct scalar *b,
		   struct scalar *ret_result, struct error *err)
{
	b = signatures[function].argument_count == 1 ? a : b;
	enum scalar_kind kind = a->kind > b->kind ? a->kind : b->kind;
	if (operands_check(function, a, b, kind, err) < 0)
		return -EINVAL;
	if (signatures[function].result == GIVES_BOOL) {
		*ret_result = scalar_of_integer(SCALAR_BOOL, scalars_compare(function, a, b));
		return 1;
	}
	if (kind > SCALAR_INT || function == FUNCTION_DIVIDE ||
	    (function == FUNCTION_POW && b->integer < 0)) {
		*ret_result = (struct scalar){.kind = kind == SCALAR_COMPLEX ? SCALAR_COMPLEX
									     : SCALAR_FLOAT};
		return floats_operate(function, a->parts, b->parts, ret_result, err);
	}
	wide_integer integer;
	if (!integers_operate(function, a->integer, b->integer, &integer))
		return INVALID(WIDE_INTEGER_REFUSAL);
	bool keeps_bools =
		signatures[function].kinds == ON_BITS && function != FUNCTION_BITWISE_INVERT;
	*ret_result = scalar_of_integer(keeps_bools ? kind : SCALAR_INT, integer);
	return 1;
}
