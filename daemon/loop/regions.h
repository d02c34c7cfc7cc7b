/* A connection's buffers and arrays, by id. */
#pragma once

#include "daemon/work.h"

/* What a stream's jobs must share, and how far they have come. */
struct region_stream {
	enum op op;
	enum dtype in_dtype, out_dtype;
	struct job_options options;
	uint64_t position;
	bool broken; /* one of its jobs has failed */
};

struct region_table {
	struct region **items; /* in order of id, which is the order of making */
	size_t count, capacity;
	size_t buffer_count;
	uint64_t last_id;
};

/* Takes a new id, which must be greater than every id before it. */
int region_table_add(struct region_table *table, uint64_t id, enum region_kind kind,
		     uint64_t max_count, struct region **ret_region, struct error *err);

/* Returns NULL, with the error, if the id names nothing. */
struct region *region_table_find(const struct region_table *table, uint64_t id, struct error *err);

/* The caller now owns the region. */
void region_table_remove(struct region_table *table, const struct region *region);

/* The table must be empty. */
void region_table_done(struct region_table *table);

/* Sets the error of a job that uses a region which could not be made. */
int region_explain_failure(const struct region *region, struct error *err);

/* Its memory must be gone. */
void region_free(struct region *region);

const char *region_kind_name(enum region_kind kind);
