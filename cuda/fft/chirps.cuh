/* The tables of Bluestein's method. Since 2jk = j^2 + k^2 - (k - j)^2, a transform of any length is
 * a product with a chirp, a convolution with its conjugate, and a product with the chirp again. */
#pragma once

#include "cuda/fft/complex.cuh"
#include "cuda/runtime/steps.cuh"

struct Chirps {
	uint32_t length;         /* of the transform */
	uint32_t padded_length;  /* of the convolution; at least items + results - 1 */
	uint32_t items, results; /* of a line */
	bool inverse;
};

/* The angle is reduced exactly, as an integer. */
template <typename Real>
__device__ Complex<Real> chirp_at(const Chirps &chirps, uint64_t k)
{
	double half_turns = (double)(k * k % (2 * (uint64_t)chirps.length)) / chirps.length;
	Complex<double> unit = unit_at(chirps.inverse ? half_turns : -half_turns);
	return {(Real)unit.x, (Real)unit.y};
}

/* The filter has its negative lags at the end. */
template <typename Real>
__global__ void write_chirps(Chirps chirps, void *chirp, void *filter)
{
	uint64_t k = grid_first();
	if (k >= chirps.padded_length)
		return;
	Complex<Real> tap = {};
	if (k < chirps.items || k < chirps.results)
		static_cast<Complex<Real> *>(chirp)[k] = tap = chirp_at<Real>(chirps, k);
	if (k >= chirps.results) {
		uint64_t lag = chirps.padded_length - k;
		tap = lag < chirps.items ? chirp_at<Real>(chirps, lag) : Complex<Real>{};
	}
	static_cast<Complex<Real> *>(filter)[k] = conjugate(tap);
}
