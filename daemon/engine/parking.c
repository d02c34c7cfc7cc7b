/* Long jobs take turns. One that has run for 25 ms is parked if another connection, a profiled job
 * or a background task wants the device. It leaves its lane between two bursts but keeps its
 * memory, and later goes on from there on any lane.
 *
 * A single step cannot be parked. On a GPU the longest are a spectrum by our own kernel and an
 * interval move onto itself, which is why the protocol limits the items of both. */
#include <assert.h>
#include <string.h>

#include "daemon/engine/internal.h"
#include "daemon/log.h"

/* A change of turn idles the lane for a few tens of microseconds. */
#define TURN_NS (25 * NS_PER_MS)

/* Others may be kept waiting for a job's memory only while it is younger than this. */
#define LONG_JOB_NS NS_PER_S

struct parking {
	uint64_t since_ns;
	void *pool_memory;
	struct program_place place;
	union route_state state;
};

static bool others_await(const struct engine *engine, enum queue_kind kind, const struct work *work)
{
	return queue_has_others(&engine->queues[kind], work->sender);
}

static bool lane_is_wanted(struct engine *engine, const struct work *work)
{
	bool large_jobs_wait = engine->turn_awaits_lane || others_await(engine, QUEUE_BULK, work) ||
			       others_await(engine, QUEUE_PARKED, work);
	if (work->profile)
		return large_jobs_wait || others_await(engine, QUEUE_SMALL, work) ||
		       !list_empty(&engine->waiting);
	return large_jobs_wait && !lane_find_free(engine, true);
}

void long_job_count(struct engine *engine, struct work *work, int sign)
{
	struct long_jobs *totals[] = {&engine->long_jobs, &work->sender->user->long_jobs};
	for (size_t i = 0; i < COUNT_OF(totals); i++) {
		totals[i]->count += sign;
		totals[i]->workspace_bytes += sign * (int64_t)work->sizing.workspace_bytes;
	}
	work->is_long = sign > 0;
}

bool turn_is_over(struct engine *engine, struct lane_state *lane, uint64_t now)
{
	struct work *work = lane_work(lane);
	uint64_t turn_ns = now - lane->turn_began_ns;
	if (!work->is_long && work->earlier_turns_ns + turn_ns >= LONG_JOB_NS)
		long_job_count(engine, work, 1);
	/* All others wait behind a profiled job, which waits for an empty device. */
	if (engine->profile_waits)
		return true;
	return turn_ns >= TURN_NS &&
	       (lane_is_wanted(engine, work) || !background_allow_bulk(engine));
}

void job_park(struct engine *engine, struct lane_state *lane)
{
	struct work *work = lane_work(lane);
	work->parking = must_have(malloc(sizeof *work->parking));
	*work->parking =
		(struct parking){now_ns(), lane->pool_memory, lane->program.place, lane->state};
	if (work->sizing.workspace_bytes && !lane->pool_memory && !work->lender) {
		assert(!lane->has_lent_memory);
		work->lender = lane;
		lane->has_lent_memory = true;
	}
	lane->pool_memory = NULL;
	work_keep_inline_result(work);

	engine->bulk_turn_ns = work->timing.device_ns - work->earlier_device_ns;
	work->earlier_device_ns = work->timing.device_ns;
	work->earlier_turns_ns += work->parking->since_ns - lane->turn_began_ns;
	work->sender->user->running_bulk--;
	work->has_turn = false;
	list_remove(&work->link);
	queue_add(&engine->queues[QUEUE_PARKED], work);
}

void job_resume(struct engine *engine, struct lane_state *lane, struct work *work)
{
	AUTO_FREE struct parking *parking = work->parking;
	work->parking = NULL;
	list_remove(&work->link);
	list_append(&lane->works, &work->link);
	work->sender->user->running_bulk++;
	work->timing.queue_ns += now_ns() - parking->since_ns;

	lane->pool_memory = parking->pool_memory;
	lane->state = parking->state;
	work->placement.inline_in = lane->pinned_io->in;
	work->placement.inline_out = lane->pinned_io->out;
	work->placement.count = lane->pinned_io->counts;
	if (work->inline_out_bytes)
		memcpy(work->placement.inline_out, work->inline_result, work->inline_out_bytes);
	program_rebuild(&lane->program, work, &engine->lowering, parking->place);
	lane_resume(engine, lane);
}
