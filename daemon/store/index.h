/* The index of saved arrays: a small file for each name, so that damage to one costs no other.
 * docs/saved-arrays.md gives the format. These calls wait for the disk. */
#pragma once

#include <limits.h>

#include "daemon/store/state_folder.h"
#include "proto/job/job.h"
#include "proto/job/name.h"

enum entry_state {
	ENTRY_NONE,
	ENTRY_UNSAVED, /* the array has been written, and is only in the daemon's memory */
	ENTRY_SAVED,
	ENTRY_LOST /* never written: a start found the entry, but no array that it can serve */
};

struct entry {
	char stem[NAME_MAX + 1]; /* its file's name, and with ".npy" its array's */
	enum entry_state state;
	struct name name;
	uint64_t lost_at; /* when a start found it unsaved, in seconds since 1970; or 0 */
	/* The rest only if it is saved. */
	uint64_t version;
	bool is_public;
	struct layout layout;
	struct signal signal;
	uint64_t file_bytes, checksum; /* of the array's file */
	/* Changes when that file is written or replaced. It is 0 while the file is a draft. */
	uint64_t file_stamp;
	struct timespec file_written;
};

/* `key` sets it apart from other names that begin alike. */
void entry_init(struct entry *entry, const struct name *name, uint64_t key);

/* Tells one saved content of a name from another. It is 0 unless the entry is saved. */
uint64_t entry_fingerprint(const struct entry *entry);

/* Visits each entry, with the reason if it is lost, and deletes what an interrupted save left. At a
 * start, an entry that says "unsaved" was left by a crash, and is forgotten in time. */
void index_read(struct state_folder *folder, bool is_start,
		void (*visit)(const struct entry *entry, const char *loss, void *context),
		void *context);

/* Makes the files and the witness agree with the entry, whose state on disk is `before`.
 * ENTRY_SAVED puts the draft of the array's file in place, if it has one. The other states need no
 * open folder, and fail only if an older array could not be deleted. */
int index_update(const struct state_folder *folder, struct entry *entry, enum entry_state before,
		 struct error *err);

/* Deletes an entry that a newer array of its name replaces, and keeps its array as outdated. */
void index_set_aside(const struct state_folder *folder, const struct entry *entry);

/* Makes the saves so far last through a loss of power. */
void index_flush(const struct state_folder *folder);

/* Links the array's file from an earlier folder if this one lacks it, and renews its stamp. Returns
 * why the array is lost, or NULL. */
const char *array_file_recover(const struct state_folder *folder, int old_arrays_fd,
			       struct entry *entry);

/* The array's file, or its one draft. They return -1 with errno set. */
int array_file_open(const struct state_folder *folder, const char *stem);
int array_draft_open(const struct state_folder *folder);
void array_draft_discard(const struct state_folder *folder);

/* Writes all of it, or fails with errno set. */
bool file_write(int fd, const char *data, size_t bytes);
