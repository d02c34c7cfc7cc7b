/* Draws lengths and batch counts without repeating any. */
#include "tests/bench/unseen.h"

#include <assert.h>
#include <string.h>

#include "proto/base/base.h"
#include "tests/bench/alloc.h"
#include "tests/bench/random.h"

#define UNSEEN_LENGTH_MIN 500
#define UNSEEN_BATCH_MAX 1000

static struct unseen shuffled(struct unseen unseen, uint64_t seed)
{
	assert(unseen.count >= UNSEEN_JOBS);
	for (size_t i = 1; i < unseen.count; i++) {
		size_t other = random_at(seed, i) % (i + 1);
		uint64_t value = unseen.values[i];
		unseen.values[i] = unseen.values[other];
		unseen.values[other] = value;
	}
	return unseen;
}

struct unseen unseen_lengths(uint64_t seed)
{
	struct unseen lengths = {.values = alloc_or_exit(UNSEEN_LENGTH_MAX * sizeof(uint64_t))};
	for (uint64_t length = UNSEEN_LENGTH_MIN; length <= UNSEEN_LENGTH_MAX; length++)
		if (length & (length - 1))
			lengths.values[lengths.count++] = length;
	return shuffled(lengths, seed);
}

void unseen_batch_counts(uint64_t seed, uint64_t rows,
			 uint64_t ret_counts[BATCH_WARM_UPS + UNSEEN_JOBS])
{
	uint64_t values[UNSEEN_BATCH_MAX];
	struct unseen counts = {.values = values};
	for (uint64_t count = 2; count < rows && count <= UNSEEN_BATCH_MAX; count++)
		values[counts.count++] = count;

	ret_counts[0] = rows;
	ret_counts[1] = 1;
	memcpy(ret_counts + BATCH_WARM_UPS, shuffled(counts, seed).values,
	       UNSEEN_JOBS * sizeof *values);
}
