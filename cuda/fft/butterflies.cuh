/* Forward transforms of a few numbers in registers, in place and in natural order. */
#pragma once

#include <cuda_runtime.h>

__device__ inline float2 operator+(float2 a, float2 b)
{
	return {a.x + b.x, a.y + b.y};
}

__device__ inline float2 operator-(float2 a, float2 b)
{
	return {a.x - b.x, a.y - b.y};
}

__device__ inline float2 operator*(float2 a, float2 b)
{
	return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

__device__ inline float2 operator*(float a, float2 b)
{
	return {a * b.x, a * b.y};
}

__device__ inline float2 times_minus_i(float2 a)
{
	return {a.y, -a.x};
}

/* Turns clockwise by a constant number of sixteenths of a circle. */
__device__ __forceinline__ float2 turned(float2 a, unsigned sixteenths)
{
	constexpr float COS_1 = 0.92387953251128674F, SIN_1 = 0.38268343236508977F;
	if (sixteenths % 4 == 1)
		a = a * float2{COS_1, -SIN_1};
	else if (sixteenths % 4 == 2)
		a = (float)M_SQRT1_2 * (a + times_minus_i(a));
	else if (sixteenths % 4 == 3)
		a = a * float2{SIN_1, -COS_1};
	if (sixteenths & 4)
		a = times_minus_i(a);
	return sixteenths & 8 ? float2{-a.x, -a.y} : a;
}

__device__ __forceinline__ void butterfly(float2 (&x)[2])
{
	float2 difference = x[0] - x[1];
	x[0] = x[0] + x[1];
	x[1] = difference;
}

__device__ __forceinline__ void butterfly(float2 (&x)[3])
{
	constexpr float SIN_1 = 0.86602540378443865F;
	float2 sum = x[1] + x[2], across = times_minus_i(x[1] - x[2]), along = x[0] - 0.5F * sum;
	x[0] = x[0] + sum;
	x[1] = along + SIN_1 * across;
	x[2] = along - SIN_1 * across;
}

__device__ __forceinline__ void butterfly(float2 (&x)[4])
{
	float2 even_sum = x[0] + x[2], even_difference = x[0] - x[2];
	float2 odd_sum = x[1] + x[3], odd_difference = times_minus_i(x[1] - x[3]);
	x[0] = even_sum + odd_sum;
	x[1] = even_difference + odd_difference;
	x[2] = even_sum - odd_sum;
	x[3] = even_difference - odd_difference;
}

__device__ __forceinline__ void butterfly(float2 (&x)[5])
{
	constexpr float COS_1 = 0.30901699437494742F, SIN_1 = 0.95105651629515357F;
	constexpr float COS_2 = -0.80901699437494742F, SIN_2 = 0.58778525229247313F;
	float2 outer_sum = x[1] + x[4], outer_across = times_minus_i(x[1] - x[4]);
	float2 inner_sum = x[2] + x[3], inner_across = times_minus_i(x[2] - x[3]);
	float2 along_1 = x[0] + COS_1 * outer_sum + COS_2 * inner_sum;
	float2 along_2 = x[0] + COS_2 * outer_sum + COS_1 * inner_sum;
	float2 across_1 = SIN_1 * outer_across + SIN_2 * inner_across;
	float2 across_2 = SIN_2 * outer_across - SIN_1 * inner_across;
	x[0] = x[0] + outer_sum + inner_sum;
	x[1] = along_1 + across_1;
	x[2] = along_2 + across_2;
	x[3] = along_2 - across_2;
	x[4] = along_1 - across_1;
}

/* 8 and 16 by Cooley and Tukey's method. 6 and 10 by Good's, which for factors with nothing in
 * common needs no twiddles, only another order. */
template <unsigned RADIX>
__device__ __forceinline__ void butterfly(float2 (&x)[RADIX])
{
	constexpr bool IS_COPRIME = RADIX % 4 != 0;
	constexpr unsigned ROWS = IS_COPRIME ? 2 : 4, COLUMNS = RADIX / ROWS;
	float2 rows[ROWS][COLUMNS];
#pragma unroll
	for (unsigned c = 0; c < COLUMNS; c++) {
		float2 column[ROWS];
#pragma unroll
		for (unsigned r = 0; r < ROWS; r++)
			column[r] = x[(r * COLUMNS + c * (IS_COPRIME ? ROWS : 1)) % RADIX];
		butterfly(column);
#pragma unroll
		for (unsigned r = 0; r < ROWS; r++)
			rows[r][c] = IS_COPRIME ? column[r] : turned(column[r], r * c * 16 / RADIX);
	}
#pragma unroll
	for (unsigned r = 0; r < ROWS; r++)
		butterfly(rows[r]);
#pragma unroll
	for (unsigned k = 0; k < RADIX; k++)
		x[k] = rows[k % ROWS][IS_COPRIME ? k % COLUMNS : k / ROWS];
}
