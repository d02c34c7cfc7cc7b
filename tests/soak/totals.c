/* Counts and names what a soak has done. */
#include "tests/soak/totals.h"

#include <inttypes.h>

static const char *const ops[] = {
	[GRIDDLE_COPY] = "copy",
	[GRIDDLE_SCAN] = "scan",
	[GRIDDLE_SORT] = "sort",
	[GRIDDLE_ARGSORT] = "argsort",
	[GRIDDLE_GATHER] = "gather",
	[GRIDDLE_FFT] = "fft",
	[GRIDDLE_IFFT] = "ifft",
	[GRIDDLE_RFFT] = "rfft",
	[GRIDDLE_IRFFT] = "irfft",
	[GRIDDLE_SEARCHSORTED] = "searchsorted",
	[GRIDDLE_INTERVAL_GATHER] = "interval_gather",
	[GRIDDLE_INTERVAL_EXPAND] = "interval_expand",
	[GRIDDLE_INTERVAL_SCATTER] = "interval_scatter",
	[GRIDDLE_INTERVAL_MOVE] = "interval_move",
	[GRIDDLE_SPECTRUM] = "spectrum",
	[GRIDDLE_NONZERO] = "nonzero",
	[GRIDDLE_MAP] = "map",
	[GRIDDLE_REDUCE] = "reduce",
	[GRIDDLE_SELECT] = "select",
	[GRIDDLE_SCATTER] = "scatter",
	[GRIDDLE_HISTOGRAM] = "histogram",
	[GRIDDLE_TOP] = "top",
	[GRIDDLE_QUANTILE] = "quantile",
	[GRIDDLE_GROUP] = "group",
};
static const char *const sizes[] = {"small", "medium", "large"};
static const char *const routes[] = {"ordinary", "shared", "arrays", "names", "chain", "stream"};
static const char *const verdicts[] = {"right", "refused", "cancelled", "timed_out", "wrong"};

static void print_group(const char *const *names, const _Atomic uint64_t *counters, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (names[i])
			printf("%s %" PRIu64 "\n", names[i], atomic_load(&counters[i]));
}

void totals_print(const struct totals *totals)
{
	printf("jobs %" PRIu64 "\nrequests %" PRIu64 "\n", atomic_load(&totals->checked),
	       atomic_load(&totals->requests));
	print_group(verdicts, totals->verdicts, COUNT_OF(verdicts));
	print_group(sizes, totals->sizes, COUNT_OF(sizes));
	print_group(routes, totals->routes, COUNT_OF(routes));
	print_group(ops, totals->ops, COUNT_OF(ops));
}

void totals_add(struct totals *totals, const struct task *task)
{
	const struct griddle_job *job = &task->problem.job;
	const char *fault;
	totals->verdicts[task_judge(task, &fault)]++;
	totals->ops[job->op]++;
	totals->sizes[task->problem.size]++;
	totals->routes[task->route]++;
	totals->checked++;
	if (fault)
		fprintf(stderr,
			"soak: job %" PRIu64 " %s: %s of %" PRIu64 " %s with flags %#" PRIx64
			", by the route %s; %s %s\n",
			task->number, fault, ops[job->op], operand_count(&job->in),
			griddle_dtype_name(job->in.dtype), job->flags, routes[task->route],
			task->error.code, task->error.message);
}
