/* The kernel cases and their targets, which are for an H100 or an H200. */
#include "tests/bench/kernel/cases.h"

#include "tests/bench/kernel/report.h"

#define SWEEP_FIRST_LOG2_COUNT 10
#define CPU_LOG2_COUNT 15

// clang-format off
const struct kernel_case kernel_cases[] = {
	{"kernel-sort-u32", .must = 1.25, .goal = 2.2, .parts = {
		{"uniform u32", KERNEL_SORT_U32, RANDOM_BITS, .log2_count = 28}}},
	{"kernel-sort-f32", .must = 1.1, .goal = 2, .parts = {
		{"normal f32", KERNEL_SORT_F32, NORMAL_FLOATS, .log2_count = 28}}},
	{"kernel-sort-u64", .must = 1.5, .goal = 3.5, .parts = {
		{"uniform u64", KERNEL_SORT_U64, RANDOM_BITS, .log2_count = 27}}},
	{"kernel-sort-skewed", .must = 0.9, .goal = 1.5, .parts = {
		{"sorted", KERNEL_SORT_U32, ASCENDING, .log2_count = 28},
		{"reversed", KERNEL_SORT_U32, DESCENDING, .log2_count = 28},
		{"constant", KERNEL_SORT_U32, CONSTANT, .log2_count = 28},
		{"16 values", KERNEL_SORT_U32, SIXTEEN_VALUES, .log2_count = 28},
		{"Zipf", KERNEL_SORT_U32, ZIPF, .log2_count = 28}}},
	{"kernel-argsort", .must = 1.1, .goal = 1.8, .parts = {
		{"normal f32", KERNEL_ARGSORT, NORMAL_FLOATS, .log2_count = 27}}},
	{"kernel-argsort-wide", .must = 1.4, .goal = 2.5, .parts = {
		{"normal f64", KERNEL_ARGSORT_F64, NORMAL_DOUBLES, .log2_count = 26},
		{"uniform i64", KERNEL_ARGSORT_I64, RANDOM_BITS, .log2_count = 26}}},
	{"kernel-sort-pairs", .must = 1.0, .goal = 1.5, .parts = {
		{"u32 with f32", KERNEL_SORT_PAIRS, RANDOM_BITS, .log2_count = 26}}},
	{"kernel-scan", .must = 1.07, .goal = 1.25, .parts = {
		{"i32", KERNEL_SCAN_I32, RANDOM_BITS, .log2_count = 28},
		{"f32", KERNEL_SCAN_F32, WHOLE_FLOATS, .log2_count = 28}}},
	{"kernel-scan-any", .must = 0.6, .goal = 0.9, .parts = {
		{"reverse", KERNEL_SCAN_ANY, RANDOM_BITS, .log2_count = 28, .scan = SCAN_REVERSE},
		{"maximum", KERNEL_SCAN_ANY, RANDOM_BITS, .log2_count = 28, .scan = SCAN_MAXIMUM},
		{"initial value", KERNEL_SCAN_ANY, RANDOM_BITS, .log2_count = 28, .scan = SCAN_INITIAL},
		{"stream", KERNEL_SCAN_ANY, RANDOM_BITS, .log2_count = 28, .scan = SCAN_STREAM},
		{"rows of 8", KERNEL_SCAN_ANY, RANDOM_BITS, .log2_count = 28, .length = 8},
		{"rows of 1024", KERNEL_SCAN_ANY, RANDOM_BITS, .log2_count = 28, .length = 1024},
		{"first axis", KERNEL_SCAN_ANY, RANDOM_BITS, .log2_count = 28, .layout = FIRST_OF_TWO},
		{"middle axis", KERNEL_SCAN_ANY, RANDOM_BITS, .log2_count = 28, .layout = MIDDLE_OF_THREE}}},
	{"kernel-segscan", .must = 1.2, .goal = 1.8, .parts = {
		{"length 8", KERNEL_SEGSCAN, RANDOM_BITS, .log2_count = 28, .length = 8},
		{"length 1000", KERNEL_SEGSCAN, RANDOM_BITS, .log2_count = 28, .length = 1000},
		{"power law", KERNEL_SEGSCAN, RANDOM_BITS, .log2_count = 28, .length = POWER_LAW}}},
	{"kernel-segsort", .must = 1.0, .goal = 2, .parts = {
		{"length 8", KERNEL_SEGSORT, NORMAL_FLOATS, .log2_count = 26, .length = 8},
		{"length 1000", KERNEL_SEGSORT, NORMAL_FLOATS, .log2_count = 26, .length = 1000},
		{"power law", KERNEL_SEGSORT, NORMAL_FLOATS, .log2_count = 26, .length = POWER_LAW}}},
	{"kernel-gather", .must = 1.7, .goal = 2.5, .parts = {
		{"random indices", KERNEL_GATHER, RANDOM_BITS, .log2_count = 28}}},
	{"kernel-searchsorted", .must = 1.5, .goal = 5, .parts = {
		{"among as many", KERNEL_SEARCH, RISING_NORMAL_FLOATS, .log2_count = 26},
		{"among 1000", KERNEL_SEARCH, RISING_NORMAL_FLOATS, .log2_count = 26, .length = 1000}}},
	{"kernel-interval", .must = 0.7, .goal = 0.9, .parts = {
		{"length 64", KERNEL_INTERVAL, RANDOM_BITS, .log2_count = 28, .length = 64},
		{"length 1000", KERNEL_INTERVAL, RANDOM_BITS, .log2_count = 28, .length = 1000},
		{"power law", KERNEL_INTERVAL, RANDOM_BITS, .log2_count = 28, .length = POWER_LAW}}},
	{"kernel-fft", .must = 0.95, .goal = 1.05, .parts = {
		{"length 256", KERNEL_FFT, UNIFORM_COMPLEX, .log2_count = 27, .length = 256},
		{"length 1024", KERNEL_FFT, UNIFORM_COMPLEX, .log2_count = 27, .length = 1024},
		{"length 4096", KERNEL_FFT, UNIFORM_COMPLEX, .log2_count = 27, .length = 4096},
		{"length 1000", KERNEL_FFT, UNIFORM_COMPLEX, .log2_count = 27, .length = 1000}}},
	{"kernel-ifft", .must = 1.2, .goal = 1.9, .parts = {
		{"length 256", KERNEL_IFFT, UNIFORM_COMPLEX, .log2_count = 27, .length = 256},
		{"length 1024", KERNEL_IFFT, UNIFORM_COMPLEX, .log2_count = 27, .length = 1024},
		{"length 4096", KERNEL_IFFT, UNIFORM_COMPLEX, .log2_count = 27, .length = 4096},
		{"length 1000", KERNEL_IFFT, UNIFORM_COMPLEX, .log2_count = 27, .length = 1000}}},
	{"kernel-fftn", .must = 0.95, .goal = 1.3, .parts = {
		{"2-D", KERNEL_FFTN, UNIFORM_COMPLEX, .log2_count = 26, .layout = BOTH_OF_TWO},
		{"3-D", KERNEL_FFTN, UNIFORM_COMPLEX, .log2_count = 26, .layout = ALL_OF_THREE},
		{"first axis", KERNEL_FFTN, UNIFORM_COMPLEX, .log2_count = 26, .layout = FIRST_OF_TWO},
		{"real 2-D", KERNEL_RFFTN, UNIFORM_COMPLEX, .log2_count = 26, .layout = BOTH_OF_TWO},
		{"padded rows", KERNEL_FFTN, UNIFORM_COMPLEX, .log2_count = 26, .length = 1024, .padding = 24}}},
	{"kernel-spectrum", .must = 1.5, .goal = 4, .parts = {
		{"size 1024", KERNEL_SPECTRUM, RANDOM_BITS, .log2_count = 28, .length = 1024}}},
	{"map-simple", .must = 0.9, .goal = 1.0, .parts = {
		{"f32", KERNEL_AXPY_F32, NORMAL_FLOATS, .log2_count = 28},
		{"f64", KERNEL_AXPY_F64, NORMAL_DOUBLES, .log2_count = 28}}},
	{"map-heavy", .must = 0.35, .goal = 0.8, .parts = {
		{"haversine", KERNEL_HAVERSINE, UNIFORM_FLOATS, .log2_count = 28},
		{"polynomial", KERNEL_POLYNOMIAL, UNIFORM_FLOATS, .log2_count = 28}}},
	{"reduce", .must = 0.75, .goal = 1.05, .parts = {
		{"all", KERNEL_ROW_SUM, WHOLE_FLOATS, .log2_count = 28},
		{"rows of 1024", KERNEL_ROW_SUM, WHOLE_FLOATS, .log2_count = 28, .length = 1024},
		{"8 columns", KERNEL_COLUMN_SUM, WHOLE_FLOATS, .log2_count = 28, .length = 8},
		{"power law", KERNEL_SEGSUM, WHOLE_FLOATS, .log2_count = 28, .length = POWER_LAW}}},
	{"select", .must = 0.85, .goal = 1.2, .parts = {
		{"normal f32", KERNEL_SELECT, NORMAL_FLOATS, .log2_count = 28}}},
	{"kernel-sweep", .must = 0.9, .goal = 1, .sweeps = true, .parts = {
		{"scan i32", KERNEL_SCAN_I32, RANDOM_BITS, .log2_count = 30},
		{"scan f32", KERNEL_SCAN_F32, WHOLE_FLOATS, .log2_count = 30},
		{"sort u32", KERNEL_SORT_U32, RANDOM_BITS, .log2_count = 30},
		{"sort f32", KERNEL_SORT_F32, NORMAL_FLOATS, .log2_count = 30},
		{"sort u64", KERNEL_SORT_U64, RANDOM_BITS, .log2_count = 28},
		{"argsort f32", KERNEL_ARGSORT, NORMAL_FLOATS, .log2_count = 28}}},
};
// clang-format on

