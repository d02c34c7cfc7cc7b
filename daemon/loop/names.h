/* Named arrays, which outlive connections.
 *
 * Replacing a name makes a new region. The table and each open request hold the regions that they
 * use, so an accepted job keeps its version, and the last to let go releases it. */
#pragma once

#include "daemon/loop/account.h"
#include "daemon/store/mover.h"
#include "proto/job/name.h"

struct region_name {
	struct name name;
	uint64_t version;
	bool is_public;
	uint64_t holders;
	bool release_expected;
	bool is_counted; /* toward LIMIT_NAMES, which a replacement is only once published */
	struct account *account; /* which it holds */
	struct signal signal;

	bool is_being_written; /* in place */
	bool is_saved, is_given_up, is_loading;
	struct move *unloaded; /* its file, while it is only there */
};

struct name_table {
	struct engine *engine;
	struct region_list published; /* in order of name */
	uint64_t last_version;
	uint64_t releasing; /* releases that are with the engine */
};

/* A version with no layout yet, which is not published and which the caller holds. */
struct region *name_version_new(struct name_table *table, struct account *account,
				const struct name *name, bool is_public, bool is_new);

/* Tells the engine that its memory will come free. Returns false if it has been told already. */
bool name_expect_release(struct region *region);

void name_let_go(struct name_table *table, struct region *region);

/* The published version, or NULL. */
struct region *name_find(const struct name_table *table, const struct name *name);

/* Call when a version's request has ended. On success it takes the place of any other. */
void name_settle(struct name_table *table, struct region *region, bool failed);
void name_unpublish(struct name_table *table, struct region *region);
void name_table_clear(struct name_table *table);

/* Call once the array is loaded, or no longer needed. */
void name_forget_file(struct region_name *name);

int name_explain_loss(const struct name *name, const char *loss, struct error *err);

/* Whether any published array is in memory, and not only on disk. */
bool name_table_holds_memory(const struct name_table *table);

/* Frees finished work and returns true, if it is the release of a named array. */
bool name_release_finish(struct name_table *table, struct work *work);
