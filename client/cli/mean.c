/* libm is loaded only for decibels, because each shared library adds to the start of every command.
 */
#include "mean.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

#include "util/report.h"

#define DECIBELS_PER_DECADE 10

static double (*power_of_ten)(double), (*logarithm)(double);

int mean_allow_decibels(void)
{
	void *libm = dlopen(LIBM_SO, RTLD_LAZY | RTLD_LOCAL);
	if (libm) {
		power_of_ten = (double (*)(double))dlsym(libm, "exp10");
		logarithm = (double (*)(double))dlsym(libm, "log10");
	}
	return power_of_ten && logarithm ? 0 : FAIL("cannot load the math library: %s", dlerror());
}

static double power_at(struct mean mean, size_t bin)
{
	double value = mean.layout->dtype == GRIDDLE_FLOAT32 ? ((float *)mean.powers)[bin]
							     : ((double *)mean.powers)[bin];
	return mean.in_decibels ? power_of_ten(value / DECIBELS_PER_DECADE) : value;
}

static void set_power(struct mean mean, size_t bin, double power)
{
	double value = mean.in_decibels ? DECIBELS_PER_DECADE * logarithm(power) : power;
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
