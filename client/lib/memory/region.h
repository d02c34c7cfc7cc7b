/* Regions: the memory that the daemon can reach, as the library knows it. A region stands for a
 * handle or for a shared buffer. Telling the daemon of one is a task, and so is left to that layer.
 */
#pragma once

#include "proto/base/list.h"
#include "proto/job/operand.h"

enum region_kind {
	REGION_BUFFER,
	REGION_ARRAY,
	REGION_TEMPORARY,
	REGION_NAME,           /* one version of a name */
	REGION_REPLACING_NAME, /* whatever has the name; as an output, a new version */
	REGION_STREAM
};

/* The regions of one connection. */
struct regions {
	struct list buffers, handles;
	uint64_t last_space;
};

struct region {
	struct list link;
	struct regions *set;
	enum region_kind kind;
	uint64_t space;       /* names it in access sets; only handles on one name share a space */
	uint64_t id;          /* 0 until the present daemon is told of it, or if it never is */
	struct error failure; /* if it has a code, why the region cannot be used */
	struct layout layout; /* of an array */
	char *data;           /* of a buffer, until it is freed */
	uint64_t bytes;       /* of a buffer */
	int fd;               /* a buffer's memfd, kept to attach it again; else -1 */
	bool is_staging;      /* it is a staging buffer, which no queued job names */
	char *name;
	uint64_t version;
	bool is_public;
	struct signal signal;
	uint64_t position; /* of a stream */
};

/* Every region is allocated as one of these, which are all alike. */
struct griddle_array {
	struct region region;
};

struct griddle_stream {
	struct region region;
};

void regions_init(struct regions *regions);
void regions_done(struct regions *regions);

/* Forgets the ids, after the daemon has gone. Handles on what went with it become stale. */
void regions_lose_daemon(struct regions *regions);

/* Makes every region that is still usable fail with this error. */
void regions_spoil(struct regions *regions, const struct error *failure);

/* Both return NULL on failure. */
struct region *region_new(struct regions *regions, enum region_kind kind, struct error *err);
struct region *buffer_new(struct regions *regions, uint64_t bytes, struct error *err);

/* The buffer that holds this address, or NULL. */
struct region *buffer_find(struct regions *regions, const void *address);

/* Drops our own mapping of a buffer, and does nothing to other regions. */
void region_unmap(struct region *region);
void region_free(struct region *region);
