/* The table of users. */
#include "daemon/loop/account.h"

#include <inttypes.h>

#include "daemon/log.h"

static struct account *account_new(struct account_table *table, uid_t uid)
{
	struct account *account = must_have(aligned_alloc(CACHE_LINE_BYTES, sizeof *account));
	*account = (struct account){
		.table = table, .uid = uid, .is_privileged = user_is_privileged(uid), .holders = 1};
	const struct config *config = table->config;
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		account->limits[limit] =
			limit_for_user(limit, config->limits[limit], config->user_limits[limit],
				       account->is_privileged);
	engine_user_quota_init(table->engine, &account->user, uid, account->limits);
	list_init(&account->deferred_conns);
	list_init(&account->deferred_link);
	list_append(&table->accounts, &account->link);
	return account;
}

struct account *account_hold(struct account_table *table, uid_t uid)
{
	LIST_FOR_EACH(struct account, account, &table->accounts, link) {
		if (account->uid == uid) {
			account->holders++;
			return account;
		}
	}
	return account_new(table, uid);
}

void account_let_go(struct account *account)
{
	if (--account->holders)
		return;
	list_remove(&account->link);
	list_remove(&account->deferred_link);
	free(account);
}

int account_refuse(const struct account *account, enum limit limit, uint64_t amount,
		   struct error *err)
{
	const struct limit_rule *rule = &limit_rules[limit];
	uint64_t own = account->limits[limit], total = account->table->config->limits[limit];
	if (own < total && account->used[limit] + amount > own)
		return error_set(err, ERROR_LIMIT, "user %u has the limit (%s) of %" PRIu64 " %s",
				 account->uid, rule->user_name, own, rule->unit);
	return error_set(err, ERROR_LIMIT, "the daemon has its limit (%s) of %" PRIu64 " %s",
			 rule->name, total, rule->unit);
}

static uint64_t memory_held(const struct account *account, enum limit kind)
{
	const struct user_quota *user = &account->user;
	return (kind == LIMIT_DEVICE_BYTES ? &user->device_quota : &user->pinned_quota)->held;
}

void accounts_explain_shortage(const struct account_table *table, struct work *work)
{
	const struct quota *quota = work->lacked_quota;
	if (!quota || work->error.code != ERROR_OUT_OF_MEMORY)
		return;
	const struct account *holder = CONTAINER_OF(work->sender->user, struct account, user);
	LIST_FOR_EACH(struct account, account, &table->accounts, link) {
		if (!quota->total &&
		    memory_held(account, quota->kind) > memory_held(holder, quota->kind))
			holder = account;
	}
	struct error cause = work->error;
	error_set(&work->error, cause.code,
		  "%s; user %u, who holds %" PRIu64 ", or root can free some by ending programs%s",
		  cause.message, holder->uid, memory_held(holder, quota->kind),
		  quota->kind == LIMIT_DEVICE_BYTES && holder->used[LIMIT_NAMES]
			  ? " or removing named arrays (griddle ls, griddle rm)"
			  : "");
}
