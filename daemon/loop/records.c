/* Keeping the index in step with the names. */
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "daemon/log.h"
#include "daemon/loop/conn.h"

static struct list *bucket_of(struct store *store, const struct name *name)
{
	return &store->records[name_space(name) % RECORD_BUCKETS];
}

struct record *record_find(struct store *store, const struct name *name)
{
	LIST_FOR_EACH(struct record, record, bucket_of(store, name), link) {
		if (name_compare(&record->entry.name, name) == 0)
			return record;
	}
	return NULL;
}

static struct record *record_new(struct server *server, const struct entry *entry)
{
	struct record *record = must_have(malloc(sizeof *record));
	*record = (struct record){.server = server, .entry = *entry};
	list_append(bucket_of(&server->store, &entry->name), &record->link);
	return record;
}

struct record *record_for(struct server *server, const struct name *name)
{
	struct record *record = record_find(&server->store, name);
	if (record)
		return record;
	struct entry entry;
	entry_init(&entry, name, ++server->names.last_version);
	return record_new(server, &entry);
}

void record_free(struct record *record)
{
	list_remove(&record->link);
	free(record);
}

static void loss_log(const struct server *server, const struct name *name, const char *loss)
{
	log_entry(LOG_ERR, (struct log_fields){.event = "array_lost"},
		  "the array %s of user %u is lost: %s (state folder: %s)", name->text, name->user,
		  loss, server->store.folder.path ?: "none");
}

void entry_adopt(const struct entry *entry, const char *loss, void *context)
{
	struct server *server = context;
	if (record_find(&server->store, &entry->name)) {
		log_line(LOG_ERR, "skipping %s/index/%s, a second entry for one name",
			 server->store.folder.path, entry->stem);
		return;
	}
	record_new(server, entry)->loss = loss;
	if (loss) {
		loss_log(server, &entry->name, loss);
		return;
	}
	struct account *account = account_hold(&server->accounts, entry->name.user);
	struct region *array =
		name_version_new(&server->names, account, &entry->name, entry->is_public, true);
	array->layout = entry->layout;
	array->bytes = entry->layout.bytes;
	array->name->version = entry->version;
	array->name->signal = entry->signal;
	array->name->is_saved = true;
	array->name->unloaded = must_have(malloc(sizeof *array->name->unloaded));
	*array->name->unloaded = (struct move){.fd = -1, .entry = *entry};
	name_settle(&server->names, array, false);
	name_let_go(&server->names, array);
	account_let_go(account);
}

/* Runs while we wait for an earlier daemon. */
static bool stop_is_pending(void)
{
	sd_notify(false, "EXTEND_TIMEOUT_USEC=30000000");
	sigset_t pending, stop_signals = server_stop_signals();
	sigpending(&pending);
	sigandset(&pending, &pending, &stop_signals);
	return !sigisemptyset(&pending);
}

static void do_nothing(uv_work_t *task)
{
	(void)task;
}

void store_init(struct store *store)
{
	store->folder = STATE_FOLDER_CLOSED;
	for (size_t i = 0; i < RECORD_BUCKETS; i++)
		list_init(&store->records[i]);
	list_init(&store->held_requests);
	list_init(&store->transfers);
}

int store_open(struct server *server, struct error *err)
{
	struct store *store = &server->store;
	/* This starts libuv's threads, which must inherit the blocked stop signals. */
	uv_queue_work(&server->loop, &store->start_task, do_nothing, NULL);

	int status = state_folder_open(&store->folder, server->config, server->listener->path,
				       stop_is_pending, err);
	/* A folder that cannot be used now may be mended before the stop. */
	bool is_open = state_folder_is_open(&store->folder);
	if (status == 0 && (is_open || server->config->save_names))
		status = mover_init(&store->mover, server->device->backend, err);
	if (status == 0 && is_open)
		index_read(&store->folder, true, entry_adopt, server);
	return status;
}

void store_close(struct store *store)
{
	for (size_t i = 0; i < RECORD_BUCKETS; i++)
		LIST_FOR_EACH(struct record, record, &store->records[i], link) {
			record_free(record);
		}
	state_folder_close(&store->folder);
}

