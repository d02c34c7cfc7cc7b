/* Item i of each distribution. None calls libm, which would take seconds over gibibytes. */
#pragma once

#include "tests/bench/random.h"

#define NORMAL_CELL_BITS 14
#define NORMAL_CELLS (1 << NORMAL_CELL_BITS)

extern float normal_quantiles[NORMAL_CELLS + 1];

/* Call this before any thread draws normal numbers. */
void normal_quantiles_prepare(void);

/* Uniform from 0 to below 1. */
static inline double fraction_of(uint64_t bits)
{
	return (double)(int64_t)(bits >> 11) * 0x1p-53;
}

/* Interpolates between quantiles of the standard normal, which end at 4 deviations. */
static inline double normal_of(uint64_t bits)
{
	const float *ends = &normal_quantiles[bits >> (64 - NORMAL_CELL_BITS)];
	return ends[0] + ((double)ends[1] - ends[0]) * fraction_of(bits << NORMAL_CELL_BITS);
}

static inline double normal_double_at(uint64_t seed, uint64_t i)
{
	return normal_of(random_bits_at(seed, i));
}

static inline float normal_float_at(uint64_t seed, uint64_t i)
{
	return (float)normal_double_at(seed, i);
}

/* One normal float from each of `count` equally likely ranges. */
static inline float rising_normal_float_at(uint64_t seed, uint64_t i, uint64_t count)
{
	return (float)normal_of((i << 32 | random_at(seed, i)) / count << 32);
}

/* The bits of the float that follows key i in a sort of pairs are this plus i. */
#define FIRST_VALUE_BITS 0x3f800000u

/* Odd numbers from -15 to 15. Sums of 2^30 of them stay far below 2^24, so a float32 scan is exact
 * in any order of association, and its check needs no tolerance. */
static inline float whole_float_at(uint64_t seed, uint64_t i)
{
	return (float)(2 * (int32_t)(random_at(seed, i) % 16) - 15);
}

/* Uniform from -1 to 1. */
static inline float uniform_float_at(uint64_t seed, uint64_t i)
{
	return (float)(int32_t)random_at(seed, i) * 0x1p-31f;
}

/* A weight for a bin in a check. None is near 0, which would hide its bin. */
static inline float bin_weight_at(uint64_t seed, uint64_t i)
{
	float drawn = uniform_float_at(seed, i);
	return (drawn + (drawn < 0 ? -1.0f : 1.0f)) / 2;
}

/* One random key from each of `count` equal ranges. */
static inline uint32_t ascending_key_at(uint64_t seed, uint64_t i, unsigned log2_count)
{
	return (uint32_t)((i << 32 | random_at(seed, i)) >> log2_count);
}

/* Zipf's law with exponent 1.2, over ranks below 2^32, with the rank as the key. It rounds a draw
 * from the density x^-1.2, which gives each rank its weight to within 3%. The draw is root^-5, and
 * the greatest root is the one that gives rank 1 a weight of exactly 1. */
static inline uint32_t zipf_key_at(uint64_t seed, uint64_t i)
{
	const double least_root = 0.011842, greatest_root = 1.12211;
	double root =
		least_root + (greatest_root - least_root) * fraction_of(random_bits_at(seed, i));
	double square = root * root;
	return (uint32_t)(int64_t)(1 / (square * square * root) + 0.5);
}
