/* The functions of floats of type REAL. functions.h includes this for each precision. */

/* The GPU's compiler would fuse a product with a sum, but never these two. The CPU backend's is
 * told not to. */
FOLDING_RULE REAL TYPED(sum)(REAL a, REAL b)
{
#ifdef __CUDA_ARCH__
	return ROUNDED(add)(a, b);
#else
	return a + b;
#endif
}

FOLDING_RULE REAL TYPED(product)(REAL a, REAL b)
{
#ifdef __CUDA_ARCH__
	return ROUNDED(mul)(a, b);
#else
	return a * b;
#endif
}

/* CUDA's hypot overflows at the greatest double, however small the other side is. */
FOLDING_RULE REAL TYPED(hypotenuse)(REAL a, REAL b)
{
	REAL longer = MATH(fmax)(MATH(fabs)(a), MATH(fabs)(b));
	REAL shorter = MATH(fmin)(MATH(fabs)(a), MATH(fabs)(b));
	return shorter < longer * 0x1p-27F ? longer : MATH(hypot)(a, b);
}

FOLDING_RULE bool TYPED(test)(enum function function, REAL a, REAL b)
{
	switch (function) {
	case FUNCTION_EQUAL:
		return a == b;
	case FUNCTION_NOT_EQUAL:
		return a != b;
	case FUNCTION_LESS:
		return a < b;
	case FUNCTION_LESS_EQUAL:
		return a <= b;
	case FUNCTION_ISNAN:
		return isnan(a);
	case FUNCTION_ISINF:
		return isinf(a);
	case FUNCTION_ISFINITE:
		return isfinite(a);
	default:
		return signbit(a);
	}
}

/* For floor_divide, remainder and fmod. The first two round as Python's divmod does. */
FOLDING_RULE REAL TYPED(divide)(enum function function, REAL a, REAL b)
{
	const REAL zero = 0, half = 0.5F;
	REAL rest = MATH(fmod)(a, b);
	if (function == FUNCTION_FMOD)
		return rest;
	bool was_rounded_up = rest != 0 && (b < 0) != (rest < 0);
	if (function == FUNCTION_REMAINDER)
		return was_rounded_up ? rest + b : rest != 0 ? rest : MATH(copysign)(zero, b);
	if (b == 0)
		return a / b;
	REAL quotient = (a - rest) / b - (REAL)was_rounded_up, whole = MATH(floor)(quotient);
	if (quotient == 0)
		return !signbit(a) != !signbit(b) ? -zero : zero;
	return quotient - whole > half ? whole + 1 : whole;
}

FOLDING_RULE REAL TYPED(log_add_exp)(REAL a, REAL b)
{
	/* Equal infinities have no difference. */
	if (a == b)
		return a + (REAL)M_LN2;
	return (a > b ? a : b) + MATH(log1p)(MATH(exp)(-MATH(fabs)(a - b)));
}

/* SciPy leaves both infinities as they are. The C library's plain lgamma writes a global. */
FOLDING_RULE REAL TYPED(log_gamma)(REAL a)
{
	if (isinf(a))
		return a;
#ifdef __CUDA_ARCH__
	return MATH(lgamma)(a);
#else
	int sign;
	return sizeof a == sizeof(float) ? lgammaf_r((float)a, &sign) : (REAL)lgamma_r(a, &sign);
#endif
}

#define LIBRARY_CASE(id, name, ...)                                                                \
	case FUNCTION_##id:                                                                        \
		return MATH(name)(__VA_ARGS__)

FOLDING_RULE REAL TYPED(apply)(enum function function, REAL a, REAL b)
{
	switch (function) {
	case FUNCTION_ADD:
		return TYPED(sum)(a, b);
	case FUNCTION_SUBTRACT:
		return TYPED(sum)(a, -b);
	case FUNCTION_MULTIPLY:
		return TYPED(product)(a, b);
	case FUNCTION_DIVIDE:
		return a / b;
	case FUNCTION_FLOOR_DIVIDE:
	case FUNCTION_REMAINDER:
	case FUNCTION_FMOD:
		return TYPED(divide)(function, a, b);
	case FUNCTION_NEGATIVE:
		return -a;
	case FUNCTION_SIGN:
		return isnan(a) ? a : (REAL)((a > 0) - (a < 0));
	case FUNCTION_MINIMUM:
		return a < b || isnan(a) ? a : b;
	case FUNCTION_MAXIMUM:
		return a > b || isnan(a) ? a : b;
	case FUNCTION_HYPOT:
		return TYPED(hypotenuse)(a, b);
	case FUNCTION_LOGADDEXP:
		return TYPED(log_add_exp)(a, b);
	case FUNCTION_EXPIT:
		return 1 / TYPED(sum)(1, MATH(exp)(-a));
	case FUNCTION_GAMMALN:
		return TYPED(log_gamma)(a);
		LIBRARY_CASE(POW, pow, a, b);
		LIBRARY_CASE(ABS, fabs, a);
		LIBRARY_CASE(COPYSIGN, copysign, a, b);
		LIBRARY_CASE(NEXTAFTER, nextafter, a, b);
		LIBRARY_CASE(CEIL, ceil, a);
		LIBRARY_CASE(FLOOR, floor, a);
		LIBRARY_CASE(TRUNC, trunc, a);
		LIBRARY_CASE(ROUND, rint, a);
		LIBRARY_CASE(SQRT, sqrt, a);
		LIBRARY_CASE(EXP, exp, a);
		LIBRARY_CASE(EXPM1, expm1, a);
		LIBRARY_CASE(LOG, log, a);
		LIBRARY_CASE(LOG1P, log1p, a);
		LIBRARY_CASE(LOG2, log2, a);
		LIBRARY_CASE(LOG10, log10, a);
		LIBRARY_CASE(SIN, sin, a);
		LIBRARY_CASE(COS, cos, a);
		LIBRARY_CASE(TAN, tan, a);
		LIBRARY_CASE(ASIN, asin, a);
		LIBRARY_CASE(ACOS, acos, a);
		LIBRARY_CASE(ATAN, atan, a);
		LIBRARY_CASE(ATAN2, atan2, a, b);
		LIBRARY_CASE(SINH, sinh, a);
		LIBRARY_CASE(COSH, cosh, a);
		LIBRARY_CASE(TANH, tanh, a);
		LIBRARY_CASE(ASINH, asinh, a);
		LIBRARY_CASE(ACOSH, acosh, a);
		LIBRARY_CASE(ATANH, atanh, a);
		LIBRARY_CASE(ERF, erf, a);
		LIBRARY_CASE(ERFC, erfc, a);
	default:
		return a;
	}
}

#include "daemon/items/functions_complex.h"

#undef LIBRARY_CASE
#undef TYPED
#undef REAL
#undef MATH
#undef ROUNDED
#undef COMPLEX
#undef COMPLEX_TYPED
