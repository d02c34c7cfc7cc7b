/* Memory for an input that must be held whole, growing as its data arrives. */
#pragma once

#include "fuzzing.h"
#include "report.h"

struct spool {
	char *data;
	size_t used;
	size_t capacity;
};

int spool_grow(struct spool *spool, size_t bytes, const char *name);

/* Makes room for `bytes` more past `used`. `name` is the file that needs it. */
static inline int spool_reserve(struct spool *spool, size_t bytes, const char *name)
{
	return spool->data && bytes <= spool->capacity - spool->used
		       ? 0
		       : spool_grow(spool, bytes, name);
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

#define AUTO_SPOOL __attribute__((cleanup(spool_done))) struct spool
