/* Freivalds' check for a transform of any layout. Each bin's weight is the product of a random
 * weight for each axis. The bins times their weights then sum to the items times the transforms of
 * those weights, which takes only one reference transform for each axis. */
#pragma once

#include <complex.h>

#include "tests/bench/kernel/work.h"

double complex weighted_total_of_bins(const struct kernel_work *work, const float complex *bins);

/* What that is for a right result. */
double complex weighted_total_expected(const struct kernel_work *work, const void *items);
