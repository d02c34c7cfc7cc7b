/* A thread that ends the process if its clean-up takes too long. */
#include "daemon/exit_deadline.h"

#include <pthread.h>

#include "daemon/log.h"
#include "proto/base/base.h"

static struct {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	pthread_t thread;
	struct timespec time;
	bool is_set;
} deadline = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void *deadline_await(void *unused)
{
	pthread_mutex_lock(&deadline.lock);
	int status = 0;
	while (deadline.is_set && status == 0)
		status = pthread_cond_timedwait(&deadline.changed, &deadline.lock, &deadline.time);
	if (deadline.is_set) {
		log_entry(LOG_WARNING, (struct log_fields){.event = "stop_forced"},
			  "exiting while a plan or another driver call is unfinished");
		_exit(EXIT_SUCCESS);
	}
	pthread_mutex_unlock(&deadline.lock);
	return unused;
}

void exit_deadline_set(uint64_t deadline_ns)
{
	pthread_condattr_t attributes;
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&deadline.changed, &attributes);
	pthread_condattr_destroy(&attributes);

	deadline.time = (struct timespec){.tv_sec = (time_t)(deadline_ns / NS_PER_S),
					  .tv_nsec = (long)(deadline_ns % NS_PER_S)};
	pthread_mutex_lock(&deadline.lock);
	deadline.is_set = pthread_create(&deadline.thread, NULL, deadline_await, NULL) == 0;
	pthread_mutex_unlock(&deadline.lock);
}

void exit_deadline_cancel(void)
{
	pthread_mutex_lock(&deadline.lock);
	bool was_set = deadline.is_set;
	deadline.is_set = false;
	pthread_mutex_unlock(&deadline.lock);
	if (!was_set)
		return;
	pthread_cond_signal(&deadline.changed);
	pthread_join(deadline.thread, NULL);
}
