/* One job on one lane: taking its memory, launching its steps, and collecting its outcome. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "daemon/engine/internal.h"
#include "daemon/log.h"

int station_init(struct station *station, const struct backend *backend, bool urgent,
		 uint64_t own_bytes, struct error *err)
{
	void *mailbox = mmap(NULL, sizeof *station->mailbox, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (mailbox == MAP_FAILED)
		return error_set_errno(err, ERROR_SYSTEM, "cannot map memory for inline operands");
	int status = backend->pin(mailbox, sizeof *station->mailbox, err);
	if (status < 0) {
		munmap(mailbox, sizeof *station->mailbox);
		return status;
	}
	station->mailbox = mailbox;
	station->own_bytes = own_bytes;
	status = backend->lane_new(urgent, &station->lane, err);
	if (status == 0 && own_bytes)
		status = backend->memory_new(station->lane, own_bytes, &station->own_memory, err);
	return status;
}

void station_done(struct station *station, const struct backend *backend)
{
	if (station->own_memory)
		backend->memory_free(station->own_memory);
	if (station->lane)
		backend->lane_free(station->lane);
	if (station->mailbox) {
		backend->unpin(station->mailbox);
		munmap(station->mailbox, sizeof *station->mailbox);
	}
	program_done(&station->program);
}

static struct region *new_array_of(const struct work *work)
{
	bool is_new = work->spec.operands[ROLE_OUT].place == PLACE_NEW_ARRAY;
	return is_new ? work->regions[ROLE_OUT] : NULL;
}

static uint64_t array_charge(const struct region *array)
{
	return array ? region_charge(array) : 0;
}

uint64_t job_peak_bytes(const struct work *work)
{
	return work->workspace_bytes + array_charge(new_array_of(work));
}

void array_free_memory(struct engine *engine, struct region *array)
{
	if (array && array->memory) {
		engine->backend->memory_free(array->memory);
		engine->device_quota.held -= region_charge(array);
		array->memory = NULL;
	}
}

static int memory_take(struct engine *engine, struct station *station, const struct work *work,
		       struct error *err)
{
	struct region *array = new_array_of(work);
	if (array_charge(array)) {
		void *memory;
		int status = engine->backend->memory_new(station->lane, array->bytes, &memory, err);
		if (status < 0)
			return status;
		array->memory = memory;
		engine->device_quota.held += region_charge(array);
	}
	station->pool_memory = NULL;
	if (work->workspace_bytes > station->own_bytes) {
		int status = engine->backend->memory_new(station->lane, work->workspace_bytes,
							 &station->pool_memory, err);
		if (status < 0) {
			array_free_memory(engine, array);
			return status;
		}
	}
	engine->device_quota.held += work->workspace_bytes;
	engine->device_quota.transient += work->workspace_bytes;
	return 0;
}

/* After a failure the marks still go in: the last one tells when the lane has drained. */
static void enqueue_until(struct engine *engine, struct station *station, size_t end)
{
	struct work *work = station->work;
	for (; station->enqueued_steps < end; station->enqueued_steps++) {
		const struct step *step = &station->program.steps[station->enqueued_steps];
		if (step->kind == STEP_MARK)
			station->last_mark = step->mark;
		else if (work->error.code)
			continue;

		struct error err;
		if (engine->backend->enqueue(station->lane, step, &err) < 0) {
			engine_note_error(engine, &err);
			if (!work->error.code)
				work->error = err;
			work->output_undefined = true;
		}
	}
}

int station_launch(struct engine *engine, struct station *station, struct work *work,
		   struct error *err)
{
	uint64_t launch_ns = now_ns();
	int status = memory_take(engine, station, work, err);
	if (status < 0)
		return status;
	list_remove(&work->link);
	work->timing.queue_ns = launch_ns - work->timing.arrived_ns - work->timing.plan_ns;
	work->started = true;

	station->work = work;
	station->enqueued_steps = 0;
	program_build(&station->program, work, engine->backend,
		      station->pool_memory ? station->pool_memory : station->own_memory,
		      station->mailbox);
	enqueue_until(engine, station, station->program.checkpoint);
	/* Asked while the device works, when it costs the job nothing. */
	engine->stats.pool_reserved_bytes = engine->backend->pool_reserved_bytes();
	return 0;
}

static void fault_check(struct station *station)
{
	struct work *work = station->work;
	const struct index_fault *fault = &station->mailbox->fault;
	if (work->error.code || !station->program.can_fault || fault->position == NO_FAULT)
		return;

	bool negative = dtype_is_signed(work->spec.operands[ROLE_INDICES].layout.dtype) &&
			(int64_t)fault->index < 0;
	error_set(&work->error, ERROR_INDEX_OUT_OF_RANGE,
		  "index %s%" PRIu64 " at position %" PRIu64 " is out of range for %" PRIu64
		  " items",
		  negative ? "-" : "", negative ? -fault->index : fault->index, fault->position,
		  work->spec.operands[ROLE_IN].layout.count);
	work->output_undefined = station->program.fault_spoils_output;
}

static void timing_collect(const struct backend *backend, const struct station *station)
{
	struct timing *timing = &station->work->timing;
	uint64_t *sums[] = {[PHASE_H2D] = &timing->h2d_ns,
			    [PHASE_KERNEL] = &timing->kernel_ns,
			    [PHASE_D2H] = &timing->d2h_ns};
	for (unsigned mark = 0; mark < station->last_mark; mark++) {
		enum phase phase = station->program.phase_after[mark];
		if (phase != PHASE_NONE)
			*sums[phase] += backend->elapsed_ns(station->lane, mark, mark + 1);
	}
	timing->device_ns = backend->elapsed_ns(station->lane, 0, station->last_mark);
	timing->batch = 1;
}

static void station_finish(struct engine *engine, struct station *station)
{
	struct work *work = station->work;
	const struct operand *out = &work->spec.operands[ROLE_OUT];
	if (station->program.count)
		timing_collect(engine->backend, station);
	if (!work->error.code && out->place == PLACE_INLINE && out->layout.bytes)
		work->inline_result = memcpy(must_have(malloc(out->layout.bytes)),
					     station->mailbox->out, out->layout.bytes);
	if (work->error.code)
		array_free_memory(engine, new_array_of(work));

	engine->device_quota.held -= work->workspace_bytes;
	engine->device_quota.transient -= work->workspace_bytes;
	station->work = NULL;
	engine_finish(engine, work);
	/* After the hand-over, so that the reply does not wait for it. */
	if (station->pool_memory)
		engine->backend->memory_free(station->pool_memory);
}

/* The device runs nothing more, and its memory goes with the process. */
static void station_abandon(struct engine *engine, struct station *station)
{
	struct work *work = station->work;
	work->error = engine->lost_error;
	work->output_undefined = true;
	station->work = NULL;
	engine_finish(engine, work);
}

bool station_poll(struct engine *engine, struct station *station)
{
	if (!station->work)
		return false;
	if (station->program.count && !engine->lost) {
		struct error err;
		int reached = engine->backend->poll(station->lane, station->last_mark, &err);
		if (reached == 0)
			return false;
		/* With no way to tell when the job has stopped, its memory could never be reused.
		 */
		if (reached < 0) {
			err.code = ERROR_DEVICE_LOST;
			engine_note_error(engine, &err);
		}
	}
	if (engine->lost) {
		station_abandon(engine, station);
		return true;
	}

	fault_check(station);
	if (!station->work->error.code && station->enqueued_steps < station->program.count)
		enqueue_until(engine, station, station->program.count);
	else
		station_finish(engine, station);
	return true;
}
