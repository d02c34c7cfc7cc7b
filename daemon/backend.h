/* The seam between the daemon and a backend module: memory, lanes, steps and FFT plans.
 *
 * Policy stays above it. A job's steps write every byte of its output. They see only device memory,
 * except that strided copies, and a batch's sums and sorts, may be given memory that a client can
 * change meanwhile. */
#pragma once

#include "daemon/evaluation.h"
#include "daemon/steps/evaluated.h"
#include "daemon/steps/keyed.h"
#include "daemon/steps/kinds.h"
#include "daemon/steps/moves.h"
#include "daemon/steps/scans.h"
#include "daemon/steps/sorts.h"
#include "daemon/steps/transforms.h"

/* Where one job, or one batch of small ones, runs: CUDA streams, or a thread. */
struct lane;

/* A lane's queues. Each runs in order, and waits for another only where it is told to. Urgent lanes
 * have only the main one. A backend may move part of an upload to the main track, so a download of
 * those bytes, or over their source, must wait for a later mark there. */
enum track {
	TRACK_MAIN,
	TRACK_UP,
	TRACK_DOWN,
	TRACK_COUNT
};

#define DEVICE_ALIGNMENT 256

/* Pinning or unpinning stalls every launch, so a buffer is pinned this much at a time. Pieces
 * begin at addresses that are multiples of it. */
#define PIN_PIECE_BYTES (2 * MIB)

/* Points in a lane's queues whose times it records. */
#define MAX_MARKS 32

struct backend_plan {
	void *handle;
	uint64_t held_bytes;    /* what the plan keeps for as long as it lives */
	uint64_t scratch_bytes; /* what each run needs */
};

#define NO_FAULT UINT64_MAX

/* The first item that failed a check. */
struct index_fault {
	uint64_t step;     /* its number */
	uint64_t position; /* or NO_FAULT */
	uint64_t index;    /* sign-extended */
};

/* No step is empty. Pointers are aligned to their item size, and scratch to DEVICE_ALIGNMENT. */
struct step {
	enum step_kind kind;
	uint32_t number; /* in its section of a program */
	const void *in;
	void *out;
	void *scratch;
	uint64_t scratch_bytes;
	/* NULL, or the expression that the step evaluates. It is in the host's memory and lasts
	 * only until the step is enqueued, except that a batch holds its own. */
	const struct evaluation *evaluation;
	union {
		uint64_t bytes; /* STEP_UPLOAD to STEP_ZERO */
		struct strided_step strided;
		struct convert_step convert;
		struct scan_step scan;
		struct sort_step sort;
		struct top_step top;
		struct quantile_step quantile;
		struct gather_step gather;
		struct select_step select;
		struct map_step map;
		struct reduce_step reduce;
		struct fft_step fft;
		struct line_fft_step line_fft;
		struct short_spectrum_step short_spectrum;
		struct fold_step fold;
		struct take_step take;
		struct transpose_step transpose;
		struct search_step search;
		struct check_step check;
		struct heads_step heads;
		struct interval_step interval;
		struct compact_step compact;
		struct deposit_step deposit;
		struct settle_step settle;
		struct pick_step pick;
		struct merge_step merge;
		struct runs_step runs;
		struct hash_step hash;
		struct window_step window;
		struct frames_step frames;
		struct power_step power;
		struct means_step means;
		struct chirp_step chirp;
		struct butterfly_step butterfly;
	};
};

/* Queueing a piece takes 0.9 us, and a usual step about eight times that (H100). */
#define TRANSFER_BYTES_PER_WEIGHT (8 * PIN_PIECE_BYTES)

/* The costliest steps weigh half a burst, so that long work takes turns. */
#define COST_PER_WEIGHT (MAX_STEP_COST / 32)

/* Of a step with no evaluation, for each item. */
#define PLAIN_ITEM_COST 4

/* For the steps that may be long although their operands are small, and 0 for the others. */
static inline uint64_t step_cost(const struct step *step)
{
	const struct lines *lines = &step->reduce.lines;
	uint64_t items = step->kind == STEP_MAP       ? step->map.count
			 : step->kind == STEP_SELECT  ? step->select.count
			 : step->kind == STEP_DEPOSIT ? step->deposit.count
			 : step->kind == STEP_REDUCE  ? lines->outer * lines->length * lines->inner
						      : 0;
	return items * (step->evaluation ? step->evaluation->item_cost : PLAIN_ITEM_COST);
}

/* How much of a backend's `queue_steps` a step takes. */
static inline uint64_t step_queue_weight(const struct step *step)
{
#define STEP_WEIGHT(id, traits, weight) weight,
	static const uint8_t weights[] = {STEPS(STEP_WEIGHT)};
	if (step->kind == STEP_UPLOAD || step->kind == STEP_DOWNLOAD)
		return divide_up(step->bytes, TRANSFER_BYTES_PER_WEIGHT);
	return max_u64(weights[step->kind],
		       min_u64(step_cost(step), MAX_STEP_COST) / COST_PER_WEIGHT);
}

/* A batch's sums have at most this many items, and so has each row of its sorts. */
#define BATCH_ITEMS 4096

#define MAX_BATCH_PROGRAMS 256
#define MAX_BATCH_STEPS 4096
#define MAX_BATCH_EVALUATION_BYTES (512 * KIB)

