/* Prints the table and the JSON lines. */
#include "tests/bench/report.h"

#include <inttypes.h>

#include "proto/base/base.h"

static double ratio_of(const struct comparison *comparison)
{
	return (double)comparison->baseline_ns / (double)comparison->griddle.wall_ns;
}

/* The lowest ratio or, without baselines, the longest time. */
static const struct comparison *worst_of(const struct comparison *parts, size_t count)
{
	const struct comparison *worst = parts;

	for (const struct comparison *part = parts + 1; part < parts + count; part++)
		if (part->baseline_ns ? ratio_of(part) < ratio_of(worst)
				      : part->griddle.wall_ns > worst->griddle.wall_ns)
			worst = part;
	return worst;
}

const char *report_target_met(double ratio, double must, double goal)
{
	if (ratio >= goal)
		return "goal";
	return ratio >= must ? "must" : "MISSED";
}

void report_heading(const struct bench *bench)
{
	fprintf(bench->table, "Device: %s\n", bench->device_name);
	fprintf(bench->table, "Seed: %" PRIu64 "\n", bench->seed);
	for (size_t i = 0; i < bench->setting_count; i++)
		fprintf(bench->table, "Setting: %s\n", bench->settings[i]);
	fprintf(bench->table,
		"Microseconds a job, medians unless noted; ratio is baseline over griddle.\n");
}

void report_columns(const struct bench *bench)
{
	fprintf(bench->table, "\n%-*s %10s %8s %8s %8s %9s %8s %5s", NAME_WIDTH, "case", "griddle",
		"h2d", "kernel", "d2h", "total", "queue", "batch");
	if (!bench->cpu)
		fprintf(bench->table, " %10s %8s %6s %6s  %s", "baseline", "ratio", "must", "goal",
			"meets");
	fputc('\n', bench->table);
}

static void table_row(FILE *table, const char *name, const struct bench_case *bench_case,
		      const struct comparison *comparison)
{
	const struct sample *griddle = &comparison->griddle;
	double ratio = ratio_of(comparison);

	fprintf(table, "%-*s %10.2f %8.1f %8.1f %8.1f %9.1f %8.1f %5" PRIu64, NAME_WIDTH, name,
		to_us(griddle->wall_ns), to_us(griddle->h2d_ns), to_us(griddle->kernel_ns),
		to_us(griddle->d2h_ns), to_us(griddle->total_ns), to_us(griddle->queue_ns),
		griddle->batch);
	if (comparison->baseline_ns)
		fprintf(table, " %10.2f %8.2f %6g %6g  %s", to_us(comparison->baseline_ns), ratio,
			bench_case->must, bench_case->goal,
			comparison->starved
				? "STARVED"
				: report_target_met(ratio, bench_case->must, bench_case->goal));
	fprintf(table, "\n%s", comparison->note);
}

static void json_string(const char *text)
{
	putchar('"');
	for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
		if (*byte < ' ' || *byte == '"' || *byte == '\\')
			printf("\\u%04x", *byte);
		else
			putchar(*byte);
	}
	putchar('"');
}

void report_json(const struct bench *bench, const char *name, uint64_t griddle_ns,
		 uint64_t baseline_ns)
{
	if (!bench->json)
		return;

	printf("{\"case\": \"%s\", \"griddle_us\": %.3f, \"baseline_us\": ", name,
	       to_us(griddle_ns));
	if (baseline_ns)
		printf("%.3f", to_us(baseline_ns));
	else
		printf("null");
	printf(", \"gpu\": ");
	json_string(bench->device_name);
	printf("}\n");
}

void report_case(const struct bench *bench, const struct bench_case *bench_case,
		 const struct comparison *parts, size_t part_count)
{
	const struct comparison *worst = worst_of(parts, part_count);

	table_row(bench->table, bench_case->name, bench_case, worst);
	for (size_t i = 0; part_count > 1 && i < part_count; i++) {
		char name[NAME_WIDTH + 1];
		snprintf(name, sizeof name, "  %s", work_kind_name(bench_case->parts[i]->kind));
		table_row(bench->table, name, bench_case, &parts[i]);
	}
	report_json(bench, bench_case->name, worst->griddle.wall_ns, worst->baseline_ns);
}

void report_failure(const struct bench *bench, const char *name)
{
	fprintf(bench->table, "%-*s %10s\n", NAME_WIDTH, name, "FAILED");
}
