/* The copy threads. They use no lock, which a fork could leave held. */
#include "client/lib/memory/copier.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>

/* Threads take a chunk at a time, so a slow or late one delays a copy by one chunk at most. */
#define CHUNK_BYTES (64 * KIB)

/* Covers the wait for a slot of the staging buffer, and not the time between jobs. */
#define MAX_SPIN_NS (200 * NS_PER_US)

/* The caller, and the daemon's loop and engine. */
#define OTHER_SPINNING_THREADS 3

#define MAX_THREADS 64

/* In `unclaimed`, tells the threads to end. */
#define STOP UINT32_MAX

/* A number that threads can wait on. */
struct counter {
	_Atomic uint32_t value, sleepers;
};

struct copier {
	/* Chunks. A thread reads the fields below only while it has claimed one. */
	struct counter unclaimed, unfinished;
	char *to;
	const char *from;
	size_t bytes;

	uint64_t spin_ns;
	unsigned thread_count;
	pthread_t threads[MAX_THREADS];
};

/* Leaves the core to its other hardware thread, which may be copying. */
static void cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

/* May return early. */
static void counter_await_change(struct counter *counter, uint32_t value, uint64_t spin_ns)
{
	for (uint64_t start_ns = now_ns(); now_ns() - start_ns < spin_ns; cpu_relax())
		if (counter->value != value)
			return;
	counter->sleepers++;
	syscall(SYS_futex, &counter->value, FUTEX_WAIT_PRIVATE, value, NULL, NULL, 0);
	counter->sleepers--;
}

static void counter_wake(struct counter *counter, uint32_t thread_count)
{
	if (counter->sleepers)
		syscall(SYS_futex, &counter->value, FUTEX_WAKE_PRIVATE, thread_count, NULL, NULL,
			0);
}

static void chunks_copy(struct copier *copier)
{
	for (uint32_t left = copier->unclaimed.value; left && left != STOP;) {
		if (!atomic_compare_exchange_weak(&copier->unclaimed.value, &left, left - 1))
			continue;
		size_t begin = round_up(copier->bytes, CHUNK_BYTES) - left * CHUNK_BYTES;
		memcpy(copier->to + begin, copier->from + begin,
		       min_u64(copier->bytes - begin, CHUNK_BYTES));
		if (--copier->unfinished.value == 0)
			counter_wake(&copier->unfinished, 1);
		left = copier->unclaimed.value;
	}
}

static void *thread_run(void *context)
{
	struct copier *copier = context;
	while (copier->unclaimed.value != STOP) {
		chunks_copy(copier);
		counter_await_change(&copier->unclaimed, 0, copier->spin_ns);
	}
	return NULL;
}

/* Threads that spin must not outnumber the CPUs. */
static unsigned most_threads(uint64_t spin_ns)
{
	cpu_set_t cpus;
	if (!spin_ns || sched_getaffinity(0, sizeof cpus, &cpus) < 0)
		return MAX_THREADS;
	int spare = CPU_COUNT(&cpus) - OTHER_SPINNING_THREADS;
	return spare < 1 ? 1 : min_u64(spare, MAX_THREADS);
}

struct copier *copier_new(unsigned thread_count, uint64_t spin_ns)
{
	struct copier *copier = calloc(1, sizeof *copier);
	if (!copier)
		return NULL;
	copier->spin_ns = min_u64(spin_ns, MAX_SPIN_NS);
	thread_count = min_u64(thread_count, most_threads(spin_ns));

	/* A thread inherits the mask, so none of the program's signals ever lands on ours. */
	sigset_t all, callers;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &callers);
	while (copier->thread_count < thread_count &&
	       pthread_create(&copier->threads[copier->thread_count], NULL, thread_run, copier) ==
		       0)
		pthread_setname_np(copier->threads[copier->thread_count++], "griddle-copy");
	pthread_sigmask(SIG_SETMASK, &callers, NULL);
	return copier;
}

void copier_free(struct copier *copier)
{
	if (!copier)
		return;
	copier->unclaimed.value = STOP;
	counter_wake(&copier->unclaimed, INT_MAX);
	for (unsigned i = 0; i < copier->thread_count; i++)
		pthread_join(copier->threads[i], NULL);
	free(copier);
}

void copier_forget(struct copier *copier)
{
	free(copier);
}

void copier_start(struct copier *copier, void *to, const void *from, size_t bytes)
{
	uint32_t chunks = round_up(bytes, CHUNK_BYTES) / CHUNK_BYTES;
	copier->to = to;
	copier->from = from;
	copier->bytes = bytes;
	copier->unfinished.value = chunks;
	copier->unclaimed.value = chunks;
	counter_wake(&copier->unclaimed, chunks);
}

void copier_finish(struct copier *copier)
{
	chunks_copy(copier);
	for (uint32_t left; (left = copier->unfinished.value);)
		counter_await_change(&copier->unfinished, left, copier->spin_ns);
}
