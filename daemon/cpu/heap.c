/* The C library keeps freed blocks of up to 32 MiB resident for as long as anything lies above them
 * in the heap. A thread, the sweeper, has it give their pages back a moment later. */
#include "daemon/cpu/heap.h"

#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>

/* Jobs that keep coming reuse their blocks, and touch fresh pages only this often. */
#define SWEEP_DELAY_S 1

/* Less is not worth a walk through the heap. */
#define LEAST_SWEEP_BYTES (4 * MIB)

static struct {
	pthread_t thread;
	pthread_mutex_t lock; /* guards all below */
	pthread_cond_t wake;
	uint64_t freed_bytes; /* since the last sweep */
	bool quitting;
} sweeper = {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

/* Call with the lock. Returns false if the sweeper must end instead. */
static bool sweep_await(void)
{
	while (sweeper.freed_bytes < LEAST_SWEEP_BYTES && !sweeper.quitting)
		pthread_cond_wait(&sweeper.wake, &sweeper.lock);
	struct timespec due;
	clock_gettime(CLOCK_MONOTONIC, &due);
	due.tv_sec += SWEEP_DELAY_S;
	int errnum = 0;
	while (errnum == 0 && !sweeper.quitting)
		errnum =
			pthread_cond_clockwait(&sweeper.wake, &sweeper.lock, CLOCK_MONOTONIC, &due);
	return !sweeper.quitting;
}

static void *sweeper_main(void *unused)
{
	pthread_mutex_lock(&sweeper.lock);
	while (sweep_await()) {
		sweeper.freed_bytes = 0;
		pthread_mutex_unlock(&sweeper.lock);
		malloc_trim(0);
		pthread_mutex_lock(&sweeper.lock);
	}
	pthread_mutex_unlock(&sweeper.lock);
	return unused;
}

int heap_sweeper_start(struct error *err)
{
	int errnum = pthread_create(&sweeper.thread, NULL, sweeper_main, NULL);
	if (errnum)
		return error_set(err, ERROR_SYSTEM, "cannot start a thread: %s", strerror(errnum));
	pthread_setname_np(sweeper.thread, "griddled-sweep");
	return 0;
}

void heap_sweeper_stop(void)
{
	pthread_mutex_lock(&sweeper.lock);
	sweeper.quitting = true;
	pthread_mutex_unlock(&sweeper.lock);
	pthread_cond_signal(&sweeper.wake);
	pthread_join(sweeper.thread, NULL);
}

void heap_note_freed(uint64_t bytes)
{
	pthread_mutex_lock(&sweeper.lock);
	bool was_due = sweeper.freed_bytes >= LEAST_SWEEP_BYTES;
	sweeper.freed_bytes += bytes;
	if (!was_due && sweeper.freed_bytes >= LEAST_SWEEP_BYTES)
		pthread_cond_signal(&sweeper.wake);
	pthread_mutex_unlock(&sweeper.lock);
}

int heap_block_new(struct lane *lane, uint64_t bytes, void **ret_memory, struct error *err)
{
	(void)lane;
	if (posix_memalign(ret_memory, DEVICE_ALIGNMENT, bytes) != 0)
		return error_set(err, ERROR_OUT_OF_MEMORY,
				 "the system has no %" PRIu64 " bytes of memory for this", bytes);
	return 0;
}

void heap_block_free(void *memory)
{
	uint64_t bytes = malloc_usable_size(memory);
	free(memory);
	heap_note_freed(bytes);
}
