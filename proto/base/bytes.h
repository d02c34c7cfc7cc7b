/* A byte queue: appended to at the end, consumed from the front. */
#pragma once

#include "proto/base/base.h"

struct bytes {
	char *storage;
	size_t begin, end, capacity;
	bool failed; /* an append found no memory, so the contents are incomplete */
};

static inline char *bytes_data(const struct bytes *bytes)
{
	return bytes->storage ? bytes->storage + bytes->begin : NULL;
}

static inline size_t bytes_size(const struct bytes *bytes)
{
	return bytes->end - bytes->begin;
}

/* bytes_reserve, when the room is not there yet. */
char *bytes_make_room(struct bytes *bytes, size_t size);

/* Makes room for `size` more bytes and returns its start, or NULL. Add what was used to `end`. */
static inline char *bytes_reserve(struct bytes *bytes, size_t size)
{
	return size < bytes->capacity - bytes->end ? bytes->storage + bytes->end
						   : bytes_make_room(bytes, size);
}

/* Takes reserved room into the queue, up to `end`. */
static inline void bytes_commit(struct bytes *bytes, const char *end)
{
	bytes->end = end - bytes->storage;
}

void bytes_append(struct bytes *bytes, const void *data, size_t size);
void bytes_consume(struct bytes *bytes, size_t size);
void bytes_done(struct bytes *bytes);
