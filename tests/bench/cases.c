/* The cases and their targets, which are for an H100 or an H200. A new case is a line here, and a
 * measure_ function if it compares in a new way. */
#include "tests/bench/cases.h"

#include "proto/base.h"

static const struct work_spec small_scan = {WORK_SCAN, .rows = 1, .length = 1024};
static const struct work_spec scan = {WORK_SCAN, .rows = 1, .length = 1 << 20};
static const struct work_spec sort = {WORK_SORT, .rows = 1, .length = 2000000};
static const struct work_spec gather = {WORK_GATHER, .rows = 1, .length = 1 << 20};
static const struct work_spec fft = {WORK_FFT, .rows = 1024, .length = 1024};

const struct bench_case bench_cases[] = {
	{"cli-small", measure_cli, .must = 100, .goal = 300, {&small_scan}},
	{"cli-sort", measure_cli, .must = 12, .goal = 50, {&sort}},
	{"cli-fft", measure_cli, .must = 12, .goal = 50, {&fft}},
	{"first-job", measure_first_job, .must = 0.4, .goal = 0.9, {&scan, &sort, &fft, &gather}},
	{"host-sort", measure_host, .must = 0.85, .goal = 1.2, {&sort}},
};

const size_t bench_case_count = COUNT_OF(bench_cases);
