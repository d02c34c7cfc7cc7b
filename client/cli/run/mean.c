/* libm is loaded only for decibels, because each shared library adds to the start of every command.
 */
#include "mean.h"

#include <gnu/lib-names.h>
#include <math.h>

#include "util/library.h"

#define DECIBELS_PER_DECADE 10

#define LIBM_FUNCTIONS(X) X(exp10) X(log10)

static struct {
	LIBM_FUNCTIONS(LIBRARY_POINTER)
} libm;

int mean_allow_decibels(void)
{
	return LIBRARY_LOAD(LIBM_SO, "libc6", "--db", LIBM_FUNCTIONS, &libm);
}

static double power_at(struct mean mean, size_t bin)
{
	double value = mean.layout->dtype == GRIDDLE_FLOAT32 ? ((float *)mean.powers)[bin]
							     : ((double *)mean.powers)[bin];
	return mean.in_decibels ? libm.exp10(value / DECIBELS_PER_DECADE) : value;
}

static void set_power(struct mean mean, size_t bin, double power)
{
	double value = mean.in_decibels ? DECIBELS_PER_DECADE * libm.log10(power) : power;
	if (mean.layout->dtype == GRIDDLE_FLOAT32)
		((float *)mean.powers)[bin] = (float)value;
	else
		((double *)mean.powers)[bin] = value;
}

void mean_merge(struct mean mean, struct mean other)
{
	double frame_count = (double)(mean.frame_count + other.frame_count);
	double share = (double)mean.frame_count / frame_count;
	double other_share = (double)other.frame_count / frame_count;
	for (size_t bin = 0; bin < mean.layout->count; bin++)
		set_power(mean, bin,
			  share * power_at(mean, bin) + other_share * power_at(other, bin));
}
