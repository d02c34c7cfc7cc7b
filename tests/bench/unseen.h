/* The FFT lengths and batch counts that neither Griddle nor a baseline has met before. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define UNSEEN_JOBS 20
#define UNSEEN_LENGTH_MAX 8192
#define BATCH_WARM_UPS 2

/* The caller frees `values`. */
struct unseen {
	uint64_t *values; /* distinct, in random order */
	size_t count;     /* at least UNSEEN_JOBS */
};

/* The lengths from 500 to UNSEEN_LENGTH_MAX, but for the powers of two, which a daemon warms. */
struct unseen unseen_lengths(uint64_t seed);

/* Counts of a work's rows: all and one to warm up with, then distinct others up to 1,000. */
void unseen_batch_counts(uint64_t seed, uint64_t rows,
			 uint64_t ret_counts[BATCH_WARM_UPS + UNSEEN_JOBS]);
