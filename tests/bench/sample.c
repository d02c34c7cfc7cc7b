/* Collects timings and picks their median. */
#include "tests/bench/sample.h"

#include <stdlib.h>

#define WARM_UP_BURSTS 2
#define TIMED_BURSTS 16

static int sample_compare(const void *left, const void *right)
{
	uint64_t a = ((const struct sample *)left)->wall_ns;
	uint64_t b = ((const struct sample *)right)->wall_ns;
	return (a > b) - (a < b);
}

struct sample sample_median(struct sample *samples, size_t count)
{
	qsort(samples, count, sizeof *samples, sample_compare);
	return samples[count / 2];
}

static void burst_run(const struct work *work, const struct runner *runner,
		      struct sample ret_samples[BURST_JOBS])
{
	char *results = runner->results;

	for (size_t job = 0; job < BURST_JOBS; job++)
		work_spoil(work, results + job * work->bytes);
	for (size_t job = 0; job < BURST_JOBS; job++)
		ret_samples[job] = runner->run(runner->context, results + job * work->bytes);
	for (size_t job = 0; job < BURST_JOBS; job++)
		work_check(work, results + job * work->bytes, runner->name);
}

struct sample sample_steady_state(const struct work *work, const struct runner *runner)
{
	struct sample samples[TIMED_BURSTS * BURST_JOBS];

	for (size_t burst = 0; burst < WARM_UP_BURSTS; burst++)
		burst_run(work, runner, samples);
	for (size_t burst = 0; burst < TIMED_BURSTS; burst++)
		burst_run(work, runner, samples + burst * BURST_JOBS);
	return sample_median(samples, sizeof samples / sizeof *samples);
}
