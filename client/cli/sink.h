/* Where an output's bytes go. A regular file appears whole when committed, or not at all. */
#pragma once

#include <limits.h>

#include "proto/base.h"

enum sink_kind {
	SINK_INHERITED, /* standard output, or another descriptor that the caller opened */
	SINK_SPECIAL,   /* a device or FIFO, written directly */
	SINK_UNNAMED,   /* a new file that gets a name when committed */
	SINK_TEMPORARY  /* a new file with a hidden name, which is renamed when committed */
};

struct sink {
	const char *name; /* for messages */
	enum sink_kind kind;
	int fd;
	char target[PATH_MAX];    /* the path with its last symbolic links followed */
	char temporary[PATH_MAX]; /* if SINK_TEMPORARY */
	off_t start;              /* after sink_mark_start */
	struct sink *next_temporary;
};

static inline bool sink_is_new_file(const struct sink *sink)
{
	return sink->kind == SINK_UNNAMED || sink->kind == SINK_TEMPORARY;
}

/* Fails now if the path cannot be written. "-" is standard output. The sink must not move, and
 * needs sink_done whether or not this succeeds. */
int sink_open(struct sink *sink, const char *path);

int sink_write(struct sink *sink, const void *data, size_t bytes);

/* Notes where the next byte will go. Returns false if that place cannot be written again. */
bool sink_mark_start(struct sink *sink);

int sink_rewrite_start(struct sink *sink, const void *data, size_t bytes);

/* Puts the file in its place. It is not synced: like cp, we leave that to the caller. */
int sink_commit(struct sink *sink);

/* Discards a file that was not committed. Accepts a zeroed sink. */
void sink_done(struct sink *sink);
