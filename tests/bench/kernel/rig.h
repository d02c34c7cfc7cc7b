/* What the kernel cases share: a daemon, the baselines and one host buffer that both have pinned.
 * The two sides take turns, each idle while the other runs. Every call exits on an error. */
#pragma once

#include "tests/bench/baseline/resident.h"
#include "tests/bench/private_daemon.h"

struct rig {
	const struct bench *bench;
	struct private_daemon daemon;
	const struct resident_baseline *baseline; /* NULL on the CPU backend */
	void *host;
	double copy_bytes_per_ns; /* within the device, read plus written; 0 with no baseline */
};

/* Medians. With no baseline, the last two are 0. */
struct kernel_times {
	uint64_t griddle_ns; /* the reply's kernel_ns */
	uint64_t wall_ns;    /* what Griddle's client waited */
	uint64_t baseline_ns;
	uint64_t floor_ns; /* the least traffic, at the rate of a copy */
};

void rig_open(struct rig *rig, const struct bench *bench, uint64_t host_bytes);
void rig_close(struct rig *rig);

/* Exits if a result is wrong. */
struct kernel_times rig_measure(const struct rig *rig, struct kernel_spec spec);
