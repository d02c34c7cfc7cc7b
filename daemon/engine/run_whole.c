/* Running work whole: its steps go to one track, with a mark wherever the phase changes.
 *
 * The host waits between two stages only where it must. */
#include "daemon/engine/internal.h"

/* Libraries' kernels cannot be told of a fault. They are safe on any input, so they may run on past
 * one, as long as the client cannot see what they write. */
static bool must_await_checks(const struct instruction *instruction)
{
	return instruction->touches_output && !step_has_trait(instruction->step.kind, HEEDS_FAULTS);
}

/* Mark 0 stays where the work began, so later stages begin at mark 1. */
static void stage_launch(struct engine *engine, struct lane_state *lane, unsigned mark)
{
	const struct program *program = &lane->program;
	struct stage *stage = &lane->state.stage;
	const struct instruction *first = &program->items[stage->end];
	stage->first_mark = mark;
	stage->phase_after[mark] = step_track(&first->step);
	lane_mark(engine, lane, TRACK_MAIN, mark);

	bool has_checks = false;
	uint64_t weight = 0;
	for (const struct instruction *next = first; stage->end < program->count;
	     next++, stage->end++) {
		bool is_new_phase = step_track(&next->step) != stage->phase_after[mark];
		if (weight >= lane_burst_weight(engine, lane) ||
		    (has_checks && must_await_checks(next)) ||
		    (is_new_phase && mark + 2 == MAX_MARKS) ||
		    (lane_work(lane)->step_timing && next->job != first->job))
			break;
		if (is_new_phase) {
			stage->phase_after[++mark] = step_track(&next->step);
			lane_mark(engine, lane, TRACK_MAIN, mark);
		}
		lane_enqueue(engine, lane, TRACK_MAIN, next);
		has_checks |= next->check.present;
		weight += step_queue_weight(&next->step);
	}
	lane->awaited_mark = mark + 1;
	lane_mark(engine, lane, TRACK_MAIN, lane->awaited_mark);
}

void whole_launch(struct engine *engine, struct lane_state *lane)
{
	program_build(&lane->program, lane_work(lane), &engine->lowering, 0);
	lane->state.stage.end = 0;
	if (lane->program.count)
		stage_launch(engine, lane, 0);
}

void whole_resume(struct engine *engine, struct lane_state *lane)
{
	stage_launch(engine, lane, 0);
}

enum progress whole_advance(struct engine *engine, struct lane_state *lane)
{
	const struct backend *backend = engine->backend;
	struct stage *stage = &lane->state.stage;
	struct work *work = lane_work(lane);
	for (unsigned mark = stage->first_mark; mark < lane->awaited_mark; mark++)
		work_add_time(work, lane->program.items[stage->end - 1].job,
			      stage->phase_after[mark],
			      backend->elapsed_ns(lane->backend_lane, mark, mark + 1));
	work->timing.device_ns = work->earlier_device_ns +
				 backend->elapsed_ns(lane->backend_lane, 0, lane->awaited_mark);
	work->timing.batch = 1;

	struct index_fault fault = backend->take_fault(lane->backend_lane);
	if (fault.position != NO_FAULT && !work->error.code)
		fault_explain(work, &lane->program, &fault);
	if (work->error.code)
		return WORK_HAS_ENDED;
	if (stage->end == lane->program.count && lane->program.has_more) {
		program_continue(&lane->program, work, &engine->lowering);
		stage->end = 0;
	}
	if (stage->end == lane->program.count || work_heed_abort(engine, work))
		return WORK_HAS_ENDED;
	if (lane->must_yield)
		return WORK_HAS_YIELDED;
	stage_launch(engine, lane, 1);
	return WORK_GOES_ON;
}
