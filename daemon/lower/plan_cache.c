/* The plan cache. */
#include "daemon/lower/plan_cache.h"

#include "daemon/log.h"

/* A transform of more would take over 256 GiB. */
#define MAX_JOB_ITEMS 0x1p35

bool plan_key_equal(const struct plan_key *a, const struct plan_key *b)
{
	return a->length == b->length && a->batch == b->batch && a->kind == b->kind &&
	       a->single == b->single;
}

static struct list *bucket_of(struct plan_cache *cache, const struct plan_key *key)
{
	return &cache->buckets[(31 * key->length + key->batch) % PLAN_BUCKETS];
}

void plan_cache_init(struct plan_cache *cache, uint64_t max_count, uint64_t max_bytes)
{
	*cache = (struct plan_cache){.max_count = max_count, .max_bytes = max_bytes};
	list_init(&cache->plans);
	for (size_t i = 0; i < PLAN_BUCKETS; i++)
		list_init(&cache->buckets[i]);
}

void plan_cache_done(struct plan_cache *cache, const struct backend *backend)
{
	LIST_FOR_EACH(struct plan, plan, &cache->plans, link) {
		backend->plan_free(&plan->key, plan->made.handle);
		plan_cache_remove(cache, plan);
	}
}

struct plan *plan_cache_find(struct plan_cache *cache, const struct plan_key *key)
{
	LIST_FOR_EACH(struct plan, plan, bucket_of(cache, key), bucket_link) {
		if (plan_key_equal(&plan->key, key)) {
			list_remove(&plan->link);
			list_append(&cache->plans, &plan->link);
			return plan;
		}
	}
	return NULL;
}

bool plan_cache_misses_again(struct plan_cache *cache, const struct plan_key *key)
{
	struct plan_key *last = &cache->last_missed[bucket_of(cache, key) - cache->buckets];
	bool is_same = plan_key_equal(last, key);
	*last = *key;
	return is_same;
}

/* A user past the limit loses their own oldest plans, and so pushes out nobody else's. */
static void surplus_mark(struct plan_cache *cache, struct plan_owner owner)
{
	uint64_t kept = 0;
	for (struct list *link = cache->plans.prev; link != &cache->plans; link = link->prev) {
		struct plan *plan = CONTAINER_OF(link, struct plan, link);
		if (plan->owner == owner.uid && !plan->is_surplus && ++kept > owner.max_plans) {
			plan->is_surplus = true;
			cache->surplus_count++;
		}
	}
}

struct plan *plan_cache_add(struct plan_cache *cache, const struct plan_key *key,
			    const struct backend_plan *made, struct plan_owner owner)
{
	struct plan *plan = must_have(malloc(sizeof *plan));
	*plan = (struct plan){.key = *key, .made = *made, .owner = owner.uid};
	list_append(&cache->plans, &plan->link);
	list_append(bucket_of(cache, key), &plan->bucket_link);
	cache->count++;
	cache->bytes += made->held_bytes;
	if (owner.max_plans < cache->max_count)
		surplus_mark(cache, owner);
	return plan;
}

/* Whether all the plans could be those of one job, whose items are at least the product of its
 * axes' lengths. The plans of one axis lie side by side. */
static bool plans_may_be_one_jobs(const struct plan_cache *cache)
{
	if (cache->count > MAX_JOB_PLANS)
		return false;
	uint64_t length = 0;
	double items = 1;
	LIST_FOR_EACH(struct plan, plan, &cache->plans, link) {
		if (plan->key.length != length) {
			length = plan->key.length;
			items *= (double)length;
		}
	}
	return items <= MAX_JOB_ITEMS;
}

struct plan *plan_cache_victim(const struct plan_cache *cache)
{
	/* A job whose own plans are over the limit must not have to make them on every run. */
	bool too_big = cache->bytes > cache->max_bytes &&
		       (cache->device_is_full || !plans_may_be_one_jobs(cache));
	if (cache->count <= cache->max_count && !too_big && !cache->surplus_count)
		return NULL;
	LIST_FOR_EACH(struct plan, plan, &cache->plans, link) {
		if (plan->users == 0 && (plan->is_surplus || !cache->surplus_count))
			return plan;
	}
	return NULL;
}

bool plan_cache_make_room(struct plan_cache *cache)
{
	cache->device_is_full = cache->bytes > cache->max_bytes;
	return plan_cache_victim(cache);
}

void plan_cache_remove(struct plan_cache *cache, struct plan *plan)
{
	list_remove(&plan->link);
	list_remove(&plan->bucket_link);
	cache->count--;
	cache->surplus_count -= plan->is_surplus;
	cache->bytes -= plan->made.held_bytes;
	cache->device_is_full &= cache->bytes > cache->max_bytes;
	free(plan);
}
