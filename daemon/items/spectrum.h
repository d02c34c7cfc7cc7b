/* One item of each of a spectrum's steps. */
#pragma once

#include "daemon/items/values.h"

/* One item sums this many frames before it adds to the shared sum. */
#define FRAMES_PER_PARTIAL_SUM 32

#define UNSIGNED_IQ_CENTRE 127.5

ITEM_RULE void window_item(const struct window_step *window, void *out, uint64_t i)
{
	double angle = 2 * M_PI * (double)i / (double)window->size, weight = 1;
	if (window->kind == WINDOW_HANN)
		weight = 0.5 - 0.5 * cos(angle);
	else if (window->kind == WINDOW_HAMMING)
		weight = 0.54 - 0.46 * cos(angle);
	else if (window->kind == WINDOW_BLACKMAN)
		weight = 0.42 - 0.5 * cos(angle) + 0.08 * cos(2 * angle);
	/* As in NumPy and SciPy, every window of one sample is 1. */
	struct number number = {window->size == 1 ? 1 : weight, 0};
	number_store(out, window->dtype, i, number);
}

ITEM_RULE struct number sample_load(const struct frames_step *frames, const void *in, uint64_t line,
				    uint64_t k)
{
	if (!frames->iq)
		return number_load(in, frames->in_dtype, line_position(&frames->lines, line, k));
	double centre = frames->in_dtype == DTYPE_UINT8 ? UNSIGNED_IQ_CENTRE : 0;
	uint64_t position = line_position(&frames->lines, line, 2 * k);
	struct number sample = {
		number_load(in, frames->in_dtype, position).real - centre,
		number_load(in, frames->in_dtype, position + frames->lines.inner).real - centre};
	return sample;
}

ITEM_RULE void frames_item(const struct frames_step *frames, const void *in, void *out, uint64_t i)
{
	uint64_t row = i / frames->out_pitch, column = i % frames->out_pitch;
	struct number sample = {0, 0};
	if (row < frames->range.count && column < frames->size) {
		uint64_t frame = frames->range.first + row;
		sample = sample_load(frames, in, frame / frames->range.per_line,
				     frames->first_sample +
					     frame % frames->range.per_line * frames->hop + column);
		sample.real *= frames->window[column];
		sample.imaginary *= frames->window[column];
	}
	number_store(out, frames->out_dtype, i, sample);
}

ITEM_RULE void bin_store(const struct bins *bins, void *out, uint64_t row, uint64_t bin,
			 double power)
{
	struct number number = {bins->db ? 10 * log10(power) : power, 0};
	uint64_t column = bins->shift ? (bin + bins->count / 2) % bins->count : bin;
	number_store(out, bins->dtype, row * bins->count + column, number);
}

ITEM_RULE double power_load(const struct bins *bins, const void *in, uint64_t row, uint64_t bin)
{
	enum dtype dtype = complex_dtype_of(bins->dtype == DTYPE_FLOAT32);
	struct number number = number_load(in, dtype, row * bins->count + bin);
	return number.real * number.real + number.imaginary * number.imaginary;
}

/* On a GPU other items add to the same sum meanwhile. */
ITEM_RULE void sum_add(double *sum, double term)
{
#ifdef __CUDA_ARCH__
	atomicAdd(sum, term);
#else
	*sum += term;
#endif
}

ITEM_RULE uint64_t power_count(const struct power_step *power)
{
	uint64_t frames_per_item = power->average ? FRAMES_PER_PARTIAL_SUM : 1;
	return (power->range.count + frames_per_item - 1) / frames_per_item * power->bins.count;
}

ITEM_RULE void power_item(const struct power_step *power, const void *in, void *out, uint64_t i)
{
	const struct frame_range *range = &power->range;
	uint64_t row = i / power->bins.count, bin = i % power->bins.count;
	if (!power->average) {
		bin_store(&power->bins, out, range->first + row, bin,
			  power_load(&power->bins, in, row, bin));
		return;
	}
	row *= FRAMES_PER_PARTIAL_SUM;
	for (uint64_t end = min_u64(row + FRAMES_PER_PARTIAL_SUM, range->count); row < end;) {
		uint64_t line = (range->first + row) / range->per_line;
		uint64_t frame = (range->first + row) % range->per_line;
		uint64_t sum = (power->frames_summed + frame) / power->average;
		uint64_t left_in_sum =
			power->average - (power->frames_summed + frame) % power->average;
		uint64_t run = min_u64(min_u64(left_in_sum, range->per_line - frame), end - row);
		double partial = 0;
		for (; run; run--)
			partial += power_load(&power->bins, in, row++, bin);
		sum_add((double *)out + (line * power->sums_per_line + sum) * power->bins.count +
				bin,
			partial);
	}
}

ITEM_RULE void means_item(const struct means_step *means, const void *in, void *out, uint64_t i)
{
	uint64_t row = i / means->bins.count, bin = i % means->bins.count;
	uint64_t sum = row / means->rows * means->sums_per_line + row % means->rows;
	bin_store(&means->bins, out, row, bin,
		  ((const double *)in)[sum * means->bins.count + bin] / means->divisor);
}
