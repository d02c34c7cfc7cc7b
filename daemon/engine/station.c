/* One job on one lane: taking its memory, launching its steps, and collecting its outcome. */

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

uint64_t job_peak_bytes(const struct work *work)
{
	return work->workspace_bytes + region_list_charge(&work->made);
}

void array_free_memory(struct engine *engine, struct region *array)
{
	if (array->memory) {
		engine->backend->memory_free(array->memory);
		engine->device_quota.held -= region_charge(array);
		array->memory = NULL;
	}
}

static void made_arrays_free(struct engine *engine, const struct work *work)
{
	for (size_t i = 0; i < work->made.count; i++)
		array_free_memory(engine, work->made.items[i]);
}

static int memory_take(struct engine *engine, struct station *station, const struct work *work,
		       struct error *err)
{
	int status = 0;
	for (size_t i = 0; i < work->made.count && status == 0; i++) {
		struct region *array = work->made.items[i];
		void *memory = NULL;
		if (array->bytes)
			status = engine->backend->memory_new(station->lane, array->bytes, &memory,
							     err);
		if (status == 0) {
			array->memory = memory;
			engine->device_quota.held += region_charge(array);
		}
	}
	station->pool_memory = NULL;
	if (status == 0 && work->workspace_bytes > station->own_bytes)
		status = engine->backend->memory_new(station->lane, work->workspace_bytes,
						     &station->pool_memory, err);
	if (status < 0) {
		made_arrays_free(engine, work);
		return status;
	}
	engine->device_quota.held += work->workspace_bytes;
	engine->device_quota.transient += work->workspace_bytes;
	return 0;
}

/* After a failure the marks still go in: the last one tells when the lane has drained. */
static void stage_enqueue(struct engine *engine, struct station *station)
{
	struct work *work = station->work;
	const struct stage *stage = &station->program.stages[station->stage];
	for (size_t i = station->stage ? stage[-1].end : 0; i < stage->end; i++) {
		const struct step *step = &station->program.steps[i];
		struct error err;
		if ((work->error.code && step->kind != STEP_MARK) ||
		    engine->backend->enqueue(station->lane, step, &err) == 0)
			continue;
		engine_note_error(engine, &err);
		if (!work->error.code)
			work->error = err;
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
	station->stage = 0;
	program_build(&station->program, work, engine->backend,
		      station->pool_memory ? station->pool_memory : station->own_memory,
		      station->mailbox);
	if (station->program.stage_count)
		stage_enqueue(engine, station);
	/* Asked while the device works, when it costs the job nothing. */
	engine->stats.pool_reserved_bytes = engine->backend->pool_reserved_bytes();
	return 0;
}

/* The next stage reuses the marks, all but the program's first. */
static void stage_collect(const struct backend *backend, const struct station *station,
			  const struct stage *stage)
{
	struct work *work = station->work;
	uint64_t ns[PHASE_D2H + 1] = {0};
	for (unsigned mark = stage->first_mark; mark < stage->last_mark; mark++)
		ns[stage->phase_after[mark]] += backend->elapsed_ns(station->lane, mark, mark + 1);

	struct phase_times *times = &work->jobs[stage->job].times;
	times->h2d_ns += ns[PHASE_H2D];
	times->kernel_ns += ns[PHASE_KERNEL];
	times->d2h_ns += ns[PHASE_D2H];
	work->timing.h2d_ns += ns[PHASE_H2D];
	work->timing.kernel_ns += ns[PHASE_KERNEL];
	work->timing.d2h_ns += ns[PHASE_D2H];
	work->timing.device_ns = backend->elapsed_ns(station->lane, 0, stage->last_mark);
	work->timing.batch = 1;

	if (!work->error.code && stage->check.present &&
	    station->mailbox->fault.position != NO_FAULT)
		fault_explain(work, &stage->check, &station->mailbox->fault);
	work->output_undefined = stage->output_touched;
}

static void station_finish(struct engine *engine, struct station *station)
{
	struct work *work = station->work;
	uint64_t inline_bytes = station->program.inline_result_bytes;
	if (work->error.code)
		made_arrays_free(engine, work);
	else if (inline_bytes)
		work->inline_result = memcpy(must_have(malloc(inline_bytes)), station->mailbox->out,
					     inline_bytes);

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
	const struct stage *stage =
		station->program.stage_count ? &station->program.stages[station->stage] : NULL;
	if (stage && !engine->lost) {
		struct error err;
		int reached = engine->backend->poll(station->lane, stage->last_mark, &err);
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

	if (stage)
		stage_collect(engine->backend, station, stage);
	if (stage && !station->work->error.code && ++station->stage < station->program.stage_count)
		stage_enqueue(engine, station);
	else
		station_finish(engine, station);
	return true;
}
