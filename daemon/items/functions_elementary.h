/* Roots, exponentials, logarithms and trigonometric functions of complex numbers, which CUDA lacks.
 *
 * They work in double precision for both complex dtypes. Signed zeros choose the side of a branch
 * cut, and infinities and NaNs give what C's Annex G and the Array API list. */
#pragma once

#include "daemon/items/functions_casts.h"

/* A kernel then holds one copy of these long functions, however many places use them. */
#define SHARED_RULE ALSO_ON_DEVICE static __attribute__((noinline, unused))

/* Beyond this, exp overflows though its product with a sine may not. */
#define LARGE_EXPONENT 700
/* Beyond this, a part's square may overflow, and 1 is nothing beside it. */
#define LARGE_PART 0x1p500

ITEM_RULE bool number_is_large(struct number z)
{
	return fabs(z.real) > LARGE_PART || fabs(z.imaginary) > LARGE_PART;
}

/* A power of two whose square brings the parts to where their hypot has all its digits. */
ITEM_RULE double number_root_scale(struct number z)
{
	double most = fmax(fabs(z.real), fabs(z.imaginary));
	return most > LARGE_PART ? 0x1p-54 : most < 1 / LARGE_PART ? 0x1p54 : 1;
}

SHARED_RULE struct number number_sqrt(struct number z)
{
	if (isinf(z.imaginary))
		return number_of(INFINITY, z.imaginary);
	if (z.real == 0 && z.imaginary == 0)
		return number_of(0, z.imaginary);
	double scale = number_root_scale(z), x = fabs(z.real) * scale * scale;
	double larger = sqrt((x + hypot(x, z.imaginary * scale * scale)) / 2) / scale;
	double smaller = fabs(z.imaginary) / (2 * larger);
	return z.real >= 0 ? number_of(larger, copysign(smaller, z.imaginary))
			   : number_of(smaller, copysign(larger, z.imaginary));
}

/* The logarithm of `one` + z, where `one` is 0 or 1. */
SHARED_RULE struct number number_log(struct number z, double one)
{
	double x = one != 0 ? z.real + 1 : z.real, y = z.imaginary, angle = atan2(y, x);
	double most = fmax(fabs(x), fabs(y));
	if (most > 0.5 && most < 2) {
		double excess = one != 0 ? z.real * (z.real + 2) : (x - 1) * (x + 1);
		return number_of(log1p(fma(y, y, excess)) / 2, angle);
	}
	double scale = number_root_scale(number_of(x, y));
	double shift = scale == 1 ? 0 : copysign(108 * M_LN2, 1 - scale);
	return number_of(log(hypot(x * scale * scale, y * scale * scale)) + shift, angle);
}

/* A product in which an exact zero outweighs an infinity or a NaN. */
ITEM_RULE double product_keeping_zero(double a, double b)
{
	return a == 0 || b == 0 ? copysign(0.0, a) * copysign(1.0, b) : a * b;
}

ITEM_RULE struct number number_exp(struct number z, bool less_one, double sine, double cosine)
{
	double x = z.real;
	if (isinf(x) && !isfinite(z.imaginary))
		return x > 0 ? number_of(x, NAN) : number_of(less_one ? -1 : 0, 0);
	double factor = exp(x > LARGE_EXPONENT ? x / 2 : x),
	       again = x > LARGE_EXPONENT ? factor : 1;
	double real = factor * cosine * again - (less_one ? 1 : 0);
	if (less_one && fabs(x) < 1 && cosine > 0)
		real = expm1(x) * cosine - sine * sine / (1 + cosine);
	return number_of(real, sine == 0 ? sine : factor * sine * again);
}

/* For exp, expm1, sinh, cosh and tanh. */
SHARED_RULE struct number number_exponential(enum function function, struct number z)
{
	double x = z.real, y = z.imaginary, sine, cosine;
	sincos(y, &sine, &cosine);
	if (function == FUNCTION_EXP || function == FUNCTION_EXPM1)
		return number_exp(z, function == FUNCTION_EXPM1, sine, cosine);

	bool is_large = fabs(x) > (function == FUNCTION_TANH ? LARGE_EXPONENT / 4 : LARGE_EXPONENT);
	double odd = sinh(is_large ? x / 2 : x), even = cosh(is_large ? x / 2 : x);
	double again = is_large ? 2 * even : 1;
	if (function == FUNCTION_TANH && is_large) {
		if (!isfinite(y))
			return isinf(x) ? number_of(copysign(1.0, x), 0) : number_of(NAN, NAN);
		return number_of(copysign(1.0, x),
				 4 * sine * cosine / (again * again) / (again * again));
	}
	if (function == FUNCTION_TANH) {
		double divisor = odd * odd + cosine * cosine;
		return number_of(x == 0 ? x : odd * even / divisor,
				 y == 0 ? y : sine * cosine / divisor);
	}
	if (isinf(x) && !isfinite(y))
		return number_of(INFINITY, NAN);
	bool is_sinh = function == FUNCTION_SINH;
	return number_of(
		product_keeping_zero(product_keeping_zero(is_sinh ? odd : even, cosine), again),
		product_keeping_zero(product_keeping_zero(is_sinh ? even : odd, sine), again));
}

