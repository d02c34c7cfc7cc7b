/* Running a job in pieces: one goes up while another is computed and a third comes down. */
#include <assert.h>

#include "daemon/engine/internal.h"

#define ORIGIN_MARK 0

static const enum track track_order[] = {TRACK_UP, TRACK_MAIN, TRACK_DOWN};

_Static_assert(1 + MAX_SLOTS * TRACK_COUNT <= MAX_MARKS, "each piece marks its end on each track");

static unsigned end_mark(uint64_t piece, enum track track)
{
	return 1 + piece % MAX_SLOTS * TRACK_COUNT + track;
}

/* Nothing orders the copies of one piece against the kernels of another. */
static bool transfer_keeps_to_workspace(const struct work *work, const struct step *step)
{
	const void *device = step->kind == STEP_UPLOAD ? step->out : step->in;
	return step_track(step) == TRACK_MAIN ||
	       (uintptr_t)device - (uintptr_t)work->placement.workspace <
		       work->sizing.workspace_bytes;
}

static void piece_launch(struct engine *engine, struct station *station)
{
	struct pipeline *pipeline = &station->pipeline;
	const struct program *program = &station->program;
	uint64_t piece = pipeline->launched++;
	program_build(&station->program, station_work(station), &engine->lowering, piece);
	if (piece == 0 && program->count == 0) {
		pipeline->ended++;
		return;
	}
	bool *uses = pipeline->pieces[piece % MAX_SLOTS].uses;
	uses[TRACK_UP] = uses[TRACK_DOWN] = false;
	uses[TRACK_MAIN] = true;
	for (size_t i = 0; i < program->count; i++) {
		assert(transfer_keeps_to_workspace(station_work(station), &program->items[i].step));
		uses[step_track(&program->items[i].step)] = true;
		pipeline->awaits_check |= program->items[i].check.present;
	}
	pipeline->pieces[piece % MAX_SLOTS].not_before_ns = station_work(station)->timing.device_ns;

	unsigned before = NO_MARK;
	for (const enum track *track = track_order; track < track_order + TRACK_COUNT; track++) {
		if (!uses[*track])
			continue;
		if (before != NO_MARK)
			station_await(engine, station, *track, before);
		for (size_t i = 0; i < program->count; i++)
			if (step_track(&program->items[i].step) == *track)
				station_enqueue(engine, station, *track, &program->items[i]);
		before = end_mark(piece, *track);
		station_mark(engine, station, *track, before);
	}
}

/* Returns false if no piece is under way afterwards. */
static bool pipeline_fill(struct engine *engine, struct station *station)
{
	struct pipeline *pipeline = &station->pipeline;
	const struct work *work = station_work(station);
	const struct cut *cut = &work->sizing.cut;
	while (!work->error.code && !pipeline->awaits_check && pipeline->launched < cut->pieces &&
	       pipeline->launched - pipeline->ended < cut->slots)
		piece_launch(engine, station);
	bool downloads = pipeline->pieces[pipeline->ended % MAX_SLOTS].uses[TRACK_DOWN];
	station->awaited_mark = end_mark(pipeline->ended, downloads ? TRACK_DOWN : TRACK_MAIN);
	return pipeline->ended < pipeline->launched;
}

void pipeline_launch(struct engine *engine, struct station *station)
{
	const struct work *work = station_work(station);
	station->pipeline = (struct pipeline){0};
	/* Memory from the pool belongs to the main track at first. */
	if (station->pool_memory || work->made.count ||
	    work->jobs[0]->spec.operands[ROLE_IN].place != PLACE_BUFFER) {
		station_mark(engine, station, TRACK_MAIN, ORIGIN_MARK);
		station_await(engine, station, TRACK_UP, ORIGIN_MARK);
	} else {
		station_mark(engine, station, TRACK_UP, ORIGIN_MARK);
	}
	pipeline_fill(engine, station);
}

/* A phase runs from the last mark that it waited for to its own. A mark at its start as well would
 * add 25 us to 280 (H200, host-fft). */
static void piece_time(const struct backend *backend, struct station *station, uint64_t piece)
{
	struct pipeline *pipeline = &station->pipeline;
	struct work *work = station_work(station);
	uint64_t ready_ns = pipeline->pieces[piece % MAX_SLOTS].not_before_ns;
	for (const enum track *track = track_order; track < track_order + TRACK_COUNT; track++) {
		if (!pipeline->pieces[piece % MAX_SLOTS].uses[*track])
			continue;
		uint64_t start_ns = max_u64(ready_ns, pipeline->reached_ns[*track]);
		ready_ns = max_u64(
			backend->elapsed_ns(station->lane, ORIGIN_MARK, end_mark(piece, *track)),
			start_ns);
		pipeline->reached_ns[*track] = ready_ns;
		work_add_time(work, 0, *track, ready_ns - start_ns);
	}
	work->timing.device_ns = max_u64(work->timing.device_ns, ready_ns);
	work->timing.batch = 1;
}

bool pipeline_advance(struct engine *engine, struct station *station)
{
	struct pipeline *pipeline = &station->pipeline;
	piece_time(engine->backend, station, pipeline->ended++);
	if (pipeline->awaits_check) {
		pipeline->awaits_check = false;
		struct index_fault fault = engine->backend->take_fault(station->lane);
		if (fault.position != NO_FAULT)
			fault_explain(station_work(station), &station->program, &fault);
	}
	return !pipeline_fill(engine, station);
}
