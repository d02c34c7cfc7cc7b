/* The engine's state, shared by its files. The engine thread owns all that has no other owner. */
#pragma once

#include <pthread.h>

#include "daemon/engine/engine.h"
#include "daemon/engine/lane_state.h"
#include "daemon/engine/queue.h"
#include "daemon/engine/worker.h"
#include "daemon/lower/plan_cache.h"
#include "daemon/plan_helper.h"
#include "daemon/prefetch.h"

/* Two of each kind, so that one job's copies overlap with another's kernels. */
#define SMALL_LANES 2
#define LANES 4

static inline unsigned lanes_begin(bool bulk)
{
	return bulk ? SMALL_LANES : 0;
}

static inline unsigned lanes_end(bool bulk)
{
	return bulk ? LANES : SMALL_LANES;
}

struct plan_order {
	struct list link;
	struct plan_key key;
	struct plan_owner owner;
	uint64_t round; /* in which each user gets one plan */
	bool awaited, compiled;
};

struct pool {
	uint64_t floor_bytes, idle_ns;
	uint64_t peak_bytes; /* in use since the last review */
	uint64_t review_ns;  /* when to give back what lies above that; 0: nothing has changed */
	uint64_t trim_from_bytes, trim_to_bytes;
	/* A pool that is changing size keeps every other caller waiting, so these wait here. */
	void **unfreed;
	size_t unfreed_count, unfreed_capacity;
};

struct planning {
	struct list orders[4]; /* a queue for each state that an order can be in */
	struct list waiting;   /* work that cannot run without some of them */
	uint64_t round;        /* of the last order made */
	bool uses_helper;
	uint64_t helper_idle_seconds;
	struct worker worker;
	struct plan_helper helper; /* the worker's */
	char *list_path;           /* or NULL */
	uint64_t max_plans, remembered_plans;
	bool list_is_stale;
};

struct engine {
	const struct backend *backend;
	struct lowering lowering;
	uint64_t spin_ns, expected_until_ns, stall_ns;
	pthread_t thread;
	bool thread_started;

	/* The loop's. Each part that the two threads write has cache lines of its own. */
	_Alignas(CACHE_LINE_BYTES) struct list outbox;

	/* Shared, under `lock`. */
	_Alignas(CACHE_LINE_BYTES) pthread_mutex_t lock;
	pthread_cond_t wake;
	struct list inbox, finished;
	int64_t settled;
	bool quitting, is_warm;
	struct plan_list later_plans; /* remembered ones, which would hold up the warm-up */
	int finished_fd;

	/* These are polled without the lock. */
	_Alignas(CACHE_LINE_BYTES) atomic_bool kicked;
	_Atomic uint64_t aborts;
	_Atomic enum engine_health health;
	_Alignas(CACHE_LINE_BYTES) atomic_bool has_finished;
	atomic_bool loop_is_polling;

	_Alignas(CACHE_LINE_BYTES) struct engine_stats stats;
	_Alignas(CACHE_LINE_BYTES) atomic_bool lost;
	struct error lost_error; /* written once, before `lost` */

	struct list
		waiting; /* new work, attaches that wait for memory, and jobs that have a turn */
	struct queue queues[QUEUE_COUNT];
	uint64_t passes, aborts_seen;
	bool small_jobs_are_owed_a_turn, parked_jobs_are_owed_a_turn;
	/* What the last pass left waiting, apart from the queues. */
	bool profile_waits, turn_awaits_lane;
	struct long_jobs long_jobs;
	struct list ended;  /* not yet handed to the loop */
	uint64_t unsettled; /* finished work whose followers the loop may still submit */
	struct lane_state lanes[LANES];
	struct quota device_quota, pinned_quota;
	struct pool pool;
	struct plan_cache plans;
	struct planning planning;

	/* Slow work. The exclusive worker's tasks stall the device, so they wait until no bulk job
	 * runs. */
	struct worker pin_worker, exclusive_worker, pool_worker;
	struct list pool_queue;
	/* While another process opens or closes the GPU, a slow call waits for it and blocks every
	 * launch meanwhile, for up to 40 ms (H200). So none is made while the plan helper does. */
	pthread_mutex_t driver_lock;
	/* How much more time plans have had than unpinning, while both wait. A plan takes as long
	 * as ten pieces or more, so turns by count would leave dropped buffers pinned for seconds.
	 */
	int64_t plans_lead_ns;
	uint64_t exclusive_turn_ns; /* spent on exclusive tasks since bulk jobs last had a turn */
	uint64_t bulk_turn_ns;      /* what the last of those took */
};

