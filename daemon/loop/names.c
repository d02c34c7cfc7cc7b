/* The table of names. */
#include "daemon/loop/names.h"

#include <string.h>

#include "daemon/log.h"
#include "daemon/loop/descriptors.h"
#include "daemon/loop/regions.h"

struct region *name_version_new(struct name_table *table, struct account *account,
				const struct name *name, bool is_public, bool is_new)
{
	struct region *region = must_have(malloc(sizeof *region));
	*region = (struct region){.id = name_space(name),
				  .kind = REGION_ARRAY,
				  .quota = &account->user.device_quota,
				  .name = must_have(malloc(sizeof *region->name))};
	*region->name = (struct region_name){.name = *name,
					     .version = ++table->last_version,
					     .is_public = is_public,
					     .holders = 1,
					     .is_counted = is_new,
					     .account = account};
	account->holders++;
	account_charge(account, LIMIT_NAMES, is_new);
	return region;
}

bool name_expect_release(struct region *region)
{
	if (region->name->release_expected)
		return false;
	region->name->release_expected = true;
	engine_expect_release(region);
	return true;
}

void name_let_go(struct name_table *table, struct region *region)
{
	if (--region->name->holders)
		return;
	struct work *release = must_have(malloc(sizeof *release));
	*release = (struct work){.kind = WORK_RELEASE, .subject = region};
	table->releasing++;
	name_expect_release(region);
	engine_submit(table->engine, release);
}

void name_forget_file(struct region_name *name)
{
	/* The last close of a large file that has been deleted is slow. */
	if (name->unloaded && name->unloaded->fd >= 0)
		descriptor_discard(NO_USER, name->unloaded->fd);
	free(name->unloaded);
	name->unloaded = NULL;
}

int name_explain_loss(const struct name *name, const char *loss, struct error *err)
{
	return error_set(err, ERROR_UNKNOWN_NAME, "the array %s is lost: %s", name->text, loss);
}

bool name_table_holds_memory(const struct name_table *table)
{
	for (size_t i = 0; i < table->published.count; i++)
		if (!table->published.items[i]->name->unloaded)
			return true;
	return false;
}

bool name_release_finish(struct name_table *table, struct work *work)
{
	if (work->kind != WORK_RELEASE || !work->subject->name)
		return false;
	table->releasing--;
	name_forget_file(work->subject->name);
	account_let_go(work->subject->name->account);
	region_free(work->subject);
	free(work);
	return true;
}

static size_t position_of(const struct name_table *table, const struct name *name)
{
	size_t low = 0, high = table->published.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (name_compare(&table->published.items[middle]->name->name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct region *name_find(const struct name_table *table, const struct name *name)
{
	size_t position = position_of(table, name);
	struct region *region =
		position < table->published.count ? table->published.items[position] : NULL;
	return region && name_compare(&region->name->name, name) == 0 ? region : NULL;
}

void name_unpublish(struct name_table *table, struct region *region)
{
	struct region_list *list = &table->published;
	size_t position = position_of(table, &region->name->name);
	memmove(list->items + position, list->items + position + 1,
		(--list->count - position) * sizeof(struct region *));
	account_charge(region->name->account, LIMIT_NAMES, -1);
	name_let_go(table, region);
}

void name_settle(struct name_table *table, struct region *region, bool failed)
{
	account_charge(region->name->account, LIMIT_NAMES, !failed - region->name->is_counted);
	if (failed)
		return;
	struct region *old = name_find(table, &region->name->name);
	if (old)
		name_unpublish(table, old);
	struct region_list *list = &table->published;
	size_t position = position_of(table, &region->name->name);
	list->items = must_have(array_make_room(list->items, list->count, &list->capacity,
						sizeof(struct region *)));
	memmove(list->items + position + 1, list->items + position,
		(list->count++ - position) * sizeof(struct region *));
	list->items[position] = region;
	region->name->holders++;
}

void name_table_clear(struct name_table *table)
{
	while (table->published.count)
		name_unpublish(table, table->published.items[table->published.count - 1]);
	free(table->published.items);
	table->published = (struct region_list){0};
}
