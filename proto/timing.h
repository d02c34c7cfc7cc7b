/* The timing that every reply carries. */
#pragma once

#include "proto/wire.h"

struct timing {
	/* From the host's monotonic clock. */
	uint64_t arrived_ns, queue_ns, plan_ns, total_ns;
	/* From the backend's events. */
	uint64_t h2d_ns, kernel_ns, d2h_ns, device_ns;
	uint64_t batch;
	bool cuda_events;
};

/* Both work on the "timing" entry of a result or an error. */
void timing_put(struct wire_map *reply, const struct timing *timing);
struct timing timing_find(const msgpack_object *reply);
