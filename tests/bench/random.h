/* Random numbers that any thread or process can compute from a seed, in any order. */
#pragma once

#include <stdint.h>

/* SplitMix64's output function: one to one, and each bit in affects every bit out. */
static inline uint64_t random_mix(uint64_t bits)
{
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
	return bits ^ bits >> 31;
}

static inline uint64_t random_bits_at(uint64_t seed, uint64_t index)
{
	return random_mix(seed + (index + 1) * 0x9e3779b97f4a7c15u);
}

static inline uint32_t random_at(uint64_t seed, uint64_t index)
{
	return (uint32_t)(random_bits_at(seed, index) >> 32);
}
