/* The cases that compare kernels alone, by CUDA events on resident data. */
#pragma once

#include "tests/bench/kernel/rig.h"

#define MAX_KERNEL_PARTS 8

struct kernel_case {
	const char *name;
	/* Ratios of the baseline's time to Griddle's. */
	double must;
	double goal;
	/* The case reports the worst. Those that are not in use have no name. */
	struct kernel_spec parts[MAX_KERNEL_PARTS];
	bool sweeps; /* each part runs at every power of two up to its count */
};

extern const struct kernel_case kernel_cases[];
extern const size_t kernel_case_count;

/* The buffer that the case needs of its rig. */
uint64_t kernel_case_host_bytes(const struct bench *bench, const struct kernel_case *kernel_case);

/* Measures and reports a case. Exits if it fails. */
void kernel_case_run(const struct rig *rig, const struct kernel_case *kernel_case);
