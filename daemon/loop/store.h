/* Named arrays on disk, as the loop sees them. All that waits for the disk runs on libuv's threads.
 *
 * A start lists the saved names, and each is loaded by the first job that uses it. A stop saves
 * those that have been written, or whose files have been. In between, the first write to a name is
 * not answered until the index says that it is unsaved, so that a crash can never bring older
 * contents back. The index is changed after the job, so a job that fails costs nothing in a crash.
 */
#pragma once

#include <uv.h>

#include "daemon/loop/names.h"
#include "daemon/store/mover.h"

#define RECORD_BUCKETS 509

struct server;
struct request;

/* What the index has for one name. */
struct record {
	struct list link;
	struct server *server;
	struct entry entry; /* its state is the one on disk */
	const char *loss;   /* why it is lost, if it is */
	bool is_intact;     /* during store_recheck: its files are as we left them */

	/* A change of the entry, which a thread has while `is_busy`. */
	bool is_busy;
	uv_work_t task;
	struct entry changed;
	struct error error;
	void (*on_changed)(struct record *record);
};

/* A load or a save that is under way. They take turns, a chunk each. */
struct transfer {
	struct list link;
	struct region *array; /* which it holds */
	struct move move;
	bool saves;
	void (*on_end)(struct server *server, struct transfer *transfer);
};

/* Saving all that is unsaved, one array after another. */
struct save_round {
	bool is_running, is_last;
	struct region_list arrays; /* those left, which it holds; the smallest is last */
	struct transfer transfer;
	uv_work_t flush_task;
	uint64_t saved_count, failed_count;
	struct error first_error;
};

struct store {
	struct state_folder folder;
	struct list records[RECORD_BUCKETS];
	struct list held_requests; /* until a record has changed */
	unsigned tasks;            /* changes, loads and rounds that have not ended */

	struct mover mover;
	struct list transfers; /* a thread has the first */
	uv_work_t start_task, chunk_task;

	bool had_last_check; /* store_recheck has run since the stop began */
	struct save_round round;
	uint64_t names_lost; /* by this daemon's last save */
};

/* records.c */
void store_init(struct store *store);
/* Lists the saved names. */
int store_open(struct server *server, struct error *err);
void store_close(struct store *store);
struct record *record_find(struct store *store, const struct name *name);
/* Makes one if there is none. */
struct record *record_for(struct server *server, const struct name *name);
void record_free(struct record *record);
/* Lists a name that index_read has found. The context is the server. */
void entry_adopt(const struct entry *entry, const char *loss, void *context);
/* Has a thread write `changed`, and then calls back. */
void record_change(struct record *record, void (*on_changed)(struct record *record));
/* Call before a request's changes to names take effect. If it returns true, the request waits for
 * the index, and order_resume is called later. */
bool store_holds_request(struct request *request);
/* Takes a published array away, and tells later jobs why. */
void store_note_loss(struct server *server, struct region *array, const char *loss);

/* recheck.c */
/* Call before a stop. It waits for the disk, and marks as unsaved each array whose files are not as
 * we left them. It does nothing while the store has tasks. */
void store_recheck(struct server *server);

/* transfers.c */
void transfer_begin(struct server *server, struct transfer *transfer);

/* loading.c */
/* Opens the file of an array that is not loaded, so that it can be even once that is deleted. */
void array_keep_file(struct store *store, struct region *array);
/* Returns true if the request must wait for an array to be loaded, and begins that. */
bool store_loads_for(struct request *request);
/* Takes finished work back and returns true, if it has made room for a load. */
bool load_note_room(struct server *server, struct work *work);

/* saving.c */
bool store_has_unsaved(const struct server *server);
/* No name may be written until server_note_saved is called, at its end. In a last round, what
 * cannot be saved is lost. */
void save_round_begin(struct server *server, bool is_last);
/* Logs the loss of all that is unsaved. */
void store_give_up(struct server *server, const char *why);
