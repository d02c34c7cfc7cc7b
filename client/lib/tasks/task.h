/* A task: what the library keeps of one public call, from when it is accepted until it has ended.
 *
 * A task is sent as one or more requests. A job whose ordinary operands are all small is one
 * request. A job with larger ones goes through the staging buffer, in one of two ways:
 *   - in pieces (cut.h, pieces.h), each a job of its own, so the device holds only a few at a time;
 *   - whole (staging.h), with an array on the device to stand in for each large operand. This is
 *     the way of chains, and of jobs that cannot be cut or would gain nothing by it. */
#pragma once

#include "client/lib/memory/staging_buffer.h"
#include "client/lib/memory/undo.h"
#include "client/lib/transport/errors.h"
#include "proto/job/access.h"
#include "proto/job/split.h"
#include "proto/wire/timing.h"

enum task_kind {
	TASK_JOB,
	TASK_ATTACH,
	TASK_RELEASE,
	TASK_CALL
};

/* The size of slots that a task asks the daemon for. Each refusal takes it to the next. */
enum slot_request {
	SLOTS_BEST,
	SLOTS_SMALLEST,
	SLOTS_UNPINNED
};

/* Who frees a task when it has ended. */
enum task_owner {
	OWNER_LIBRARY,
	OWNER_WAIT,
	OWNER_BLOCKING_CALL
};

/* What a task sends next. */
enum stage {
	STAGE_QUEUED,
	STAGE_STAND_INS,
	STAGE_UPLOAD, /* this and the next three come round for each piece */
	STAGE_DRAFTS,
	STAGE_MAIN,
	STAGE_DOWNLOAD,
	STAGE_COMMIT,
	STAGE_CLEANUP,
	STAGE_SENT
};

/* One of the operands of a task's jobs, with what the task knows of it. */
struct task_operand {
	enum role role;
	enum role callers_role; /* what a job_io knows it as; another only in a long expression */
	/* In its job's list. Its region may be freed once the task is sent. Only an operand in
	 * ordinary memory has `data`. */
	struct operand *operand;
	/* The same, but for a strided operand in ordinary memory. The job has that in its packed
	 * form, as the daemon will, and only this says where its items really are. */
	const struct operand *memory;
	uint64_t bytes; /* those of its layout; for a counted output, fewer once the reply tells */
	uint64_t piece_begin, piece_bytes; /* what the present piece moves through its stand-in */
	uint64_t stand_in_id; /* of the array that stands in for it, or of the draft that it begins
			       */
	struct task_operand *drafter;    /* the output whose draft takes its place, or NULL */
	uint64_t draft_begin, draft_end; /* the bytes of the name that its own draft covers */
};

/* Sets of places. A region here is memory that the daemon writes itself and that outlasts a job. */
#define PLACES_OF(place) (1U << (place))
#define PLACES_ORDINARY PLACES_OF(PLACE_INLINE)
#define PLACES_NAMED (PLACES_OF(PLACE_NAME) | PLACES_OF(PLACE_NEW_NAME))
#define PLACES_UNNAMED (PLACES_OF(PLACE_BUFFER) | PLACES_OF(PLACE_ARRAY))
#define PLACES_REGIONS (PLACES_NAMED | PLACES_UNNAMED)

/* A job, or a step of a chain. */
struct task_job {
	struct job_spec spec; /* owns its list of operands, and its expression */
	unsigned step; /* of the caller's chain; a long expression makes several jobs of one step */
	struct region *stream;
	size_t first_operand, end_operand; /* among the task's, which are in the order of roles */
};

/* How a job goes as pieces. All zero for one that runs whole. */
struct cut {
	struct split split;
	role_set
		stand_in_roles; /* the ordinary operands that are in arrays, and not in the slots */
	bool out_replaces_in;   /* in a slot */
	uint64_t sent;          /* pieces */
	uint64_t stream_id;     /* of the stream made for it, until that is released */
	uint64_t rows;          /* that the pieces of a job which COUNTS have had so far */
};

/* How many of the requests of a task with a job_io have come how far; see slots.h. */
struct slot_ring {
	uint64_t filled, sent, drained;
};

/* A request that is not a job. Either function may be NULL. */
struct call {
	const char *method;
	void (*put_params)(struct wire_map *params, void *context);
	int (*take_result)(const msgpack_object *result, void *context, struct error *err);
	void *context;
};

/* A task is open until it has nothing left to send or to hear. It ends when it goes back to its
 * owner, which is at that moment, or sooner if it is abandoned; see interrupt.h. */
struct task {
	struct list link;            /* while it is open */
	struct list ended_link;      /* while griddle_wait has yet to return it */
	struct span ordinary_writes; /* covers all that it writes in ordinary memory */
	enum task_kind kind;
	enum task_owner owner;
	uint64_t serial, tag;
	uint64_t submitted_ns, ended_ns; /* ended_ns is 0 until it ends */

