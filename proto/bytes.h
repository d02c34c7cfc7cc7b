/* A byte queue: appended to at the end, consumed from the front. */
#pragma once

#include "proto/base.h"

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

/* Makes room for `size` more bytes and returns its start, or NULL. Add what was used to `end`. */
char *bytes_reserve(struct bytes *bytes, size_t size);

void bytes_append(struct bytes *bytes, const void *data, size_t size);
void bytes_consume(struct bytes *bytes, size_t size);
void bytes_done(struct bytes *bytes);
