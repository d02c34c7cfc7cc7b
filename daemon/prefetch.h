/* Work that the other thread has just had is in that one's cache, and each line of it that is used
 * in turn costs about 100 ns. These start fetching the lines all at once. */
#pragma once

#include "daemon/work.h"

#define CACHE_LINE_BYTES 64

static inline void bytes_prefetch(const void *start, size_t bytes, bool to_write)
{
	const char *line = (const char *)start - (uintptr_t)start % CACHE_LINE_BYTES;
	for (; line < (const char *)start + bytes; line += CACHE_LINE_BYTES) {
#ifdef __x86_64__
		/* The compiler emits this only for a newer processor than we build for. */
		if (to_write) {
			__asm__("prefetchw %0" : : "m"(*line));
			continue;
		}
#endif
		if (to_write)
			__builtin_prefetch(line, 1);
		else
			__builtin_prefetch(line);
	}
}

/* Accepts NULL. */
static inline void work_prefetch(const struct work *work)
{
	if (work)
		bytes_prefetch(work, offsetof(struct work, error.message), true);
}

/* The parts that most jobs use. */
static inline void job_prefetch(const struct job *job, bool to_write)
{
	bytes_prefetch(job, sizeof *job, to_write);
	for (unsigned i = 0; i < job->spec.operand_count; i++)
		bytes_prefetch(&job->spec.operands[i], offsetof(struct operand, layout.shape[1]),
			       to_write);
}
