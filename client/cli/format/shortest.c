/* Finds shortest decimals by Raffaello Giulietti's Schubfach method: scale the interval of reals
 * that round to the float so that it holds at least one integer and at most one multiple of ten,
 * and take that multiple if there is one, else the nearest integer. Trying printf precisions
 * instead costs over a microsecond a number. */
#include "shortest.h"

#include <stdbool.h>
#include <string.h>

#include "power.h"

/* value * factor / 2^128, made odd if inexact so that comparing it with even numbers is exact. */
static uint64_t scale(uint64_t value, uint128 factor)
{
	uint128 low = (uint128)(uint64_t)factor * value;
	uint128 high = (factor >> 64) * value + (low >> 64);
	return (uint64_t)(high >> 64) | ((uint64_t)high > 1);
}

/* The arguments count quarters. */
static uint64_t choose_digits(uint64_t lowest, uint64_t exact, uint64_t highest)
{
	uint64_t below = exact / 4;
	uint64_t tens_below = below / 10 * 10;
	if (below >= 10 && lowest <= 4 * tens_below)
		return tens_below;
	if (below >= 10 && 4 * (tens_below + 10) <= highest)
		return tens_below + 10;

	if (4 * below < lowest)
		return below + 1;
	if (4 * (below + 1) > highest)
		return below;
	uint64_t halfway = 4 * below + 2;
	return below + (exact > halfway || (exact == halfway && below % 2 == 1));
}

static struct shortest shortest_of_fields(uint64_t fraction, int biased_exponent, int fraction_bits,
					  int bias)
{
	uint64_t significand = fraction | (uint64_t)(biased_exponent != 0) << fraction_bits;
	int binary_exponent = (biased_exponent ? biased_exponent : 1) - bias - fraction_bits;
	/* Below a power of two, floats lie twice as close. */
	bool lopsided = fraction == 0 && biased_exponent > 1;
	/* Ties round to even, so the interval of an odd significand lacks its ends. */
	bool open = significand % 2 == 1;

	/* The constants are log10(2), log10(4/3) and log2(10) in fixed point. */
	int exponent = (binary_exponent * 1262611 - (lopsided ? 524031 : 0)) >> 22;
	int shift = binary_exponent + ((-exponent * 1741647) >> 19) + 1;
	uint128 factor = power_of_ten(-exponent);

	uint64_t quarters = 4 * significand;
	uint64_t digits = choose_digits(scale((quarters - 2 + lopsided) << shift, factor) + open,
					scale(quarters << shift, factor),
					scale((quarters + 2) << shift, factor) - open);
	for (; digits % 10 == 0; digits /= 10)
		exponent++;
	return (struct shortest){digits, exponent};
}

struct shortest shortest_of_float64(double value)
{
	uint64_t bits;
	memcpy(&bits, &value, sizeof bits);
	return shortest_of_fields(bits & ((UINT64_C(1) << 52) - 1), (int)(bits >> 52 & 0x7ff), 52,
				  1023);
}

struct shortest shortest_of_float32(float value)
{
	uint32_t bits;
	memcpy(&bits, &value, sizeof bits);
	return shortest_of_fields(bits & ((1U << 23) - 1), (int)(bits >> 23 & 0xff), 23, 127);
}
