/* Child processes that get ready, start together and count their jobs until they are stopped.
 * Every call exits on an error, a member's included. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "tests/bench/sample.h"

/* In memory that the whole team shares, each on cache lines of its own. */
struct member {
	_Alignas(128) size_t index;
	pid_t pid; /* the leader's to write */
	atomic_bool ready, started, stopped;
	atomic_uint_fast64_t jobs;
	struct sample typical; /* the member's to write, and the leader's to read once it ends */
};

struct team {
	struct member *members;
	size_t count;
};

/* Forks the members, and blocks until each has called member_await_start. They end with this
 * process at the latest. */
struct team team_gather(size_t count, void (*work)(struct member *member, const void *context),
			const void *context);

void team_start(const struct team *team);

/* Exits if a member has ended, which none may do before it is stopped. */
void team_check(const struct team *team);

/* Blocks until every member has ended. */
void team_stop(const struct team *team);

/* For members. */
void member_await_start(struct member *member);
void member_await_stop(const struct member *member);
