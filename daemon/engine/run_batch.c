/* Running small work in a batch: one launch between two marks.
 *
 * A batch takes all the small jobs that are waiting when a lane comes free, whatever their client
 * or operation, and never waits for more. A job of many steps has a launch to itself. CUDA graphs
 * are not used: building one for 400 launches takes twice as long as making them, and a chain that
 * small is one launch anyway. */
#include "daemon/engine/internal.h"

/* So that any item can be read where it lies. */
#define INLINE_ALIGNMENT 16

static struct batch_load load_with(struct batch_load load, const struct work *work, size_t steps)
{
	load.steps += steps;
	load.evaluation_bytes += work->sizing.evaluation_bytes;
	load.workspace_bytes += work->sizing.workspace_bytes;
	load.inline_in_bytes += round_up(work->inline_in_bytes, INLINE_ALIGNMENT);
	load.inline_out_bytes += round_up(work->inline_out_bytes, INLINE_ALIGNMENT);
	return load;
}

bool batch_has_room(const struct lane_state *lane, const struct work *work)
{
	struct batch_load load = load_with(lane->state.load, work, work->sizing.steps);
	return lane->pinned_io->batch.count < MAX_BATCH_PROGRAMS && load.steps <= MAX_BATCH_STEPS &&
	       load.evaluation_bytes <= MAX_BATCH_EVALUATION_BYTES &&
	       load.workspace_bytes <= lane->own_bytes &&
	       load.inline_in_bytes <= MAX_INLINE_BYTES &&
	       load.inline_out_bytes <= MAX_INLINE_BYTES;
}

static void steps_copy(struct batch *batch, const struct batch_load *load,
		       const struct program *program)
{
	char *room = batch->evaluations + load->evaluation_bytes;
	for (size_t i = 0; i < program->count; i++) {
		struct step *step = &batch->steps[load->steps + i];
		*step = program->items[i].step;
		if (!step->evaluation)
			continue;
		step->evaluation = memcpy(room, step->evaluation, step->evaluation->bytes);
		room += batch_room_bytes(step->evaluation);
	}
}

void batch_add(struct engine *engine, struct lane_state *lane, struct work *work)
{
	struct batch *batch = &lane->pinned_io->batch;
	struct batch_load *load = &lane->state.load;
	if (lane->works.next == &work->link) {
		*load = (struct batch_load){0};
		batch->count = 0;
	}
	if (work->sizing.workspace_bytes)
		work->placement.workspace += load->workspace_bytes;
	work->placement.inline_in += load->inline_in_bytes;
	work->placement.inline_out += load->inline_out_bytes;
	work->placement.count += batch->count;

	program_build(&lane->program, work, &engine->lowering, 0);
	steps_copy(batch, load, &lane->program);
	*load = load_with(*load, work, lane->program.count);
	for (unsigned job = 0; work->writes_names_in_place && job < work->job_count; job++)
		work->is_committed |= job_commits(work, job);
	batch->faults[batch->count].position = NO_FAULT;
	batch->ends[batch->count++] = load->steps;
}

void batch_launch(struct engine *engine, struct lane_state *lane)
{
	struct error err;
	lane_mark(engine, lane, TRACK_MAIN, 0);
	int status =
		engine->backend->enqueue_batch(lane->backend_lane, &lane->pinned_io->batch, &err);
	lane->awaited_mark = 1;
	lane_mark(engine, lane, TRACK_MAIN, lane->awaited_mark);
	if (lane->pinned_io->batch.count > 1)
		engine->stats.launches_shared++;
	if (status == 0)
		return;
	engine_note_error(engine, &err);
	LIST_FOR_EACH(struct work, work, &lane->works, link) {
		work->error = err;
	}
}

enum progress batch_advance(struct engine *engine, struct lane_state *lane)
{
	const struct batch *batch = &lane->pinned_io->batch;
	const struct index_fault *fault = batch->faults;
	uint64_t ns = engine->backend->elapsed_ns(lane->backend_lane, 0, lane->awaited_mark);
	LIST_FOR_EACH(struct work, work, &lane->works, link) {
		work->timing.kernel_ns = work->timing.device_ns = work->earlier_device_ns + ns;
		work->timing.batch = batch->count;
		/* Faults are rare, so the program that explains one is built again and not kept. */
		if (fault->position != NO_FAULT) {
			program_build(&lane->program, work, &engine->lowering, 0);
			fault_explain(work, &lane->program, fault);
		} else if (!work->error.code &&
			   op_has_trait(work->jobs[work->job_count - 1]->spec.op, COUNTS)) {
			program_take_batched_count(&lane->program, work, &engine->lowering);
		}
		fault++;
	}
	return WORK_HAS_ENDED;
}
