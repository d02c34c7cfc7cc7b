/* The rule for waiting for memory. */
#include "daemon/engine/quota.h"

#include <inttypes.h>

/* A user who holds no more than this, and no more than half of the reserve, may use the reserve. */
#define MAX_SMALL_HOLDING_BYTES (64 * MIB)

/* So may anyone's workspace of this size, which a lane's own memory serves anyway. */
#define MAX_SMALL_WORKSPACE_BYTES MIB

void quota_charge(struct quota *quota, int64_t bytes)
{
	for (; quota; quota = quota->total)
		atomic_store_explicit(&quota->held, quota->held + bytes, memory_order_release);
}

void quota_charge_transient(struct quota *quota, int64_t bytes)
{
	quota_charge(quota, bytes);
	for (; quota; quota = quota->total)
		quota->transient += bytes;
}

void quota_note_leaving(struct quota *quota, int64_t bytes)
{
	for (; quota; quota = quota->total)
		quota->leaving += bytes;
}

/* Privileged users may take all of the limit, so the reserve reaches as far past it. */
uint64_t quota_total_limit(const struct quota *quota, uint64_t bytes, bool is_brief)
{
	uint64_t total = quota->total->limit, reserve = limit_reserve(quota->kind, total);
	if (quota->held + bytes <= min_u64(reserve / 2, MAX_SMALL_HOLDING_BYTES) ||
	    (is_brief && bytes <= min_u64(reserve / 2, MAX_SMALL_WORKSPACE_BYTES)))
		return total + reserve;
	return quota->is_privileged ? total : total - reserve;
}

enum fit quota_fit(const struct quota *quota, struct demand demand)
{
	if (demand.bytes + demand.own_bytes > demand.limit)
		return FITS_NEVER;
	uint64_t needed = quota->held + demand.bytes;
	if (needed <= demand.limit)
		return FITS_NOW;
	if (needed <= demand.limit + quota->transient)
		return FITS_AFTER_JOBS;
	uint64_t leaving = quota->leaving;
	leaving -= min_u64(demand.stuck_bytes, leaving);
	return needed <= demand.limit + quota->transient + leaving ? FITS_AFTER_RELEASES
								   : FITS_ONLY_WITH_HELP;
}

uint64_t quota_room(const struct quota *quota, struct demand demand)
{
	uint64_t most = demand.limit + quota->transient + demand.own_bytes;
	return most - min_u64(quota->held, most);
}

void quota_explain(const struct quota *quota, struct demand demand, struct error *err)
{
	const struct limit_rule *rule = &limit_rules[quota->kind];
	const char *setting = quota->total ? rule->user_name : rule->name;
	if (demand.bytes + demand.own_bytes > demand.limit)
		error_set(err, ERROR_TOO_LARGE,
			  "this needs %" PRIu64 " bytes of %s, and the limit (%s) is %" PRIu64,
			  demand.bytes + demand.own_bytes, rule->unit, setting, quota->limit);
	else
		error_set(err, ERROR_OUT_OF_MEMORY,
			  "this needs %" PRIu64 " bytes of %s, but %s %" PRIu64
			  " and the limit (%s) is %" PRIu64 "%s",
			  demand.bytes, rule->unit,
			  quota->total ? "this user holds" : "clients hold", quota->held, setting,
			  quota->limit,
			  demand.limit < quota->limit ? ", less what is kept for small jobs" : "");
}

uint64_t region_list_charge(const struct region_list *list, const struct quota *quota)
{
	uint64_t bytes = 0;
	for (size_t i = 0; i < list->count; i++)
		if (!quota->total || list->items[i]->quota == quota)
			bytes = add_saturating(bytes, region_charge(list->items[i]));
	return min_u64(bytes, MAX_DEMAND_BYTES);
}
