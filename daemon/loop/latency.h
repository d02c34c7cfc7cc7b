/* How long the latest jobs took. Their times are kept whole, so no percentile is an estimate. */
#pragma once

#include "proto/wire/wire.h"

#define LATENCY_JOBS 1024

struct latency {
	uint64_t count, sum_ns; /* since the start */
	uint64_t latest_ns[LATENCY_JOBS];
};

static inline void latency_note(struct latency *latency, uint64_t ns)
{
	latency->latest_ns[latency->count++ % LATENCY_JOBS] = ns;
	latency->sum_ns += ns;
}

void latency_put(const struct latency *latency, struct wire_map *map, const char *key);
