/* Runs the in-process baseline, which is a program of its own. */
#pragma once

#include "tests/bench/bench.h"

/* The time of one job by a method of baseline/in_process.c, or 0 if this run has no baselines.
 * Stop the daemon first, so that each side has the GPU and the CPUs to itself. */
uint64_t baseline_ns(const struct bench *bench, const char *method, const struct work *work);
