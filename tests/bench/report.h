/* The table and the JSON lines. */
#pragma once

#include "tests/bench/bench.h"

void report_heading(const struct bench *bench);

/* Takes a comparison for each of the case's parts, and reports the worst as the case's own. */
void report_case(const struct bench *bench, const struct bench_case *bench_case,
		 const struct comparison *parts, size_t part_count);

void report_failure(const struct bench *bench, const struct bench_case *bench_case);
