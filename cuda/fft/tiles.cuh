/* What the kernels that transform a tile in shared memory have in common. */
#pragma once

#include "cuda/runtime/steps.cuh"

/* Divides by multiplying. The number times the divisor must be below 2^31. */
struct Divisor {
	uint32_t value, inverse;

	static Divisor of(uint32_t value)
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

template <typename Kernel>
bool shared_memory_ask(Kernel kernel, unsigned bytes)
{
	cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
	return cudaGetLastError() == cudaSuccess;
}
