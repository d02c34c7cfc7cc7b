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
	/* Every reply has this, so it is written into room that is reserved once. */
	const size_t most_entry_bytes = 2 * (1 + MAX_FIXSTR_BYTES);
	char *at = wire_put_key(reply, "timing", 1 + (COUNT_OF(fields) + 2) * most_entry_bytes);
	if (!at)
		return;
	*at++ = (char)(FORMAT_FIXMAP + COUNT_OF(fields) + 1 + !!timing->fft_path);
	UNROLLED
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		at = store_number(store_text(at, fields[i].key),
				  *(const uint64_t *)((const char *)timing + fields[i].offset));
	at = store_text(at, "clock");
	at = timing->cuda_events ? store_text(at, "cuda_event") : store_text(at, "host");
	if (timing->fft_path)
		at = store_text(store_text(at, "fft_path"),
				timing->fft_path == FFT_PATH_PLAN ? "plan" : "general");
	bytes_commit(reply->out, at);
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
	if (!map || map->type != MSGPACK_OBJECT_MAP || !map->via.map.size)
		return timing;
	const msgpack_object_kv *entry = map->via.map.ptr, *end = entry + map->via.map.size;
	/* Entries that come in the order of timing_put need no search. */
	UNROLLED
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		if (entry < end && wire_is_text(&entry->key, fields[i].key) &&
		    entry->val.type == MSGPACK_OBJECT_POSITIVE_INTEGER)
			*(uint64_t *)((char *)&timing + fields[i].offset) = entry++->val.via.u64;
	for (; entry < end; entry++)
		entry_take(&timing, &entry->key, &entry->val);
	return timing;
}
