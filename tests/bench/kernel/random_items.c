/* The table behind normally distributed keys. */
#include "tests/bench/kernel/random_items.h"

#include <math.h>

float normal_quantiles[NORMAL_CELLS + 1];

void normal_quantiles_prepare(void)
{
	if (normal_quantiles[0] != 0)
		return;

	/* Newton's method, from the neighbouring quantile. */
	double x = -4;
	for (int i = 0; i <= NORMAL_CELLS; i++) {
		double share = (i + 0.5) / (NORMAL_CELLS + 1);
		for (int step = 0; step < 6; step++)
			x -= (erfc(-x / M_SQRT2) / 2 - share) * sqrt(2 * M_PI) * exp(x * x / 2);
		normal_quantiles[i] = (float)x;
	}
}
