/* Host memory for programs that, without it, would have no figure to report. */
#pragma once

#include <err.h>
#include <stdlib.h>

static inline void *alloc_or_exit(size_t bytes)
{
	void *memory = malloc(bytes);
	if (!memory)
		err(EXIT_FAILURE, "cannot allocate %zu bytes", bytes);
	return memory;
}
