/* FFT plans, kept until the least recently used must make room. */
#pragma once

#include "daemon/work.h"

/* The user whose job asked for a plan first. Others use it too, and are not charged. */
struct plan_owner {
	uid_t uid;
	uint64_t max_plans;
};

#define NO_PLAN_OWNER ((struct plan_owner){NO_USER, UINT64_MAX})

struct plan {
	struct list link, bucket_link;
	struct plan_key key;
	struct backend_plan made;
	unsigned users;
	uid_t owner;
	bool is_surplus; /* its owner has too many */
	bool remembered; /* a job asked for it, and not only the configuration */
};

/* A transform has a body and a tail along each axis, each with its own plan. */
#define MAX_JOB_PLANS (2 * MAX_FFT_AXES)

#define PLAN_BUCKETS 251

struct plan_cache {
	struct list buckets[PLAN_BUCKETS]; /* by length and batch */
	struct list plans;                 /* least recently used first */
	struct plan_key last_missed[PLAN_BUCKETS];
	uint64_t count, bytes, surplus_count;
	uint64_t max_count, max_bytes;
	bool device_is_full; /* so that it keeps nothing past max_bytes */
};

bool plan_key_equal(const struct plan_key *a, const struct plan_key *b);

void plan_cache_init(struct plan_cache *cache, uint64_t max_count, uint64_t max_bytes);
void plan_cache_done(struct plan_cache *cache, const struct backend *backend);

/* The plan for `key`, now the most recently used, or NULL. */
struct plan *plan_cache_find(struct plan_cache *cache, const struct plan_key *key);

/* Notes that `key` was not found. Returns whether that happened lately too. */
bool plan_cache_misses_again(struct plan_cache *cache, const struct plan_key *key);

struct plan *plan_cache_add(struct plan_cache *cache, const struct plan_key *key,
			    const struct backend_plan *made, struct plan_owner owner);

/* The plan to destroy next if the cache is over a limit, or NULL. Plans in use are spared. */
struct plan *plan_cache_victim(const struct plan_cache *cache);

/* Call when the device has refused a job. Returns whether plans will now go to make room. */
bool plan_cache_make_room(struct plan_cache *cache);

/* Forgets and frees the entry; destroying the backend's plan is up to the caller. */
void plan_cache_remove(struct plan_cache *cache, struct plan *plan);
