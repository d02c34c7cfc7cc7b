/* How work on a lane goes on: burst by burst, until it ends, is aborted or has had its turn.
 *
 * Launching takes the engine's time, and blocks once the driver's queue is full. So work gets a
 * burst of steps at a time, and the engine serves other jobs until those have run. Only between
 * two bursts can work stop or give way, except that the CPU backend can cut one short. */
#include "daemon/engine/internal.h"

/* A long program's bursts aim at this time, which is how late it stops or yields. Between two, its
 * lane is idle for about 3% of it. */
#define BURST_NS (5 * NS_PER_MS)

/* Until its steps have been timed, a long program gets this share of a full burst. */
#define FIRST_BURST_DIVISOR 4

static const struct way {
	void (*launch)(struct engine *engine, struct lane_state *lane);
	void (*resume)(struct engine *engine, struct lane_state *lane);
	enum progress (*advance)(struct engine *engine, struct lane_state *lane);
} ways[] = {
	[ROUTE_WHOLE] = {whole_launch, whole_resume, whole_advance},
	[ROUTE_BATCH] = {batch_launch, NULL, batch_advance},
	[ROUTE_PIECES] = {pipeline_launch, pipeline_resume, pipeline_advance},
};

static void turn_begin(struct lane_state *lane)
{
	lane->turn_began_ns = lane->progress_ns = now_ns();
	lane->launched_weight = 0;
	lane->must_yield = false;
	lane->awaited_mark = NO_MARK;
}

void lane_resume(struct engine *engine, struct lane_state *lane)
{
	struct work *work = lane_work(lane);
	turn_begin(lane);
	if (!work_heed_abort(engine, work))
		ways[work->sizing.route].resume(engine, lane);
}

void lane_launch(struct engine *engine, struct lane_state *lane)
{
	turn_begin(lane);
	lane_work(lane)->burst_weight =
		divide_up(burst_weight(engine->backend), FIRST_BURST_DIVISOR);
	if (lane_work(lane)->undo.count)
		undo_begin(engine, lane, UNDO_KEEPING);
	else
		ways[lane_work(lane)->sizing.route].launch(engine, lane);

	/* The rest costs the work nothing, since the device is busy with it. */
	bool took_memory = lane->pool_memory;
	LIST_FOR_EACH(struct work, work, &lane->works, link) {
		work->timing.queue_ns =
			lane->turn_began_ns - work->timing.arrived_ns - work->timing.plan_ns;
		took_memory |= work->made.count > 0;
	}
	if (took_memory)
		pool_note_use(engine);
}

bool work_heed_abort(struct engine *engine, struct work *work)
{
	return work->error.code || (!work->is_committed && engine_must_drop(engine, work));
}

uint64_t lane_burst_weight(const struct engine *engine, const struct lane_state *lane)
{
	return lane->program.place.is_long ? lane_work(lane)->burst_weight
					   : burst_weight(engine->backend);
}

/* Steps differ in length, so a burst grows to no more than twice the last. */
static void burst_adapt(const struct engine *engine, struct lane_state *lane, uint64_t now)
{
	struct work *work = lane_work(lane);
	if (!lane->launched_weight || !lane->program.place.is_long)
		return;
	uint64_t fitting = lane->launched_weight * BURST_NS / (now - lane->progress_ns + 1);
	uint64_t most = min_u64(2 * work->burst_weight, burst_weight(engine->backend));
	work->burst_weight = max_u64(min_u64(fitting, most), 1);
}

/* The device runs nothing more, and its memory goes with the process. */
static void lane_abandon(struct engine *engine, struct lane_state *lane)
{
	LIST_FOR_EACH(struct work, work, &lane->works, link) {
		work->error = engine->lost_error;
		work->output_undefined = true;
		engine_finish(engine, work);
	}
}

/* Work that is aborted during its last steps is as good as done. But its client may have gone in
 * the belief that no name will change. */
static void late_abort_heed(struct engine *engine, struct work *work)
{
	if (work->abort_code && !work->error.code && work_changes_names(work) &&
	    work_heed_abort(engine, work))
		work->output_undefined = true;
}

/* Call when the work's own steps have ended. */
static enum progress lane_conclude(struct engine *engine, struct lane_state *lane)
{
	LIST_FOR_EACH(struct work, work, &lane->works, link) {
		late_abort_heed(engine, work);
		if (work->error.code && !work->spoils_names)
			work->output_undefined &= work_writes_unnamed_memory(work);
	}
	const struct work *work = lane_work(lane);
	if (!work->error.code || work->undo.phase != UNDO_KEPT)
		return WORK_HAS_ENDED;
	undo_begin(engine, lane, UNDO_RESTORING);
	return WORK_GOES_ON;
}

/* Call when all that was launched has run. */
static enum progress lane_advance(struct engine *engine, struct lane_state *lane)
{
	struct work *work = lane_work(lane);
	const struct way *way = &ways[work->sizing.route];
	if (lane->awaited_mark == NO_MARK)
		return lane_conclude(engine, lane);
	if (work->undo.phase == UNDO_KEEPING || work->undo.phase == UNDO_RESTORING) {
		if (!undo_advance(engine, lane))
			return WORK_GOES_ON;
		if (work->error.code)
			return WORK_HAS_ENDED;
		lane->awaited_mark = NO_MARK;
		way->launch(engine, lane);
		return WORK_GOES_ON;
	}
	if (work->bulk) {
		uint64_t now = now_ns();
		burst_adapt(engine, lane, now);
		lane->launched_weight = 0;
		lane->must_yield = turn_is_over(engine, lane, now);
	}
	enum progress progress = way->advance(engine, lane);
	return progress == WORK_HAS_ENDED ? lane_conclude(engine, lane) : progress;
}

static void burst_cut_short(struct engine *engine, struct lane_state *lane)
{
	struct work *work = lane_work(lane);
	if (engine->backend->drop_steps && work->abort_code && !work->error.code &&
	    !work->is_committed && work->sizing.route != ROUTE_BATCH &&
	    engine->backend->drop_steps(lane->backend_lane))
		work_heed_abort(engine, work);
}

bool lane_poll(struct engine *engine, struct lane_state *lane)
{
	if (!lane_work(lane))
		return false;
	if (lane->awaited_mark != NO_MARK && !engine->lost) {
		struct error err;
		int reached = engine->backend->poll(lane->backend_lane, lane->awaited_mark, &err);
		if (reached == 0) {
			burst_cut_short(engine, lane);
			return false;
		}
		if (reached < 0)
			lose_device(engine, &err);
	}
	if (engine->lost) {
		lane_abandon(engine, lane);
		return true;
	}
	enum progress progress = lane_advance(engine, lane);
	if (progress == WORK_HAS_ENDED)
		lane_finish(engine, lane);
	else if (progress == WORK_HAS_YIELDED)
		job_park(engine, lane);
	else
		lane->progress_ns = now_ns();
	return true;
}
