/* Checking before a stop that the state folder still has what was saved in it. While the daemon
 * ran, its files may have been deleted or damaged, and another folder may have taken its place. */
#include <fcntl.h>
#include <string.h>

#include "daemon/loop/server.h"

/* What the daemon holds is the truth. The folder's other names are listed as at a start. */
static void entry_compare(const struct entry *found, const char *loss, void *context)
{
	struct server *server = context;
	struct record *record = record_find(&server->store, &found->name);
	bool has_our_stem = record && strcmp(record->entry.stem, found->stem) == 0;
	if (record && record->loss && !has_our_stem) {
		record_free(record);
		record = NULL;
	}
	if (!record) {
		entry_adopt(found, loss, server);
		return;
	}
	if (record->loss || (has_our_stem && loss))
		return;
	if (has_our_stem && entry_fingerprint(found) == entry_fingerprint(&record->entry))
		record->is_intact = found->file_stamp == record->entry.file_stamp;
	else
		index_set_aside(&server->store.folder, found);
}

/* An array that was never loaded is only in its file, so it can be saved only if that is left. */
static void array_recheck(struct server *server, struct region *array, int old_arrays_fd)
{
	struct record *record = record_find(&server->store, &array->name->name);
	if (!record)
		return;
	array->name->is_saved &= record->is_intact;
	record->is_intact = false;
	if (array->name->is_saved || !array->name->unloaded)
		return;
	const char *loss = array_file_recover(&server->store.folder, old_arrays_fd, &record->entry);
	if (loss)
		store_note_loss(server, array, loss);
}

void store_recheck(struct server *server)
{
	struct store *store = &server->store;
	const struct region_list *published = &server->names.published;
	if (store->tasks || store->had_last_check || !published->count ||
	    !server->config->save_names || server->stop_cause.code == ERROR_DEVICE_LOST)
		return;
	store->had_last_check = server->stop_cause.code;

	AUTO_CLOSE int old_arrays_fd = fcntl(store->folder.arrays_fd, F_DUPFD_CLOEXEC, 0);
	state_folder_reopen(&store->folder);
	if (!state_folder_is_open(&store->folder))
		return;
	index_read(&store->folder, false, entry_compare, server);
	for (size_t i = published->count; i-- > 0;)
		array_recheck(server, published->items[i], old_arrays_fd);
}
