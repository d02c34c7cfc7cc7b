/* The right answers, computed the plain way. */
#include "tests/bench/reference.h"

#include <math.h>

#include "tests/bench/alloc.h"

void reference_scan(uint32_t *items, uint64_t rows, uint64_t length)
{
	for (uint32_t *row = items; row < items + rows * length; row += length)
		for (uint64_t i = 1; i < length; i++)
			row[i] += row[i - 1];
}

void reference_gather(const uint32_t *in, const int32_t *indices, uint64_t count,
		      uint32_t *ret_items)
{
	for (uint64_t i = 0; i < count; i++)
		ret_items[i] = in[indices[i]];
}

/* Cooley and Tukey's recursion over every `stride`th sample. `roots` holds the roots of unity of
 * the whole row, so every `stride`th of them is a root for this length. */
static void fft_strided(const double complex *in, uint64_t length, uint64_t stride,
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

/* A transform whose length is a power of two, with room for its input and its result. */
struct transform {
	uint64_t length;
	double complex *roots, *in, *bins;
};

static struct transform transform_new(uint64_t length)
{
	double complex *memory = alloc_or_exit(3 * length * sizeof *memory);
	for (uint64_t k = 0; k < length; k++)
		memory[k] = cexp(-2 * M_PI * (double)k / (double)length * I);
	return (struct transform){length, memory, memory + length, memory + 2 * length};
}

static void transform_run(const struct transform *transform)
{
	fft_strided(transform->in, transform->length, 1, transform->roots, transform->bins);
}

static void fft_power_of_two(const struct transform *transform, const float complex *in,
			     float complex *ret_bins)
{
	for (uint64_t i = 0; i < transform->length; i++)
		transform->in[i] = in[i];
	transform_run(transform);
	for (uint64_t k = 0; k < transform->length; k++)
		ret_bins[k] = (float complex)transform->bins[k];
}

static double complex chirp(uint64_t i, uint64_t length)
{
	return cexp(-M_PI * (double)(i * i % (2 * length)) / (double)length * I);
}

/* Bluestein's convolution with a chirp, by a transform of at least twice the length. */
static void fft_any_length(const struct transform *transform, const float complex *in,
			   uint64_t length, float complex *ret_bins)
{
	uint64_t padded = transform->length;
	double complex *filter = alloc_or_exit(padded * sizeof *filter);

	for (uint64_t i = 0; i < padded; i++) {
		uint64_t distance = i < padded - i ? i : padded - i;
		transform->in[i] = distance < length ? conj(chirp(distance, length)) : 0;
	}
	fft_strided(transform->in, padded, 1, transform->roots, filter);

	for (uint64_t i = 0; i < padded; i++)
		transform->in[i] = i < length ? in[i] * chirp(i, length) : 0;
	transform_run(transform);

	/* Conjugating before and after makes the forward transform an inverse one. */
	for (uint64_t k = 0; k < padded; k++)
		transform->in[k] = conj(transform->bins[k] * filter[k]) / (double)padded;
	transform_run(transform);
	for (uint64_t k = 0; k < length; k++)
		ret_bins[k] = (float complex)(conj(transform->bins[k]) * chirp(k, length));
	free(filter);
}

void reference_fft(const float complex *in, uint64_t rows, uint64_t length, float complex *ret_bins)
{
	uint64_t padded = 1;
	while (padded < length)
		padded *= 2;
	struct transform transform = transform_new(padded == length ? length : 2 * padded);

	for (uint64_t start = 0; start < rows * length; start += length) {
		if (padded == length)
			fft_power_of_two(&transform, in + start, ret_bins + start);
		else
			fft_any_length(&transform, in + start, length, ret_bins + start);
	}
	free(transform.roots);
}
