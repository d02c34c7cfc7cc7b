/* Which bytes a job reads and writes, and which bytes failed jobs have left invalid.
 *
 * The daemon orders requests by these rules, and the library the jobs it has not yet sent. */
#pragma once

#include "proto/job/job.h"

/* Bytes of one buffer, array or address space. */
struct span {
	uint64_t space, begin, end;
};

struct access {
	struct span span;
	bool writes;
	bool leaves_gaps; /* of a write: some bytes of the span may keep their values */
	bool lifetime;    /* makes or frees the space, so it conflicts even with an empty span */
};

struct access_set {
	struct access *items; /* in the order that they happen */
	size_t count, capacity;
	bool failed; /* memory ran out, so the set is incomplete */
};

/* Adds an access without searching the set for it, as those below do. */
static inline void access_push(struct access_set *set, struct access access)
{
	struct access *items =
		array_make_room(set->items, set->count, &set->capacity, sizeof *items);
	if (!items) {
		set->failed = true;
		return;
	}
	set->items = items;
	set->items[set->count++] = access;
}

void access_add(struct access_set *set, struct span span, bool writes);
/* Adds the use of an operand that has this span. */
void access_add_operand(struct access_set *set, const struct job_spec *spec, enum role role,
			struct span span);
void access_add_lifetime(struct access_set *set, uint64_t space);
/* Adds both reading and writing a stream's state. */
void access_add_stream(struct access_set *set, uint64_t space);
void access_done(struct access_set *set);

/* Whether one writes what the other uses. */
bool access_conflicts(const struct access_set *a, const struct access_set *b);

/* Whether two operands lie among each other and yet share no byte, as two columns of a table do.
 * `distance` is from the lowest byte of `a` to that of `b`. */
bool operands_interleave(const struct operand *a, const struct operand *b, int64_t distance);

/* Refuses an output that overlaps another output, or an input without being the same bytes. An
 * input and an output of which either has strides may overlap in any way, since the job then reads
 * before it writes. Only the spans of these roles are read. */
int spans_check_overlap(const struct job_spec *spec, const struct span spans[ROLE_COUNT],
			role_set roles, struct error *err);

static inline struct span span_of(uint64_t space, uint64_t begin, uint64_t bytes)
{
	return (struct span){space, begin, add_saturating(begin, bytes)};
}

/* The extent of an operand whose first item is at `position`, which is not before that extent. */
static inline struct span span_of_operand(uint64_t space, uint64_t position,
					  const struct operand *operand)
{
	return span_of(space, position - operand_bytes_before(operand),
		       operand_extent_bytes(operand));
}

static inline bool operand_leaves_gaps(const struct operand *operand)
{
	return operand->is_counted || operand_extent_bytes(operand) > operand->layout.bytes;
}

static inline bool spans_overlap(const struct span *a, const struct span *b)
{
	return a->space == b->space && max_u64(a->begin, b->begin) < min_u64(a->end, b->end);
}

/* Bytes that a failed job should have written. */
struct taint {
	struct span span;
	uint64_t cause; /* the owner's name for that job */
};

struct taint_set {
	struct taint *items;
	size_t count, capacity;
	bool failed; /* memory ran out, so the set is incomplete */
};

/* Marks what `job` writes as invalid. */
void taint_add_writes(struct taint_set *set, const struct access_set *job, uint64_t cause);

/* Takes the set past one more job in order. Returns true, with the cause, if the job reads
 * invalid bytes. What it writes without gaps leaves the set: should it fail, it marks those bytes
 * itself. */
bool taint_pass(struct taint_set *set, const struct access_set *job, uint64_t *ret_cause);

/* Moves all of `from` into `set`, and frees `from`. */
void taint_merge(struct taint_set *set, struct taint_set *from);

void taint_forget_cause(struct taint_set *set, uint64_t cause);
void taint_done(struct taint_set *set);
