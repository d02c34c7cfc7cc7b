/* The timing that every reply carries. */
#pragma once

#include "proto/wire/wire.h"

/* What ran a job's transforms. Of several, the greatest counts. */
enum fft_path {
	FFT_PATH_NONE,
	FFT_PATH_PLAN,
	FFT_PATH_GENERAL
};

struct timing {
	/* From the host's monotonic clock. */
	uint64_t arrived_ns, queue_ns, plan_ns, total_ns;
	/* From the backend's events. */
	uint64_t h2d_ns, kernel_ns, d2h_ns, device_ns;
	uint64_t batch;
	bool cuda_events;
	enum fft_path fft_path;
};

/* Both work on the "timing" entry of a result or an error. */
void timing_put(struct wire_map *reply, const struct timing *timing);
struct timing timing_find(const msgpack_object *reply);
