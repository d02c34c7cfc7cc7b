/* The CPU backend: a lane is a thread, and device memory is the heap. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "daemon/cpu/cpu.h"
#include "proto/bytes.h"

struct lane {
	pthread_t thread;
	pthread_mutex_t lock; /* guards all below */
	pthread_cond_t wake;
	struct bytes queue;        /* pointers to steps */
	uint64_t unfinished_steps; /* queued or running */
	uint64_t mark_ns[MAX_MARKS];
	bool quitting;
};

static void step_run(const struct step *step)
{
	switch (step->kind) {
	case STEP_MARK:
		break;
	case STEP_UPLOAD:
	case STEP_DOWNLOAD:
	case STEP_COPY:
		memcpy(step->out, step->in, step->bytes);
		break;
	case STEP_ZERO:
		memset(step->out, 0, step->bytes);
		break;
	case STEP_FOLD:
		cpu_fold(step);
		break;
	case STEP_SCAN:
		cpu_scan(step);
		break;
	case STEP_SORT:
		cpu_sort(step);
		break;
	case STEP_GATHER:
		cpu_gather(step);
		break;
	case STEP_FFT:
		cpu_fft(step);
		break;
	default:
		cpu_items(step);
	}
}

static void *lane_main(void *argument)
{
	struct lane *lane = argument;
	pthread_mutex_lock(&lane->lock);
	for (;;) {
		while (!bytes_size(&lane->queue) && !lane->quitting)
			pthread_cond_wait(&lane->wake, &lane->lock);
		if (lane->quitting)
			break;
		const struct step *step;
		memcpy(&step, bytes_data(&lane->queue), sizeof(const struct step *));
		bytes_consume(&lane->queue, sizeof(const struct step *));

		pthread_mutex_unlock(&lane->lock);
		step_run(step);
		pthread_mutex_lock(&lane->lock);
		if (step->kind == STEP_MARK)
			lane->mark_ns[step->mark] = now_ns();
		lane->unfinished_steps--;
	}
	pthread_mutex_unlock(&lane->lock);
	return NULL;
}

static int lane_new(bool urgent, struct lane **ret_lane, struct error *err)
{
	struct lane *lane = malloc(sizeof *lane);
	if (!lane)
		return error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a lane");
	*lane = (struct lane){.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
	int errnum = pthread_create(&lane->thread, NULL, lane_main, lane);
	if (errnum) {
		free(lane);
		return error_set(err, ERROR_SYSTEM, "cannot start a thread: %s", strerror(errnum));
	}
	pthread_setname_np(lane->thread, urgent ? "griddled-small" : "griddled-bulk");
	*ret_lane = lane;
	return 0;
}

static void lane_free(struct lane *lane)
{
	pthread_mutex_lock(&lane->lock);
	lane->quitting = true;
	pthread_mutex_unlock(&lane->lock);
	pthread_cond_signal(&lane->wake);
	pthread_join(lane->thread, NULL);
	bytes_done(&lane->queue);
	free(lane);
}

static int enqueue(struct lane *lane, const struct step *step, struct error *err)
{
	pthread_mutex_lock(&lane->lock);
	bytes_append(&lane->queue, &step, sizeof(const struct step *));
	bool failed = lane->queue.failed;
	lane->queue.failed = false;
	lane->unfinished_steps += !failed;
	pthread_mutex_unlock(&lane->lock);
	pthread_cond_signal(&lane->wake);
	return failed ? error_set(err, ERROR_OUT_OF_MEMORY, "no memory to queue a step") : 0;
}

static int lane_poll(struct lane *lane, unsigned mark, struct error *err)
{
	(void)mark;
	(void)err;
	pthread_mutex_lock(&lane->lock);
	bool drained = lane->unfinished_steps == 0;
	pthread_mutex_unlock(&lane->lock);
	return drained;
}

static uint64_t elapsed_ns(struct lane *lane, unsigned from_mark, unsigned to_mark)
{
	return lane->mark_ns[to_mark] - lane->mark_ns[from_mark];
}

static uint64_t scratch_bytes(const struct step *step)
{
	return step->kind == STEP_SORT ? cpu_sort_scratch_bytes(&step->sort) : 0;
}

static int memory_new(struct lane *lane, uint64_t bytes, void **ret_memory, struct error *err)
{
	(void)lane;
	if (posix_memalign(ret_memory, DEVICE_ALIGNMENT, bytes) != 0)
		return error_set(err, ERROR_OUT_OF_MEMORY,
				 "the system has no %" PRIu64 " bytes of memory for this", bytes);
	return 0;
}

static uint64_t no_pool(void)
{
	return 0;
}

static void bind_thread(void)
{
}

/* The CPU reaches any mapped memory as it is. */
static int pin(void *memory, uint64_t bytes, struct error *err)
{
	(void)memory;
	(void)bytes;
	(void)err;
	return 0;
}

static void unpin(void *memory)
{
	(void)memory;
}

static int cpu_open(const struct backend_options *options, struct backend_info *ret_info,
		    struct error *err)
{
	(void)options;
	(void)err;
	snprintf(ret_info->device_name, sizeof ret_info->device_name, "host CPU");
	ret_info->default_device_bytes =
		(uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2;
	return 0;
}

const struct backend griddle_backend_module = {
	.version = GRIDDLE_VERSION,
	.name = "cpu",
	.open = cpu_open,
	.close = cpu_fft_done,
	.bind_thread = bind_thread,
	.pin = pin,
	.unpin = unpin,
	.plan_new = cpu_plan_new,
	.plan_free = cpu_plan_free,
	.lane_new = lane_new,
	.lane_free = lane_free,
	.memory_new = memory_new,
	.memory_free = free,
	.pool_reserved_bytes = no_pool,
	.scratch_bytes = scratch_bytes,
	.enqueue = enqueue,
	.poll = lane_poll,
	.elapsed_ns = elapsed_ns,
};
