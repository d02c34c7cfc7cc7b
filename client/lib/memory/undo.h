/* A copy of what a job overwrites in ordinary memory, so that its input can be put back if the job
 * fails. */
#pragma once

#include "client/lib/memory/ordinary.h"

struct undo {
	char *copy; /* NULL if none is kept */
	uint64_t capacity_bytes, used_bytes;
	struct delivery *entries; /* each puts one part back */
	size_t entry_count, entry_capacity;
};

/* Begins to keep a copy of up to this many bytes, if there is memory for it. */
void undo_begin(struct undo *undo, uint64_t bytes);

/* Saves the bytes that a delivery is about to overwrite. If memory runs short, the whole copy is
 * dropped. */
void undo_save(struct undo *undo, struct copy_means means, struct delivery delivery);

/* Both end the keeping, and do nothing if no copy is kept. */
void undo_restore(struct undo *undo);
void undo_drop(struct undo *undo);