/* engine.c */
void engine_finish(struct engine *engine, struct work *work);
/* Gives the loop all that has finished. */
void engine_hand_back(struct engine *engine);
void stats_publish(struct engine *engine);
/* If the work was aborted or is overdue, or the device is lost, sets its error and returns true. */
bool engine_must_drop(struct engine *engine, struct work *work);
void engine_note_error(struct engine *engine, const struct error *err);

/* Ends the work that has been aborted wherever it waits, or all of it if the device is lost. */
bool engine_drop_aborted(struct engine *engine);

/* schedule.c: starts all that can start. Returns whether anything changed. */
bool schedule(struct engine *engine);
bool engine_is_running_jobs(const struct engine *engine);
bool engine_is_running_bulk(const struct engine *engine);

/* lane_state.c */
/* What a job takes from the quota: its workspace and the arrays that it makes. */
uint64_t job_peak_bytes(const struct work *work);
void array_free_memory(struct engine *engine, struct region *array);

struct lane_state *lane_find_free(struct engine *engine, bool bulk);

/* parking.c */
/* Call between two bursts of a large job. */
bool turn_is_over(struct engine *engine, struct lane_state *lane, uint64_t now);
/* Counts the work among the long jobs, or with -1 takes it out again. */
void long_job_count(struct engine *engine, struct work *work, int sign);
void job_park(struct engine *engine, struct lane_state *lane);
void job_resume(struct engine *engine, struct lane_state *lane, struct work *work);

/* undo.c */
/* Finds what the measured work must keep, and adds room for that to its workspace. */
void undo_measure(struct work *work);
/* Whether the work must run to its end once this job has begun to write its output. */
bool job_commits(const struct work *work, unsigned number);
/* Whether it has an output that a failure could leave undefined. */
bool work_writes_unnamed_memory(const struct work *work);
/* Launches the first copies of UNDO_KEEPING or UNDO_RESTORING, and sets the awaited mark. When that
 * is reached, the second launches more and returns false, or returns true if the phase is over. */
void undo_begin(struct engine *engine, struct lane_state *lane, enum undo_phase phase);
bool undo_advance(struct engine *engine, struct lane_state *lane);

/* background.c */
bool background_collect(struct engine *engine);
bool background_dispatch(struct engine *engine, bool bulk_is_running);
bool background_allow_bulk(const struct engine *engine);
bool background_are_pending(const struct engine *engine);
/* Call once the workers have stopped. */
void background_done(struct engine *engine);

/* pool.c */
void pool_start(struct engine *engine);
bool pool_is_busy(const struct engine *engine);
bool job_uses_pool(const struct engine *engine, const struct work *work);
/* Taking memory from the driver can take 10 ms, for which the engine must not stop. */
bool pool_must_grow(const struct engine *engine, const struct work *work);
struct background_task pool_next_growth(const struct engine *engine, struct work *work);
/* Call after taking memory. */
void pool_note_use(struct engine *engine);
/* Gives device memory back to the pool, now or once that is not busy. */
void pool_give_back(struct engine *engine, void *memory);
void pool_note_task_done(struct engine *engine);
void pool_note_growth(struct engine *engine, const struct background_task *task);
/* Call when a job that had it grow has failed for lack of memory. */
void pool_note_refusal(struct engine *engine);
/* Returns whether it was time to look for idle memory. */
bool pool_review(struct engine *engine);
bool pool_wants_trim(const struct engine *engine);
struct background_task pool_next_trim(struct engine *engine);

/* planning.c */
void planning_init(struct planning *planning, const struct config *config,
		   const struct backend *backend, pthread_mutex_t *driver_lock);
void planning_done(struct engine *engine);
/* Returns false if there is no room for the order. */
bool plan_order(struct engine *engine, const struct plan_key *key, struct plan_owner owner,
		bool awaited);
/* Gives its worker the next thing to do, and returns whether there was one. */
bool planning_dispatch(struct engine *engine);
/* If so, an exclusive task would only wait, and keep bulk jobs waiting with it. */
bool planning_holds_driver_lock(const struct engine *engine);
void planning_note_compiled(struct engine *engine, const struct plan_key *key);
/* The next order for the exclusive worker, or NULL. */
const struct plan_key *planning_next_to_make(const struct engine *engine);
void planning_note_made(struct engine *engine, const struct background_task *task);
