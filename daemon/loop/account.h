/* A user who has connections or named arrays, with what they use of each limit. */
#pragma once

#include "daemon/engine/engine.h"
#include "daemon/prefetch.h"

struct account_table {
	const struct config *config;
	struct engine *engine;
	struct list accounts;
	uint64_t used[LIMIT_COUNT];
	uint64_t max_descriptors, waiting_fds;
};

struct account {
	struct account_table *table;
	struct list link;
	uid_t uid;
	bool is_privileged;
	uint64_t holders;
	uint64_t limits[LIMIT_COUNT];
	uint64_t used[LIMIT_COUNT]; /* but for memory and plans, which the engine counts */
	uint64_t waiting_fds;       /* for an attach */
	uint64_t mapped_bytes;      /* of buffers, pinned or not */

	/* slices.c */
	uint64_t round, spent_ns;
	struct list deferred_conns, deferred_link;

	_Alignas(CACHE_LINE_BYTES) struct user_quota user;
};

/* Finds or makes the user's account. The last to let go frees it. */
struct account *account_hold(struct account_table *table, uid_t uid);
void account_let_go(struct account *account);

static inline void account_charge(struct account *account, enum limit limit, int64_t amount)
{
	account->used[limit] += amount;
	account->table->used[limit] += amount;
}

static inline void account_charge_buffer(struct account *account, const struct region *buffer,
					 int sign)
{
	account_charge(account, LIMIT_BUFFERS, sign);
	account->mapped_bytes += sign * (int64_t)buffer->bytes;
}

static inline bool account_has_room(const struct account *account, enum limit limit,
				    uint64_t amount)
{
	const struct account_table *table = account->table;
	return account->used[limit] + amount <= account->limits[limit] &&
	       table->used[limit] + amount <= table->config->limits[limit];
}

/* Sets the error for an amount that has no room, naming the setting. */
int account_refuse(const struct account *account, enum limit limit, uint64_t amount,
		   struct error *err);

/* Adds to the error of work that lacked memory who can free some. */
void accounts_explain_shortage(const struct account_table *table, struct work *work);
