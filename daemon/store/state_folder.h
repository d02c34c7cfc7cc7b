/* The folder in which named arrays are saved: choosing it, and having it to ourselves. */
#pragma once

#include "daemon/config.h"
#include "daemon/store/witness.h"

struct state_folder {
	char *path, *socket_path;
	int lock_fd;
	int index_fd, arrays_fd; /* its two subfolders, or -1 if it cannot be used */
	bool is_default, saves;
	struct witness witness;
	struct error trouble; /* why it cannot be used */
	bool hides_arrays;    /* it may hold saved arrays that we could not list */
};

#define STATE_FOLDER_CLOSED ((struct state_folder){.lock_fd = -1, .index_fd = -1, .arrays_fd = -1})

static inline bool state_folder_is_open(const struct state_folder *folder)
{
	return folder->arrays_fd >= 0;
}

/* A folder that cannot be used is no failure, but one that another socket's daemon has is. This
 * waits for an earlier daemon of the same socket to finish saving, or for `gives_up`. */
int state_folder_open(struct state_folder *folder, const struct config *config,
		      const char *socket_path, bool (*gives_up)(void), struct error *err);

/* Call before any use of a name. If we replaced one whose saved copy is out of our reach, a later
 * daemon would serve that copy. */
int state_folder_check_listed(const struct state_folder *folder, struct error *err);

/* Call before a change to a saved array that cannot be taken back. */
int state_folder_check_writable(const struct state_folder *folder, struct error *err);

/* Takes the folder that is at the path now, or makes one, since the next daemon will look there. If
 * that fails, the old one stays open. No other thread may be using it. */
void state_folder_reopen(struct state_folder *folder);

/* Removes a default folder that is empty. */
void state_folder_close(struct state_folder *folder);
