/* The table of a connection's regions. */
#include "daemon/loop/regions.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/log.h"
#include "daemon/loop/names.h"

int region_table_add(struct region_table *table, uint64_t id, enum region_kind kind,
		     uint64_t max_count, struct region **ret_region, struct error *err)
{
	if (id > MAX_ID)
		return error_set(err, ERROR_INVALID,
				 "the id %" PRIu64 " is over the limit, 2^62 - 1", id);
	if (id <= table->last_id)
		return error_set(err, ERROR_INVALID,
				 "the new id %" PRIu64 " must be greater than %" PRIu64
				 ": ids rise and are never reused",
				 id, table->last_id);
	table->last_id = id;
	if (table->count >= max_count)
		return error_set(err, ERROR_LIMIT,
				 "the connection has its limit (handles) of %" PRIu64
				 " buffers and arrays",
				 max_count);

	table->items = must_have(array_make_room(table->items, table->count, &table->capacity,
						 sizeof(struct region *)));
	struct region *region = must_have(malloc(sizeof *region));
	*region = (struct region){.id = id, .kind = kind};
	table->items[table->count++] = region;
	table->buffer_count += kind == REGION_BUFFER;
	*ret_region = region;
	return 0;
}

static size_t position_of(const struct region_table *table, uint64_t id)
{
	size_t low = 0, high = table->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (table->items[middle]->id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct region *region_table_find(const struct region_table *table, uint64_t id, struct error *err)
{
	size_t position = position_of(table, id);
	if (position < table->count && table->items[position]->id == id)
		return table->items[position];
	error_set(err, ERROR_UNKNOWN_ID,
		  "this connection has no buffer or array %" PRIu64
		  ": it was released or never made",
		  id);
	return NULL;
}

void region_table_remove(struct region_table *table, const struct region *region)
{
	size_t position = position_of(table, region->id);
	table->count--;
	table->buffer_count -= region->kind == REGION_BUFFER;
	memmove(table->items + position, table->items + position + 1,
		(table->count - position) * sizeof(struct region *));
}

void region_table_done(struct region_table *table)
{
	free(table->items);
}

int region_explain_failure(const struct region *region, struct error *err)
{
	if (region->name)
		return error_set(err, ERROR_DEPENDENCY_FAILED,
				 "the request that should have written %s failed",
				 region->name->name.text);
	return error_set(err, ERROR_DEPENDENCY_FAILED,
			 "the request that should have made %s %" PRIu64 " failed",
			 region_kind_name(region->kind), region->id);
}

const char *region_kind_name(enum region_kind kind)
{
	static const char *const names[] = {"buffer", "array", "stream", "temporary"};
	return names[kind];
}

void region_free(struct region *region)
{
	free(region->name);
	free(region->stream);
	free(region);
}