const size_t kernel_case_count = COUNT_OF(kernel_cases);

/* The parts at the sizes of this run. Returns how many there are. */
static size_t parts_get(const struct bench *bench, const struct kernel_case *kernel_case,
			struct kernel_spec ret_parts[MAX_KERNEL_PARTS])
{
	size_t count = 0;
	for (; count < MAX_KERNEL_PARTS && kernel_case->parts[count].name; count++) {
		ret_parts[count] = kernel_case->parts[count];
		if (bench->cpu)
			ret_parts[count].log2_count = CPU_LOG2_COUNT;
	}
	return count;
}

uint64_t kernel_case_host_bytes(const struct bench *bench, const struct kernel_case *kernel_case)
{
	struct kernel_spec parts[MAX_KERNEL_PARTS];
	size_t count = parts_get(bench, kernel_case, parts);
	uint64_t bytes = 0;

	for (size_t i = 0; i < count; i++)
		bytes = max_u64(bytes, kernel_spec_host_bytes(&parts[i]));
	return bytes;
}

/* By the ratio or, without baselines, by the time. Anything is worse than no times at all. */
static bool is_worse(const struct kernel_times *times, const struct kernel_times *than)
{
	if (than->baseline_ns)
		return kernel_ratio(times) < kernel_ratio(than);
	return times->griddle_ns >= than->griddle_ns;
}