static void change_run(uv_work_t *task)
{
	struct record *record = CONTAINER_OF(task, struct record, task);
	index_update(&record->server->store.folder, &record->changed, record->entry.state,
		     &record->error);
}

/* A request that has written in place cannot be taken back any more. */
static void request_note_failure(struct request *request, const struct error *err)
{
	log_line(LOG_ERR, "%s", err->message);
	request->skips_index = true;
	if (!request->work.error.code && !request->work.writes_names_in_place) {
		request->work.error = *err;
		request->work.output_undefined = request->work.kind == WORK_JOBS;
	}
}

static void on_change_done(uv_work_t *task, int status)
{
	(void)status;
	struct record *record = CONTAINER_OF(task, struct record, task);
	struct server *server = record->server;
	record->is_busy = false;
	if (!record->error.code) {
		record->entry = record->changed;
		record->loss = NULL;
	}
	if (record->on_changed)
		record->on_changed(record);

	struct list ready;
	list_init(&ready);
	LIST_FOR_EACH(struct request, request, &server->store.held_requests, store_link) {
		if (request->awaited_record != record)
			continue;
		if (record->error.code && record->changed.state != ENTRY_SAVED)
			request_note_failure(request, &record->error);
		list_remove(&request->store_link);
		list_append(&ready, &request->store_link);
	}
	if (record->entry.state == ENTRY_NONE)
		record_free(record);
	while (!list_empty(&ready)) {
		struct request *request = LIST_FIRST(struct request, &ready, store_link);
		list_remove(&request->store_link);
		order_resume(request);
	}
	server_note_task_done(server);
}

void record_change(struct record *record, void (*on_changed)(struct record *record))
{
	record->is_busy = true;
	record->error.code = ERROR_NONE;
	record->on_changed = on_changed;
	record->server->store.tasks++;
	uv_queue_work(&record->server->loop, &record->task, change_run, on_change_done);
}

/* Returns true if the request must wait for the name's entry to be in that state. */
static bool request_awaits(struct request *request, const struct name *name,
			   enum entry_state wanted)
{
	struct server *server = request->conn->server;
	/* A name that we do not have may be in a hidden folder, so its removal is noted, once. */
	if (wanted == ENTRY_NONE && request->awaited_record && !record_find(&server->store, name))
		return false;
	struct record *record = record_for(server, name);
	if (!record->is_busy && record->entry.state == wanted && wanted != ENTRY_NONE)
		return false;
	if (!record->is_busy) {
		array_keep_file(&server->store, name_find(&server->names, name));
		record->changed = record->entry;
		record->changed.state = wanted;
		record->changed.lost_at = 0;
		record_change(record, NULL);
	}
	request->awaited_record = record;
	list_append(&server->store.held_requests, &request->store_link);
	return true;
}

static bool request_awaits_made(struct request *request)
{
	const struct region_list *made = &request->work.made;
	for (size_t i = 0; i < made->count; i++)
		if (made->items[i]->name &&
		    request_awaits(request, &made->items[i]->name->name, ENTRY_UNSAVED))
			return true;
	return false;
}

/* An array that has been removed or replaced meanwhile is no longer the index's concern. */
static bool request_awaits_written(struct request *request)
{
	for (size_t i = 0; i < request->written_names.count; i++) {
		const struct region *array = request->written_names.items[i];
		if (name_find(&request->conn->server->names, &array->name->name) == array &&
		    request_awaits(request, &array->name->name, ENTRY_UNSAVED))
			return true;
	}
	return false;
}

bool store_holds_request(struct request *request)
{
	const struct work *work = &request->work;
	if (request->skips_index)
		return false;
	if (work->error.code)
		return work->spoils_names && request_awaits_written(request);
	if (work->kind == WORK_REMOVE)
		return request_awaits(request, request->removed_name, ENTRY_NONE);
	return request_awaits_made(request) || request_awaits_written(request);
}

void store_note_loss(struct server *server, struct region *array, const char *loss)
{
	const struct name *name = &array->name->name;
	array->failed = true;
	if (name_find(&server->names, name) != array)
		return;
	loss_log(server, name, loss);
	struct record *record = record_find(&server->store, name);
	if (record && !record->is_busy) {
		record->entry.state = ENTRY_LOST;
		record->loss = loss;
	}
	name_unpublish(&server->names, array);
}
