/* Running a job in pieces: one goes up while another is computed and a third comes down.
 *
 * Kernels that work directly on a large mapped buffer are no faster, and make other clients' small
 * jobs 20 times slower. */
#include <assert.h>

#include "daemon/engine/internal.h"

#define ORIGIN_MARK 0
#define PAUSE_MARK 1
#define FIRST_END_MARK 2

static const enum track track_order[] = {TRACK_UP, TRACK_MAIN, TRACK_DOWN};

_Static_assert(FIRST_END_MARK + MAX_SLOTS * TRACK_COUNT <= MAX_MARKS,
	       "each piece marks its end on each track");

static unsigned end_mark(uint64_t piece, enum track track)
{
	return FIRST_END_MARK + piece % MAX_SLOTS * TRACK_COUNT + track;
}

/* Nothing orders the copies of one piece against the kernels of another. */
static bool transfer_keeps_to_workspace(const struct work *work, const struct step *step)
{
	const void *device = step->kind == STEP_UPLOAD ? step->out : step->in;
	return step_track(step) == TRACK_MAIN ||
	       (uintptr_t)device - (uintptr_t)work->placement.workspace <
		       work->sizing.workspace_bytes;
}

/* Takes note of what a new section of the newest piece holds. */
static void section_survey(struct lane_state *lane)
{
	struct pipeline *pipeline = &lane->state.pipeline;
	const struct program *program = &lane->program;
	bool *uses = pipeline->pieces[(pipeline->launched - 1) % MAX_SLOTS].uses;
	for (size_t i = 0; i < program->count; i++) {
		assert(transfer_keeps_to_workspace(lane_work(lane), &program->items[i].step));
		uses[step_track(&program->items[i].step)] = true;
		pipeline->awaits_check |= program->items[i].check.present;
	}
}

static void section_advance(struct engine *engine, struct lane_state *lane)
{
	program_continue(&lane->program, lane_work(lane), &engine->lowering);
	section_survey(lane);
	lane->state.pipeline.next_step = 0;
}

/* Whether the newest piece has been launched as far as the count that its next steps need. */
static bool needs_count(const struct lane_state *lane)
{
	return lane->program.ends_at_count && lane->state.pipeline.next_step == lane->program.count;
}

/* A piece's uploads are all in its first section, and its downloads in its last. */
static bool track_has_more(struct engine *engine, struct lane_state *lane, enum track track)
{
	struct program *program = &lane->program;
	if (lane->state.pipeline.next_step == program->count && program->has_more &&
	    track == TRACK_MAIN && !program->ends_at_count)
		section_advance(engine, lane);
	return lane->state.pipeline.next_step < program->count;
}

/* Returns false if it had to pause: for a count, or since the pieces under way share the lane's
 * queue. */
static bool track_launch(struct engine *engine, struct lane_state *lane, enum track track)
{
	struct pipeline *pipeline = &lane->state.pipeline;
	uint64_t weight = 0;
	for (; !lane_work(lane)->error.code && track_has_more(engine, lane, track);
	     pipeline->next_step++) {
		const struct instruction *instruction = &lane->program.items[pipeline->next_step];
		if (step_track(&instruction->step) != track)
			continue;
		if (weight >= lane_burst_weight(engine, lane)) {
			lane_mark(engine, lane, track, PAUSE_MARK);
			return false;
		}
		lane_enqueue(engine, lane, track, instruction);
		weight += step_queue_weight(&instruction->step);
	}
	if (track == TRACK_MAIN && needs_count(lane) && !lane_work(lane)->error.code) {
		lane_mark(engine, lane, track, PAUSE_MARK);
		return false;
	}
	pipeline->next_step = 0;
	return true;
}

/* Launches the newest piece from where it stands. */
static void piece_continue(struct engine *engine, struct lane_state *lane)
{
	struct pipeline *pipeline = &lane->state.pipeline;
	uint64_t piece = pipeline->launched - 1;
	for (; pipeline->tracks_launched < TRACK_COUNT; pipeline->tracks_launched++) {
		enum track track = track_order[pipeline->tracks_launched];
		if (!pipeline->pieces[piece % MAX_SLOTS].uses[track])
			continue;
		if (pipeline->last_mark != NO_MARK && !pipeline->is_paused)
			lane_await(engine, lane, track, pipeline->last_mark);
		pipeline->is_paused = !track_launch(engine, lane, track);
		if (pipeline->is_paused)
			return;
		pipeline->last_mark = end_mark(piece, track);
		lane_mark(engine, lane, track, pipeline->last_mark);
	}
}

static void piece_launch(struct engine *engine, struct lane_state *lane)
{
	struct pipeline *pipeline = &lane->state.pipeline;
	const struct program *program = &lane->program;
	uint64_t piece = pipeline->launched++;
	program_build(&lane->program, lane_work(lane), &engine->lowering, piece);
	if (piece == 0 && program->count == 0) {
		pipeline->ended++;
		return;
	}
	bool *uses = pipeline->pieces[piece % MAX_SLOTS].uses;
	uses[TRACK_UP] = uses[TRACK_DOWN] = false;
	uses[TRACK_MAIN] = true;
	section_survey(lane);
	pipeline->pieces[piece % MAX_SLOTS].not_before_ns = pipeline->latest_ns;

	pipeline->tracks_launched = 0;
	pipeline->last_mark = NO_MARK;
	piece_continue(engine, lane);
}

/* A phase runs from the last mark that it waited for to its own. A mark at its start as well would
 * add 25 us to 280 (H200, host-fft). A piece that is paused is timed as far as it has come. */
