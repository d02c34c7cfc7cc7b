/* The witness is a file beside the socket that notes the latest change to each name. A state folder
 * cannot tell what happened while it was out of sight, as on a disk that was not mounted. The
 * witness can, since every daemon of a socket sees the same one.
 *
 * A note holds a hash of the name, the time, and a fingerprint of the name's saved contents.
 * Without a witness, as after a reboot, the folder is trusted. Any thread may make these calls. */
#pragma once

#include <time.h>

#include "proto/job/name.h"

struct witness {
	char *path;     /* or NULL if the socket has no file */
	uint64_t scope; /* sets the names of one chosen folder apart from those of another */
};

/* `chosen_folder` is NULL for the default folder, wherever the environment puts that. */
void witness_init(struct witness *witness, const char *socket_path, const char *chosen_folder);
void witness_done(struct witness *witness);

/* A fingerprint of 0 says that no saved copy of the name is current. */
void witness_note(const struct witness *witness, const struct name *name, uint64_t fingerprint);

/* Whether the name has had other contents since this copy of it was written. A copy that is newer
 * than the note is good: a daemon of another socket may have used the folder in between. */
bool witness_contradicts(const struct witness *witness, const struct name *name,
			 uint64_t fingerprint, struct timespec written);
