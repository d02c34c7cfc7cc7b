/* Splits long loops among threads. */
#include "tests/bench/parallel.h"

#include <err.h>
#include <pthread.h>
#include <string.h>

#include "proto/base/base.h"

#define MAX_THREADS 16
/* Buffers of a few MiB stay with one thread, so that no other core's cache holds them. */
#define LEAST_COUNT_PER_THREAD (8 * MIB)

struct range {
	uint64_t (*visit)(const void *context, uint64_t first, uint64_t end);
	const void *context;
	uint64_t first, end, sum;
	pthread_t thread;
};

static void *range_visit(void *argument)
{
	struct range *range = argument;
	range->sum = range->visit(range->context, range->first, range->end);
	return NULL;
}

uint64_t parallel_sum_in_shares(uint64_t count, uint64_t least_share,
				uint64_t (*visit)(const void *context, uint64_t first,
						  uint64_t end),
				const void *context)
{
	uint64_t threads = min_u64(count / least_share, MAX_THREADS);
	if (threads < 2)
		return visit(context, 0, count);

	struct range ranges[MAX_THREADS];
	for (uint64_t i = 0; i < threads; i++) {
		ranges[i] = (struct range){visit, context, .first = count * i / threads,
					   .end = count * (i + 1) / threads};
		errno = pthread_create(&ranges[i].thread, NULL, range_visit, &ranges[i]);
		if (errno != 0)
			err(EXIT_FAILURE, "cannot start a thread");
	}

	uint64_t sum = 0;
	for (uint64_t i = 0; i < threads; i++) {
		pthread_join(ranges[i].thread, NULL);
		sum += ranges[i].sum;
	}
	return sum;
}

uint64_t parallel_sum(uint64_t count,
		      uint64_t (*visit)(const void *context, uint64_t first, uint64_t end),
		      const void *context)
{
	return parallel_sum_in_shares(count, LEAST_COUNT_PER_THREAD, visit, context);
}

struct writing {
	char *to;
	const char *from;
	int byte;
};

static uint64_t range_copy(const void *context, uint64_t first, uint64_t end)
{
	const struct writing *writing = context;
	memcpy(writing->to + first, writing->from + first, end - first);
	return 0;
}

static uint64_t range_fill(const void *context, uint64_t first, uint64_t end)
{
	const struct writing *writing = context;
	memset(writing->to + first, writing->byte, end - first);
	return 0;
}

void *parallel_copy(void *to, const void *from, uint64_t bytes)
{
	parallel_sum(bytes, range_copy, &(struct writing){to, .from = from});
	return to;
}

void parallel_fill(void *to, int byte, uint64_t bytes)
{
	parallel_sum(bytes, range_fill, &(struct writing){to, .byte = byte});
}
