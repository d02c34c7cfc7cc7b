/* Division by a number that the host knows, as a multiplication. */
#pragma once

#include "cuda/runtime/steps.cuh"

/* Number is uint32_t or uint64_t. */
template <typename Number>
struct Divisor {
	Number value, inverse;

	static Divisor of(Number value)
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

/* Quicker, but the number times the divisor must be below 2^31. */
struct SmallDivisor {
	uint32_t value, inverse;

	static SmallDivisor of(uint32_t value)
	{
		return {value, INT32_MAX / value + 1};
	}
	__device__ unsigned into(unsigned number) const
	{
		return __umulhi(2 * number, inverse);
	}
	/* Leaves the quotient in `number`, and returns the remainder. */
	__device__ unsigned peel(unsigned &number) const
	{
		unsigned whole = number;
		number = into(whole);
		return whole - number * value;
	}
};
