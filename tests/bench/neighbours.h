/* The demanding clients beside which a small job is timed. */
#pragma once

#include "tests/bench/private_daemon.h"
#include "tests/bench/team.h"

/* Their places in the team. */
enum neighbour {
	NEIGHBOUR_SORTING,   /* sorts 2^28 resident keys */
	NEIGHBOUR_ATTACHING, /* attaches and drops 1 GiB */
	NEIGHBOUR_PLANNING,  /* sends FFTs of unseen lengths */
	NEIGHBOUR_COUNT
};

/* Once started, each does one job after another. None uses device memory before that. */
struct team neighbours_gather(const struct bench *bench, const struct private_daemon *daemon);
