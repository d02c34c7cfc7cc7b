/* A few threads behind a queue of errands. */
#include "crew.h"

#include "interrupt.h"

/* Below this, starting and ending threads takes about as long as they save. */
#define LEAST_BYTES (4 * MIB)

/* A short file's small window keeps no more than these busy. */
#define FEW_THREADS 6
#define MANY_THREADS_BYTES (64 * MIB)

/* With fewer, spinning would take CPUs from the daemon's two threads and our main one. */
#define LEAST_CPUS_TO_SPIN 8

/* Bridges the gap between two pieces. On an H200's host, cli-sort and cli-fft were slower with
 * 1 ms. */
#define SPIN_NS (200 * NS_PER_US)

static unsigned count_cpus(void)
{
	cpu_set_t cpus;
	return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (unsigned)CPU_COUNT(&cpus) : 1;
}

unsigned crew_thread_limit(void)
{
	unsigned cpus = count_cpus();
	return cpus < 2 ? 0 : (unsigned)min_u64(max_u64(cpus / 2, 2), CREW_MAX_THREADS);
}

/* Waking a thread takes about as long as copying a piece. Returns false after a signal. */
static bool take_token(sem_t *tokens, uint64_t spin_ns)
{
	for (uint64_t deadline_ns = now_ns() + spin_ns; now_ns() < deadline_ns;)
		if (sem_trywait(tokens) == 0)
			return true;
	return sem_wait(tokens) == 0;
}

static void *run_errands(void *context)
{
	struct crew *crew = context;
	for (;;) {
		if (!take_token(&crew->posted, crew->spin_ns))
			continue;
		pthread_mutex_lock(&crew->queue_lock);
		struct errand *errand = crew->queue[crew->taken_count++ % CREW_MAX_ERRANDS];
		pthread_mutex_unlock(&crew->queue_lock);
		if (!errand)
			return NULL;
		errand->run(errand);
		errand->pending = false;
		sem_post(&crew->finished);
	}
}

/* So the main thread pays for starting one thread only. Any that cannot start are done without. */
static void *lead(void *context)
{
	struct crew *crew = context;
	pthread_t others[CREW_MAX_THREADS];
	unsigned count = 0;
	while (count + 1 < crew->thread_count &&
	       pthread_create(&others[count], NULL, run_errands, crew) == 0)
		count++;
	run_errands(crew);
	while (count)
		pthread_join(others[--count], NULL);
	return NULL;
}

void crew_start(struct crew *crew, uint64_t bytes)
{
	if (bytes < LEAST_BYTES)
		return;
	crew->thread_count = (unsigned)min_u64(
		crew_thread_limit(), bytes < MANY_THREADS_BYTES ? FEW_THREADS : CREW_MAX_THREADS);
	if (!crew->thread_count)
		return;
	crew->spin_ns = count_cpus() < LEAST_CPUS_TO_SPIN ? 0 : SPIN_NS;
	pthread_mutex_init(&crew->queue_lock, NULL);
	sem_init(&crew->posted, 0, 0);
	sem_init(&crew->finished, 0, 0);

	/* The main thread blocks signals to keep its handlers out, which holds only if no other
	 * thread can run them. */
	sigset_t mask = block_signals();
	if (pthread_create(&crew->first_thread, NULL, lead, crew) != 0)
		crew->thread_count = 0;
	restore_signals(&mask);
}

/* NULL ends the thread that takes it. */
static void enqueue(struct crew *crew, struct errand *errand)
{
	pthread_mutex_lock(&crew->queue_lock);
	crew->queue[crew->posted_count++ % CREW_MAX_ERRANDS] = errand;
	pthread_mutex_unlock(&crew->queue_lock);
	sem_post(&crew->posted);
}

void crew_post(struct crew *crew, struct errand *errand)
{
	errand->pending = true;
	enqueue(crew, errand);
}

void crew_wait_for_any(struct crew *crew)
{
	take_token(&crew->finished, crew->spin_ns);
	while (sem_trywait(&crew->finished) == 0)
		continue;
}

void crew_wait_for(struct crew *crew, const struct errand *errand)
{
	while (errand->pending)
		crew_wait_for_any(crew);
}

void crew_dismiss(struct crew *crew)
{
	for (unsigned i = 0; !crew->dismissed && i < crew->thread_count; i++)
		enqueue(crew, NULL);
	crew->dismissed = true;
}

void crew_done(struct crew *crew)
{
	if (!crew->thread_count)
		return;
	crew_dismiss(crew);
	pthread_join(crew->first_thread, NULL);
	pthread_mutex_destroy(&crew->queue_lock);
	sem_destroy(&crew->posted);
	sem_destroy(&crew->finished);
	crew->thread_count = 0;
}
