/* Host memory for programs that, without it, would have no figure to report. */
#pragma once

#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>

static inline void *alloc_or_exit(size_t bytes)
{
	void *memory = malloc(bytes);
	if (!memory)
		err(EXIT_FAILURE, "cannot allocate %zu bytes", bytes);
	return memory;
}

/* Zeroed memory that this process shares with its later children, until they all end. */
static inline void *alloc_for_children(size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map %zu bytes", bytes);
	return memory;
}
