/* Asking the daemon for its status, and stopping it. */
#include <fcntl.h>
#include <stdio.h>

#include "client/lib/reconnecting/entry.h"

struct entry {
	char *key;
	char *text; /* NULL for a number */
	uint64_t number;
};

struct griddle_status {
	struct entry *entries;
	size_t count;
};

static bool entry_add(struct griddle_status *status, const char *key, const msgpack_object *value)
{
	struct entry *entries = reallocarray(status->entries, status->count + 1, sizeof *entries);
	if (!entries)
		return false;
	status->entries = entries;
	struct entry *entry = &entries[status->count++];
	*entry = (struct entry){.key = strdup(key)};
	if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER) {
		entry->number = value->via.u64;
		return entry->key;
	}
	entry->text = strndup(value->via.str.size ? value->via.str.ptr : "", value->via.str.size);
	return entry->key && entry->text;
}

/* Nested maps become dotted keys. Decoding has bounded their depth. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool entries_add(struct griddle_status *status, const char *prefix,
			const msgpack_object *map)
{
	for (uint32_t i = 0; map->type == MSGPACK_OBJECT_MAP && i < map->via.map.size; i++) {
		const msgpack_object *name = &map->via.map.ptr[i].key,
				     *value = &map->via.map.ptr[i].val;
		if (name->type != MSGPACK_OBJECT_STR || (!*prefix && wire_is_text(name, "timing")))
			continue;
		char key[256];
		snprintf(key, sizeof key, "%s%s%.*s", prefix, *prefix ? "." : "",
			 (int)name->via.str.size, name->via.str.ptr);
		bool is_scalar = value->type == MSGPACK_OBJECT_STR ||
				 value->type == MSGPACK_OBJECT_POSITIVE_INTEGER;
		if (!(is_scalar ? entry_add(status, key, value) : entries_add(status, key, value)))
			return false;
	}
	return true;
}

static int status_take(const msgpack_object *result, void *context, struct error *err)
{
	struct griddle_status **status = context;
	*status = calloc(1, sizeof **status);
	if (!*status || !entries_add(*status, "", result))
		return error_set(err, ERROR_OUT_OF_MEMORY, "no memory for the status");
	return 0;
}

int griddle_status_fetch(struct griddle_conn *conn, struct griddle_status **ret_status,
			 struct griddle_error *error)
{
	struct griddle_status *fetched = NULL;
	int status = conn_enter_connected(conn, error);
	if (status == 0)
		status = conn_call(conn, (struct call){"status", NULL, status_take, &fetched},
				   error);
	if (status < 0) {
		griddle_status_free(fetched);
		return status;
	}
	*ret_status = fetched;
	return 0;
}

const char *griddle_status_key(const struct griddle_status *status, size_t index)
{
	return index < status->count ? status->entries[index].key : NULL;
}

static const struct entry *entry_find(const struct griddle_status *status, const char *key)
{
	for (size_t i = 0; i < status->count; i++)
		if (strcmp(status->entries[i].key, key) == 0)
			return &status->entries[i];
	return NULL;
}

const char *griddle_status_text(const struct griddle_status *status, const char *key)
{
	const struct entry *entry = entry_find(status, key);
	return entry ? entry->text : NULL;
}

int griddle_status_number(const struct griddle_status *status, const char *key,
			  uint64_t *ret_number)
{
	const struct entry *entry = entry_find(status, key);
	if (!entry || entry->text)
		return -ENOENT;
	*ret_number = entry->number;
	return 0;
}

void griddle_status_free(struct griddle_status *status)
{
	if (!status)
		return;
	for (size_t i = 0; i < status->count; i++) {
		free(status->entries[i].key);
		free(status->entries[i].text);
	}
	free(status->entries);
	free(status);
}

static void force_put(struct wire_map *params, void *context)
{
	(void)context;
	wire_put_bool(params, "force", true);
}

static int daemon_stop(struct griddle_conn *conn, struct call stop, struct griddle_error *error)
{
	int status = conn_enter_connected(conn, error);
	/* Until it has answered, we do not know its process. */
	if (status == 0 && conn->tasks.greeting)
		status = conn_call(conn, (struct call){.method = "hello"}, error);
	if (status < 0)
		return status;
	AUTO_CLOSE int daemon_fd = fcntl(conn->link.daemon_fd, F_DUPFD_CLOEXEC, 0);
	/* A retry would have systemd start the daemon again. */
	bool may_retry = conn->may_retry;
	conn->may_retry = false;
	status = conn_call(conn, stop, error);
	/* A task that never ends is waited for until the daemon closes the connection. */
	if (status == 0) {
		task_await(conn, &(struct task){0});
		daemon_await_exit(daemon_fd, NO_DEADLINE);
	}
	conn->may_retry = may_retry;
	conn_leave(conn);
	return status;
}

int griddle_stop(struct griddle_conn *conn, struct griddle_error *error)
{
	return daemon_stop(conn, (struct call){.method = "stop"}, error);
}

int griddle_stop_forced(struct griddle_conn *conn, struct griddle_error *error)
{
	return daemon_stop(conn, (struct call){.method = "stop", .put_params = force_put}, error);
}
