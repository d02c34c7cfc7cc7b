/* Powers of ten to 128 bits, for converting between floats and decimals. */
#pragma once

typedef unsigned __int128 uint128;

#define MIN_POWER (-292)
#define MAX_POWER 324

extern uint128 known_powers[MAX_POWER - MIN_POWER + 1];

uint128 power_compute(int power);

/* The leading 128 bits of 10^power, rounded up. An array's numbers need only a few powers, so each
 * is computed when first used. */
static inline uint128 power_of_ten(int power)
{
	uint128 *entry = &known_powers[power - MIN_POWER];
	if (!*entry)
		*entry = power_compute(power);
	return *entry;
}
