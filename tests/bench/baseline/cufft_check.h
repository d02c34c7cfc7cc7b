/* The check of cuFFT's calls. */
#pragma once

#include <cufft.h>
#include <err.h>
#include <stdlib.h>

static inline void cufft_check(cufftResult status, const char *action)
{
	if (status != CUFFT_SUCCESS)
		errx(EXIT_FAILURE, "cannot %s: cuFFT error %d", action, (int)status);
}
