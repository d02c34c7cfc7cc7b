/* Lowering: a job, a piece of one, or a chain becomes a list of backend steps over one block of
 * device memory. */
#pragma once

#include "daemon/config.h"
#include "daemon/lower/plan_cache.h"

/* What a fault in a step would mean. */
struct check_note {
	bool present;
	enum role role;
	enum check_kind kind;
	uint64_t bound;
	uint64_t first_position; /* of the checked items, in the job that they are a part of */
};

struct instruction {
	struct step step;
	unsigned job;
	bool touches_output; /* it writes where the client can see it even if the work fails */
	struct check_note check;
};

/* A place where a section of a program can begin: a job, or a chunk of its transforms. */
struct bookmark {
	uint64_t piece;
	unsigned job;
	uint64_t chunk;                             /* counted from 1; 0 is the job's beginning */
	uint64_t inline_in_bytes, inline_out_bytes; /* of the jobs before it */
};

/* All that it takes to build a section again. */
struct program_place {
	struct bookmark from;
	bool follows_output; /* a step of an earlier section touches the output */
	bool is_long;        /* the whole program is more than one burst */
};

/* Work can have millions of steps, and building them all would hold up the engine. So outside a
 * batch this is one section of them, which ends at the first bookmark past `queue_steps`. */
struct program {
	struct instruction *items;
	size_t count, capacity;
	struct program_place place;
	bool has_more;
	bool ends_at_count; /* the job at `next` has counted its result by the section's end */
	struct bookmark next;
};

/* What lowering has to work with. griddled(8) explains the settings. */
struct lowering {
	const struct backend *backend;
	struct plan_cache *plans;
	bool reaches_host; /* as the backend's info says */
	bool small_jobs;
	enum general_fft general_fft;
	uint64_t piece_bytes;
};

/* The most pieces of a job that are under way at once. */
#define MAX_SLOTS 4

/* Once it has launched steps of this weight, the engine serves other work until they have run. So
 * the pieces under way fit a lane's queue together, and no small job waits long for the engine. */
static inline uint64_t burst_weight(const struct backend *backend)
{
	return backend->queue_steps / MAX_SLOTS;
}

/* Fills in the work's sizing, and has it hold those of its plans that exist. While it lacks one
 * that it needs, its workspace's size is only a lower bound. */
void program_measure(struct work *work, const struct lowering *lowering);

/* Refills `program` with a first section for the work's placement, and copies that section's inline
 * inputs there. `piece` counts only on ROUTE_PIECES, where piece 0 brings and checks what all the
 * others share. */
void program_build(struct program *program, struct work *work, const struct lowering *lowering,
		   uint64_t piece);

/* Leaves it with no steps, and frees their evaluations. */
void program_clear(struct program *program);

/* As program_build, for the next section, if it has more. A chain's last one may be empty. If a
 * count does not suit the jobs that it is for, this sets the work's error. */
void program_continue(struct program *program, struct work *work, const struct lowering *lowering);

/* The same for a section that was built before, when the work had another placement. */
void program_rebuild(struct program *program, struct work *work, const struct lowering *lowering,
		     struct program_place place);

/* Call when a batch has run work whose last job COUNTS. Gives that job its count, or else sets the
 * work's error, and may overwrite `program` for that. */
void program_take_batched_count(struct program *program, struct work *work,
				const struct lowering *lowering);

/* A transform's plans have batch sizes 1, 4, 16 and so on, so that few plans serve every batch. */
#define FFT_BATCH_FACTOR 4

/* The largest of those for this kind and length. */
uint64_t fft_largest_batch_size(const struct plan_key *key);

/* The memory that the stream of such a job keeps. */
uint64_t stream_bytes(const struct job_spec *spec);
