/* Reading the reply to hello. */
#include "client/lib/requests/hello.h"

#include <inttypes.h>

/* A daemon of this protocol refuses by name the few later keys that we may send. */
#define OLDEST_PROTOCOL 3

static void limits_keep(const msgpack_object *limits, struct daemon_facts *facts)
{
	facts->limit_count = 0;
	for (uint32_t i = 0; i < limits->via.map.size && facts->limit_count < MAX_STATED_LIMITS;
	     i++) {
		const msgpack_object_kv *entry = &limits->via.map.ptr[i];
		struct stated_limit limit = {.value = entry->val.via.u64};
		if (entry->key.type != MSGPACK_OBJECT_STR || !entry->key.via.str.size ||
		    entry->key.via.str.size >= sizeof limit.name ||
		    entry->val.type != MSGPACK_OBJECT_POSITIVE_INTEGER)
			continue;
		memcpy(limit.name, entry->key.via.str.ptr, entry->key.via.str.size);
		facts->limits[facts->limit_count++] = limit;
	}
}

int hello_read(const msgpack_object *result, const char *path, struct daemon_facts *ret_facts,
	       struct error *err)
{
	const msgpack_object *limits = wire_find(result, "limits");
	uint64_t jobs = wire_find_u64(limits, "jobs_in_flight");
	uint64_t protocol = wire_find_u64(result, "protocol");
	if (jobs == 0 || protocol == 0)
		return error_set(err, ERROR_BAD_MESSAGE, "the program on %s is not griddled", path);
	if (protocol < OLDEST_PROTOCOL)
		return error_set(
			err, ERROR_BAD_MESSAGE,
			"the daemon on %s speaks protocol %" PRIu64
			" and libgriddle needs %d or later: upgrade and restart the daemon",
			path, protocol, OLDEST_PROTOCOL);
	ret_facts->max_jobs = min_u64(jobs, MAX_OPEN_REQUESTS);
	ret_facts->max_inline_bytes = wire_find_u64(limits, "bytes_in_flight");
	/* The other half is room for the keys and shapes of the longest chain. */
	ret_facts->max_chain_inline_bytes = wire_find_u64(limits, "inline_bytes") / 2;
	ret_facts->pinned_bytes = wire_find_u64(limits, "pinned_bytes");
	ret_facts->device_bytes = wire_find_u64(limits, "device_bytes");
	limits_keep(limits, ret_facts);
	wire_find_text(result, "backend", ret_facts->backend, sizeof ret_facts->backend);
	return 0;
}
