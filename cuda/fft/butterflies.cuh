/* Forward transforms of a few numbers in registers, in place and in natural order. */
#pragma once

#include <type_traits>

#include "cuda/fft/complex.cuh"

/* Turns clockwise by a constant number of sixteenths of a circle. */
template <typename Real>
__device__ __forceinline__ Complex<Real> turned(Complex<Real> a, unsigned sixteenths)
{
	constexpr Real COS_1 = 0.92387953251128674, SIN_1 = 0.38268343236508977;
	if (sixteenths % 4 == 1)
		a = a * Complex<Real>{COS_1, -SIN_1};
	else if (sixteenths % 4 == 2)
		a = (Real)M_SQRT1_2 * (a + times_minus_i(a));
	else if (sixteenths % 4 == 3)
		a = a * Complex<Real>{SIN_1, -COS_1};
	if (sixteenths & 4)
		a = times_minus_i(a);
	return sixteenths & 8 ? Complex<Real>{-a.x, -a.y} : a;
}

template <typename Real>
__device__ __forceinline__ void butterfly(Complex<Real> (&)[1])
{
}

template <typename Real>
__device__ __forceinline__ void butterfly(Complex<Real> (&x)[2])
{
	Complex<Real> difference = x[0] - x[1];
	x[0] = x[0] + x[1];
	x[1] = difference;
}

template <typename Real>
__device__ __forceinline__ void butterfly(Complex<Real> (&x)[3])
{
	constexpr Real SIN_1 = 0.86602540378443865;
	Complex<Real> sum = x[1] + x[2], across = times_minus_i(x[1] - x[2]),
		      along = x[0] - Real{0.5} * sum;
	x[0] = x[0] + sum;
	x[1] = along + SIN_1 * across;
	x[2] = along - SIN_1 * across;
}

template <typename Real>
__device__ __forceinline__ void butterfly(Complex<Real> (&x)[4])
{
	Complex<Real> even_sum = x[0] + x[2], even_difference = x[0] - x[2];
	Complex<Real> odd_sum = x[1] + x[3], odd_difference = times_minus_i(x[1] - x[3]);
	x[0] = even_sum + odd_sum;
	x[1] = even_difference + odd_difference;
	x[2] = even_sum - odd_sum;
	x[3] = even_difference - odd_difference;
}

template <typename Real>
__device__ __forceinline__ void butterfly(Complex<Real> (&x)[5])
{
	constexpr Real COS_1 = 0.30901699437494742, SIN_1 = 0.95105651629515357;
	constexpr Real COS_2 = -0.80901699437494742, SIN_2 = 0.58778525229247313;
	Complex<Real> outer_sum = x[1] + x[4], outer_across = times_minus_i(x[1] - x[4]);
	Complex<Real> inner_sum = x[2] + x[3], inner_across = times_minus_i(x[2] - x[3]);
	Complex<Real> along_1 = x[0] + COS_1 * outer_sum + COS_2 * inner_sum;
	Complex<Real> along_2 = x[0] + COS_2 * outer_sum + COS_1 * inner_sum;
	Complex<Real> across_1 = SIN_1 * outer_across + SIN_2 * inner_across;
	Complex<Real> across_2 = SIN_2 * outer_across - SIN_1 * inner_across;
	x[0] = x[0] + outer_sum + inner_sum;
	x[1] = along_1 + across_1;
	x[2] = along_2 + across_2;
	x[3] = along_2 - across_2;
	x[4] = along_1 - across_1;
}

/* exp(2 pi i k / radix), for an odd radix from 7 to 13. Both are constants where this is called. */
__device__ __forceinline__ Complex<double> odd_root(unsigned radix, unsigned k)
{
	constexpr Complex<double> ROOTS[][7] = {{{1, 0},
						 {0.62348980185873353, 0.78183148246802981},
						 {-0.2225209339563144, 0.97492791218182361},
						 {-0.90096886790241913, 0.43388373911755812}},
						{{1, 0},
						 {0.76604444311897804, 0.64278760968653933},
						 {0.17364817766693035, 0.98480775301220806},
						 {-0.5, 0.86602540378443865},
						 {-0.93969262078590838, 0.34202014332566873}},
						{{1, 0},
						 {0.84125353283118117, 0.54064081745559758},
						 {0.41541501300188643, 0.90963199535451837},
						 {-0.14231483827328514, 0.98982144188093273},
						 {-0.65486073394528506, 0.75574957435425828},
						 {-0.95949297361449739, 0.2817325568414297}},
						{{1, 0},
						 {0.8854560256532099, 0.46472317204376855},
						 {0.5680647467311558, 0.82298386589365639},
						 {0.12053668025532305, 0.99270887409805399},
						 {-0.35460488704253563, 0.93501624268541482},
						 {-0.7485107481711011, 0.6631226582407952},
						 {-0.97094181742605203, 0.23931566428755777}}};
	const auto &roots = ROOTS[(radix - 7) / 2];
	return 2 * k < radix ? roots[k] : conjugate(roots[radix - k]);
}

/* By the definition. Results k and RADIX - k differ only in the sign of their terms with sines. */
template <typename Real, unsigned RADIX, std::enable_if_t<(RADIX > 5 && RADIX % 2), int> = 0>
__device__ __forceinline__ void butterfly(Complex<Real> (&x)[RADIX])
{
	constexpr unsigned PAIRS = RADIX / 2;
	Complex<Real> first = x[0], sums[PAIRS + 1], gaps[PAIRS + 1];
#pragma unroll
	for (unsigned j = 1; j <= PAIRS; j++) {
		sums[j] = x[j] + x[RADIX - j];
		gaps[j] = times_minus_i(x[j] - x[RADIX - j]);
		x[0] = x[0] + sums[j];
	}
#pragma unroll
	for (unsigned k = 1; k <= PAIRS; k++) {
		Complex<Real> along = first, across = {};
#pragma unroll
		for (unsigned j = 1; j <= PAIRS; j++) {
			Complex<double> root = odd_root(RADIX, j * k % RADIX);
			along = along + (Real)root.x * sums[j];
			across = across + (Real)root.y * gaps[j];
		}
		x[k] = along + across;
		x[RADIX - k] = along - across;
	}
}

/* 8 and 16 by Cooley and Tukey's method. 6 and 10 by Good's, which for factors with nothing in
 * common needs no twiddles, only another order. */
template <typename Real, unsigned RADIX, std::enable_if_t<(RADIX > 5 && RADIX % 2 == 0), int> = 0>
__device__ __forceinline__ void butterfly(Complex<Real> (&x)[RADIX])
{
	constexpr bool IS_COPRIME = RADIX % 4 != 0;
	constexpr unsigned ROWS = IS_COPRIME ? 2 : 4, COLUMNS = RADIX / ROWS;
	Complex<Real> rows[ROWS][COLUMNS];
#pragma unroll
	for (unsigned c = 0; c < COLUMNS; c++) {
		Complex<Real> column[ROWS];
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

/* Multiplies each number by the power of `factor` that its place gives. Each power is the product
 * of two of about half its size, which keeps the rounding small. */
template <typename Real, unsigned RADIX>
__device__ __forceinline__ void twiddle(Complex<Real> (&x)[RADIX], Complex<Real> factor)
{
	Complex<Real> powers[RADIX];
#pragma unroll
	for (unsigned r = 1; r < RADIX; r++) {
		powers[r] = r == 1 ? factor : powers[r / 2] * powers[r - r / 2];
		x[r] = x[r] * powers[r];
	}
}
