/* Overlap tests, and the set of invalid byte ranges. */
#include "proto/job/access.h"

static bool spans_equal(const struct span *a, const struct span *b)
{
	return a->space == b->space && a->begin == b->begin && a->end == b->end;
}

/* A chain's steps mostly repeat a few operands, and recent ones. */
HOT_INLINE void access_append(struct access_set *set, struct access access)
{
	for (size_t i = set->count; i-- > 0;) {
		const struct access *old = &set->items[i];
		if (spans_equal(&old->span, &access.span) && old->writes == access.writes &&
		    old->leaves_gaps == access.leaves_gaps && old->lifetime == access.lifetime)
			return;
	}
	access_push(set, access);
}

void access_add(struct access_set *set, struct span span, bool writes)
{
	access_append(set, (struct access){.span = span, .writes = writes});
}

void access_add_operand(struct access_set *set, const struct job_spec *spec, enum role role,
			struct span span)
{
	bool writes = role_is_output(role);
	access_append(set, (struct access){span, writes,
					   .leaves_gaps = writes && operand_leaves_gaps(job_operand(
									    spec, role))});
}

void access_add_lifetime(struct access_set *set, uint64_t space)
{
	access_append(set,
		      (struct access){{space, 0, UINT64_MAX}, .writes = true, .lifetime = true});
}

void access_add_stream(struct access_set *set, uint64_t space)
{
	access_add(set, span_of(space, 0, 1), false);
	access_add(set, span_of(space, 0, 1), true);
}

void access_done(struct access_set *set)
{
	free(set->items);
	*set = (struct access_set){0};
}

static bool accesses_conflict(const struct access *a, const struct access *b)
{
	if (a->span.space != b->span.space)
		return false;
	if (a->lifetime || b->lifetime)
		return true;
	return (a->writes || b->writes) && spans_overlap(&a->span, &b->span);
}

bool access_conflicts(const struct access_set *a, const struct access_set *b)
{
	for (size_t i = 0; i < a->count; i++)
		for (size_t k = 0; k < b->count; k++)
			if (accesses_conflict(&a->items[i], &b->items[k]))
				return true;
	return false;
}

/* The two are apart if they would be so as one output with a further axis. */
bool operands_interleave(const struct operand *a, const struct operand *b, int64_t distance)
{
	const struct layout *layout = &a->layout;
	if (!a->is_strided || !b->is_strided || !layout_same_shape(layout, &b->layout) ||
	    memcmp(a->strides, b->strides, layout->ndim * sizeof a->strides[0]) != 0)
		return false;
	struct strided_copy copy = operand_strided_copy(NULL, a);
	struct walk walk;
	walk_init(&walk, &copy);
	if (walk.ndim == MAX_DIMS)
		return false;
	/* The pair may be neighbouring fields of a record, or lie further apart. */
	unsigned lower_bytes = dtype_bytes((distance < 0 ? b : a)->layout.dtype),
		 upper_bytes = dtype_bytes((distance < 0 ? a : b)->layout.dtype);
	if (llabs(distance) == lower_bytes) {
		walk.item_bytes = lower_bytes + upper_bytes;
	} else {
		walk.item_bytes = max_u64(lower_bytes, upper_bytes);
		walk.axes[walk.ndim++] = (struct walk_axis){2, 0, distance};
	}
	return walk_writes_apart(walk);
}

static bool may_overlap(const struct job_spec *spec, const struct span *spans, enum role out,
			enum role other)
{
	const struct operand *a = job_operand(spec, out), *b = job_operand(spec, other);
	if (role_is_output(other))
		return operands_interleave(a, b, (int64_t)(spans[other].begin - spans[out].begin));
	return a->is_strided || b->is_strided || spans_equal(&spans[out], &spans[other]);
}

int spans_check_overlap(const struct job_spec *spec, const struct span spans[ROLE_COUNT],
			role_set roles, struct error *err)
{
	FOR_EACH_ROLE(out, roles & ROLES_OUTPUTS) {
		FOR_EACH_ROLE(other, roles & (ROLES_OF(out) - 1)) {
			if (spans_overlap(&spans[out], &spans[other]) &&
			    !may_overlap(spec, spans, out, other))
				return error_set(err, ERROR_INVALID,
						 "%s overlaps %s; it must be exactly an input's "
						 "bytes, or apart",
						 role_name(out), role_name(other));
		}
	}
	return 0;
}

static void taint_add(struct taint_set *set, struct taint taint)
{
	if (taint.span.begin >= taint.span.end)
		return;
	struct taint *items =
		array_make_room(set->items, set->count, &set->capacity, sizeof *items);
	if (!items) {
		set->failed = true;
		return;
	}
	set->items = items;
	set->items[set->count++] = taint;
}

void taint_add_writes(struct taint_set *set, const struct access_set *job, uint64_t cause)
{
	for (size_t i = 0; i < job->count; i++)
		if (job->items[i].writes)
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
	for (size_t i = 0; i < job->count && set->count; i++) {
		const struct access *access = &job->items[i];
		const struct taint *taint = taint_find(set, &access->span);
		if (access->writes && !access->leaves_gaps) {
			taint_subtract(set, &access->span);
		} else if (!access->writes && taint && !reads_invalid) {
			*ret_cause = taint->cause;
			reads_invalid = true;
		}
	}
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
