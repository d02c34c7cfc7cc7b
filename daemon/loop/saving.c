/* Saving the arrays that the state folder does not have as they are now. */
#include <inttypes.h>

#include "daemon/log.h"
#include "daemon/loop/server.h"

static bool is_to_be_saved(const struct server *server, const struct region *array)
{
	return server->config->save_names && !array->name->is_saved && !array->name->is_given_up;
}

bool store_has_unsaved(const struct server *server)
{
	const struct region_list *published = &server->names.published;
	for (size_t i = 0; i < published->count; i++)
		if (is_to_be_saved(server, published->items[i]))
			return true;
	return false;
}

static void array_give_up(struct server *server, struct region *array, const char *why)
{
	const struct name *name = &array->name->name;
	array->name->is_given_up = true;
	server->store.names_lost++;
	log_entry(LOG_ERR, (struct log_fields){.event = "array_lost"},
		  "the array %s of user %u is lost: %s", name->text, name->user, why);
}

void store_give_up(struct server *server, const char *why)
{
	const struct region_list *published = &server->names.published;
	for (size_t i = 0; i < published->count; i++)
		if (is_to_be_saved(server, published->items[i]))
			array_give_up(server, published->items[i], why);
}

static void failure_note(struct server *server, struct region *array, const char *cause)
{
	struct save_round *round = &server->store.round;
	if (!round->failed_count++)
		error_set(&round->first_error, ERROR_CANNOT_SAVE, "%s (%" PRIu64 " bytes): %s",
			  array->name->name.text, array->bytes, cause);
	if (round->is_last && !array->name->is_given_up)
		array_give_up(server, array, cause);
}

static void round_continue(struct server *server);

static void save_end(struct server *server, const struct error *err)
{
	struct region *array = server->store.round.transfer.array;
	if (err->code)
		failure_note(server, array, err->message);
	name_let_go(&server->names, array);
	round_continue(server);
}

static void on_entry_saved(struct record *record)
{
	struct save_round *round = &record->server->store.round;
	round->transfer.array->name->is_saved = !record->error.code;
	round->saved_count += !record->error.code;
	save_end(record->server, &record->error);
}

/* The name may have been removed meanwhile. */
static void on_file_written(struct server *server, struct transfer *transfer)
{
	const struct name *name = &transfer->array->name->name;
	struct record *record = record_find(&server->store, name);
	if (transfer->move.error.code || !record || record->is_busy ||
	    name_find(&server->names, name) != transfer->array) {
		save_end(server, &transfer->move.error);
		return;
	}
	record->changed = transfer->move.entry;
	record_change(record, on_entry_saved);
}

static void save_begin(struct server *server, struct region *array)
{
	struct save_round *round = &server->store.round;
	struct entry entry = record_for(server, &array->name->name)->entry;
	entry.state = ENTRY_SAVED;
	entry.version = array->name->version;
	entry.is_public = array->name->is_public;
	entry.layout = array->layout;
	entry.signal = array->name->signal;
	if (!array->name->unloaded)
		entry.file_stamp = 0;
	round->transfer =
		(struct transfer){.array = array,
				  .move = {.fd = -1, .memory = array->memory, .entry = entry},
				  .saves = true,
				  .on_end = on_file_written};
	/* An array that is not loaded has its file, and lacks only its entry. */
	if (array->name->unloaded)
		on_file_written(server, &round->transfer);
	else
		transfer_begin(server, &round->transfer);
}

static void flush_run(uv_work_t *task)
{
	const struct state_folder *folder = task->data;
	if (!state_folder_is_open(folder))
		return;
	array_draft_discard(folder);
	index_flush(folder);
}

static void on_flushed(uv_work_t *task, int status)
{
	(void)status;
	struct server *server = task->loop->data;
	struct save_round *round = &server->store.round;
	if (round->saved_count)
		log_entry(LOG_INFO, (struct log_fields){.event = "arrays_saved"},
			  "saved %" PRIu64 " named arrays in %s", round->saved_count,
			  server->store.folder.path);
	free(round->arrays.items);
	round->is_running = false;
	server_note_saved(server);
	server_note_task_done(server);
}

static void round_continue(struct server *server)
{
	struct store *store = &server->store;
	struct save_round *round = &store->round;
	while (round->arrays.count) {
		struct region *array = round->arrays.items[--round->arrays.count];
		if (name_find(&server->names, &array->name->name) != array) {
			/* It has been removed. */
		} else if (!state_folder_is_open(&store->folder)) {
			failure_note(server, array, store->folder.trouble.message);
		} else if (array->name->is_being_written) {
			failure_note(server, array, "a job that writes it did not end");
		} else {
			save_begin(server, array);
			return;
		}
		name_let_go(&server->names, array);
	}
	round->flush_task.data = &store->folder;
	uv_queue_work(&server->loop, &round->flush_task, flush_run, on_flushed);
}

static int larger_first(const void *left, const void *right)
{
	const struct region *const *a = left, *const *b = right;
	return ((*a)->bytes < (*b)->bytes) - ((*a)->bytes > (*b)->bytes);
}

/* Small arrays go first, so that a full disk costs as few names as it can. */
void save_round_begin(struct server *server, bool is_last)
{
	struct save_round *round = &server->store.round;
	*round = (struct save_round){.is_running = true, .is_last = is_last};
	server->store.tasks++;
	const struct region_list *published = &server->names.published;
	for (size_t i = 0; i < published->count; i++) {
		if (is_to_be_saved(server, published->items[i])) {
			region_list_add(&round->arrays, published->items[i]);
			published->items[i]->name->holders++;
		}
	}
	if (round->arrays.count)
		qsort(round->arrays.items, round->arrays.count, sizeof(struct region *),
		      larger_first);
	round_continue(server);
}
