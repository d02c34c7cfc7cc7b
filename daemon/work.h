/* What crosses between the loop and the engine: units of work, and the memory that they use. */
#pragma once

#include <stdatomic.h>

#include "daemon/backend.h"
#include "proto/base/list.h"
#include "proto/job/geometry.h"
#include "proto/job/split.h"
#include "proto/wire/timing.h"

/* Over any quota. Sums of sizes stop here, so that adding a few more cannot overflow. */
#define MAX_DEMAND_BYTES ((uint64_t)1 << 60)

/* Owns what the daemon does of its own accord. */
#define NO_USER ((uid_t)-1)

enum region_kind {
	REGION_BUFFER,
	REGION_ARRAY,
	REGION_STREAM,
	REGION_TEMPORARY /* lies in its chain's workspace */
};

struct quota;
struct sender;
struct region_name;
struct region_stream;

/* Memory that jobs use. One that has an id needs no count of users: its release is ordered after
 * all the work that uses it, and frees it. */
struct region {
	/* Fixed when the loop makes the region. */
	uint64_t id; /* also its access space */
	enum region_kind kind;
	uint64_t bytes;
	struct layout layout;     /* of an array */
	uint64_t inode;           /* of a buffer */
	struct quota *quota;      /* its owner's; NULL for a temporary */
	struct region_name *name; /* of a named array, or NULL; only the loop looks inside */

	/* The loop's. */
	bool failed;                   /* the request that should have made it did not */
	bool is_counted;               /* a buffer, toward LIMIT_BUFFERS */
	struct region_stream *stream;  /* of a stream */
	const struct operand *counted; /* the last output to a temporary, if that is counted */

	/* The engine's, except that the loop maps a buffer before its attach. */
	char *memory;
	bool charged; /* a buffer counts against the quota; others do while they have memory */
	uint64_t pinned_bytes;
};

struct region_list {
	struct region **items;
	size_t count, capacity;
};

bool region_list_has(const struct region_list *list, const struct region *region);

/* Returns false if the region is in the list already. */
bool region_list_add(struct region_list *list, struct region *region);

/* What a region takes from its quota. */
static inline uint64_t region_charge(const struct region *region)
{
	return round_up(region->bytes,
			region->kind == REGION_BUFFER ? sysconf(_SC_PAGESIZE) : DEVICE_ALIGNMENT);
}

/* Maps a buffer's `bytes` from a memfd, or with -1 from fresh memory. Fails with errno set. */
bool buffer_map(struct region *buffer, int fd);

enum work_kind {
	WORK_JOBS,
	WORK_ATTACH,  /* pins the subject */
	WORK_RELEASE, /* frees the subject's memory; cannot fail */
	/* These never reach the engine. */
	WORK_REMOVE, /* of a name */
	WORK_STOP
};

struct phase_times {
	uint64_t h2d_ns, kernel_ns, d2h_ns;
};

/* Names are resolved by now, so an operand in one is PLACE_ARRAY or PLACE_NEW_ARRAY. */
struct job {
	struct job_spec spec;
	struct region *stream;
	uint8_t failed_tries;     /* to find that length; see builder_await_count */
	uint64_t kept_groups;     /* in the stream of a group, after its newest counted part */
	bool has_count;           /* it COUNTS, and its result has its length by now */
	struct phase_times times; /* only with step_timing */
};

static inline bool operand_is_resident(const struct operand *operand)
{
	return operand->place == PLACE_ARRAY || operand->place == PLACE_NEW_ARRAY ||
	       operand->place == PLACE_TEMPORARY;
}

/* The roles of the inputs whose extents meet that of an output. A base is meant to be the output,
 * and does not count. */
role_set inputs_replaced_by(const struct job *job, enum role out);

/* The same for all its outputs. */
role_set inputs_replaced(const struct job *job);

static inline bool output_is_an_input(const struct job *job, enum role out)
{
	return inputs_replaced_by(job, out);
}

static inline bool job_writes_name_in_place(const struct job *job, enum role out)
{
	const struct operand *operand = job_operand(&job->spec, out);
	return operand->place == PLACE_ARRAY && operand->region->name;
}

struct plan;

struct missing_plan {
	struct plan_key key;
	bool needed; /* or else the general path stands in for it */
};

enum route {
	ROUTE_WHOLE, /* copied to the device, run there step by step, and copied back */
	ROUTE_BATCH, /* all its steps in one launch, which other small work may share */
	ROUTE_PIECES /* cut, so that copies overlap and only a few pieces are on the device */
};

