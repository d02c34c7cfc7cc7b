/* The shortest decimal that reads back as a given float. */
#pragma once

#include <stdint.h>

/* digits * 10^exponent, where digits does not end in 0. */
struct shortest {
	uint64_t digits;
	int exponent;
};

/* Both ignore the sign, and need a finite value other than zero. */
struct shortest shortest_of_float64(double value);
struct shortest shortest_of_float32(float value);
