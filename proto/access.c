/* Overlap tests, and the set of invalid byte ranges. */
#include "proto/access.h"

static bool spans_overlap(const struct span *a, const struct span *b)
{
	return a->space == b->space && max_u64(a->begin, b->begin) < min_u64(a->end, b->end);
}

void access_add(struct access_set *set, enum role role, uint64_t space, uint64_t begin,
		uint64_t bytes)
{
	set->items[set->count++] =
		(struct access){.span = {space, begin, add_saturating(begin, bytes)}, .role = role};
}

void access_add_lifetime(struct access_set *set, uint64_t space)
{
	set->items[set->count++] =
		(struct access){.span = {space, 0, UINT64_MAX}, .role = ROLE_OUT, .lifetime = true};
}

static bool accesses_conflict(const struct access *a, const struct access *b)
{
	if (a->span.space != b->span.space)
		return false;
	if (a->lifetime || b->lifetime)
		return true;
	return (role_is_output(a->role) || role_is_output(b->role)) &&
	       spans_overlap(&a->span, &b->span);
}

bool access_conflicts(const struct access_set *a, const struct access_set *b)
{
	for (unsigned i = 0; i < a->count; i++)
		for (unsigned k = 0; k < b->count; k++)
			if (accesses_conflict(&a->items[i], &b->items[k]))
				return true;
	return false;
}

int access_check_overlap(const struct access_set *set, struct error *err)
{
	for (const struct access *a = set->items; a < set->items + set->count; a++)
		for (const struct access *b = set->items; b < a; b++)
			if (accesses_conflict(a, b) &&
			    (a->span.begin != b->span.begin || a->span.end != b->span.end))
				return error_set(err, ERROR_INVALID,
						 "%s overlaps %s; it must be exactly the same "
						 "bytes, or apart",
						 role_name(a->role), role_name(b->role));
	return 0;
}

static void taint_add(struct taint_set *set, struct taint taint)
{
	if (taint.span.begin >= taint.span.end)
		return;
	if (set->count == set->capacity) {
		size_t capacity = set->capacity ? 2 * set->capacity : 4;
		struct taint *items = reallocarray(set->items, capacity, sizeof *items);
		if (!items) {
			set->failed = true;
			return;
		}
		set->items = items;
		set->capacity = capacity;
	}
	set->items[set->count++] = taint;
}

void taint_add_writes(struct taint_set *set, const struct access_set *job, uint64_t cause)
{
	for (unsigned i = 0; i < job->count; i++)
		if (role_is_output(job->items[i].role))
			taint_add(set, (struct taint){job->items[i].span, cause});
}

static void taint_subtract(struct taint_set *set, const struct span *written)
{
	/* Backwards, so that neither the last item moved down nor a remnant is visited. */
	for (size_t i = set->count; i-- > 0;) {
		if (!spans_overlap(&set->items[i].span, written))
			continue;
		struct taint before = set->items[i], after = before;
		before.span.end = written->begin;
		after.span.begin = written->end;
		set->items[i] = set->items[--set->count];
		taint_add(set, before);
		taint_add(set, after);
	}
}

static const struct taint *taint_find(const struct taint_set *set, const struct span *read)
{
	for (size_t i = 0; i < set->count; i++)
		if (spans_overlap(&set->items[i].span, read))
			return &set->items[i];
	return NULL;
}

bool taint_pass(struct taint_set *set, const struct access_set *job, uint64_t *ret_cause)
{
	bool reads_invalid = false;
	for (unsigned i = 0; i < job->count && !reads_invalid; i++) {
		const struct access *access = &job->items[i];
		const struct taint *taint =
			role_is_output(access->role) ? NULL : taint_find(set, &access->span);
		if (taint) {
			*ret_cause = taint->cause;
			reads_invalid = true;
		}
	}
	for (unsigned i = 0; i < job->count; i++)
		if (role_is_output(job->items[i].role))
			taint_subtract(set, &job->items[i].span);
	return reads_invalid;
}

void taint_merge(struct taint_set *set, struct taint_set *from)
{
	for (size_t i = 0; i < from->count; i++)
		taint_add(set, from->items[i]);
	set->failed |= from->failed;
	taint_done(from);
}

void taint_forget_cause(struct taint_set *set, uint64_t cause)
{
	for (size_t i = set->count; i-- > 0;)
		if (set->items[i].cause == cause)
			set->items[i] = set->items[--set->count];
}

void taint_done(struct taint_set *set)
{
	free(set->items);
	*set = (struct taint_set){0};
}
