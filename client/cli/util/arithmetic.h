/* Arithmetic on counts that a command line may make as large as it likes. */
#pragma once

#include <stdint.h>

static inline uint64_t multiply_saturating(uint64_t a, uint64_t b)
{
	uint64_t product;
	return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}
