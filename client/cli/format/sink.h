/* Where an output's bytes go. A regular file is written beside its target, and appears
 * only when it is placed. */
#pragma once

#include <limits.h>

#include "proto/base/base.h"

enum sink_kind {
	SINK_INHERITED, /* standard output, or another descriptor that the caller opened */
	SINK_SPECIAL,   /* a device or FIFO, written directly */
	SINK_UNNAMED,   /* a new file that gets a name when placed */
	SINK_TEMPORARY  /* a new file with a hidden name, which is renamed when placed */
};

struct sink {
	const char *name; /* for messages */
	enum sink_kind kind;
	int fd;
	char target[PATH_MAX]; /* the path with its last symbolic links followed */
	/* The new file's hidden name, if it has one. Once that is placed, the replaced file's. */
	char temporary[PATH_MAX];
	bool placed;
	uint64_t written_bytes;
	off_t start;           /* after sink_mark_start */
	struct packer *packer; /* or NULL; the output owns it */
	struct sink *next_temporary;
};

static inline bool sink_is_new_file(const struct sink *sink)
{
	return sink->kind == SINK_UNNAMED || sink->kind == SINK_TEMPORARY;
}

/* Fails now if the path cannot be written. "-" is standard output. The sink must not move, and
 * needs sink_done whether or not this succeeds. */
int sink_open(struct sink *sink, const char *path);

/* Whether placing one new file would replace the other, however their paths are spelled. */
bool sinks_collide(const struct sink *a, const struct sink *b);

int sink_write(struct sink *sink, const void *data, size_t bytes);

/* Passes by the packer. */
int sink_write_unpacked(struct sink *sink, const void *data, size_t bytes);

/* Removes the last bytes written, if they are the end of a regular file. */
void sink_take_back(struct sink *sink, uint64_t bytes);

/* Notes where the next byte will go. Returns false if that place cannot be written again. */
bool sink_mark_start(struct sink *sink);

int sink_rewrite_start(struct sink *sink, const void *data, size_t bytes);

/* Finds the errors that a file system reports only on closing. The file is not synced: like cp, we
 * leave that to the caller. */
int sink_finish(struct sink *sink);

/* Puts a new file in its place, where it can still be written. Does nothing for other sinks, or a
 * second time. If `undoably`, the replaced file is kept until sink_done. */
int sink_place(struct sink *sink, bool undoably);

/* Brings back what stood in the place of a file that was placed undoably. */
void sink_undo(struct sink *sink);

/* Discards a file that was not placed. Accepts a zeroed sink. */
void sink_done(struct sink *sink);
