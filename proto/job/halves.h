/* The 16-bit floats, which C has no types for. */
#pragma once

#include <math.h>
#include <string.h>

#include "proto/job/dtype.h"

#define HALF_SIGN_BIT 0x8000U

ALSO_ON_DEVICE static inline unsigned half_fraction_bits(enum dtype dtype)
{
	return dtype == DTYPE_FLOAT16 ? 10 : 7;
}

/* Its bits. Greater magnitudes are NaNs. */
ALSO_ON_DEVICE static inline unsigned half_infinity(enum dtype dtype)
{
	return dtype == DTYPE_FLOAT16 ? 0x7c00 : 0x7f80;
}

/* This is exact. */
ALSO_ON_DEVICE static inline float half_value(uint16_t bits, enum dtype dtype)
{
	uint32_t magnitude = bits & ~HALF_SIGN_BIT, wide = (uint32_t)bits << 16;
	bool is_finite_float16 = dtype == DTYPE_FLOAT16 && magnitude < half_infinity(dtype);
	if (dtype == DTYPE_FLOAT16)
		wide = (wide & 0x80000000) | magnitude << 13 | (is_finite_float16 ? 0 : 0x7f800000);
	float value;
	memcpy(&value, &wide, sizeof value);
	/* The factor makes up for the exponents' different biases, and normalizes. */
	return is_finite_float16 ? value * 0x1p112F : value;
}

/* Rounds once, to the nearest and from a tie to the even. */
ALSO_ON_DEVICE static inline uint16_t half_bits(double value, enum dtype dtype)
{
	uint64_t wide;
	memcpy(&wide, &value, sizeof wide);
	unsigned sign = wide >> 48 & HALF_SIGN_BIT, fraction_bits = half_fraction_bits(dtype);
	if (isnan(value))
		return sign | half_infinity(dtype) | 1U << (fraction_bits - 1);
	/* Subnormal numbers have the least normal one's exponent, and fewer bits. */
	int above_least = (int)(wide >> 52 & 0x7ff) - 1023 + (dtype == DTYPE_FLOAT16 ? 14 : 126);
	unsigned dropped = 52 - fraction_bits + (above_least < 0 ? -above_least : 0);
	if (dropped > 53)
		return sign;
	uint64_t significand = (wide & (((uint64_t)1 << 52) - 1)) | (uint64_t)1 << 52;
	significand += ((uint64_t)1 << (dropped - 1)) - 1 + (significand >> dropped & 1);
	uint64_t exponent = above_least < 0 ? 0 : (uint64_t)above_least << fraction_bits;
	return sign | min_u64(exponent + (significand >> dropped), half_infinity(dtype));
}
