/* The timing of one job, gathered from the requests that move its data and run it. */
#pragma once

#include "arguments.h"

struct stopwatch {
	uint64_t started_ns;        /* on our clock */
	uint64_t first_ns, last_ns; /* on the daemon's */
	struct griddle_result sum;
};

void stopwatch_start(struct stopwatch *stopwatch);
void stopwatch_add_transfer(struct stopwatch *stopwatch, const struct griddle_result *result);
void stopwatch_add_job(struct stopwatch *stopwatch, const struct griddle_result *result);
void stopwatch_stop(struct stopwatch *stopwatch);

/* One line on standard error, unless the style is TIMING_NONE. */
void stopwatch_print(const struct stopwatch *stopwatch, const char *backend,
		     enum timing_style style);
