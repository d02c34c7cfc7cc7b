/* Work on a lane: taking its memory, giving the lane its steps, and giving the memory back. */
#include <string.h>

#include "daemon/engine/internal.h"
#include "daemon/log.h"
#include "daemon/pinned.h"

int station_init(struct station *station, const struct backend *backend, bool urgent,
		 uint64_t own_bytes, struct error *err)
{
	list_init(&station->works);
	station->mailbox = pinned_new(backend, sizeof *station->mailbox, "inline operands", err);
	if (!station->mailbox)
		return error_code_status(err->code);
	station->own_bytes = own_bytes;
	int status = backend->lane_new(urgent, &station->lane, err);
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
	pinned_free(backend, station->mailbox, sizeof *station->mailbox);
	free(station->program.items);
}

struct station *station_find_free(struct engine *engine, bool bulk)
{
	for (unsigned i = stations_begin(bulk); i < stations_end(bulk); i++)
		if (!station_work(&engine->stations[i]))
			return &engine->stations[i];
	return NULL;
}

uint64_t job_peak_bytes(const struct work *work)
{
	return work->sizing.workspace_bytes +
	       region_list_charge(&work->made, &work->sender->share->device_quota);
}

void array_free_memory(struct engine *engine, struct region *array)
{
	if (array->memory) {
		pool_give_back(engine, array->memory);
		quota_charge(array->quota, -(int64_t)region_charge(array));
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
			quota_charge(array->quota, (int64_t)region_charge(array));
		}
	}
	if (status == 0 && !station_has_room(station, work))
		status = engine->backend->memory_new(station->lane, work->sizing.workspace_bytes,
						     &station->pool_memory, err);
	if (status < 0) {
		station->pool_memory = NULL;
		made_arrays_free(engine, work);
		return status;
	}
	return 0;
}

/* Counts the work among its user's running jobs, or with -1 takes it out again. */
static void running_count(const struct work *work, int sign)
{
	struct share *share = work->sender->share;
	quota_charge_transient(&share->device_quota, sign * (int64_t)work->sizing.workspace_bytes);
	*(work->bulk ? &share->running_bulk : &share->running_small) += sign;
}

int station_add(struct engine *engine, struct station *station, struct work *work,
		struct error *err)
{
	int status = memory_take(engine, station, work, err);
	if (status < 0)
		return status;
	list_remove(&work->link);
	list_append(&station->works, &work->link);
	work->started = true;
	running_count(work, 1);
	work->placement = (struct placement){station->pool_memory ? station->pool_memory
								  : station->own_memory,
					     station->mailbox->in, station->mailbox->out};
	if (work->sizing.route == ROUTE_BATCH)
		batch_add(engine, station, work);
	return 0;
}

void station_enqueue(struct engine *engine, struct station *station, enum track track,
		     const struct instruction *instruction)
{
	struct work *work = station_work(station);
	if (work->error.code)
		return;
	work->output_undefined |= instruction->touches_output;
	if (engine->backend->enqueue(station->lane, track, &instruction->step, &work->error) < 0) {
		engine_note_error(engine, &work->error);
		work->spoils_names = work->is_committed && work->writes_names_in_place;
		return;
	}
	station->launched_weight += step_queue_weight(&instruction->step);
	if (instruction->touches_output && !work->is_committed)
		work->is_committed = job_commits(work, instruction->job);
}

void lose_device(struct engine *engine, struct error *err)
{
	err->code = ERROR_DEVICE_LOST;
	engine_note_error(engine, err);
}

void station_mark(struct engine *engine, struct station *station, enum track track, unsigned mark)
{
	struct error err;
	if (engine->backend->mark(station->lane, track, mark, &err) < 0)
		lose_device(engine, &err);
}

void station_await(struct engine *engine, struct station *station, enum track track, unsigned mark)
{
	struct error err;
	if (engine->backend->await(station->lane, track, mark, &err) == 0)
		return;
	lose_device(engine, &err);
	station_work(station)->error = err;
}

void work_add_time(struct work *work, unsigned job, enum track phase, uint64_t ns)
{
	struct phase_times *times = &work->jobs[job]->times;
	if (phase == TRACK_UP) {
		times->h2d_ns += ns;
		work->timing.h2d_ns += ns;
	} else if (phase == TRACK_MAIN) {
		times->kernel_ns += ns;
		work->timing.kernel_ns += ns;
	} else {
		times->d2h_ns += ns;
		work->timing.d2h_ns += ns;
	}
}

void work_keep_inline_result(struct work *work)
{
	if (!work->inline_out_bytes)
		return;
	if (!work->inline_result)
		work->inline_result = must_have(malloc(work->inline_out_bytes));
	memcpy(work->inline_result, work->placement.inline_out, work->inline_out_bytes);
}

void station_finish(struct engine *engine, struct station *station)
{
	LIST_FOR_EACH(struct work, work, &station->works, link) {
		if (work->error.code)
			made_arrays_free(engine, work);
		else
			work_keep_inline_result(work);
		if (work->lender)
			work->lender->has_lent_memory = false;
		if (work->is_long)
			long_job_count(engine, work, -1);
		running_count(work, -1);
		if (work->bulk)
			engine->bulk_turn_ns = work->timing.device_ns - work->earlier_device_ns;
		engine_finish(engine, work);
	}
	engine_hand_back(engine);
	/* After the hand-over, so that the reply does not wait for it. */
	if (station->pool_memory)
		pool_give_back(engine, station->pool_memory);
	station->pool_memory = NULL;
}
