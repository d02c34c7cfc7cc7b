/* Timings of single runs, and the loop that collects them from Griddle and a baseline alike. */
#pragma once

#include <stddef.h>

#include "tests/bench/work.h"

struct sample {
	uint64_t wall_ns;
	/* What the daemon reported; 0 for a baseline. */
	uint64_t h2d_ns;
	uint64_t kernel_ns;
	uint64_t d2h_ns;
};

/* The run with the median wall time, whole, so that its phases belong together. Sorts `samples`. */
struct sample sample_median(struct sample *samples, size_t count);

/* Jobs run back to back in bursts, each into a result of its own, and are checked between bursts.
 * Every result is checked that way, yet the timed jobs do not wait on the checks. */
#define BURST_JOBS 8

struct runner {
	const char *name;
	struct sample (*run)(void *context, void *result);
	void *context;
	void *results; /* room for BURST_JOBS results */
};

/* Warms the runner up, then returns its median run. */
struct sample sample_steady_state(const struct work *work, const struct runner *runner);