/* For asin and acos, by Kahan's formulas in the roots of 1 - z and 1 + z. */
ITEM_RULE struct number number_arc(bool is_sine, struct number z)
{
	double x = z.real, y = fabs(z.imaginary), height, rise, run, turns = 1;
	if (number_is_large(z)) {
		height = number_log(z, 0).real + M_LN2;
		rise = is_sine ? x : y;
		run = is_sine ? y : x;
	} else {
		struct number minus = number_sqrt(number_of(1 - x, y));
		struct number plus = number_sqrt(number_of(1 + x, y));
		height = asinh(minus.real * plus.imaginary + minus.imaginary * plus.real);
		rise = is_sine ? x : minus.real;
		run = is_sine ? minus.real * plus.real + minus.imaginary * plus.imaginary
			      : plus.real;
		turns = is_sine ? 1 : 2;
	}
	double angle = x != 0 ? turns * atan2(rise, run) : is_sine ? x : M_PI_2;
	return number_of(angle, copysign(height, is_sine ? z.imaginary : -z.imaginary));
}

ITEM_RULE struct number number_atanh(struct number z)
{
	double x = fabs(z.real), y = z.imaginary, real, angle = isnan(y) ? y : M_PI_2;
	if (number_is_large(z)) {
		double half_size = hypot(x / 2, y / 2);
		real = isinf(half_size) ? 0 : x / 4 / half_size / half_size;
		angle = isnan(x) && !isinf(y) ? x : angle;
	} else {
		if (x == 1 && fabs(y) < 1 / LARGE_PART)
			real = (M_LN2 - log(fabs(y))) / 2;
		else
			real = x == 0 ? 0 : log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
		angle = atan2(2 * fabs(y), (1 - x) * (1 + x) - y * y) / 2;
	}
	return number_of(copysign(real, z.real), copysign(angle, y));
}

/* For an odd function, swapping the parts before and after turns its circular form into its
 * hyperbolic one, and back. */
ITEM_RULE struct number number_swapped_if(bool swaps, struct number z)
{
	return swaps ? number_of(z.imaginary, z.real) : z;
}

SHARED_RULE struct number number_elementary(enum function function, struct number z,
					    struct number exponent)
{
	bool swaps = function == FUNCTION_SIN || function == FUNCTION_TAN ||
		     function == FUNCTION_ASINH || function == FUNCTION_ATAN;
	struct number w = number_swapped_if(swaps, z);
	switch (function) {
	case FUNCTION_SQRT:
		return number_sqrt(w);
	case FUNCTION_LOG:
	case FUNCTION_LOG1P:
		return number_log(w, function == FUNCTION_LOG1P);
	case FUNCTION_LOG2:
	case FUNCTION_LOG10: {
		double factor = function == FUNCTION_LOG2 ? M_LOG2E : M_LOG10E;
		w = number_log(w, 0);
		return number_of(w.real * factor, w.imaginary * factor);
	}
	case FUNCTION_POW:
		w = number_log(w, 0);
		w = number_of(w.real * exponent.real - w.imaginary * exponent.imaginary,
			      w.real * exponent.imaginary + w.imaginary * exponent.real);
		return number_exponential(FUNCTION_EXP, w);
	case FUNCTION_COS:
		return number_exponential(FUNCTION_COSH, number_of(-w.imaginary, w.real));
	case FUNCTION_SIN:
	case FUNCTION_TAN:
		w = number_exponential(function == FUNCTION_SIN ? FUNCTION_SINH : FUNCTION_TANH, w);
		break;
	case FUNCTION_ASIN:
	case FUNCTION_ASINH:
	case FUNCTION_ACOS:
	case FUNCTION_ACOSH:
		w = number_arc(function == FUNCTION_ASIN || function == FUNCTION_ASINH, w);
		if (function == FUNCTION_ACOSH)
			return number_of(fabs(w.imaginary), copysign(w.real, z.imaginary));
		break;
	case FUNCTION_ATAN:
	case FUNCTION_ATANH:
		w = number_atanh(w);
		break;
	default:
		return number_exponential(function, w);
	}
	return number_swapped_if(swaps, w);
}
