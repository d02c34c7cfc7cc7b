/* The CPU backend: a lane is a thread, and device memory is the heap. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "daemon/cpu/cpu.h"
#include "daemon/cpu/evaluator.h"
#include "daemon/cpu/heap.h"
#include "proto/base/bytes.h"

/* The tracks are one queue, whose order is one that every wait allows. */
struct lane {
	pthread_t thread;
	struct index_fault fault; /* the thread's, while its queue is not empty */
	atomic_bool is_dropped;   /* its steps are, until its queue is empty */
	pthread_mutex_t lock;     /* guards all below */
	pthread_cond_t wake;
	struct bytes queue; /* of entries */
	unsigned marks_queued[MAX_MARKS];
	uint64_t mark_ns[MAX_MARKS];
	bool quitting;
};

struct entry {
	enum {
		ENTRY_STEP,
		ENTRY_BATCH,
		ENTRY_MARK
	} kind;
	union {
		struct step step;
		struct batch *batch;
		unsigned mark;
	};
};

static void step_run(struct lane *lane, const struct step *step, struct index_fault *fault)
{
	switch (step->kind) {
	case STEP_UPLOAD:
	case STEP_DOWNLOAD:
	case STEP_COPY:
		memcpy(step->out, step->in, step->bytes);
		break;
	case STEP_ZERO:
		memset(step->out, 0, step->bytes);
		break;
	case STEP_STRIDED:
		cpu_strided(step, &lane->is_dropped);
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
	case STEP_TOP:
		cpu_top(step, &lane->is_dropped);
		break;
	case STEP_QUANTILE:
		cpu_quantile(step, &lane->is_dropped);
		break;
	case STEP_GATHER:
		cpu_gather(step, fault);
		break;
	case STEP_SELECT:
		cpu_select(step, &lane->is_dropped);
		break;
	case STEP_NONZERO:
		cpu_nonzero(step);
		break;
	case STEP_MAP:
		cpu_map(step, &lane->is_dropped);
		break;
	case STEP_DEPOSIT:
		cpu_deposit(step, &lane->is_dropped);
		break;
	case STEP_HASH:
		cpu_hash(step);
		break;
	case STEP_MARK_RUNS:
		cpu_mark_runs(step);
		break;
	case STEP_REDUCE:
		cpu_reduce(step, &lane->is_dropped);
		break;
	case STEP_FFT:
		cpu_fft(step);
		break;
		ITEM_STEPS(STEP_CASE)
		if (!cpu_move_overlaps(step))
			cpu_items(step, fault, &lane->is_dropped);
		break;
		SHORTCUT_STEPS(STEP_CASE)
		break;
	}
}

static void batch_run(struct lane *lane, struct batch *batch)
{
	for (unsigned program = 0; program < batch->count; program++) {
		struct index_fault *fault = &batch->faults[program];
		for (unsigned i = program ? batch->ends[program - 1] : 0;
		     i < batch->ends[program] && fault->position == NO_FAULT; i++)
			step_run(lane, &batch->steps[i], fault);
	}
}

static void entry_run(struct lane *lane, const struct entry *entry)
{
	if (lane->is_dropped)
		return;
	if (entry->kind == ENTRY_BATCH)
		batch_run(lane, entry->batch);
	else if (lane->fault.position == NO_FAULT ||
		 !step_has_trait(entry->step.kind, HEEDS_FAULTS))
		step_run(lane, &entry->step, &lane->fault);
}

static void entry_done(const struct entry *entry)
{
	if (entry->kind == ENTRY_STEP)
		free((void *)entry->step.evaluation);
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
		struct entry entry;
		memcpy(&entry, bytes_data(&lane->queue), sizeof entry);
		bytes_consume(&lane->queue, sizeof entry);
		if (entry.kind == ENTRY_MARK) {
			lane->mark_ns[entry.mark] = now_ns();
			lane->marks_queued[entry.mark]--;
			if (!bytes_size(&lane->queue))
				lane->is_dropped = false;
			continue;
		}
		pthread_mutex_unlock(&lane->lock);
		entry_run(lane, &entry);
		entry_done(&entry);
		pthread_mutex_lock(&lane->lock);
	}
	pthread_mutex_unlock(&lane->lock);
	return NULL;
}

static int lane_new(bool urgent, struct lane **ret_lane, struct error *err)
{
	struct lane *lane = malloc(sizeof *lane);
	if (!lane)
		return error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a lane");
	*lane = (struct lane){.fault.position = NO_FAULT,
			      .lock = PTHREAD_MUTEX_INITIALIZER,
			      .wake = PTHREAD_COND_INITIALIZER};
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
	for (size_t at = 0; at < bytes_size(&lane->queue); at += sizeof(struct entry)) {
		struct entry entry;
		memcpy(&entry, bytes_data(&lane->queue) + at, sizeof entry);
		entry_done(&entry);
	}
	bytes_done(&lane->queue);
	free(lane);
}

