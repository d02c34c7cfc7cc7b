/* The engine's state, shared by its files. The engine thread owns all that has no other owner. */
#pragma once

#include <pthread.h>

#include "daemon/engine/engine.h"
#include "daemon/engine/plan_cache.h"
#include "daemon/engine/quota.h"
#include "daemon/engine/worker.h"
#include "daemon/lower/program.h"

/* Two of each kind, so that one job's copies overlap with another's kernels. */
#define SMALL_STATIONS 2
#define STATIONS 4

/* A lane, and the one job that is on it. */
struct station {
	struct lane *lane;
	struct mailbox *mailbox;
	struct program program;
	/* Serves the jobs that fit, which then call no allocator at all. */
	void *own_memory;
	uint64_t own_bytes;
	struct work *work; /* or NULL */
	void *pool_memory; /* the workspace of a job that did not fit, or NULL */
	size_t stage;      /* the one that is running */
};

struct engine {
	const struct backend *backend;
	uint64_t spin_ns;
	pthread_t thread;
	bool thread_started;

	/* Shared, under `lock`. */
	pthread_mutex_t lock;
	pthread_cond_t wake;
	struct list inbox, finished;
	uint64_t settled;
	bool quitting;
	atomic_bool kicked; /* may be read without the lock */
	int finished_fd;

	struct engine_stats stats;
	atomic_bool lost;
	struct error lost_error; /* written once, before `lost` */

	struct list waiting; /* for a station or for memory, oldest first */
	uint64_t unsettled;  /* finished work whose followers the loop may still submit */
	struct station stations[STATIONS];
	struct quota device_quota, pinned_quota;
	struct plan_cache plans;

	/* Slow work. The quiet worker's chores stall the device, so they wait until no bulk job
	 * runs. */
	struct worker pin_worker, quiet_worker;
	struct list pin_queue, quiet_queue;
	uint64_t quiet_turn_ns; /* spent on quiet chores since bulk jobs last had a turn */
};

/* engine.c */
void engine_finish(struct engine *engine, struct work *work);
/* If the work was aborted or is overdue, or the device is lost, sets its error and returns true. */
bool engine_must_drop(struct engine *engine, struct work *work);
void engine_note_error(struct engine *engine, const struct error *err);

/* schedule.c: starts all that can start. Returns whether anything changed. */
bool schedule(struct engine *engine);
bool engine_is_running_jobs(const struct engine *engine);

/* station.c */
int station_init(struct station *station, const struct backend *backend, bool urgent,
		 uint64_t own_bytes, struct error *err);
void station_done(struct station *station, const struct backend *backend);
/* Takes the job's memory and launches it. Fails, with nothing changed, if the device has none. */
int station_launch(struct engine *engine, struct station *station, struct work *work,
		   struct error *err);
bool station_poll(struct engine *engine, struct station *station);
/* What a job takes from the quota: its workspace and the arrays that it makes. */
uint64_t job_peak_bytes(const struct work *work);
void array_free_memory(struct engine *engine, struct region *array);

/* fault.c: sets the error of work whose check found this fault */
void fault_explain(struct work *work, const struct stage_check *check,
		   const struct index_fault *fault);

/* chores.c */
bool chores_collect(struct engine *engine);
bool chores_dispatch(struct engine *engine, bool bulk_is_running);
bool chores_allow_bulk(struct engine *engine);
bool chores_are_pending(const struct engine *engine);
/* Gives the work the plan, if it is cached. */
bool work_hold_plan(struct engine *engine, struct work *work, const struct plan_key *key);
