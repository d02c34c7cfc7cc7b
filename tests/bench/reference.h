/* The right answers, in plain C that shares nothing with Griddle, CUB, cuFFT or FFTW. */
#pragma once

#include <complex.h>
#include <stdint.h>

/* Inclusive sums of each row, in place. They wrap, so the bits are right for int32 too. */
void reference_scan(uint32_t *items, uint64_t rows, uint64_t length);

void reference_gather(const uint32_t *in, const int32_t *indices, uint64_t count,
		      uint32_t *ret_items);

/* Transforms each row in double precision. */
void reference_fft(const float complex *in, uint64_t rows, uint64_t length,
		   float complex *ret_bins);
