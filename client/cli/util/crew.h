/* Threads that copy the bytes of large files. They take no signals, print nothing, and never use
 * the connection. Only the main thread calls these functions. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "proto/base/base.h"

#define CREW_MAX_THREADS 8
#define CREW_MAX_ERRANDS 64 /* posted and not yet done */

struct errand {
	void (*run)(struct errand *errand);
	atomic_bool pending; /* until this is false again, the errand belongs to the crew */
};

struct crew {
	unsigned thread_count; /* 0 if it has not started */
	bool dismissed;
	uint64_t spin_ns;
	pthread_t first_thread; /* starts and joins the others */
	sem_t posted, finished;
	pthread_mutex_t queue_lock;
	struct errand *queue[CREW_MAX_ERRANDS];
	uint64_t posted_count, taken_count;
};

/* How many threads this machine has room for. */
unsigned crew_thread_limit(void);

/* Starts as many threads as moving this many bytes is worth, which may be none. The crew is zeroed,
 * and must not move afterwards. */
void crew_start(struct crew *crew, uint64_t bytes);

/* The crew must have threads. */
void crew_post(struct crew *crew, struct errand *errand);

/* Blocks until an errand has ended since the last call, or a signal handler has run. */
void crew_wait_for_any(struct crew *crew);

/* Accepts an errand that was never posted. */
void crew_wait_for(struct crew *crew, const struct errand *errand);

/* Lets the threads end once the errands posted so far are done, without waiting for that. Both
 * accept a zeroed crew. */
void crew_dismiss(struct crew *crew);
void crew_done(struct crew *crew);