static void piece_time(const struct backend *backend, struct lane_state *lane, bool is_paused)
{
	struct pipeline *pipeline = &lane->state.pipeline;
	struct work *work = lane_work(lane);
	uint64_t piece = pipeline->ended;
	uint64_t ready_ns = pipeline->pieces[piece % MAX_SLOTS].not_before_ns;
	for (const enum track *track = track_order; track < track_order + TRACK_COUNT; track++) {
		if (!pipeline->pieces[piece % MAX_SLOTS].uses[*track] ||
		    (is_paused && *track == TRACK_DOWN))
			continue;
		unsigned mark =
			is_paused && *track == TRACK_MAIN ? PAUSE_MARK : end_mark(piece, *track);
		uint64_t start_ns = max_u64(ready_ns, pipeline->reached_ns[*track]);
		ready_ns = max_u64(backend->elapsed_ns(lane->backend_lane, ORIGIN_MARK, mark),
				   start_ns);
		pipeline->reached_ns[*track] = ready_ns;
		work_add_time(work, 0, *track, ready_ns - start_ns);
	}
	pipeline->latest_ns = max_u64(pipeline->latest_ns, ready_ns);
	work->timing.device_ns = work->earlier_device_ns + pipeline->latest_ns;
	work->timing.batch = 1;
}

static void piece_end(struct engine *engine, struct lane_state *lane)
{
	struct pipeline *pipeline = &lane->state.pipeline;
	piece_time(engine->backend, lane, false);
	pipeline->ended++;
	/* No piece is launched after one that has a check, so that is the newest. */
	if (!pipeline->awaits_check || pipeline->ended < pipeline->launched)
		return;
	pipeline->awaits_check = false;
	struct index_fault fault = engine->backend->take_fault(lane->backend_lane);
	if (fault.position == NO_FAULT)
		return;
	struct work *work = lane_work(lane);
	bool has_written = work->output_undefined;
	fault_explain(work, &lane->program, &fault);
	work->output_undefined = has_written;
}

static void oldest_piece_await(struct lane_state *lane)
{
	const struct pipeline *pipeline = &lane->state.pipeline;
	bool downloads = pipeline->pieces[pipeline->ended % MAX_SLOTS].uses[TRACK_DOWN];
	lane->awaited_mark = end_mark(pipeline->ended, downloads ? TRACK_DOWN : TRACK_MAIN);
}

/* A paused piece must have reached its pause. */
static enum progress pipeline_fill(struct engine *engine, struct lane_state *lane)
{
	struct pipeline *pipeline = &lane->state.pipeline;
	const struct work *work = lane_work(lane);
	const struct cut *cut = &work->sizing.cut;
	if (pipeline->is_paused)
		piece_continue(engine, lane);
	while (!work->error.code && !pipeline->awaits_check && !pipeline->is_paused &&
	       pipeline->launched < cut->pieces &&
	       pipeline->launched - pipeline->ended < cut->slots)
		piece_launch(engine, lane);
	if (pipeline->is_paused)
		lane->awaited_mark = PAUSE_MARK;
	else
		oldest_piece_await(lane);
	return pipeline->ended < pipeline->launched ? WORK_GOES_ON : WORK_HAS_ENDED;
}

/* Only a pause in the main track shows that all which went before it has run. */
static bool pipeline_can_yield(const struct pipeline *pipeline)
{
	return !pipeline->awaits_check &&
	       (!pipeline->is_paused || track_order[pipeline->tracks_launched] == TRACK_MAIN);
}

static enum progress pipeline_drain(struct engine *engine, struct lane_state *lane)
{
	struct pipeline *pipeline = &lane->state.pipeline;
	if (pipeline->ended + pipeline->is_paused < pipeline->launched) {
		oldest_piece_await(lane);
		return WORK_GOES_ON;
	}
	if (pipeline->is_paused)
		piece_time(engine->backend, lane, true);
	return WORK_HAS_YIELDED;
}

void pipeline_launch(struct engine *engine, struct lane_state *lane)
{
	lane->state.pipeline = (struct pipeline){0};
	pipeline_resume(engine, lane);
}

void pipeline_resume(struct engine *engine, struct lane_state *lane)
{
	struct pipeline *pipeline = &lane->state.pipeline;
	const struct work *work = lane_work(lane);
	memset(pipeline->reached_ns, 0, sizeof pipeline->reached_ns);
	pipeline->latest_ns = pipeline->pieces[pipeline->ended % MAX_SLOTS].not_before_ns = 0;
	pipeline->pieces[pipeline->ended % MAX_SLOTS].uses[TRACK_UP] = false;
	/* Memory from the pool belongs to the main track at first. */
	if (lane->pool_memory || work->made.count || pipeline->is_paused ||
	    job_operand(&work->jobs[0]->spec, ROLE_IN)->place != PLACE_BUFFER) {
		lane_mark(engine, lane, TRACK_MAIN, ORIGIN_MARK);
		lane_await(engine, lane, TRACK_UP, ORIGIN_MARK);
	} else {
		lane_mark(engine, lane, TRACK_UP, ORIGIN_MARK);
	}
	pipeline_fill(engine, lane);
}

enum progress pipeline_advance(struct engine *engine, struct lane_state *lane)
{
	const struct pipeline *pipeline = &lane->state.pipeline;
	struct work *work = lane_work(lane);
	if (lane->awaited_mark != PAUSE_MARK)
		piece_end(engine, lane);
	else if (needs_count(lane) && !work->error.code)
		section_advance(engine, lane);
	bool has_more = pipeline->is_paused || pipeline->launched < work->sizing.cut.pieces;
	if (has_more && !work_heed_abort(engine, work) && lane->must_yield &&
	    pipeline_can_yield(pipeline))
		return pipeline_drain(engine, lane);
	return pipeline_fill(engine, lane);
}
