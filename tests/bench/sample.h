/* Timings of single runs, and the loop that collects them from Griddle and a baseline alike. */
#pragma once

#include "proto/base/base.h"
#include "tests/bench/work.h"

struct sample {
	uint64_t wall_ns;
	/* What the daemon reported; 0 for a baseline. */
	uint64_t h2d_ns;
	uint64_t kernel_ns;
	uint64_t d2h_ns;
	uint64_t total_ns;
	uint64_t queue_ns;
	uint64_t batch;
	uint64_t count;   /* of the items that it wrote */
	bool general_fft; /* it ran without a plan */
};

static inline double to_us(uint64_t ns)
{
	return (double)ns / (double)NS_PER_US;
}

/* The run with the median wall time, whole, so that its phases belong together. Sorts `samples`. */
struct sample sample_median(struct sample *samples, size_t count);

struct sample sample_mean(const struct sample *samples, size_t count);

struct runner {
	const char *name;
	struct sample (*run)(void *context, void *result);
	void *context;
	void *results; /* of sample_results_bytes */
	bool brief;    /* only show that it works */
};

uint64_t sample_results_bytes(const struct work *work);

/* Warms the runner up, then returns its median run. Jobs run back to back in bursts, each into a
 * result of its own, and are checked between bursts. Every result is checked that way, yet the
 * timed jobs do not wait on the checks. */
struct sample sample_steady_state(const struct work *work, const struct runner *runner);
