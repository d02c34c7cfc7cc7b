/* A lane with the work that is on it, and the three ways in which work runs there. */
#pragma once

#include "daemon/lower/program.h"

#define NO_MARK MAX_MARKS

/* Pinned memory through which a lane's batches and inline operands pass. */
struct pinned_io {
	struct batch batch;
	uint64_t counts[MAX_BATCH_PROGRAMS]; /* outside a batch, only the first is used */
	_Alignas(DEVICE_ALIGNMENT) char in[MAX_INLINE_BYTES];
	char out[MAX_INLINE_BYTES];
};

/* The steps of ROUTE_WHOLE that were launched together, and that end at the awaited mark. */
struct stage {
	size_t end; /* in the program's section */
	unsigned first_mark;
	enum track phase_after[MAX_MARKS];
};

/* What the work in a batch has taken of its lane. */
struct batch_load {
	size_t steps;
	uint64_t workspace_bytes, inline_in_bytes, inline_out_bytes, evaluation_bytes;
};

/* The pieces that are under way. Times are from the first mark of the job's turn. */
struct pipeline {
	uint64_t launched, ended;
	bool awaits_check;
	/* How far the newest piece has been launched. */
	unsigned tracks_launched, last_mark;
	size_t next_step;
	bool is_paused;

	uint64_t reached_ns[TRACK_COUNT], latest_ns;
	struct {
		bool uses[TRACK_COUNT];
		uint64_t not_before_ns;
	} pieces[MAX_SLOTS];
};

union route_state {
	struct stage stage;
	struct batch_load load;
	struct pipeline pipeline;
};

struct lane_state {
	struct lane *backend_lane;
	struct pinned_io *pinned_io;
	/* Serves the work that fits, which then calls no allocator at all. */
	void *own_memory;
	uint64_t own_bytes;
	bool has_lent_memory; /* to a job that was parked, until that ends */

	struct list works; /* more than one only in a batch */
	void *pool_memory; /* the workspace of work that did not fit, or NULL */
	struct program program;
	unsigned awaited_mark;
	uint64_t progress_ns;     /* when the wait for that began */
	uint64_t launched_weight; /* since then */
	uint64_t turn_began_ns;
	bool must_yield; /* the work is to launch no more, and be parked */
	union route_state state;
};

struct engine;

/* The first, or NULL. */
static inline struct work *lane_work(const struct lane_state *lane)
{
	return LIST_FIRST(struct work, &lane->works, link);
}

static inline bool lane_has_room(const struct lane_state *lane, const struct work *work)
{
	return work->sizing.workspace_bytes <= (lane->has_lent_memory ? 0 : lane->own_bytes);
}

/* lane_state.c */
int lane_init(struct lane_state *lane, const struct backend *backend, bool urgent,
	      uint64_t own_bytes, struct error *err);
void lane_done(struct lane_state *lane, const struct backend *backend);
/* Takes the work's memory and places it. Fails, with nothing changed, if the device has none. */
int lane_add(struct engine *engine, struct lane_state *lane, struct work *work, struct error *err);
/* Copies the inline outputs out of the lane's memory. */
void work_keep_inline_result(struct work *work);
void lane_finish(struct engine *engine, struct lane_state *lane);
/* For a failed mark. With no way to tell when work has stopped, its memory could never be reused.
 */
void lose_device(struct engine *engine, struct error *err);

/* For the three below. After a failure no step goes in, but the marks still do: they tell when the
 * lane has drained. */
void lane_enqueue(struct engine *engine, struct lane_state *lane, enum track track,
		  const struct instruction *instruction);
void lane_mark(struct engine *engine, struct lane_state *lane, enum track track, unsigned mark);
void lane_await(struct engine *engine, struct lane_state *lane, enum track track, unsigned mark);

/* The track for a step of a piece, which is also the phase that any step's time counts toward. */
static inline enum track step_track(const struct step *step)
{
	return step->kind == STEP_UPLOAD     ? TRACK_UP
	       : step->kind == STEP_DOWNLOAD ? TRACK_DOWN
					     : TRACK_MAIN;
}

void work_add_time(struct work *work, unsigned job, enum track phase, uint64_t ns);

/* progress.c */
void lane_launch(struct engine *engine, struct lane_state *lane);
/* The same for work that job_resume has put back on a lane. */
void lane_resume(struct engine *engine, struct lane_state *lane);
bool lane_poll(struct engine *engine, struct lane_state *lane);

/* Call before launching more. Sets the error of work that was aborted or is overdue, unless it has
 * committed, and returns whether the work has an error. */
bool work_heed_abort(struct engine *engine, struct work *work);
/* The weight of steps to launch before the engine looks again. */
uint64_t lane_burst_weight(const struct engine *engine, const struct lane_state *lane);

enum progress {
	WORK_GOES_ON,
	WORK_HAS_ENDED,
	WORK_HAS_YIELDED /* nothing of it is under way */
};

/* Each way launches its first steps, or the first of a later turn, and sets the awaited mark. When
 * that is reached, it advances: it launches more, unless the work ends or must yield. */
void whole_launch(struct engine *engine, struct lane_state *lane);
void whole_resume(struct engine *engine, struct lane_state *lane);
enum progress whole_advance(struct engine *engine, struct lane_state *lane);
void batch_launch(struct engine *engine, struct lane_state *lane);
enum progress batch_advance(struct engine *engine, struct lane_state *lane);
void pipeline_launch(struct engine *engine, struct lane_state *lane);
void pipeline_resume(struct engine *engine, struct lane_state *lane);
enum progress pipeline_advance(struct engine *engine, struct lane_state *lane);

/* Whether a batch that is being filled could take this work too. */
bool batch_has_room(const struct lane_state *lane, const struct work *work);
/* Gives the work the next part of the lane's memory, and adds its steps to the batch. */
void batch_add(struct engine *engine, struct lane_state *lane, struct work *work);

/* fault.c: sets the error of work whose program met this fault */
void fault_explain(struct work *work, const struct program *program,
		   const struct index_fault *fault);
