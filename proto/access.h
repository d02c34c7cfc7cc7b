/* Which bytes a job reads and writes, and which bytes failed jobs have left invalid.
 *
 * The daemon orders requests by these rules, and the library the jobs it has not yet sent. */
#pragma once

#include "proto/job.h"

/* Bytes of one buffer, array or address space. */
struct span {
	uint64_t space, begin, end;
};

struct access {
	struct span span;
	enum role role;
	bool lifetime; /* makes or frees the space, so it conflicts even with an empty span */
};

struct access_set {
	unsigned count;
	struct access items[ROLE_COUNT];
};

void access_add(struct access_set *set, enum role role, uint64_t space, uint64_t begin,
		uint64_t bytes);
void access_add_lifetime(struct access_set *set, uint64_t space);

/* Whether one writes what the other uses. */
bool access_conflicts(const struct access_set *a, const struct access_set *b);

/* Refuses an output that overlaps another operand without being exactly the same bytes. */
int access_check_overlap(const struct access_set *set, struct error *err);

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
 * invalid bytes. What it writes leaves the set: should it fail, it marks those bytes itself. */
bool taint_pass(struct taint_set *set, const struct access_set *job, uint64_t *ret_cause);

/* Moves all of `from` into `set`, and frees `from`. */
void taint_merge(struct taint_set *set, struct taint_set *from);

void taint_forget_cause(struct taint_set *set, uint64_t cause);
void taint_done(struct taint_set *set);
