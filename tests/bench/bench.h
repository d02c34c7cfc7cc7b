/* What a case is, and what all the cases of one run share. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "tests/bench/process.h"
#include "tests/bench/sample.h"

#define MAX_SETTINGS 32
#define NOTE_BYTES 640

/* The longest that another client may keep a small job waiting. */
#define WORST_BASELINE_NS (10000 * NS_PER_US)

/* The measurement that the neighbour cases share. */
struct probe_report {
	bool taken;
	bool starved; /* a neighbour completed no job */
	struct sample p99, worst;
	char note[NOTE_BYTES];
};

struct bench {
	bool cpu; /* Griddle alone, on the CPU backend, with small sizes and few repeats */
	bool json;
	uint64_t seed;
	FILE *table;
	struct path scratch; /* a private folder on tmpfs */
	char device_name[256];
	const char *settings[MAX_SETTINGS]; /* NAME=VALUE, for every daemon */
	size_t setting_count;
	struct probe_report *probe; /* outlasts the process of the case that fills it */
};

struct comparison {
	struct sample griddle;
	uint64_t baseline_ns; /* 0 if no baseline ran */
	bool starved;         /* the time was won at another client's cost, so it meets no target */
	char note[NOTE_BYTES]; /* whole lines, for below the row */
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

/* The same, against a process that times its phases with events as the daemon does. */
struct comparison measure_small(const struct bench *bench, const struct work *work);

/* The same in ordinary memory, on both sides. */
struct comparison measure_malloc(const struct bench *bench, const struct work *work);

/* A new daemon's first job on shared buffers, against a warm CUDA process's own. */
struct comparison measure_first_job(const struct bench *bench, const struct work *work);

/* A chain in one request, against a launch for each step. */
struct comparison measure_chain(const struct bench *bench, const struct work *work);

/* A pipelined interval gather for each item of a gather, against calls that allocate scratch. */
struct comparison measure_interval(const struct bench *bench, const struct work *work);

/* The time per job of many clients, against as many processes with their own contexts. */
struct comparison measure_crowd(const struct bench *bench, const struct work *work);

/* The same with many jobs in flight, against one process that scans all the rows in a launch. */
struct comparison measure_crowd_pipelined(const struct bench *bench, const struct work *work);

/* First jobs at new lengths, or at new counts of the work's rows, against planning for each. */
struct comparison measure_unseen_lengths(const struct bench *bench, const struct work *work);
struct comparison measure_unseen_batches(const struct bench *bench, const struct work *work);

/* First runs of random expressions on resident arrays, against compiling each with NVRTC. */
struct comparison measure_unseen_maps(const struct bench *bench, const struct work *work);

/* A small job's slowest runs beside demanding clients, against fixed times. */
struct comparison measure_neighbour_p99(const struct bench *bench, const struct work *work);
struct comparison measure_neighbour_worst(const struct bench *bench, const struct work *work);

/* A small job's slowest run beside a chain that repeats the work, against a fixed time. */
struct comparison measure_beside_chain(const struct bench *bench, const struct work *work);

/* From the cancelling of chains that repeat the work on every large lane, until they have ended and
 * another client's job has started, against a fixed time. */
struct comparison measure_cancel(const struct bench *bench, const struct work *work);
