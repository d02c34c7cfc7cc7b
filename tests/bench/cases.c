/* The cases and their targets, which are for an H100 or an H200. A new case is a line here, and a
 * measure_ function if it compares in a new way. */
#include "tests/bench/cases.h"

#include "proto/base/base.h"

static const struct work_spec small_scan = {WORK_SCAN, .rows = 1, .length = 1024};
static const struct work_spec scan = {WORK_SCAN, .rows = 1, .length = 1 << 20};
static const struct work_spec sort = {WORK_SORT, .rows = 1, .length = 2000000};
static const struct work_spec gather = {WORK_GATHER, .rows = 1, .length = 1 << 20};
static const struct work_spec fft = {WORK_FFT, .rows = 1024, .length = 1024};
static const struct work_spec small_sort = {WORK_SORT, .rows = 1, .length = 1024};
static const struct work_spec small_scans = {WORK_SCAN, .rows = 256, .length = 1024};
static const struct work_spec single_items = {WORK_GATHER, .rows = 10000, .length = 1};
static const struct work_spec chain = {WORK_CHAIN, .rows = 1, .length = 1024};
static const struct work_spec huge_scan = {WORK_SCAN, .rows = 1, .length = 1 << 28};
static const struct work_spec huge_sort = {WORK_SORT_U32, .rows = 1, .length = 1 << 28};
static const struct work_spec one_fft = {WORK_FFT, .rows = 1, .length = 1024};
static const struct work_spec two_inputs = {WORK_MAP, .rows = 2, .length = 1 << 20};

const struct bench_case bench_cases[] = {
	{"cli-small", measure_cli, .must = 100, .goal = 300, {&small_scan}},
	{"cli-sort", measure_cli, .must = 12, .goal = 80, {&sort}},
	{"cli-fft", measure_cli, .must = 12, .goal = 100, {&fft}},
	{"first-job", measure_first_job, .must = 0.4, .goal = 0.9, {&scan, &sort, &fft, &gather}},
	{"host-sort", measure_host, .must = 0.85, .goal = 1.2, {&sort}},
	{"small-scan", measure_small, .must = 1.0, .goal = 2, {&small_scan}},
	{"small-sort", measure_small, .must = 1.0, .goal = 2, {&small_sort}},
	{"small-interval", measure_interval, .must = 15, .goal = 100, {&single_items}},
	{"crowd", measure_crowd, .must = 18, .goal = 60, {&small_scan}},
	{"crowd-pipelined", measure_crowd_pipelined, .must = 0.2, .goal = 0.5, {&small_scans}},
	{"chain-400", measure_chain, .must = 0.7, .goal = 2, {&chain}},
	{"host-scan", measure_host, .must = 1.35, .goal = 1.8, {&huge_scan}},
	{"host-fft", measure_host, .must = 1.12, .goal = 1.35, {&fft}},
	{"malloc-sort", measure_malloc, .must = 2, .goal = 5, {&huge_sort}},
	{"unseen-fft", measure_unseen_lengths, .must = 20, .goal = 3000, {&one_fft}},
	{"unseen-batch", measure_unseen_batches, .must = 3, .goal = 10, {&fft}},
	{"map-unseen", measure_unseen_maps, .must = 300, .goal = 1500, {&two_inputs}},
	{"neighbour-p99", measure_neighbour_p99, .must = 1, .goal = 10, {&small_scan}},
	{"neighbour-worst", measure_neighbour_worst, .must = 1, .goal = 5, {&small_scan}},
	{"neighbour-chain", measure_beside_chain, .must = 1, .goal = 5, {&huge_sort, &sort, &fft}},
	{"cancel", measure_cancel, .must = 1, .goal = 10, {&huge_sort}},
};

const size_t bench_case_count = COUNT_OF(bench_cases);