	struct region *subject; /* the region that it makes, attaches or releases */
	struct call call;

	size_t job_count, operand_count, instruction_count;
	unsigned step_count; /* of the caller's chain; 0 for a job, even if it has become a chain */
	bool is_chain, profile;
	bool more_follows;  /* GRIDDLE_MORE */
	bool packs_inputs;  /* some small input must be packed before a message can take it */
	bool packs_buffers; /* it treats memory from griddle_alloc as ordinary; see strided.h */
	bool is_uncuttable; /* its strides do not allow pieces; see strided.h */
	bool has_counts;    /* some output is counted */
	bool drafts_names;  /* see drafts.h */
	unsigned output_places;
	uint64_t timeout_ns;
	struct griddle_step_timing *step_timings;
	uint64_t *step_counts;
	uint64_t inline_bytes, staged_bytes; /* its small and large operands in ordinary memory */
	/* These are for a task that has staged bytes. */
	enum slot_request slot_request;
	struct staging_buffer *staging; /* from its turn to be sent until it ends */
	struct cut cut;
	uint64_t least_device_bytes; /* see cut.h */
	struct undo undo;
	struct job_io *io; /* or NULL; only until it ends */
	struct slot_ring ring;

	enum stage stage;
	size_t cursor;        /* the operand being moved or released */
	uint64_t moved_bytes; /* of that operand */
	unsigned unanswered;
	bool awaits_counts;    /* its downloads must wait to learn their lengths */
	uint64_t needed_count; /* of a counted result that did not fit */

	enum error_code
		interruption; /* ERROR_CANCELLED or ERROR_TIMED_OUT, once it is to end early */
	uint64_t troubled_ns; /* when it was first seen to be interrupted or failed */
	bool has_sent_cancels;
	bool has_sent_write; /* a request that writes a region */
	bool has_sent_names; /* the request that writes its named outputs */

	uint32_t failed_request; /* the one whose failure is the task's, if any is */
	bool output_touched;
	bool cut_short;   /* a request of its own came to nothing, because the daemon is leaving */
	bool never_retry; /* it is interrupted, or memory that it uses is freed or overwritten */
	bool goes_on;     /* it is to run on the next daemon; set only while one is replaced */
	unsigned retries;
	struct timing timing;

	/* A task that is used again keeps the memory of these, and is zeroed only up to here. */
	struct access_set access;
	struct task_job *jobs;
	struct task_operand *operands;
	size_t job_capacity, operand_capacity;
	size_t list_capacity;       /* of all the jobs' lists together */
	struct griddle_error error; /* only its status counts while that is 0 */
};

static inline bool task_writes_ordinary(const struct task *task, const struct span *span)
{
	return spans_overlap(&task->ordinary_writes, span) &&
	       access_conflicts(
		       &task->access,
		       &(struct access_set){.items = &(struct access){.span = *span}, .count = 1});
}

static inline bool task_is_cut(const struct task *task)
{
	return task->cut.split.pieces;
}

static inline bool task_writes_buffer(const struct task *task)
{
	return task->output_places & PLACES_OF(PLACE_BUFFER);
}

static inline bool task_has_a_stream(const struct task *task)
{
	for (size_t i = 0; i < task->job_count; i++)
		if (task->jobs[i].stream)
			return true;
	return false;
}

static inline uint64_t task_deadline_ns(const struct task *task)
{
	return task->timeout_ns ? add_saturating(task->submitted_ns, task->timeout_ns)
				: NO_DEADLINE;
}

static inline void stage_enter(struct task *task, enum stage stage)
{
	task->stage = stage;
	task->cursor = 0;
	task->moved_bytes = 0;
}

bool task_uses(const struct task *task, const struct region *region);

/* Whether it is an upload or a download that needs no array to stand in. */
bool task_is_a_transfer(const struct task *task);

/* The roles of the inputs that an output in one of these places overlaps, in the same or a later
 * step. */
role_set task_replaced_roles(const struct task *task, unsigned places);

static inline bool task_replaces_input(const struct task *task, unsigned places)
{
	return task_replaced_roles(task, places);
}

/* Whether it is past the point where the library may fail it, so that only replies can. */
bool task_is_bound(const struct task *task);

/* The items that one of the jobs of a task that has succeeded wrote to its `out`. */
uint64_t task_step_count(const struct task *task, size_t step);

/* The timeout to send to the daemon now, or 0 if the task has none. */
uint64_t task_timeout_left_ns(const struct task *task);

/* Begins an undo copy, if the task needs one. */
void task_begin_undo(struct task *task);

/* Puts back what the task has overwritten, if it keeps an undo copy. */
void task_undo(struct task *task);
