/* What a case is, and what all the cases of one run share. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "tests/bench/process.h"
#include "tests/bench/sample.h"

struct bench {
	bool cpu; /* Griddle alone, on the CPU backend */
	bool json;
	uint64_t seed;
	FILE *table;
	struct path scratch; /* a private folder on tmpfs */
	char device_name[256];
};

struct comparison {
	struct sample griddle;
	uint64_t baseline_ns; /* 0 if no baseline ran */
};

struct bench_case {
	const char *name;
	struct comparison (*measure)(const struct bench *bench, const struct work *work);
	/* Ratios of the baseline's time to Griddle's. */
	double must;
	double goal;
	/* A case with several parts reports the worst. The list ends at NULL. */
	const struct work_spec *parts[8];
};

/* The CLI against a one-shot CUDA program: file to file, whole process. */
struct comparison measure_cli(const struct bench *bench, const struct work *work);

/* A warm daemon's jobs on shared buffers, against a CUDA process's own. */
struct comparison measure_host(const struct bench *bench, const struct work *work);

/* A new daemon's first job on shared buffers, against a warm CUDA process's own. */
struct comparison measure_first_job(const struct bench *bench, const struct work *work);
