/* Division by a number that the host knows, as a multiplication. */
#pragma once

#include "cuda/runtime/steps.cuh"

/* Number is uint32_t or uint64_t. */
template <typename Number>
struct FixedDivisor {
	Number value, inverse;

	static FixedDivisor of(Number value)
	{
		return {value, ~Number{} / value};
	}

	__host__ __device__ Number divide(Number number, Number *ret_rest) const
	{
		/* This is the quotient, or one less. */
		Number quotient = high_product(number, inverse), rest = number - quotient * value;
		*ret_rest = rest >= value ? rest - value : rest;
		return quotient + (rest >= value);
	}

	__host__ __device__ static uint32_t high_product(uint32_t a, uint32_t b)
	{
		return (uint64_t)a * b >> 32;
	}

	__host__ __device__ static uint64_t high_product(uint64_t a, uint64_t b)
	{
		return (unsigned __int128)a * b >> 64;
	}
};
