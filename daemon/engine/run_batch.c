/* Running small work in a batch: one launch between two marks, for all that was waiting. */
#include "daemon/engine/internal.h"

/* So that any item can be read where it lies. */
#define INLINE_ALIGNMENT 16

static struct batch_load load_with(struct batch_load load, const struct work *work, size_t steps)
{
	load.steps += steps;
	load.workspace_bytes += work->sizing.workspace_bytes;
	load.inline_in_bytes += round_up(work->inline_in_bytes, INLINE_ALIGNMENT);
	load.inline_out_bytes += round_up(work->inline_out_bytes, INLINE_ALIGNMENT);
	return load;
}

bool batch_has_room(const struct station *station, const struct work *work)
{
	struct batch_load load = load_with(station->state.load, work, work->sizing.steps);
	return station->mailbox->batch.count < MAX_BATCH_PROGRAMS &&
	       load.steps <= MAX_BATCH_STEPS && load.workspace_bytes <= station->own_bytes &&
	       load.inline_in_bytes <= MAX_INLINE_BYTES &&
	       load.inline_out_bytes <= MAX_INLINE_BYTES;
}

void batch_add(struct engine *engine, struct station *station, struct work *work)
{
	struct batch *batch = &station->mailbox->batch;
	struct batch_load *load = &station->state.load;
	if (station->works.next == &work->link) {
		*load = (struct batch_load){0};
		batch->count = 0;
	}
	if (work->sizing.workspace_bytes)
		work->placement.workspace += load->workspace_bytes;
	work->placement.inline_in += load->inline_in_bytes;
	work->placement.inline_out += load->inline_out_bytes;

	program_build(&station->program, work, &engine->lowering, 0);
	for (size_t i = 0; i < station->program.count; i++)
		batch->steps[load->steps + i] = station->program.items[i].step;
	*load = load_with(*load, work, station->program.count);
	for (unsigned job = 0; work->writes_names_in_place && job < work->job_count; job++)
		work->is_committed |= job_commits(work, job);
	batch->faults[batch->count].position = NO_FAULT;
	batch->ends[batch->count++] = load->steps;
}

void batch_launch(struct engine *engine, struct station *station)
{
	struct error err;
	station_mark(engine, station, TRACK_MAIN, 0);
	int status = engine->backend->enqueue_batch(station->lane, &station->mailbox->batch, &err);
	station->awaited_mark = 1;
	station_mark(engine, station, TRACK_MAIN, station->awaited_mark);
	if (station->mailbox->batch.count > 1)
		engine->stats.launches_shared++;
	if (status == 0)
		return;
	engine_note_error(engine, &err);
	LIST_FOR_EACH(struct work, work, &station->works, link) {
		work->error = err;
	}
}

enum progress batch_advance(struct engine *engine, struct station *station)
{
	const struct batch *batch = &station->mailbox->batch;
	const struct index_fault *fault = batch->faults;
	uint64_t ns = engine->backend->elapsed_ns(station->lane, 0, station->awaited_mark);
	LIST_FOR_EACH(struct work, work, &station->works, link) {
		work->timing.kernel_ns = work->timing.device_ns = work->earlier_device_ns + ns;
		work->timing.batch = batch->count;
		/* Faults are rare, so the program that explains one is built again and not kept. */
		if (fault->position != NO_FAULT) {
			program_build(&station->program, work, &engine->lowering, 0);
			fault_explain(work, &station->program, fault);
		}
		fault++;
	}
	return WORK_HAS_ENDED;
}
