/* Combines the mean spectra of two parts of a recording. */
#pragma once

#include "griddle.h"
#include "proto/base/base.h"

struct mean {
	void *powers;
	const struct griddle_layout *layout; /* of float32 or float64 */
	bool in_decibels;
	uint64_t frame_count;
};

/* Must succeed before means in decibels are merged. */
int mean_allow_decibels(void);

/* Makes the powers of `mean` those of the frames of both. They differ only in powers and count. */
void mean_merge(struct mean mean, struct mean other);
