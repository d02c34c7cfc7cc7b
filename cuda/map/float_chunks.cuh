/* The longer functions of float32, for several items at a time, whose steps can then overlap.
 *
 * Some of CUDA's functions branch for each item, which would prevent that. Those have a way without
 * branches for ordinary arguments, which gives the same bits. */
#pragma once

#include "cuda/runtime/steps.cuh"

extern "C" {
#include "daemon/items/functions.h"
}

/* CUDA's sine and cosine branch at this size. */
constexpr float LEAST_LARGE_ANGLE = 105615;

/* No step of a division or a root of such numbers overflows or underflows. A NaN counts, since it
 * goes through every step unchanged. */
__device__ __forceinline__ bool is_moderate(float number)
{
	return !(fabsf(number) < 0x1p-60F) && !(fabsf(number) > 0x1p60F);
}

template <function FUNCTION>
__device__ __forceinline__ bool is_ordinary(float a, float b)
{
	if (FUNCTION == FUNCTION_SIN || FUNCTION == FUNCTION_COS)
		return !(fabsf(a) >= LEAST_LARGE_ANGLE);
	if (FUNCTION == FUNCTION_DIVIDE)
		return (is_moderate(a) | (a == 0)) & is_moderate(b);
	return FUNCTION != FUNCTION_SQRT || (is_moderate(a) | (a == 0));
}

/* The division and the root correct the hardware's estimate, and so round as IEEE 754 asks. From
 * the sine and cosine the compiler itself drops the branch, having seen the test. */
template <function FUNCTION>
__device__ __forceinline__ float ordinary_apply(float a, float b)
{
#ifdef __CUDA_ARCH__
	if constexpr (FUNCTION == FUNCTION_DIVIDE) {
		float inverse;
		asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
		inverse = fmaf(inverse, fmaf(-b, inverse, 1), inverse);
		float quotient = __fmul_rn(a, inverse);
		return copysignf(fmaf(inverse, fmaf(-b, quotient, a), quotient), quotient);
	} else if constexpr (FUNCTION == FUNCTION_SQRT) {
		float inverse;
		asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(a));
		float root = __fmul_rn(a, inverse);
		return a == 0 ? a : fmaf(fmaf(-root, root, a), __fmul_rn(inverse, 0.5F), root);
	} else
#endif
		return float_apply(FUNCTION, a, b);
}

/* More rows at once spare moves and branches, but make more code to compile and to fetch. With two
 * for its sines and arcsine, a haversine of 2^28 items takes 2,630 us and not 2,490 (H200). */
constexpr unsigned rows_at_once_of(function which)
{
	switch (which) {
	case FUNCTION_CEIL:
	case FUNCTION_FLOOR:
	case FUNCTION_TRUNC:
	case FUNCTION_ROUND:
	case FUNCTION_EXP:
		return 4;
	case FUNCTION_DIVIDE:
	case FUNCTION_SQRT:
		return 2;
	default:
		return 1;
	}
}

template <function FUNCTION>
constexpr unsigned ROWS_AT_ONCE = rows_at_once_of(FUNCTION);

/* The results take the place of `a`, and `b` is lost. */
template <function FUNCTION, unsigned COUNT>
__device__ __forceinline__ void floats_apply(float (&a)[COUNT], float (&b)[COUNT])
{
	bool are_ordinary = true;
#pragma unroll
	for (unsigned k = 0; k < COUNT; k++)
		are_ordinary = are_ordinary && is_ordinary<FUNCTION>(a[k], b[k]);
	if (__builtin_expect(are_ordinary, true)) {
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++)
			a[k] = ordinary_apply<FUNCTION>(a[k], b[k]);
		return;
	}
#pragma unroll 1
	for (unsigned done = 0; done < COUNT; done++) {
		float result = float_apply(FUNCTION, a[0], b[0]);
#pragma unroll
		for (unsigned k = 1; k < COUNT; k++) {
			a[k - 1] = a[k];
			b[k - 1] = b[k];
		}
		a[COUNT - 1] = result;
	}
}
