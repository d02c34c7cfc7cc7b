/* Loops over gibibytes, shared among the CPUs so that inputs and checks take little of a run. */
#pragma once

#include <stdint.h>

/* Calls `visit` on ranges that together cover 0 to `count`, and returns the sum of what it
 * returned. A short loop starts no thread, and no thread outlives the call. */
uint64_t parallel_sum(uint64_t count,
		      uint64_t (*visit)(const void *context, uint64_t first, uint64_t end),
		      const void *context);

/* The same, with a thread for every `least_share` of the count. */
uint64_t parallel_sum_in_shares(uint64_t count, uint64_t least_share,
				uint64_t (*visit)(const void *context, uint64_t first,
						  uint64_t end),
				const void *context);

/* Like memcpy and memset. */
void *parallel_copy(void *to, const void *from, uint64_t bytes);
void parallel_fill(void *to, int byte, uint64_t bytes);
