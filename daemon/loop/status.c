/* What hello and status say. */
#include <inttypes.h>
#include <stdio.h>

#include "daemon/loop/conn.h"

#define MAX_LISTED_CLIENTS 256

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

/* A window must not be wider than what the user may have open. */
static void limits_put(const struct config *config, const uint64_t values[LIMIT_COUNT],
		       struct wire_map *map)
{
	struct wire_map limits = wire_put_map(map, "limits");
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		wire_put_u64(&limits, limit_rules[limit].name, values[limit]);
	wire_put_u64(&limits, "inline_bytes", values[LIMIT_MESSAGE_BYTES] - MESSAGE_OVERHEAD_BYTES);
	wire_put_u64(&limits, "dims", MAX_DIMS);
	wire_put_u64(&limits, "jobs_in_flight",
		     min_u64(config->jobs_in_flight, values[LIMIT_OPEN_JOBS]));
	wire_put_u64(&limits, "bytes_in_flight",
		     min_u64(config->bytes_in_flight, values[LIMIT_OPEN_BYTES]));
	wire_put_u64(&limits, "handles", config->handles);
	wire_put_u64(&limits, "chain_steps", MAX_CHAIN_STEPS);
	wire_put_u64(&limits, "instructions", MAX_INSTRUCTIONS);
	wire_put_u64(&limits, "inputs", MAX_INPUTS);
	wire_put_u64(&limits, "outputs", MAX_OUTPUTS);
	wire_put_u64(&limits, "evaluations", MAX_EVALUATIONS);
	wire_put_u64(&limits, "plan_bytes", config->plan_bytes);
}

static void user_limits_put(const struct config *config, struct wire_map *map)
{
	struct wire_map limits = wire_put_map(map, "user_limits");
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		wire_put_u64(&limits, limit_rules[limit].name,
			     limit_for_user(limit, config->limits[limit],
					    config->user_limits[limit], false));
}

void status_put_hello(const struct conn *conn, struct wire_map *map)
{
	identity_put(conn->server, map);
	limits_put(conn->server->config, conn->account->limits, map);
}

static void totals_put(const struct server *server, struct wire_map *map)
{
	uint64_t open = 0, buffers = 0, arrays = 0;
	LIST_FOR_EACH(struct conn, conn, &server->conns, link) {
		open += conn->request_count;
		buffers += conn->regions.buffer_count;
		arrays += conn->regions.count - conn->regions.buffer_count;
	}
	wire_put_u64(map, "connections", server_conn_count(server));
	wire_put_u64(map, "connections_made", server->connections_made);
	wire_put_u64(map, "connections_refused", server->connections_refused);
	wire_put_u64(map, "jobs_open", open);
	wire_put_u64(map, "jobs_done", server->jobs_done);
	wire_put_u64(map, "jobs_failed", server->jobs_failed);
	wire_put_u64(map, "buffers", buffers);
	wire_put_u64(map, "arrays", arrays);
	wire_put_u64(map, "names", server->names.published.count);
	if (state_folder_is_open(&server->store.folder))
		wire_put_text(map, "state_dir", server->store.folder.path);
}

static bool may_see(const struct conn *asker, const struct account *account)
{
	return asker->account->is_privileged || asker->account == account;
}

static struct wire_map numbered_map_put(struct wire_map *map, uint64_t number)
{
	char key[24];
	snprintf(key, sizeof key, "%" PRIu64, number);
	return wire_put_map(map, key);
}

static void users_put(const struct conn *asker, struct wire_map *map)
{
	struct wire_map users = wire_put_map(map, "users");
	LIST_FOR_EACH(struct account, account, &asker->server->accounts.accounts, link) {
		if (!may_see(asker, account) || users.count == UINT16_MAX)
			continue;
		struct wire_map user = numbered_map_put(&users, account->uid);
		wire_put_u64(&user, "connections", account->used[LIMIT_CONNECTIONS]);
		wire_put_u64(&user, "open_jobs", account->used[LIMIT_OPEN_JOBS]);
		wire_put_u64(&user, "open_bytes", account->used[LIMIT_OPEN_BYTES]);
		wire_put_u64(&user, "buffers", account->used[LIMIT_BUFFERS]);
		wire_put_u64(&user, "names", account->used[LIMIT_NAMES]);
		wire_put_u64(&user, "device_bytes", account->user.device_quota.held);
		wire_put_u64(&user, "pinned_bytes", account->user.pinned_quota.held);
	}
}

static void clients_put(const struct conn *asker, struct wire_map *map)
{
	struct wire_map clients = wire_put_map(map, "clients");
	LIST_FOR_EACH(struct conn, conn, &asker->server->conns, link) {
		if (!may_see(asker, conn->account) || clients.count == MAX_LISTED_CLIENTS)
			continue;
		struct wire_map client = numbered_map_put(&clients, conn->number);
		wire_put_u64(&client, "user", conn->peer.uid);
		wire_put_u64(&client, "pid", conn->peer.pid);
		wire_put_u64(&client, "jobs_open", conn->request_count);
		wire_put_u64(&client, "jobs_done", conn->jobs_done);
		wire_put_u64(&client, "buffers", conn->regions.buffer_count);
		wire_put_u64(&client, "arrays", conn->regions.count - conn->regions.buffer_count);
	}
}

void status_put_usage(const struct conn *conn, struct wire_map *map)
{
	const struct server *server = conn->server;
	const struct engine_stats *stats = engine_stats(server->engine);
	identity_put(server, map);
	wire_put_u64(map, "uptime_ns", now_ns() - server->started_ns);
	totals_put(server, map);
	wire_put_u64(map, "pinned_bytes", stats->pinned_bytes);
	wire_put_u64(map, "device_bytes", stats->device_bytes);
	wire_put_u64(map, "pool_reserved_bytes", stats->pool_reserved_bytes);
	wire_put_u64(map, "plans", stats->plans);
	wire_put_u64(map, "plan_bytes", stats->plan_bytes);
	wire_put_u64(map, "plans_made", stats->plans_made);
	wire_put_u64(map, "plans_pending", stats->plans_pending);
	wire_put_u64(map, "launches_shared", stats->launches_shared);
	latency_put(&server->latency, map, "latency");
	latency_put(&server->queueing, map, "queueing");
	limits_put(server->config, server->config->limits, map);
	user_limits_put(server->config, map);
	struct wire_map own = wire_put_map(map, "own_limits");
	for (enum limit limit = LIMIT_DEVICE_BYTES; limit <= LIMIT_PINNED_BYTES; limit++)
		wire_put_u64(&own, limit_rules[limit].name, conn->account->limits[limit]);
	users_put(conn, map);
	clients_put(conn, map);
}