/* A batch leaves an evaluation this much, so that a backend can put a form of its own there. */
static inline uint64_t batch_room_bytes(const struct evaluation *evaluation)
{
	return 4 * (uint64_t)evaluation->bytes;
}

/* Small programs that share one launch, in pinned memory. Each runs in order and stops at its first
 * fault. All their steps are IN_BATCHES. */
struct batch {
	unsigned count;
	uint16_t ends[MAX_BATCH_PROGRAMS];             /* of each program, in `steps` */
	struct index_fault faults[MAX_BATCH_PROGRAMS]; /* written only where there is one */
	struct step steps[MAX_BATCH_STEPS];
	char evaluations[MAX_BATCH_EVALUATION_BYTES]
		__attribute__((aligned(16))); /* of those steps */
};

/* Where a backend uses a kernel of ours though it has a library's, or a more general one. */
enum own_kernels {
	OWN_KERNELS_NEVER,
	OWN_KERNELS_WHERE_MEASURED,
	OWN_KERNELS_ALWAYS
};

struct backend_options {
	uint32_t device;
	enum own_kernels own_kernels;
	uint64_t pool_floor_bytes;
};

struct backend_info {
	char device_name[256];
	/* The device's memory at the start. Both are 0 if it uses the host's. */
	uint64_t free_bytes, total_bytes;
	uint64_t context_bytes; /* the most of it that a further process takes by opening it */
	bool reaches_host;      /* its kernels can use pinned memory, as a batch's must */
};

/* A call that fails with ERROR_DEVICE_LOST ends the process; any other error ends only the job. */
struct backend {
	const char *version; /* a module must come from the daemon's own release */
	const char *name;
	bool cuda_events;
	/* Making a plan may compile it, and any process can do that into a cache that all share. */
	bool compiles_plans;
	/* Making a plan gets in the way of no job and of no pinning. */
	bool plans_aside;
	/* The weight of the steps that a lane may have under way. Launching blocks once a driver's
	 * queue is full, and the engine has other jobs to serve. */
	unsigned queue_steps;
	/* Far longer than those steps can take. */
	unsigned stall_seconds;
	/* From this many keys on, sorts use kernels that warm-up must run too. 0 if they never do.
	 */
	unsigned large_sort_items;
	unsigned large_copy_bytes; /* the same for strided copies */

	int (*open)(const struct backend_options *options, struct backend_info *ret_info,
		    struct error *err);
	void (*close)(void);
	/* Each further thread calls this before anything else. */
	void (*bind_thread)(void);

	/* Slow calls, kept off the engine thread. All but `pin` may wait for running steps. */
	int (*pin)(void *memory, uint64_t bytes, struct error *err);
	void (*unpin)(void *memory);
	int (*plan_new)(const struct plan_key *key, struct backend_plan *ret_plan,
			struct error *err);
	void (*plan_free)(const struct plan_key *key, void *handle);

	/* Urgent lanes get the device first, and are for steps of a few MiB at most. */
	int (*lane_new)(bool urgent, struct lane **ret_lane, struct error *err);
	void (*lane_free)(struct lane *lane);

	/* The memory is aligned to DEVICE_ALIGNMENT and not cleared. The main track of `lane` may
	 * use it at once, and others after one of its later marks is reached. No step may use it
	 * when it is freed. */
	int (*memory_new)(struct lane *lane, uint64_t bytes, void **ret_memory, struct error *err);
	void (*memory_free)(void *memory);
	/* What the pool holds, used or not; 0 if the backend keeps no pool. */
	uint64_t (*pool_reserved_bytes)(void);
	/* Slow, and may be NULL without a pool. The first has it take from the driver what a block
	 * of this size needs. The second has it give back what is unused beyond that many bytes in
	 * all. */
	void (*pool_grow)(uint64_t bytes);
	void (*pool_trim)(uint64_t kept_bytes);

	/* Whether to use this shortcut, outside a batch. NULL if it has none. Reads no pointer. */
	bool (*takes_shortcut)(const struct step *step);
	/* For every kind but STEP_FFT, whose plan tells. Reads no pointer in the step. */
	uint64_t (*scratch_bytes)(const struct step *step, bool in_batch);
	int (*enqueue)(struct lane *lane, enum track track, const struct step *step,
		       struct error *err);
	/* On the main track. The batch is the lane's until a later mark is reached. */
	int (*enqueue_batch)(struct lane *lane, struct batch *batch, struct error *err);
	int (*mark)(struct lane *lane, enum track track, unsigned mark, struct error *err);
	/* The track's later steps wait for the place where `mark` was last put. */
	int (*await)(struct lane *lane, enum track track, unsigned mark, struct error *err);
	/* Returns 1 if the lane has reached `mark`, and 0 if not yet. */
	int (*poll)(struct lane *lane, unsigned mark, struct error *err);
	/* Cuts short what the lane has been given, but for its marks. Returns false if all has run.
	 * NULL where no burst of steps is long enough to need it. */
	bool (*drop_steps)(struct lane *lane);
	/* The first fault of the steps that have run. Call when the main track is empty. */
	struct index_fault (*take_fault)(struct lane *lane);
	uint64_t (*elapsed_ns)(struct lane *lane, unsigned from_mark, unsigned to_mark);
};

/* The one symbol that a module exports. */
#define BACKEND_SYMBOL "griddle_backend_module"
extern const struct backend griddle_backend_module __attribute__((visibility("default")));