static int entry_add(struct lane *lane, const struct entry *entry, struct error *err)
{
	pthread_mutex_lock(&lane->lock);
	bytes_append(&lane->queue, entry, sizeof *entry);
	bool failed = lane->queue.failed;
	lane->queue.failed = false;
	if (!failed && entry->kind == ENTRY_MARK)
		lane->marks_queued[entry->mark]++;
	pthread_mutex_unlock(&lane->lock);
	pthread_cond_signal(&lane->wake);
	return failed ? error_set(err, ERROR_OUT_OF_MEMORY, "no memory to queue a step") : 0;
}

static int enqueue(struct lane *lane, enum track track, const struct step *step, struct error *err)
{
	(void)track;
	struct entry entry = {ENTRY_STEP, .step = *step};
	if (step->evaluation) {
		void *copy = malloc(step->evaluation->bytes);
		if (!copy)
			return error_set(err, ERROR_OUT_OF_MEMORY, "no memory to queue a step");
		entry.step.evaluation = memcpy(copy, step->evaluation, step->evaluation->bytes);
	}
	int status = entry_add(lane, &entry, err);
	if (status < 0)
		entry_done(&entry);
	return status;
}

static int enqueue_batch(struct lane *lane, struct batch *batch, struct error *err)
{
	return entry_add(lane, &(struct entry){ENTRY_BATCH, .batch = batch}, err);
}

static int lane_mark(struct lane *lane, enum track track, unsigned mark, struct error *err)
{
	(void)track;
	return entry_add(lane, &(struct entry){ENTRY_MARK, .mark = mark}, err);
}

static int lane_await(struct lane *lane, enum track track, unsigned mark, struct error *err)
{
	(void)lane;
	(void)track;
	(void)mark;
	(void)err;
	return 0;
}

static int lane_poll(struct lane *lane, unsigned mark, struct error *err)
{
	(void)err;
	pthread_mutex_lock(&lane->lock);
	bool reached = lane->marks_queued[mark] == 0;
	pthread_mutex_unlock(&lane->lock);
	return reached;
}

/* A mark follows the last step, so the queue is not empty while one runs. */
static bool drop_steps(struct lane *lane)
{
	pthread_mutex_lock(&lane->lock);
	bool is_busy = bytes_size(&lane->queue);
	lane->is_dropped = is_busy;
	pthread_mutex_unlock(&lane->lock);
	return is_busy;
}

static struct index_fault take_fault(struct lane *lane)
{
	struct index_fault fault = lane->fault;
	lane->fault.position = NO_FAULT;
	return fault;
}

static uint64_t elapsed_ns(struct lane *lane, unsigned from_mark, unsigned to_mark)
{
	return lane->mark_ns[to_mark] - lane->mark_ns[from_mark];
}

static uint64_t scratch_bytes(const struct step *step, bool in_batch)
{
	(void)in_batch;
	if (step->kind == STEP_TOP || step->kind == STEP_QUANTILE)
		return cpu_selection_scratch_bytes(step);
	if (step->evaluation)
		return evaluator_scratch_bytes(step->evaluation);
	return step->kind == STEP_SORT ? cpu_sort_scratch_bytes(&step->sort) : 0;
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
	snprintf(ret_info->device_name, sizeof ret_info->device_name, "host CPU");
	ret_info->reaches_host = true;
	return heap_sweeper_start(err);
}

static void cpu_close(void)
{
	heap_sweeper_stop();
	cpu_fft_done();
}

const struct backend griddle_backend_module = {
	.version = GRIDDLE_VERSION,
	.name = "cpu",
	.plans_aside = true,
	.queue_steps = 256,
	.stall_seconds = 3600,
	.open = cpu_open,
	.close = cpu_close,
	.bind_thread = bind_thread,
	.pin = pin,
	.unpin = unpin,
	.plan_new = cpu_plan_new,
	.plan_free = cpu_plan_free,
	.lane_new = lane_new,
	.lane_free = lane_free,
	.memory_new = heap_block_new,
	.memory_free = heap_block_free,
	.pool_reserved_bytes = no_pool,
	.scratch_bytes = scratch_bytes,
	.enqueue = enqueue,
	.enqueue_batch = enqueue_batch,
	.mark = lane_mark,
	.await = lane_await,
	.poll = lane_poll,
	.drop_steps = drop_steps,
	.take_fault = take_fault,
	.elapsed_ns = elapsed_ns,
};
