/* The right answers, computed the plain way. */
#include "tests/bench/reference.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "tests/bench/alloc.h"

void reference_scan(const uint32_t *in, uint64_t count, uint32_t *ret_sums)
{
	uint32_t sum = 0;
	for (uint64_t i = 0; i < count; i++) {
		sum += in[i];
		ret_sums[i] = sum;
	}
}

static int float_compare(const void *left, const void *right)
{
	float a = *(const float *)left;
	float b = *(const float *)right;
	return (a > b) - (a < b);
}

void reference_sort(const float *in, uint64_t count, float *ret_sorted)
{
	memcpy(ret_sorted, in, count * sizeof *in);
	qsort(ret_sorted, count, sizeof *ret_sorted, float_compare);
}

void reference_gather(const uint32_t *in, const int32_t *indices, uint64_t count,
		      uint32_t *ret_items)
{
	for (uint64_t i = 0; i < count; i++)
		ret_items[i] = in[indices[i]];
}

/* Cooley and Tukey's recursion over every `stride`th sample. `roots` holds the roots of unity of
 * the whole row, so every `stride`th of them is a root for this length. */
static void fft_strided(const float complex *in, uint64_t length, uint64_t stride,
			const double complex *roots, double complex *ret_bins)
{
	if (length < 2) {
		ret_bins[0] = in[0];
		return;
	}

	uint64_t half = length / 2;
	fft_strided(in, half, 2 * stride, roots, ret_bins);
	fft_strided(in + stride, half, 2 * stride, roots, ret_bins + half);
	for (uint64_t k = 0; k < half; k++) {
		double complex even = ret_bins[k];
		double complex odd = ret_bins[half + k] * roots[k * stride];
		ret_bins[k] = even + odd;
		ret_bins[half + k] = even - odd;
	}
}

void reference_fft(const float complex *in, uint64_t rows, uint64_t length, float complex *ret_bins)
{
	assert(length > 0 && (length & (length - 1)) == 0);
	double complex *roots = alloc_or_exit(length * sizeof *roots);
	double complex *bins = alloc_or_exit(length * sizeof *bins);

	for (uint64_t k = 0; k < length; k++)
		roots[k] = cexp(-2 * M_PI * (double)k / (double)length * I);
	for (uint64_t row = 0; row < rows; row++) {
		fft_strided(in + row * length, length, 1, roots, bins);
		for (uint64_t k = 0; k < length; k++)
			ret_bins[row * length + k] = (float complex)bins[k];
	}
	free(bins);
	free(roots);
}
