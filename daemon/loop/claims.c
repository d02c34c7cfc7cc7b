/* The ranges that a connection's open requests use, kept so that most new requests are seen to
 * conflict with none of them without being compared with each. */
#include "daemon/loop/claims.h"

#include "daemon/log.h"

/* An empty range still conflicts with its region's release, so it counts as a byte. */
static struct span span_claimed(struct span span)
{
	span.begin = min_u64(span.begin, UINT64_MAX - 1);
	span.end = max_u64(span.end, span.begin + 1);
	return span;
}

/* The free range that begins where the span does. It ends before that if there is none. */
static struct span gap_find(const struct claim_list *list, struct span span)
{
	struct span gap = {span.space, span.begin, UINT64_MAX};
	for (size_t i = list->first; i < list->count; i++) {
		const struct span *other = &list->items[i].span;
		if (other->end > gap.begin && other->space == gap.space)
			gap.end = min_u64(gap.end, other->begin);
	}
	return gap;
}

static bool list_overlaps(struct claim_list *list, struct span span)
{
	if (span.begin >= list->greatest_end)
		return false;
	if (span.space != list->gap.space || span.begin < list->gap.begin ||
	    span.end > list->gap.end)
		list->gap = gap_find(list, span);
	return span.end > list->gap.end;
}

bool claims_may_conflict(struct claims *claims, const struct access_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		struct span span = span_claimed(set->items[i].span);
		size_t bucket = span.space % CLAIM_BUCKETS;
		if (list_overlaps(&claims->writes[bucket], span) ||
		    (set->items[i].writes && list_overlaps(&claims->reads[bucket], span)))
			return true;
	}
	return false;
}

static struct claim_list *list_for(struct claims *claims, const struct access *access)
{
	return &(access->writes ? claims->writes
				: claims->reads)[access->span.space % CLAIM_BUCKETS];
}

static void list_compact(struct claim_list *list)
{
	size_t kept = 0;
	list->greatest_end = 0;
	for (size_t i = list->first; i < list->count; i++) {
		list->greatest_end = max_u64(list->greatest_end, list->items[i].span.end);
		if (list->items[i].owner)
			list->items[kept++] = list->items[i];
	}
	list->first = 0;
	list->count = kept;
}

void claims_add(struct claims *claims, const struct access_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		struct claim_list *list = list_for(claims, &set->items[i]);
		if (list->count > 2 * list->live)
			list_compact(list);
		list->items = must_have(array_make_room(list->items, list->count, &list->capacity,
							sizeof *list->items));
		struct span span = span_claimed(set->items[i].span);
		list->items[list->count++] = (struct claim){span, set};
		list->greatest_end = max_u64(list->greatest_end, span.end);
		if (span.space == list->gap.space && span.begin < list->gap.end)
			list->gap.begin = max_u64(list->gap.begin, span.end);
		list->live++;
	}
}

void claims_withdraw(struct claims *claims, const struct access_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		struct claim_list *list = list_for(claims, &set->items[i]);
		struct claim *claim = &list->items[list->first];
		while (claim->owner != set)
			claim++;
		*claim = (struct claim){0};
		list->live--;
		while (list->first < list->count && !list->items[list->first].owner)
			list->first++;
	}
}

void claims_done(struct claims *claims)
{
	for (size_t i = 0; i < CLAIM_BUCKETS; i++) {
		free(claims->reads[i].items);
		free(claims->writes[i].items);
	}
}
