/* How work on a lane goes on: burst by burst, until it ends, is aborted or has had its turn. */
#include "daemon/engine/internal.h"

/* A long program's bursts aim at this time, which is how late it stops or yields. Between two, its
 * lane is idle for about 3% of it. */
#define BURST_NS (5 * NS_PER_MS)

/* Until its steps have been timed, a long program gets this share of a full burst. */
#define FIRST_BURST_DIVISOR 4

static const struct way {
	void (*launch)(struct engine *engine, struct station *station);
	void (*resume)(struct engine *engine, struct station *station);
	enum progress (*advance)(struct engine *engine, struct station *station);
} ways[] = {
	[ROUTE_WHOLE] = {whole_launch, whole_resume, whole_advance},
	[ROUTE_BATCH] = {batch_launch, NULL, batch_advance},
	[ROUTE_PIECES] = {pipeline_launch, pipeline_resume, pipeline_advance},
};

static void turn_begin(struct station *station)
{
	station->turn_began_ns = station->progress_ns = now_ns();
	station->launched_weight = 0;
	station->must_yield = false;
	station->awaited_mark = NO_MARK;
}

void station_resume(struct engine *engine, struct station *station)
{
	struct work *work = station_work(station);
	turn_begin(station);
	if (!work_heed_abort(engine, work))
		ways[work->sizing.route].resume(engine, station);
}

void station_launch(struct engine *engine, struct station *station)
{
	turn_begin(station);
	station_work(station)->burst_weight =
		divide_up(burst_weight(engine->backend), FIRST_BURST_DIVISOR);
	if (station_work(station)->undo.count)
		undo_begin(engine, station, UNDO_KEEPING);
	else
		ways[station_work(station)->sizing.route].launch(engine, station);

	/* The rest costs the work nothing, since the device is busy with it. */
	bool took_memory = station->pool_memory;
	LIST_FOR_EACH(struct work, work, &station->works, link) {
		work->timing.queue_ns =
			station->turn_began_ns - work->timing.arrived_ns - work->timing.plan_ns;
		took_memory |= work->made.count > 0;
	}
	if (took_memory)
		pool_note_use(engine);
}

bool work_heed_abort(struct engine *engine, struct work *work)
{
	return work->error.code || (!work->is_committed && engine_must_drop(engine, work));
}

uint64_t station_burst_weight(const struct engine *engine, const struct station *station)
{
	return station->program.place.is_long ? station_work(station)->burst_weight
					      : burst_weight(engine->backend);
}

/* Steps differ in length, so a burst grows to no more than twice the last. */
static void burst_adapt(const struct engine *engine, struct station *station, uint64_t now)
{
	struct work *work = station_work(station);
	if (!station->launched_weight || !station->program.place.is_long)
		return;
	uint64_t fitting = station->launched_weight * BURST_NS / (now - station->progress_ns + 1);
	uint64_t most = min_u64(2 * work->burst_weight, burst_weight(engine->backend));
	work->burst_weight = max_u64(min_u64(fitting, most), 1);
}

/* The device runs nothing more, and its memory goes with the process. */
static void station_abandon(struct engine *engine, struct station *station)
{
	LIST_FOR_EACH(struct work, work, &station->works, link) {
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
static enum progress station_conclude(struct engine *engine, struct station *station)
{
	LIST_FOR_EACH(struct work, work, &station->works, link) {
		late_abort_heed(engine, work);
		if (work->error.code && !work->spoils_names)
			work->output_undefined &= work_writes_unnamed_memory(work);
	}
	const struct work *work = station_work(station);
	if (!work->error.code || work->undo.phase != UNDO_KEPT)
		return WORK_HAS_ENDED;
	undo_begin(engine, station, UNDO_RESTORING);
	return WORK_GOES_ON;
}

/* Call when all that was launched has run. */
static enum progress station_advance(struct engine *engine, struct station *station)
{
	struct work *work = station_work(station);
	const struct way *way = &ways[work->sizing.route];
	if (station->awaited_mark == NO_MARK)
		return station_conclude(engine, station);
	if (work->undo.phase == UNDO_KEEPING || work->undo.phase == UNDO_RESTORING) {
		if (!undo_advance(engine, station))
			return WORK_GOES_ON;
		if (work->error.code)
			return WORK_HAS_ENDED;
		station->awaited_mark = NO_MARK;
		way->launch(engine, station);
		return WORK_GOES_ON;
	}
	if (work->bulk) {
		uint64_t now = now_ns();
		burst_adapt(engine, station, now);
		station->launched_weight = 0;
		station->must_yield = turn_is_over(engine, station, now);
	}
	enum progress progress = way->advance(engine, station);
	return progress == WORK_HAS_ENDED ? station_conclude(engine, station) : progress;
}

static void burst_cut_short(struct engine *engine, struct station *station)
{
	struct work *work = station_work(station);
	if (engine->backend->drop_steps && work->abort_code && !work->error.code &&
	    !work->is_committed && work->sizing.route != ROUTE_BATCH &&
	    engine->backend->drop_steps(station->lane))
		work_heed_abort(engine, work);
}

bool station_poll(struct engine *engine, struct station *station)
{
	if (!station_work(station))
		return false;
	if (station->awaited_mark != NO_MARK && !engine->lost) {
		struct error err;
		int reached = engine->backend->poll(station->lane, station->awaited_mark, &err);
		if (reached == 0) {
			burst_cut_short(engine, station);
			return false;
		}
		if (reached < 0)
			lose_device(engine, &err);
	}
	if (engine->lost) {
		station_abandon(engine, station);
		return true;
	}
	enum progress progress = station_advance(engine, station);
	if (progress == WORK_HAS_ENDED)
		station_finish(engine, station);
	else if (progress == WORK_HAS_YIELDED)
		job_park(engine, station);
	else
		station->progress_ns = now_ns();
	return true;
}
