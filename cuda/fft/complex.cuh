/* Complex numbers of either precision, aligned so that one instruction moves each. */
#pragma once

#include <cuda_runtime.h>

template <typename Real>
struct alignas(2 * sizeof(Real)) Complex {
	Real x, y;
};

template <typename Real>
__device__ Complex<Real> operator+(Complex<Real> a, Complex<Real> b)
{
	return {a.x + b.x, a.y + b.y};
}

template <typename Real>
__device__ Complex<Real> operator-(Complex<Real> a, Complex<Real> b)
{
	return {a.x - b.x, a.y - b.y};
}

template <typename Real>
__device__ Complex<Real> operator*(Complex<Real> a, Complex<Real> b)
{
	return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

template <typename Real>
__device__ Complex<Real> operator*(Real a, Complex<Real> b)
{
	return {a * b.x, a * b.y};
}

template <typename Real>
__device__ Complex<Real> times_minus_i(Complex<Real> a)
{
	return {a.y, -a.x};
}

template <typename Real>
__device__ Complex<Real> conjugate(Complex<Real> a)
{
	return {a.x, -a.y};
}

template <typename Real>
__device__ double power_of(Complex<Real> a)
{
	return (double)a.x * a.x + (double)a.y * a.y;
}

/* exp(pi i half_turns) */
__device__ inline Complex<float> unit_at(float half_turns)
{
	Complex<float> unit;
	sincospif(half_turns, &unit.y, &unit.x);
	return unit;
}

/* This is long, so that a copy for each radix would double the time to compile. */
__device__ __noinline__ inline Complex<double> unit_at(double half_turns)
{
	Complex<double> unit;
	sincospi(half_turns, &unit.y, &unit.x);
	return unit;
}
