/* The right answers, in plain C that shares nothing with Griddle, CUB, cuFFT or FFTW. */
#pragma once

#include <complex.h>
#include <stdint.h>

/* Inclusive sums that wrap, so the bits are right for int32 too. */
void reference_scan(const uint32_t *in, uint64_t count, uint32_t *ret_sums);

/* For keys without NaN or -0.0, which have only one ascending order. */
void reference_sort(const float *in, uint64_t count, float *ret_sorted);

void reference_gather(const uint32_t *in, const int32_t *indices, uint64_t count,
		      uint32_t *ret_items);

/* Transforms each row in double precision. `length` is a power of two. */
void reference_fft(const float complex *in, uint64_t rows, uint64_t length,
		   float complex *ret_bins);
