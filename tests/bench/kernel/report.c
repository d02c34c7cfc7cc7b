/* Prints the kernel cases' rows. */
#include "tests/bench/kernel/report.h"

#include "tests/bench/report.h"

double kernel_ratio(const struct kernel_times *times)
{
	return (double)times->baseline_ns / (double)times->griddle_ns;
}

void kernel_report_columns(const struct rig *rig)
{
	FILE *table = rig->bench->table;

	fputs("\nKernel time on resident data; wall is what Griddle's client waited.\n", table);
	if (rig->baseline)
		fprintf(table,
			"Floor is the time of the least traffic at a copy's %.0f GB/s, over "
			"griddle.\n",
			rig->copy_bytes_per_ns);
	fprintf(table, "\n%-*s %10s %10s", NAME_WIDTH, "case", "griddle", "wall");
	if (rig->baseline)
		fprintf(table, " %6s %10s %8s %6s %6s  %s", "floor", "baseline", "ratio", "must",
			"goal", "meets");
	fputc('\n', table);
}

static void row_print(FILE *table, int indent, const char *name,
		      const struct kernel_case *kernel_case, const struct kernel_times *times)
{
	fprintf(table, "%*s%-*s %10.2f %10.1f", indent, "", NAME_WIDTH - indent, name,
		to_us(times->griddle_ns), to_us(times->wall_ns));
	if (times->baseline_ns) {
		double ratio = kernel_ratio(times);
		fprintf(table, " %5.1f%% %10.2f %8.3f %6g %6g  %s",
			100 * (double)times->floor_ns / (double)times->griddle_ns,
			to_us(times->baseline_ns), ratio, kernel_case->must, kernel_case->goal,
			report_target_met(ratio, kernel_case->must, kernel_case->goal));
	}
	fputc('\n', table);
}

void kernel_report_case(const struct bench *bench, const struct kernel_case *kernel_case,
			const struct kernel_times *times)
{
	row_print(bench->table, 0, kernel_case->name, kernel_case, times);
	report_json(bench, kernel_case->name, times->griddle_ns, times->baseline_ns);
}

void kernel_report_part(const struct bench *bench, const struct kernel_case *kernel_case,
			const char *name, const struct kernel_times *times)
{
	row_print(bench->table, 2, name, kernel_case, times);
}

void kernel_report_sweep_columns(const struct bench *bench, const struct kernel_spec *parts,
				 size_t count)
{
	fprintf(bench->table, "\n%5s", "items");
	for (size_t i = 0; i < count; i++) {
		fprintf(bench->table, " |%11s", parts[i].name);
		if (!bench->cpu)
			fprintf(bench->table, " %7s %5s", "CUB", "ratio");
	}
	fputc('\n', bench->table);
}

void kernel_report_sweep_size(const struct bench *bench, unsigned log2_count,
			      const struct kernel_times *times, size_t count)
{
	fprintf(bench->table, " 2^%-2u", log2_count);
	for (size_t i = 0; i < count; i++) {
		fprintf(bench->table, " |%11.1f", to_us(times[i].griddle_ns));
		if (!bench->cpu)
			fprintf(bench->table, " %7.1f %5.2f", to_us(times[i].baseline_ns),
				kernel_ratio(&times[i]));
	}
	fputc('\n', bench->table);
	fflush(bench->table);
}
