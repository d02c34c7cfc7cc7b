/* Timing on the wire. */
#include "proto/timing.h"

#define FIELD(name)                                                                                \
	{                                                                                          \
#name, offsetof(struct timing, name)                                               \
	}

static const struct {
	const char *key;
	size_t offset;
} fields[] = {FIELD(arrived_ns), FIELD(queue_ns), FIELD(plan_ns),   FIELD(total_ns), FIELD(h2d_ns),
	      FIELD(kernel_ns),  FIELD(d2h_ns),   FIELD(device_ns), FIELD(batch)};

void timing_put(struct wire_map *reply, const struct timing *timing)
{
	struct wire_map map = wire_put_map(reply, "timing");
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		wire_put_u64(&map, fields[i].key,
			     *(const uint64_t *)((const char *)timing + fields[i].offset));
	wire_put_text(&map, "clock", timing->cuda_events ? "cuda_event" : "host");
	if (timing->fft_path)
		wire_put_text(&map, "fft_path",
			      timing->fft_path == FFT_PATH_PLAN ? "plan" : "general");
}

struct timing timing_find(const msgpack_object *reply)
{
	const msgpack_object *map = wire_find(reply, "timing");
	const msgpack_object *clock = wire_find(map, "clock");
	struct timing timing = {.cuda_events = clock && wire_is_text(clock, "cuda_event")};
	const msgpack_object *path = wire_find(map, "fft_path");
	if (path)
		timing.fft_path = wire_is_text(path, "plan") ? FFT_PATH_PLAN : FFT_PATH_GENERAL;
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		*(uint64_t *)((char *)&timing + fields[i].offset) =
			wire_find_u64(map, fields[i].key);
	return timing;
}
