/* Running work whole: its steps go to one track, with a mark wherever the phase changes.
 *
 * The host waits between two stages only where it must. */
#include "daemon/engine/internal.h"

/* Libraries' kernels cannot be told of a fault. They are safe on any input, so they may run on past
 * one, as long as the client cannot see what they write. */
static bool must_await_checks(const struct instruction *instruction)
{
	return instruction->touches_output && !step_heeds_faults(instruction->step.kind);
}

/* Mark 0 stays where the work began, so later stages begin at mark 1. */
static void stage_launch(struct engine *engine, struct station *station, unsigned mark)
{
	const struct program *program = &station->program;
	struct stage *stage = &station->state.stage;
	const struct instruction *first = &program->items[stage->end];
	stage->first_mark = mark;
	stage->phase_after[mark] = step_track(&first->step);
	station_mark(engine, station, TRACK_MAIN, mark);

	bool has_checks = false;
	uint64_t weight = 0;
	for (const struct instruction *next = first; stage->end < program->count;
	     next++, stage->end++) {
		bool is_new_phase = step_track(&next->step) != stage->phase_after[mark];
		if (weight >= station_burst_weight(engine, station) ||
		    (has_checks && must_await_checks(next)) ||
		    (is_new_phase && mark + 2 == MAX_MARKS) ||
		    (station_work(station)->step_timing && next->job != first->job))
			break;
		if (is_new_phase) {
			stage->phase_after[++mark] = step_track(&next->step);
			station_mark(engine, station, TRACK_MAIN, mark);
		}
		station_enqueue(engine, station, TRACK_MAIN, next);
		has_checks |= next->check.present;
		weight += step_queue_weight(&next->step);
	}
	station->awaited_mark = mark + 1;
	station_mark(engine, station, TRACK_MAIN, station->awaited_mark);
}

void whole_launch(struct engine *engine, struct station *station)
{
	program_build(&station->program, station_work(station), &engine->lowering, 0);
	station->state.stage.end = 0;
	if (station->program.count)
		stage_launch(engine, station, 0);
}

void whole_resume(struct engine *engine, struct station *station)
{
	stage_launch(engine, station, 0);
}

enum progress whole_advance(struct engine *engine, struct station *station)
{
	const struct backend *backend = engine->backend;
	struct stage *stage = &station->state.stage;
	struct work *work = station_work(station);
	for (unsigned mark = stage->first_mark; mark < station->awaited_mark; mark++)
		work_add_time(work, station->program.items[stage->end - 1].job,
			      stage->phase_after[mark],
			      backend->elapsed_ns(station->lane, mark, mark + 1));
	work->timing.device_ns = work->earlier_device_ns +
				 backend->elapsed_ns(station->lane, 0, station->awaited_mark);
	work->timing.batch = 1;

	struct index_fault fault = backend->take_fault(station->lane);
	if (fault.position != NO_FAULT && !work->error.code)
		fault_explain(work, &station->program, &fault);
	if (work->error.code)
		return WORK_HAS_ENDED;
	if (stage->end == station->program.count && station->program.has_more) {
		program_continue(&station->program, work, &engine->lowering);
		stage->end = 0;
	}
	if (stage->end == station->program.count || work_heed_abort(engine, work))
		return WORK_HAS_ENDED;
	if (station->must_yield)
		return WORK_HAS_YIELDED;
	stage_launch(engine, station, 1);
	return WORK_GOES_ON;
}