static void parts_run(const struct rig *rig, const struct kernel_case *kernel_case,
		      const struct kernel_spec *parts, size_t count)
{
	struct kernel_times times[MAX_KERNEL_PARTS], worst = {0};

	for (size_t i = 0; i < count; i++) {
		times[i] = rig_measure(rig, parts[i]);
		if (is_worse(&times[i], &worst))
			worst = times[i];
	}
	kernel_report_case(rig->bench, kernel_case, &worst);
	for (size_t i = 0; count > 1 && i < count; i++)
		kernel_report_part(rig->bench, kernel_case, parts[i].name, &times[i]);
}

/* The parts that go furthest come first. */
static void sweep_run(const struct rig *rig, const struct kernel_case *kernel_case,
		      const struct kernel_spec *parts, size_t count)
{
	struct kernel_times worst = {0};
	char worst_name[32] = "";

	kernel_report_sweep_columns(rig->bench, parts, count);
	for (unsigned log2 = SWEEP_FIRST_LOG2_COUNT; log2 <= parts[0].log2_count; log2++) {
		struct kernel_times times[MAX_KERNEL_PARTS];
		size_t done = 0;
		for (; done < count && log2 <= parts[done].log2_count; done++) {
			struct kernel_spec spec = parts[done];
			spec.log2_count = log2;
			times[done] = rig_measure(rig, spec);
			if (is_worse(&times[done], &worst)) {
				worst = times[done];
				snprintf(worst_name, sizeof worst_name, "%s 2^%u", spec.name, log2);
			}
		}
		kernel_report_sweep_size(rig->bench, log2, times, done);
	}
	kernel_report_case(rig->bench, kernel_case, &worst);
	kernel_report_part(rig->bench, kernel_case, worst_name, &worst);
}

void kernel_case_run(const struct rig *rig, const struct kernel_case *kernel_case)
{
	struct kernel_spec parts[MAX_KERNEL_PARTS] = {0};
	size_t count = parts_get(rig->bench, kernel_case, parts);

	if (kernel_case->sweeps)
		sweep_run(rig, kernel_case, parts, count);
	else
		parts_run(rig, kernel_case, parts, count);
}
