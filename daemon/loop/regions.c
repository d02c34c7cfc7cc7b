/* The table of a connection's regions. */
#include "daemon/loop/regions.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/log.h"

int region_table_add(struct region_table *table, uint64_t id, bool is_buffer, uint64_t max_count,
		     struct region **ret_region, struct error *err)
{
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

	if (table->count == table->capacity) {
		table->capacity = table->capacity ? 2 * table->capacity : 8;
		table->items = must_have(
			reallocarray(table->items, table->capacity, sizeof(struct region *)));
	}
	struct region *region = must_have(malloc(sizeof *region));
	*region = (struct region){.id = id, .is_buffer = is_buffer};
	table->items[table->count++] = region;
	table->buffer_count += is_buffer;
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
	table->buffer_count -= region->is_buffer;
	memmove(table->items + position, table->items + position + 1,
		(table->count - position) * sizeof(struct region *));
}

void region_table_done(struct region_table *table)
{
	free(table->items);
}

int region_explain_failure(const struct region *region, struct error *err)
{
	return error_set(err, ERROR_DEPENDENCY_FAILED,
			 "the request that should have made %s %" PRIu64 " failed",
			 region->is_buffer ? "buffer" : "array", region->id);
}
