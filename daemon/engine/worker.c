/* The threads for slow work. */
#include <sys/mman.h>

#include "daemon/engine/internal.h"

#define POPULATE_BYTES (256 * KIB)

/* Page faults taken here do not hold the driver's lock, but each call holds one that planning
 * needs. Kernels before 5.14 lack this. */
static void chore_populate(struct chore *chore)
{
	for (uint64_t done = 0; done < chore->bytes && !chore->error.code; done += POPULATE_BYTES)
		if (madvise(chore->memory + done, min_u64(chore->bytes - done, POPULATE_BYTES),
			    MADV_POPULATE_WRITE) < 0 &&
		    errno != EINVAL)
			error_set_errno(&chore->error, ERROR_OUT_OF_MEMORY,
					"cannot back the buffer with memory");
}

/* Unmapping a large buffer at once would hold a lock that the driver's calls need, so each piece is
 * let go of as it is unpinned. The pages stay the client's. */
static void chore_unpin(const struct chore *chore, const struct backend *backend)
{
	backend->unpin(chore->memory);
	madvise(chore->memory, chore->bytes, MADV_DONTNEED);
}

static bool chore_takes_lock(enum chore_kind kind, const struct backend *backend)
{
	if (kind == CHORE_PLAN)
		return !backend->plans_aside;
	return kind == CHORE_PIN || kind == CHORE_UNPIN || kind == CHORE_GROW_POOL ||
	       kind == CHORE_TRIM_POOL || kind == CHORE_UNPLAN;
}

static void chore_call(struct chore *chore, struct engine *engine)
{
	const struct backend *backend = engine->backend;
	switch (chore->kind) {
	case CHORE_PIN:
		backend->pin(chore->memory, chore->bytes, &chore->error);
		break;
	case CHORE_UNPIN:
		chore_unpin(chore, backend);
		break;
	case CHORE_UNMAP:
		munmap(chore->memory, chore->bytes);
		break;
	case CHORE_GROW_POOL:
		backend->pool_grow(chore->bytes);
		break;
	case CHORE_TRIM_POOL:
		backend->pool_trim(chore->bytes);
		break;
	case CHORE_START_HELPER:
		plan_helper_start(&engine->planning.helper);
		break;
	case CHORE_COMPILE:
		plan_helper_start(&engine->planning.helper);
		/* Other chores may have waited for that. */
		engine_kick(engine);
		plan_helper_compile(&engine->planning.helper, &chore->key);
		break;
	case CHORE_REMEMBER:
		plan_list_write(engine->planning.list_path, &chore->list);
		free(chore->list.keys);
		break;
	case CHORE_PLAN:
		backend->plan_new(&chore->key, &chore->plan, &chore->error);
		break;
	case CHORE_UNPLAN:
		backend->plan_free(&chore->key, chore->plan.handle);
		break;
	}
}

static void chore_run(struct chore *chore, struct engine *engine)
{
	uint64_t start_ns = now_ns();
	bool takes_lock = chore_takes_lock(chore->kind, engine->backend);
	if (chore->kind == CHORE_PIN)
		chore_populate(chore);
	if (takes_lock)
		pthread_mutex_lock(&engine->chore_lock);
	if (!chore->error.code)
		chore_call(chore, engine);
	if (takes_lock)
		pthread_mutex_unlock(&engine->chore_lock);
	chore->spent_ns = now_ns() - start_ns;
}

/* Keeps the plan helper for a while, in case another length follows. */
static void helper_linger(struct worker *worker)
{
	struct timespec until;
	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_sec += (time_t)worker->engine->planning.helper_idle_seconds;
	pthread_mutex_lock(&worker->lock);
	int errnum = 0;
	while (!worker->given && !worker->quitting && !errnum)
		errnum = pthread_cond_clockwait(&worker->wake, &worker->lock, CLOCK_MONOTONIC,
						&until);
	bool is_idle = !worker->given;
	pthread_mutex_unlock(&worker->lock);
	if (is_idle)
		plan_helper_stop(&worker->engine->planning.helper);
}

static bool worker_await_chore(struct worker *worker)
{
	const struct planning *planning = &worker->engine->planning;
	if (worker == &planning->worker && planning->helper.pid)
		helper_linger(worker);
	pthread_mutex_lock(&worker->lock);
	while (!worker->given && !worker->quitting)
		pthread_cond_wait(&worker->wake, &worker->lock);
	bool given = worker->given;
	worker->given = false;
	pthread_mutex_unlock(&worker->lock);
	return given;
}

static void *worker_main(void *argument)
{
	struct worker *worker = argument;
	worker->engine->backend->bind_thread();
	while (worker_await_chore(worker)) {
		chore_run(&worker->chore, worker->engine);
		atomic_store(&worker->done, true);
		engine_kick(worker->engine);
	}
	return NULL;
}

int worker_start(struct worker *worker, struct engine *engine, const char *name, struct error *err)
{
	*worker = (struct worker){.engine = engine,
				  .lock = PTHREAD_MUTEX_INITIALIZER,
				  .wake = PTHREAD_COND_INITIALIZER};
	errno = pthread_create(&worker->thread, NULL, worker_main, worker);
	if (errno)
		return error_set_errno(err, ERROR_SYSTEM, "cannot start a thread");
	pthread_setname_np(worker->thread, name);
	worker->started = true;
	return 0;
}

void worker_stop(struct worker *worker)
{
	if (!worker->started)
		return;
	pthread_mutex_lock(&worker->lock);
	worker->quitting = true;
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->wake);
	pthread_join(worker->thread, NULL);
}

void worker_give(struct worker *worker, const struct chore *chore)
{
	worker->busy = true;
	worker->given_ns = now_ns();
	pthread_mutex_lock(&worker->lock);
	worker->chore = *chore;
	worker->given = true;
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->wake);
}

const struct chore *worker_take(struct worker *worker)
{
	if (!worker->busy || !atomic_exchange(&worker->done, false))
		return NULL;
	worker->busy = false;
	return &worker->chore;
}
