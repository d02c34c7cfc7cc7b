/* Timing on the wire. */
#include "proto/wire/timing.h"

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
	UNROLLED
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		wire_put_u64(&map, fields[i].key,
			     *(const uint64_t *)((const char *)timing + fields[i].offset));
	if (timing->cuda_events)
		wire_put_text(&map, "clock", "cuda_event");
	else
		wire_put_text(&map, "clock", "host");
	if (timing->fft_path)
		wire_put_text(&map, "fft_path",
			      timing->fft_path == FFT_PATH_PLAN ? "plan" : "general");
}

static void entry_take(struct timing *timing, const msgpack_object *key,
		       const msgpack_object *value)
{
	if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER) {
		UNROLLED
		for (size_t i = 0; i < COUNT_OF(fields); i++)
			if (wire_is_text(key, fields[i].key))
				*(uint64_t *)((char *)timing + fields[i].offset) = value->via.u64;
	} else if (wire_is_text(key, "clock")) {
		timing->cuda_events = wire_is_text(value, "cuda_event");
	} else if (wire_is_text(key, "fft_path") && value->type != MSGPACK_OBJECT_NIL) {
		timing->fft_path = wire_is_text(value, "plan") ? FFT_PATH_PLAN : FFT_PATH_GENERAL;
	}
}

struct timing timing_find(const msgpack_object *reply)
{
	const msgpack_object *map = wire_find(reply, "timing");
	struct timing timing = {0};
	for (uint32_t i = 0; map && map->type == MSGPACK_OBJECT_MAP && i < map->via.map.size; i++)
		entry_take(&timing, &map->via.map.ptr[i].key, &map->via.map.ptr[i].val);
	return timing;
}
