/* The functions of bools and integers, held in UNSIGNED. functions.h includes this for each width.
 * The arithmetic is unsigned, so that overflow wraps. */

/* Drops the bits that the dtype lacks, and extends the rest. */
FOLDING_RULE UNSIGNED TYPED(wrap)(UNSIGNED a, enum dtype dtype)
{
	if (dtype == DTYPE_BOOL)
		return a & 1;
	unsigned bits = 8 * sizeof a, unused_bits = (bits - 8 * dtype_bytes(dtype)) % bits;
	a <<= unused_bits;
	return dtype_is_signed(dtype) ? (UNSIGNED)((SIGNED)a >> unused_bits) : a >> unused_bits;
}

FOLDING_RULE bool TYPED(test)(enum function function, enum dtype dtype, UNSIGNED a, UNSIGNED b)
{
	switch (function) {
	case FUNCTION_EQUAL:
		return a == b;
	case FUNCTION_NOT_EQUAL:
		return a != b;
	case FUNCTION_LESS:
		return dtype_is_signed(dtype) ? (SIGNED)a < (SIGNED)b : a < b;
	default:
		return dtype_is_signed(dtype) ? (SIGNED)a <= (SIGNED)b : a <= b;
	}
}

/* For floor_divide, remainder and fmod. Dividing the magnitudes cannot overflow. */
FOLDING_RULE UNSIGNED TYPED(divide)(enum function function, bool is_signed, UNSIGNED a, UNSIGNED b)
{
	if (b == 0)
		return 0;
	bool a_is_negative = is_signed && (SIGNED)a < 0, b_is_negative = is_signed && (SIGNED)b < 0;
	UNSIGNED quotient = (a_is_negative ? -a : a) / (b_is_negative ? -b : b);
	if (a_is_negative != b_is_negative)
		quotient = -quotient;
	UNSIGNED rest = a - quotient * b;
	bool was_rounded_up = rest != 0 && a_is_negative != b_is_negative;
	if (function == FUNCTION_FLOOR_DIVIDE)
		return quotient - was_rounded_up;
	return function == FUNCTION_REMAINDER && was_rounded_up ? rest + b : rest;
}

/* NumPy refuses a negative exponent. Here the result is the true one without its fraction. */
ITEM_RULE UNSIGNED TYPED(power)(bool is_signed, UNSIGNED base, UNSIGNED exponent)
{
	if (is_signed && (SIGNED)exponent < 0) {
		if (base != 1 && (SIGNED)base != -1)
			return 0;
		exponent &= 1;
	}
	UNSIGNED power = 1;
	for (; exponent; exponent >>= 1, base *= base)
		if (exponent & 1)
			power *= base;
	return power;
}

/* Leaves the result to be wrapped, if its dtype is narrower than UNSIGNED. */
FOLDING_RULE UNSIGNED TYPED(unwrapped)(enum function function, enum dtype dtype, UNSIGNED a,
				       UNSIGNED b)
{
	const unsigned bits = 8 * sizeof a;
	bool is_signed = dtype_is_signed(dtype), is_negative = is_signed && (SIGNED)a < 0;
	switch (function) {
	case FUNCTION_ADD:
		return a + b;
	case FUNCTION_SUBTRACT:
		return a - b;
	case FUNCTION_MULTIPLY:
		return a * b;
	case FUNCTION_FLOOR_DIVIDE:
	case FUNCTION_REMAINDER:
	case FUNCTION_FMOD:
		return TYPED(divide)(function, is_signed, a, b);
	case FUNCTION_POW:
		return TYPED(power)(is_signed, a, b);
	case FUNCTION_NEGATIVE:
		return -a;
	case FUNCTION_ABS:
		return is_negative ? -a : a;
	case FUNCTION_SIGN:
		return is_negative ? ~(UNSIGNED)0 : a != 0;
	case FUNCTION_MINIMUM:
		return TYPED(test)(FUNCTION_LESS, dtype, a, b) ? a : b;
	case FUNCTION_MAXIMUM:
		return TYPED(test)(FUNCTION_LESS, dtype, a, b) ? b : a;
	case FUNCTION_BITWISE_AND:
		return a & b;
	case FUNCTION_BITWISE_OR:
		return a | b;
	case FUNCTION_BITWISE_XOR:
		return a ^ b;
	case FUNCTION_BITWISE_INVERT:
		return ~a;
	case FUNCTION_BITWISE_LEFT_SHIFT:
		return b < bits ? a << b : 0;
	case FUNCTION_BITWISE_RIGHT_SHIFT:
		if (is_signed)
			return (UNSIGNED)((SIGNED)a >> (b < bits ? b : bits - 1));
		return b < bits ? a >> b : 0;
	default:
		return a;
	}
}

FOLDING_RULE UNSIGNED TYPED(apply)(enum function function, enum dtype dtype, UNSIGNED a, UNSIGNED b)
{
	return TYPED(wrap)(TYPED(unwrapped)(function, dtype, a, b), dtype);
}

#undef TYPED
#undef UNSIGNED
#undef SIGNED
