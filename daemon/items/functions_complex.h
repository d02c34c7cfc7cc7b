/* The arithmetic of COMPLEX numbers, whose parts are REAL. floats.h includes this for each
 * precision. */

FOLDING_RULE COMPLEX COMPLEX_TYPED(of)(REAL real, REAL imaginary)
{
	COMPLEX z = {real, imaginary};
	return z;
}

/* NumPy orders by the real parts, and then by the imaginary ones. */
FOLDING_RULE bool COMPLEX_TYPED(test)(enum function function, COMPLEX a, COMPLEX b)
{
	switch (function) {
	case FUNCTION_EQUAL:
		return a.real == b.real && a.imaginary == b.imaginary;
	case FUNCTION_NOT_EQUAL:
		return a.real != b.real || a.imaginary != b.imaginary;
	case FUNCTION_LESS:
	case FUNCTION_LESS_EQUAL:
		if (a.real == b.real)
			return TYPED(test)(function, a.imaginary, b.imaginary);
		return a.real < b.real && !isnan(a.imaginary) && !isnan(b.imaginary);
	case FUNCTION_ISFINITE:
		return isfinite(a.real) && isfinite(a.imaginary);
	case FUNCTION_ISINF:
		return isinf(a.real) || isinf(a.imaginary);
	default:
		return isnan(a.real) || isnan(a.imaginary);
	}
}

FOLDING_RULE COMPLEX COMPLEX_TYPED(product)(COMPLEX a, COMPLEX b)
{
	return COMPLEX_TYPED(of)(
		TYPED(product)(a.real, b.real) - TYPED(product)(a.imaginary, b.imaginary),
		TYPED(product)(a.real, b.imaginary) + TYPED(product)(a.imaginary, b.real));
}

/* Smith's method, which never squares the divisor's parts, and so does not overflow early. */
FOLDING_RULE COMPLEX COMPLEX_TYPED(quotient)(COMPLEX a, COMPLEX b)
{
	if (b.real == 0 && b.imaginary == 0)
		return COMPLEX_TYPED(of)(TYPED(product)(a.real, INFINITY),
					 TYPED(product)(a.imaginary, INFINITY));
	if (MATH(fabs)(b.real) < MATH(fabs)(b.imaginary)) {
		a = COMPLEX_TYPED(of)(a.imaginary, -a.real);
		b = COMPLEX_TYPED(of)(b.imaginary, -b.real);
	}
	REAL ratio = b.imaginary / b.real;
	REAL scale = 1 / (b.real + TYPED(product)(b.imaginary, ratio));
	return COMPLEX_TYPED(of)(
		TYPED(product)(a.real + TYPED(product)(a.imaginary, ratio), scale),
		TYPED(product)(a.imaginary - TYPED(product)(a.real, ratio), scale));
}

FOLDING_RULE COMPLEX COMPLEX_TYPED(sign)(COMPLEX a)
{
	const REAL one = 1;
	if (isinf(a.real) && !isinf(a.imaginary))
		return COMPLEX_TYPED(of)(MATH(copysign)(one, a.real), 0);
	if (isinf(a.imaginary) && !isinf(a.real))
		return COMPLEX_TYPED(of)(0, MATH(copysign)(one, a.imaginary));
	/* The size must neither overflow nor lose digits. */
	REAL most = MATH(fmax)(MATH(fabs)(a.real), MATH(fabs)(a.imaginary));
	REAL scale = most > 0x1p100F ? 0x1p-64F : most < 0x1p-100F ? 0x1p64F : 1;
	a = COMPLEX_TYPED(of)(a.real * scale, a.imaginary * scale);
	REAL size = TYPED(hypotenuse)(a.real, a.imaginary);
	return size == 0 ? COMPLEX_TYPED(of)(0, 0)
			 : COMPLEX_TYPED(of)(a.real / size, a.imaginary / size);
}

FOLDING_RULE COMPLEX COMPLEX_TYPED(elementary)(enum function function, COMPLEX a, COMPLEX b)
{
	struct number z = number_elementary(function, number_of(a.real, a.imaginary),
					    number_of(b.real, b.imaginary));
	return COMPLEX_TYPED(of)((REAL)z.real, (REAL)z.imaginary);
}

/* As in NumPy, a small whole exponent multiplies, so that 1j ** 2 is exactly -1. */
FOLDING_RULE COMPLEX COMPLEX_TYPED(power)(COMPLEX base, COMPLEX exponent)
{
	const COMPLEX one = {1, 0};
	if (exponent.real == 0 && exponent.imaginary == 0)
		return one;
	if (base.real == 0 && base.imaginary == 0)
		return exponent.real > 0 ? COMPLEX_TYPED(of)(0, 0) : COMPLEX_TYPED(of)(NAN, NAN);
	REAL size = MATH(fabs)(exponent.real);
	if (exponent.imaginary != 0 || size >= 100 || size != MATH(floor)(size))
		return COMPLEX_TYPED(elementary)(FUNCTION_POW, base, exponent);
	unsigned bits = (unsigned)size;
	for (; !(bits & 1); bits >>= 1)
		base = COMPLEX_TYPED(product)(base, base);
	COMPLEX power = base;
	while (bits >>= 1) {
		base = COMPLEX_TYPED(product)(base, base);
		if (bits & 1)
			power = COMPLEX_TYPED(product)(power, base);
	}
	return exponent.real < 0 ? COMPLEX_TYPED(quotient)(one, power) : power;
}

/* A real result is in the real part. */
FOLDING_RULE COMPLEX COMPLEX_TYPED(apply)(enum function function, COMPLEX a, COMPLEX b)
{
	bool a_is_nan = COMPLEX_TYPED(test)(FUNCTION_ISNAN, a, a);
	switch (function) {
	case FUNCTION_ADD:
	case FUNCTION_SUBTRACT:
		if (function == FUNCTION_SUBTRACT)
			b = COMPLEX_TYPED(of)(-b.real, -b.imaginary);
		return COMPLEX_TYPED(of)(TYPED(sum)(a.real, b.real),
					 TYPED(sum)(a.imaginary, b.imaginary));
	case FUNCTION_MULTIPLY:
		return COMPLEX_TYPED(product)(a, b);
	case FUNCTION_DIVIDE:
		return COMPLEX_TYPED(quotient)(a, b);
	case FUNCTION_POW:
		return COMPLEX_TYPED(power)(a, b);
	case FUNCTION_NEGATIVE:
		return COMPLEX_TYPED(of)(-a.real, -a.imaginary);
	case FUNCTION_ABS:
		return COMPLEX_TYPED(of)(TYPED(hypotenuse)(a.real, a.imaginary), 0);
	case FUNCTION_SIGN:
		return COMPLEX_TYPED(sign)(a);
	case FUNCTION_MINIMUM:
		return a_is_nan || COMPLEX_TYPED(test)(FUNCTION_LESS_EQUAL, a, b) ? a : b;
	case FUNCTION_MAXIMUM:
		return a_is_nan || COMPLEX_TYPED(test)(FUNCTION_LESS_EQUAL, b, a) ? a : b;
	case FUNCTION_ROUND:
		return COMPLEX_TYPED(of)(MATH(rint)(a.real), MATH(rint)(a.imaginary));
	case FUNCTION_REAL:
		return COMPLEX_TYPED(of)(a.real, 0);
	case FUNCTION_IMAG:
		return COMPLEX_TYPED(of)(a.imaginary, 0);
	case FUNCTION_CONJ:
		return COMPLEX_TYPED(of)(a.real, -a.imaginary);
	default:
		return COMPLEX_TYPED(elementary)(function, a, b);
	}
}
