/* What crosses between the loop and the engine: units of work, and the memory that they use. */
#pragma once

#include <stdatomic.h>

#include "daemon/backend.h"
#include "proto/list.h"
#include "proto/timing.h"

/* A shared buffer or a resident array. It needs no count of users: its release is ordered after
 * all the work that uses it, and frees it. */
struct region {
	/* Fixed when the loop makes the region. */
	uint64_t id;
	bool is_buffer;
	uint64_t bytes;
	struct layout layout; /* of an array */
	uint64_t inode;       /* of a buffer */

	/* The loop's: the request that should have made it did not. */
	bool failed;

	/* The engine's, except that the loop maps a buffer before its attach. */
	char *memory;
	bool charged; /* a buffer counts against the quota; an array does while it has memory */
	uint64_t pinned_bytes;
};

/* What a region takes from its quota. */
static inline uint64_t region_charge(const struct region *region)
{
	return round_up(region->bytes,
			region->is_buffer ? sysconf(_SC_PAGESIZE) : DEVICE_ALIGNMENT);
}

/* Maps a buffer's `bytes` from a memfd, or with -1 from fresh memory. Fails with errno set. */
bool buffer_map(struct region *buffer, int fd);

enum work_kind {
	WORK_JOB,
	WORK_ATTACH, /* pins regions[ROLE_OUT] */
	WORK_RELEASE /* frees that region's memory; cannot fail */
};

/* A transform runs as a body and a tail, each with its own plan. */
#define MAX_JOB_PLANS 2

struct plan;

/* The engine owns this from engine_submit until engine_take_finished, and the loop otherwise. */
struct work {
	enum work_kind kind;
	struct job_spec spec;
	struct region *regions[ROLE_COUNT];
	uint64_t deadline_ns; /* 0: none */

	/* The loop may set this at any time: an error code to end with, if not yet started. */
	atomic_int abort_code;
	/* Likewise: bytes of arrays whose release may be waiting for this work. */
	_Atomic uint64_t delayed_release_bytes;

	struct error error;
	bool started; /* a job has reached the device */
	bool output_undefined;
	void *inline_result; /* from malloc */
	struct timing timing;

	/* Private to the engine. */
	struct list link;
	bool sized, bulk;
	uint64_t workspace_bytes;
	unsigned plan_count;
	struct plan *plans[MAX_JOB_PLANS];
	struct plan_key wanted_plan;
	uint64_t plan_wanted_at_ns;
};

/* Sets the error of work that is ended before it starts. */
void work_set_aborted(struct work *work, enum error_code code);
