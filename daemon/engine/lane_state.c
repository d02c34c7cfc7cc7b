/* Work on a lane: taking its memory, giving the lane its steps, and giving the memory back. */
#include <string.h>

#include "daemon/engine/internal.h"
#include "daemon/log.h"
#include "daemon/pinned.h"

int lane_init(struct lane_state *lane, const struct backend *backend, bool urgent,
	      uint64_t own_bytes, struct error *err)
{
	list_init(&lane->works);
	lane->pinned_io = pinned_new(backend, sizeof *lane->pinned_io, "inline operands", err);
	if (!lane->pinned_io)
		return error_code_status(err->code);
	lane->own_bytes = own_bytes;
	int status = backend->lane_new(urgent, &lane->backend_lane, err);
	if (status == 0 && own_bytes)
		status = backend->memory_new(lane->backend_lane, own_bytes, &lane->own_memory, err);
	return status;
}

void lane_done(struct lane_state *lane, const struct backend *backend)
{
	/* After a failed warm-up the lane may still be running a step on its memory. */
	if (lane->backend_lane)
		backend->lane_free(lane->backend_lane);
	if (lane->own_memory)
		backend->memory_free(lane->own_memory);
	pinned_free(backend, lane->pinned_io, sizeof *lane->pinned_io);
	program_clear(&lane->program);
	free(lane->program.items);
}

struct lane_state *lane_find_free(struct engine *engine, bool bulk)
{
	for (unsigned i = lanes_begin(bulk); i < lanes_end(bulk); i++)
		if (!lane_work(&engine->lanes[i]))
			return &engine->lanes[i];
	return NULL;
}

uint64_t job_peak_bytes(const struct work *work)
{
	return work->sizing.workspace_bytes +
	       region_list_charge(&work->made, &work->sender->user->device_quota);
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

static int memory_take(struct engine *engine, struct lane_state *lane, const struct work *work,
		       struct error *err)
{
	int status = 0;
	for (size_t i = 0; i < work->made.count && status == 0; i++) {
		struct region *array = work->made.items[i];
		void *memory = NULL;
		if (array->bytes)
			status = engine->backend->memory_new(lane->backend_lane, array->bytes,
							     &memory, err);
		if (status == 0) {
			array->memory = memory;
			quota_charge(array->quota, (int64_t)region_charge(array));
		}
	}
	if (status == 0 && !lane_has_room(lane, work))
		status = engine->backend->memory_new(
			lane->backend_lane, work->sizing.workspace_bytes, &lane->pool_memory, err);
	if (status < 0) {
		lane->pool_memory = NULL;
		made_arrays_free(engine, work);
		return status;
	}
	return 0;
}

/* Counts the work among its user's running jobs, or with -1 takes it out again. */
static void running_count(const struct work *work, int sign)
{
	struct user_quota *user = work->sender->user;
	quota_charge_transient(&user->device_quota, sign * (int64_t)work->sizing.workspace_bytes);
	*(work->bulk ? &user->running_bulk : &user->running_small) += sign;
}

int lane_add(struct engine *engine, struct lane_state *lane, struct work *work, struct error *err)
{
	int status = memory_take(engine, lane, work, err);
	if (status < 0)
		return status;
	list_remove(&work->link);
	list_append(&lane->works, &work->link);
	work->started = true;
	running_count(work, 1);
	work->placement = (struct placement){
		lane->pool_memory ? lane->pool_memory : lane->own_memory, lane->pinned_io->in,
		lane->pinned_io->out, lane->pinned_io->counts};
	if (work->sizing.route == ROUTE_BATCH)
		batch_add(engine, lane, work);
	return 0;
}

void lane_enqueue(struct engine *engine, struct lane_state *lane, enum track track,
		  const struct instruction *instruction)
{
	struct work *work = lane_work(lane);
	if (work->error.code)
		return;
	work->output_undefined |= instruction->touches_output;
	if (engine->backend->enqueue(lane->backend_lane, track, &instruction->step, &work->error) <
	    0) {
		engine_note_error(engine, &work->error);
		work->spoils_names = work->is_committed && work->writes_names_in_place;
		return;
	}
	lane->launched_weight += step_queue_weight(&instruction->step);
	if (instruction->touches_output && !work->is_committed)
		work->is_committed = job_commits(work, instruction->job);
}

void lose_device(struct engine *engine, struct error *err)
{
	err->code = ERROR_DEVICE_LOST;
	engine_note_error(engine, err);
}

void lane_mark(struct engine *engine, struct lane_state *lane, enum track track, unsigned mark)
{
	struct error err;
	if (engine->backend->mark(lane->backend_lane, track, mark, &err) < 0)
		lose_device(engine, &err);
}

void lane_await(struct engine *engine, struct lane_state *lane, enum track track, unsigned mark)
{
	struct error err;
	if (engine->backend->await(lane->backend_lane, track, mark, &err) == 0)
		return;
	lose_device(engine, &err);
	lane_work(lane)->error = err;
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

void lane_finish(struct engine *engine, struct lane_state *lane)
{
	LIST_FOR_EACH(struct work, work, &lane->works, link) {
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
	if (lane->pool_memory)
		pool_give_back(engine, lane->pool_memory);
	lane->pool_memory = NULL;
}