/* How a job is cut. */
struct cut {
	struct split split;
	uint64_t pieces; /* the splitter's, and one before them; see lower/piece.c */
	/* For a job that COUNTS: the rows of the pieces before the newest counted one, and its own.
	 */
	uint64_t earlier_rows, piece_rows;
	unsigned slots; /* how many pieces have memory at once */
	uint64_t shared_bytes, slot_bytes;
};

/* What measuring finds out about work. */
struct sizing {
	/* The engine sets this first: the user's limit, or what other arrays leave of it if the job
	 * is short of memory. */
	uint64_t device_limit_bytes;
	enum route route;
	uint64_t workspace_bytes;
	uint64_t lowered_bytes;    /* of those, what the jobs may take, unless they go in pieces */
	size_t steps;              /* at most, on ROUTE_BATCH; roughly, on ROUTE_WHOLE */
	uint64_t evaluation_bytes; /* of those steps */
	struct cut cut;
	struct missing_plan *missing_plans;
	size_t missing_count, missing_capacity;
	bool lacks_plan;           /* one of those is needed */
	bool has_optional_scratch; /* from builder_offer_scratch */
};

/* Where work's memory is while it runs. */
struct placement {
	char *workspace;
	char *inline_in, *inline_out;
	uint64_t *count; /* pinned, for a job that COUNTS */
};

/* Bytes of a named array that work overwrites, and where in its workspace they are kept. */
struct undo_range {
	struct region *array;
	uint64_t begin, end, copy_offset;
};

enum undo_phase {
	UNDO_NONE,
	UNDO_KEEPING,
	UNDO_KEPT,
	UNDO_RESTORING
};

/* engine/undo.c explains this. */
struct undo {
	struct undo_range *ranges;
	size_t count, capacity, copied;
	unsigned first_committing_job;
	enum undo_phase phase;
};

/* For warm-up, which must reach every path with little memory. */
struct work_hints {
	bool runs_whole, uses_no_plan;
	uint64_t piece_bytes; /* for a job that PIPELINES; 0: as the settings say */
};

/* The engine owns this from engine_submit until engine_take_finished, and the loop otherwise. */
struct work {
	enum work_kind kind;
	struct sender *sender; /* NULL for the release of a named array */
	struct region *subject;
	struct job **jobs; /* one, or a chain's steps */
	unsigned job_count;
	bool is_chain, step_timing, profile, writes_names_in_place;
	bool is_for_load; /* of a saved array, and so no client's request */
	struct work_hints hints;
	uint64_t inline_in_bytes, inline_out_bytes;
	struct region_list made, used; /* the arrays and streams that it makes, and the others */
	struct region_list temporaries;
	uint64_t deadline_ns; /* 0: none */

	/* The loop may set this at any time: an error code to end with, unless the work has
	 * committed. */
	atomic_int abort_code;
	/* Likewise: bytes of arrays whose release may be waiting for this work. */
	_Atomic uint64_t delayed_release_bytes;

	bool started; /* a job has reached the device */
	bool output_undefined;
	bool spoils_names; /* the backend failed when one was partly written in place */
	const struct quota *lacked_quota; /* the last that had no room for it, or NULL */
	int failed_step;                  /* of a chain, or -1 */
	uint64_t lacked_capacity;         /* the items of a counted result that did not fit, or 0 */
	void *inline_result; /* from malloc: the inline outputs, in the order of jobs and roles */
	struct timing timing;

	/* Private to the engine. */
	struct list link;
	bool sized, bulk;
	bool has_turn; /* so it waits apart from the queues, and goes before them */
	uint64_t awaits_releases_since_ns, awaits_long_jobs_since_ns;
	bool is_short_of_memory; /* so it takes the way that needs the least, and not the fastest */
	bool forgoes_optional_scratch;
	bool pool_is_grown;
	struct sizing sizing;
	struct placement placement;
	struct plan **plans;
	size_t plan_count, plan_capacity;
	uint64_t plan_wanted_at_ns;
	bool plan_order_refused;
	bool is_committed; /* it has begun to overwrite what could not be had again, so it runs on
			    */
	bool is_long;
	unsigned burst_weight;      /* of its next burst, if its program is long */
	uint64_t earlier_device_ns; /* before the first mark of its present lane */
	uint64_t earlier_turns_ns;  /* how long it has had a lane before, by the clock */
	struct parking *parking;    /* while it waits for its next turn */
	struct lane_state *lender;  /* whose own memory it took along as its workspace, or NULL */
	struct undo undo;

	struct error error; /* last, since its message is large and seldom touched */
};

bool work_changes_names(const struct work *work);

/* Sets the error of work that is ended early. */
void work_set_aborted(struct work *work, enum error_code code);

/* Frees what the work points to, but for its jobs and regions. */
void work_done(struct work *work);

/* Names the step of a chain that the work's error is about. */
void work_blame_step(struct work *work, unsigned step);
