/* Computes powers of ten in long arithmetic. */
#include "power.h"

#include <stdbool.h>
#include <stdint.h>

uint128 known_powers[MAX_POWER - MIN_POWER + 1];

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

/* The leading bits of 10^power are also those of 5^power. */
uint128 power_compute(int power)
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
