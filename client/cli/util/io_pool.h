/* Threads that copy the bytes of large files. They take no signals, print nothing, and never use
 * the connection. Only the main thread calls these functions. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "proto/base/base.h"

#define IO_POOL_MAX_THREADS 8
#define IO_POOL_MAX_TASKS 64 /* posted and not yet done */

struct io_task {
	void (*run)(struct io_task *task);
	atomic_bool pending; /* until this is false again, the task belongs to the I/O pool */
};

struct io_pool {
	unsigned thread_count; /* 0 if it has not started */
	bool dismissed;
	uint64_t spin_ns;
	pthread_t first_thread; /* starts and joins the others */
	sem_t posted, finished;
	pthread_mutex_t queue_lock;
	struct io_task *queue[IO_POOL_MAX_TASKS];
	uint64_t posted_count, taken_count;
};

/* How many threads this machine has room for. */
unsigned io_pool_thread_limit(void);

/* Starts as many threads as moving this many bytes is worth, which may be none. The I/O pool is
 * zeroed, and must not move afterwards. */
void io_pool_start(struct io_pool *io_pool, uint64_t bytes);

/* The I/O pool must have threads. */
void io_pool_post(struct io_pool *io_pool, struct io_task *task);

/* Blocks until a task has ended since the last call, or a signal handler has run. */
void io_pool_wait_for_any(struct io_pool *io_pool);

/* Accepts a task that was never posted. */
void io_pool_wait_for(struct io_pool *io_pool, const struct io_task *task);

/* Lets the threads end once the tasks posted so far are done, without waiting for that. Both
 * accept a zeroed I/O pool. */
void io_pool_dismiss(struct io_pool *io_pool);
void io_pool_done(struct io_pool *io_pool);
