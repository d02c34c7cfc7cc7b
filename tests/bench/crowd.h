/* The throughput of processes that all run jobs at once, for Griddle and its baseline alike. */
#pragma once

#include "tests/bench/team.h"

#define CROWD_PROCESSES 12

struct crowd_report {
	struct sample typical; /* with the time per job of the whole crowd as its wall time */
	uint64_t fewest_jobs, most_jobs; /* of one process */
};

/* Each process calls `work`, which runs, checks and counts jobs from its start to its stop. */
struct crowd_report crowd_measure(void (*work)(struct member *member, const void *context),
				  const void *context, bool brief);
