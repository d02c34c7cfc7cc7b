/* The frequency of each bin of a spectrum, for a text output. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct frequencies {
	double rate;   /* 0 if the output has no frequencies */
	uint64_t size; /* of a frame */
	bool one_sided, shifted, decibels;
};

/* As numpy.fft.rfftfreq or fftfreq, and then fftshift. */
static inline double frequency_of_bin(const struct frequencies *frequencies, uint64_t bin)
{
	uint64_t size = frequencies->size, below_zero = 0;
	if (frequencies->shifted)
		below_zero = size / 2;
	else if (!frequencies->one_sided && bin >= size - size / 2)
		below_zero = size;
	return ((double)bin - (double)below_zero) * frequencies->rate / (double)size;
}
