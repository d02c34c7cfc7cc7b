/* What hello and status say. */
#include "daemon/loop/conn.h"

static void identity_put(const struct server *server, struct wire_map *map)
{
	const struct device *device = server->device;
	wire_put_text(map, "version", GRIDDLE_VERSION);
	wire_put_u64(map, "protocol", PROTOCOL_VERSION);
	wire_put_text(map, "backend", device->backend->name);
	if (device->fallback_reason)
		wire_put_text(map, "fallback_reason", device->fallback_reason);
	wire_put_u64(map, "device", server->config->device);
	wire_put_text(map, "device_name", device->info.device_name);
	wire_put_text(map, "instance", server->instance);
	wire_put_u64(map, "pid", getpid());
}

static void limits_put(const struct config *config, struct wire_map *map)
{
	struct wire_map limits = wire_put_map(map, "limits");
	wire_put_u64(&limits, "message_bytes", MAX_MESSAGE_BYTES);
	wire_put_u64(&limits, "inline_bytes", MAX_INLINE_BYTES);
	wire_put_u64(&limits, "dims", MAX_DIMS);
	wire_put_u64(&limits, "jobs_in_flight", config->jobs_in_flight);
	wire_put_u64(&limits, "bytes_in_flight", config->bytes_in_flight);
	wire_put_u64(&limits, "handles", config->handles);
	wire_put_u64(&limits, "names", config->names);
	wire_put_u64(&limits, "chain_steps", MAX_CHAIN_STEPS);
	wire_put_u64(&limits, "connections", config->connections);
	wire_put_u64(&limits, "device_bytes", config->device_bytes);
	wire_put_u64(&limits, "pinned_bytes", config->pinned_bytes);
	wire_put_u64(&limits, "plans", config->plans);
	wire_put_u64(&limits, "plan_bytes", config->plan_bytes);
}

void status_put_hello(const struct server *server, struct wire_map *map)
{
	identity_put(server, map);
	limits_put(server->config, map);
}

static void clients_put(const struct server *server, struct wire_map *map)
{
	uint64_t open = 0, buffers = 0, arrays = 0;
	LIST_FOR_EACH(struct conn, conn, &server->conns, link) {
		open += conn->request_count;
		buffers += conn->regions.buffer_count;
		arrays += conn->regions.count - conn->regions.buffer_count;
	}
	wire_put_u64(map, "connections", server->conn_count);
	wire_put_u64(map, "jobs_open", open);
	wire_put_u64(map, "jobs_done", server->jobs_done);
	wire_put_u64(map, "jobs_failed", server->jobs_failed);
	wire_put_u64(map, "buffers", buffers);
	wire_put_u64(map, "arrays", arrays);
	wire_put_u64(map, "names", server->names.published.count);
}

void status_put_usage(const struct server *server, struct wire_map *map)
{
	const struct engine_stats *stats = engine_stats(server->engine);
	identity_put(server, map);
	wire_put_u64(map, "uptime_ns", now_ns() - server->started_ns);
	clients_put(server, map);
	wire_put_u64(map, "pinned_bytes", stats->pinned_bytes);
	wire_put_u64(map, "device_bytes", stats->device_bytes);
	wire_put_u64(map, "pool_reserved_bytes", stats->pool_reserved_bytes);
	wire_put_u64(map, "plans", stats->plans);
	wire_put_u64(map, "plan_bytes", stats->plan_bytes);
	wire_put_u64(map, "plans_made", stats->plans_made);
	wire_put_u64(map, "plans_pending", stats->plans_pending);
	wire_put_u64(map, "launches_shared", stats->launches_shared);
	limits_put(server->config, map);
}
