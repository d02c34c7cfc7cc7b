/* Collects timings and sums them up. */
#include "tests/bench/sample.h"

#include <assert.h>

#include "tests/bench/alloc.h"

struct repeats {
	size_t burst_jobs;
	size_t warm_up_bursts;
	size_t timed_bursts;
};

/* Short jobs vary the most and cost the least. */
static struct repeats repeats_of(const struct work *work)
{
	if (work->bytes > 64 * MIB)
		return (struct repeats){.burst_jobs = 1, .warm_up_bursts = 2, .timed_bursts = 5};
	if (work->bytes > 64 * KIB || work->spec.kind == WORK_CHAIN)
		return (struct repeats){.burst_jobs = 8, .warm_up_bursts = 2, .timed_bursts = 16};
	return (struct repeats){.burst_jobs = 8, .warm_up_bursts = 64, .timed_bursts = 512};
}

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

struct sample sample_mean(const struct sample *samples, size_t count)
{
	assert(count > 0);
	struct sample sum = {0};
	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		sum.wall_ns += sample->wall_ns;
		sum.h2d_ns += sample->h2d_ns;
		sum.kernel_ns += sample->kernel_ns;
		sum.d2h_ns += sample->d2h_ns;
		sum.total_ns += sample->total_ns;
		sum.queue_ns += sample->queue_ns;
		sum.batch += sample->batch;
	}
	return (struct sample){
		.wall_ns = sum.wall_ns / count,
		.h2d_ns = sum.h2d_ns / count,
		.kernel_ns = sum.kernel_ns / count,
		.d2h_ns = sum.d2h_ns / count,
		.total_ns = sum.total_ns / count,
		.queue_ns = sum.queue_ns / count,
		.batch = sum.batch / count,
	};
}

uint64_t sample_results_bytes(const struct work *work)
{
	return repeats_of(work).burst_jobs * work->bytes;
}

static void burst_run(const struct work *work, const struct runner *runner, size_t jobs,
		      struct sample *ret_samples)
{
	char *results = runner->results;

	for (size_t job = 0; job < jobs; job++)
		work_spoil(work, results + job * work->bytes);
	for (size_t job = 0; job < jobs; job++)
		ret_samples[job] = runner->run(runner->context, results + job * work->bytes);
	for (size_t job = 0; job < jobs; job++)
		work_check(work, results + job * work->bytes, runner->name);
}

struct sample sample_steady_state(const struct work *work, const struct runner *runner)
{
	struct repeats repeats = repeats_of(work);
	if (runner->brief)
		repeats = (struct repeats){.burst_jobs = 1, .warm_up_bursts = 1, .timed_bursts = 1};
	size_t count = repeats.timed_bursts * repeats.burst_jobs;
	AUTO_FREE struct sample *samples = alloc_or_exit(count * sizeof *samples);

	for (size_t burst = 0; burst < repeats.warm_up_bursts; burst++)
		burst_run(work, runner, repeats.burst_jobs, samples);
	for (size_t first = 0; first < count; first += repeats.burst_jobs)
		burst_run(work, runner, repeats.burst_jobs, samples + first);
	return sample_median(samples, count);
}
