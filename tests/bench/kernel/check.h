/* Checks of the kernel cases' results. Each looks at every item, in one pass. */
#pragma once

#include <complex.h>
#include <stdbool.h>

#include "tests/bench/kernel/work.h"

/* What a right result must agree with. */
struct answer {
	const struct kernel_work *work;
	uint64_t keys_hash;            /* a sort's; does not depend on the order within a segment */
	float *bin_weights;            /* a transform's: random, one for each bin */
	double complex *row_sums;      /* a transform's: each row's bins times those weights */
	double *mean_power;            /* a spectrum's */
	double complex weighted_total; /* that of a transform with a layout */
	int64_t *sums;                 /* a reduction's, which are exact */
	int64_t total;                 /* a reduction's: the sum of all the items */
	uint64_t *kept_before; /* a select's: how many it keeps before each stretch of items */
	uint64_t result_count; /* a select's; else 0 */
};

/* `items` holds the work's INPUT_ITEMS, and is not needed afterwards. */
void answer_init(struct answer *answer, const struct kernel_work *work, const void *items);
void answer_done(struct answer *answer);

bool answer_matches(const struct answer *answer, const void *result);

/* The same, but that a reduction's baseline gives only the total. */
bool answer_matches_baseline(const struct answer *answer, const void *result);
