/* The table and the JSON lines. */
#pragma once

#include "tests/bench/bench.h"

#define NAME_WIDTH 19

void report_heading(const struct bench *bench);

/* The heading of the rows that report_case prints. */
void report_columns(const struct bench *bench);

/* Takes a comparison for each of the case's parts, and reports the worst as the case's own. */
void report_case(const struct bench *bench, const struct bench_case *bench_case,
		 const struct comparison *parts, size_t part_count);

void report_failure(const struct bench *bench, const char *name);

/* The table's word for the best target that a ratio meets. */
const char *report_target_met(double ratio, double must, double goal);

/* Prints a case's JSON line, if the run has those. `baseline_ns` is 0 if no baseline ran. */
void report_json(const struct bench *bench, const char *name, uint64_t griddle_ns,
		 uint64_t baseline_ns);
