/* A thread that does one slow thing at a time for the engine. */
#pragma once

#include <pthread.h>

#include "daemon/plan_list.h"
#include "daemon/work.h"

enum task_kind {
	BACKGROUND_PIN,
	BACKGROUND_UNPIN,
	BACKGROUND_UNMAP,
	BACKGROUND_GROW_POOL,
	BACKGROUND_TRIM_POOL,
	BACKGROUND_START_HELPER,
	BACKGROUND_COMPILE,
	BACKGROUND_PLAN,
	BACKGROUND_UNPLAN,
	BACKGROUND_REMEMBER
};

struct background_task {
	enum task_kind kind;
	struct work *work; /* whose background task it is; NULL for a trim and those about plans */
	char *memory;
	uint64_t bytes;
	struct plan_key key;
	struct backend_plan plan;
	struct plan_list list; /* the worker frees it */
	struct error error;
	uint64_t spent_ns;
};

struct engine;

struct worker {
	struct engine *engine;
	pthread_t thread;
	bool started;
	bool busy;         /* the engine's: from worker_give until worker_take */
	uint64_t given_ns; /* likewise */

	pthread_mutex_t lock;
	pthread_cond_t wake;
	bool given, quitting;
	atomic_bool done;
	struct background_task task; /* the worker's, from `given` until `done` */
};

int worker_start(struct worker *worker, struct engine *engine, const char *name, struct error *err);
void worker_stop(struct worker *worker);
void worker_give(struct worker *worker, const struct background_task *task);

/* The background task if it is done, or NULL. It is valid until the next worker_give. */
const struct background_task *worker_take(struct worker *worker);
