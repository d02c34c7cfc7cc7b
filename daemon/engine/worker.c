/* The threads for slow work. */
#include <sys/mman.h>

#include "daemon/engine/internal.h"

#define POPULATE_BYTES (256 * KIB)

/* Page faults taken here do not hold the driver's lock, but each call holds one that planning
 * needs. Kernels before 5.14 lack this. */
static void task_populate(struct background_task *task)
{
	for (uint64_t done = 0; done < task->bytes && !task->error.code; done += POPULATE_BYTES)
		if (madvise(task->memory + done, min_u64(task->bytes - done, POPULATE_BYTES),
			    MADV_POPULATE_WRITE) < 0 &&
		    errno != EINVAL)
			error_set_errno(&task->error, ERROR_OUT_OF_MEMORY,
					"cannot back the buffer with memory");
}

/* Unmapping a large buffer at once would hold a lock that the driver's calls need, so each piece is
 * let go of as it is unpinned. The pages stay the client's. */
static void task_unpin(const struct background_task *task, const struct backend *backend)
{
	backend->unpin(task->memory);
	madvise(task->memory, task->bytes, MADV_DONTNEED);
}

static bool task_takes_lock(enum task_kind kind, const struct backend *backend)
{
	if (kind == BACKGROUND_PLAN)
		return !backend->plans_aside;
	return kind == BACKGROUND_PIN || kind == BACKGROUND_UNPIN || kind == BACKGROUND_GROW_POOL ||
	       kind == BACKGROUND_TRIM_POOL || kind == BACKGROUND_UNPLAN;
}

static void task_call(struct background_task *task, struct engine *engine)
{
	const struct backend *backend = engine->backend;
	switch (task->kind) {
	case BACKGROUND_PIN:
		backend->pin(task->memory, task->bytes, &task->error);
		break;
	case BACKGROUND_UNPIN:
		task_unpin(task, backend);
		break;
	case BACKGROUND_UNMAP:
		munmap(task->memory, task->bytes);
		break;
	case BACKGROUND_GROW_POOL:
		backend->pool_grow(task->bytes);
		break;
	case BACKGROUND_TRIM_POOL:
		backend->pool_trim(task->bytes);
		break;
	case BACKGROUND_START_HELPER:
		plan_helper_start(&engine->planning.helper);
		break;
	case BACKGROUND_COMPILE:
		plan_helper_start(&engine->planning.helper);
		/* Other background tasks may have waited for that. */
		engine_kick(engine);
		plan_helper_compile(&engine->planning.helper, &task->key);
		break;
	case BACKGROUND_REMEMBER:
		plan_list_write(engine->planning.list_path, &task->list);
		free(task->list.keys);
		break;
	case BACKGROUND_PLAN:
		backend->plan_new(&task->key, &task->plan, &task->error);
		break;
	case BACKGROUND_UNPLAN:
		backend->plan_free(&task->key, task->plan.handle);
		break;
	}
}

static void task_run(struct background_task *task, struct engine *engine)
{
	uint64_t start_ns = now_ns();
	bool takes_lock = task_takes_lock(task->kind, engine->backend);
	if (task->kind == BACKGROUND_PIN)
		task_populate(task);
	if (takes_lock)
		pthread_mutex_lock(&engine->driver_lock);
	if (!task->error.code)
		task_call(task, engine);
	if (takes_lock)
		pthread_mutex_unlock(&engine->driver_lock);
	task->spent_ns = now_ns() - start_ns;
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

static bool worker_await_task(struct worker *worker)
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
	while (worker_await_task(worker)) {
		task_run(&worker->task, worker->engine);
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

void worker_give(struct worker *worker, const struct background_task *task)
{
	worker->busy = true;
	worker->given_ns = now_ns();
	pthread_mutex_lock(&worker->lock);
	worker->task = *task;
	worker->given = true;
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->wake);
}

const struct background_task *worker_take(struct worker *worker)
{
	if (!worker->busy || !atomic_exchange(&worker->done, false))
		return NULL;
	worker->busy = false;
	return &worker->task;
}
