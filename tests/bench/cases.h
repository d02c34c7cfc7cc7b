/* The list of cases. */
#pragma once

#include "tests/bench/bench.h"

extern const struct bench_case bench_cases[];
extern const size_t bench_case_count;
