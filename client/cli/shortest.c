/* Finds shortest decimals by Raffaello Giulietti's Schubfach method: scale the interval of reals
 * that round to the float so that it holds at least one integer and at most one multiple of ten,
 * and take that multiple if there is one, else the nearest integer. Trying printf precisions
 * instead costs over a microsecond a number. */
#include "shortest.h"

#include <stdbool.h>
#include <string.h>

typedef unsigned __int128 uint128;

#define MIN_POWER (-292)
#define MAX_POWER 324

/* 5^MAX_POWER has 753 bits, and 2^1023 / 5^-MIN_POWER keeps more than 128. */
#define LIMB_COUNT 32
#define LIMB_BITS 32

static void multiply_by_five(uint32_t limbs[LIMB_COUNT])
{
	uint64_t carry = 0;
	for (int i = 0; i < LIMB_COUNT; i++) {
		carry += (uint64_t)limbs[i] * 5;
		limbs[i] = (uint32_t)carry;
		carry >>= LIMB_BITS;
	}
}

static void divide_by_five(uint32_t limbs[LIMB_COUNT])
{
	uint64_t rest = 0;
	for (int i = LIMB_COUNT - 1; i >= 0; i--) {
		rest = rest << LIMB_BITS | limbs[i];
		limbs[i] = (uint32_t)(rest / 5);
		rest %= 5;
	}
}

/* The leading 128 bits of 10^power, rounded up. They are also those of 5^power. */
static uint128 compute_power_of_ten(int power)
{
	uint32_t limbs[LIMB_COUNT] = {0};
	if (power >= 0)
		limbs[0] = 1;
	else
		limbs[LIMB_COUNT - 1] = 1U << (LIMB_BITS - 1);
	for (int i = 0; i < power; i++)
		multiply_by_five(limbs);
	for (int i = 0; i > power; i--)
		divide_by_five(limbs);

	uint128 leading = 0;
	bool inexact = power < 0;
	for (int i = LIMB_COUNT * LIMB_BITS - 1; i >= 0 || !(leading >> 127); i--) {
		bool bit = i >= 0 && (limbs[i / LIMB_BITS] >> (i % LIMB_BITS) & 1);
		if (leading >> 127)
			inexact |= bit;
		else
			leading = leading << 1 | bit;
	}
	return leading + inexact;
}

/* An array's numbers need only a few powers, so each is computed when first used. */
static uint128 power_of_ten(int power)
{
	static uint128 known[MAX_POWER - MIN_POWER + 1];
	uint128 *entry = &known[power - MIN_POWER];
	if (!*entry)
		*entry = compute_power_of_ten(power);
	return *entry;
}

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
