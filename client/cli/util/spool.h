/* Memory for an input that must be held whole, growing as its data arrives. */
#pragma once

#include "fuzzing.h"
#include "report.h"

#define SPOOL_FIRST_BYTES SMALL_IF_FUZZING(4 * KIB, 1)

struct spool {
	char *data;
	size_t used;
	size_t capacity;
};

/* Makes room for `bytes` more past `used`. `name` is the file that needs it. */
static inline int spool_reserve(struct spool *spool, size_t bytes, const char *name)
{
	if (spool->data && bytes <= spool->capacity - spool->used)
		return 0;

	size_t capacity =
		max_u64(spool->used + bytes, max_u64(2 * spool->capacity, SPOOL_FIRST_BYTES));
	char *data = realloc(spool->data, capacity);
	if (!data)
		return FAIL("%s: out of memory after %zu bytes of data", name, spool->used);
	spool->data = data;
	spool->capacity = capacity;
	return 0;
}

static inline int spool_append(struct spool *spool, const void *data, size_t bytes,
			       const char *name)
{
	int status = spool_reserve(spool, bytes, name);
	if (status)
		return status;
	memcpy(spool->data + spool->used, data, bytes);
	spool->used += bytes;
	return 0;
}

static inline void spool_done(struct spool *spool)
{
	free(spool->data);
	*spool = (struct spool){0};
}
