/* A few threads behind a queue of tasks. */
#include "io_pool.h"

#include "interrupt.h"

/* Below this, starting and ending threads takes about as long as they save. */
#define LEAST_BYTES (4 * MIB)

/* A short file's small staging buffer keeps no more than these busy. */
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

unsigned io_pool_thread_limit(void)
{
	unsigned cpus = count_cpus();
	return cpus < 2 ? 0 : (unsigned)min_u64(max_u64(cpus / 2, 2), IO_POOL_MAX_THREADS);
}

/* Waking a thread takes about as long as copying a piece. Returns false after a signal. */
static bool take_token(sem_t *tokens, uint64_t spin_ns)
{
	for (uint64_t deadline_ns = now_ns() + spin_ns; now_ns() < deadline_ns;)
		if (sem_trywait(tokens) == 0)
			return true;
	return sem_wait(tokens) == 0;
}

static void *run_tasks(void *context)
{
	struct io_pool *io_pool = context;
	for (;;) {
		if (!take_token(&io_pool->posted, io_pool->spin_ns))
			continue;
		pthread_mutex_lock(&io_pool->queue_lock);
		struct io_task *task = io_pool->queue[io_pool->taken_count++ % IO_POOL_MAX_TASKS];
		pthread_mutex_unlock(&io_pool->queue_lock);
		if (!task)
			return NULL;
		task->run(task);
		task->pending = false;
		sem_post(&io_pool->finished);
	}
}

/* So the main thread pays for starting one thread only. Any that cannot start are done without. */
static void *lead(void *context)
{
	struct io_pool *io_pool = context;
	pthread_t others[IO_POOL_MAX_THREADS];
	unsigned count = 0;
	while (count + 1 < io_pool->thread_count &&
	       pthread_create(&others[count], NULL, run_tasks, io_pool) == 0)
		count++;
	run_tasks(io_pool);
	while (count)
		pthread_join(others[--count], NULL);
	return NULL;
}

void io_pool_start(struct io_pool *io_pool, uint64_t bytes)
{
	if (bytes < LEAST_BYTES)
		return;
	io_pool->thread_count =
		(unsigned)min_u64(io_pool_thread_limit(),
				  bytes < MANY_THREADS_BYTES ? FEW_THREADS : IO_POOL_MAX_THREADS);
	if (!io_pool->thread_count)
		return;
	io_pool->spin_ns = count_cpus() < LEAST_CPUS_TO_SPIN ? 0 : SPIN_NS;
	pthread_mutex_init(&io_pool->queue_lock, NULL);
	sem_init(&io_pool->posted, 0, 0);
	sem_init(&io_pool->finished, 0, 0);

	/* The main thread blocks signals to keep its handlers out, which holds only if no other
	 * thread can run them. */
	sigset_t mask = block_signals();
	if (pthread_create(&io_pool->first_thread, NULL, lead, io_pool) != 0)
		io_pool->thread_count = 0;
	restore_signals(&mask);
}

/* NULL ends the thread that takes it. */
static void enqueue(struct io_pool *io_pool, struct io_task *task)
{
	pthread_mutex_lock(&io_pool->queue_lock);
	io_pool->queue[io_pool->posted_count++ % IO_POOL_MAX_TASKS] = task;
	pthread_mutex_unlock(&io_pool->queue_lock);
	sem_post(&io_pool->posted);
}

void io_pool_post(struct io_pool *io_pool, struct io_task *task)
{
	task->pending = true;
	enqueue(io_pool, task);
}

void io_pool_wait_for_any(struct io_pool *io_pool)
{
	take_token(&io_pool->finished, io_pool->spin_ns);
	while (sem_trywait(&io_pool->finished) == 0)
		continue;
}

void io_pool_wait_for(struct io_pool *io_pool, const struct io_task *task)
{
	while (task->pending)
		io_pool_wait_for_any(io_pool);
}

void io_pool_dismiss(struct io_pool *io_pool)
{
	for (unsigned i = 0; !io_pool->dismissed && i < io_pool->thread_count; i++)
		enqueue(io_pool, NULL);
	io_pool->dismissed = true;
}

void io_pool_done(struct io_pool *io_pool)
{
	if (!io_pool->thread_count)
		return;
	io_pool_dismiss(io_pool);
	pthread_join(io_pool->first_thread, NULL);
	pthread_mutex_destroy(&io_pool->queue_lock);
	sem_destroy(&io_pool->posted);
	sem_destroy(&io_pool->finished);
	io_pool->thread_count = 0;
}
