/* The kernel cases' rows of the table. */
#pragma once

#include "tests/bench/kernel/cases.h"

double kernel_ratio(const struct kernel_times *times);

void kernel_report_columns(const struct rig *rig);

/* A case's own row and JSON line, and a row below it. */
void kernel_report_case(const struct bench *bench, const struct kernel_case *kernel_case,
			const struct kernel_times *times);
void kernel_report_part(const struct bench *bench, const struct kernel_case *kernel_case,
			const char *name, const struct kernel_times *times);

/* A sweep has a line for each size, with its parts side by side. */
void kernel_report_sweep_columns(const struct bench *bench, const struct kernel_spec *parts,
				 size_t count);
void kernel_report_sweep_size(const struct bench *bench, unsigned log2_count,
			      const struct kernel_times *times, size_t count);
