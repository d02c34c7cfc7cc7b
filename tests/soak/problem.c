/* Chooses a problem's operation and size, and judges answers to it. */
#include "tests/soak/problem.h"

#include "tests/soak/chance.h"

/* With items of 8 bytes, past the 8 MiB from which the daemon cuts a job. */
#define LARGE_COUNT 1100000

static void (*const posers[])(struct problem *problem, uint64_t count) = {
	[GRIDDLE_COPY] = pose_copy,
	[GRIDDLE_SCAN] = pose_scan,
	[GRIDDLE_SORT] = pose_sort,
	[GRIDDLE_ARGSORT] = pose_sort,
	[GRIDDLE_GATHER] = pose_gather,
	[GRIDDLE_FFT] = pose_transform,
	[GRIDDLE_IFFT] = pose_transform,
	[GRIDDLE_RFFT] = pose_transform,
	[GRIDDLE_IRFFT] = pose_transform,
	[GRIDDLE_SEARCHSORTED] = pose_searchsorted,
	[GRIDDLE_INTERVAL_GATHER] = pose_interval,
	[GRIDDLE_INTERVAL_EXPAND] = pose_interval,
	[GRIDDLE_INTERVAL_SCATTER] = pose_interval,
	[GRIDDLE_INTERVAL_MOVE] = pose_interval,
	[GRIDDLE_SPECTRUM] = pose_spectrum,
	[GRIDDLE_NONZERO] = pose_selection,
	[GRIDDLE_MAP] = pose_map,
	[GRIDDLE_REDUCE] = pose_reduce,
	[GRIDDLE_SELECT] = pose_selection,
	[GRIDDLE_SCATTER] = pose_scatter,
	[GRIDDLE_HISTOGRAM] = pose_histogram,
	[GRIDDLE_TOP] = pose_top,
	[GRIDDLE_QUANTILE] = pose_quantile,
	[GRIDDLE_GROUP] = pose_group,
};

static uint32_t choose_op(enum problem_size size)
{
	static const uint32_t in_pieces[] = {GRIDDLE_SCAN, GRIDDLE_SCAN, GRIDDLE_FFT, GRIDDLE_RFFT,
					     GRIDDLE_SPECTRUM};
	if (size == SIZE_LARGE)
		return CHANCE_AMONG(in_pieces);
	return chance_one_in(5) ? GRIDDLE_SCAN : GRIDDLE_COPY + chance_below(COUNT_OF(posers) - 1);
}

static uint64_t choose_count(enum problem_size size)
{
	if (size == SIZE_LARGE)
		return LARGE_COUNT + chance_below(LARGE_COUNT / 8);
	if (size == SIZE_MEDIUM)
		return 4096 + chance_below(40000);
	return chance_below(chance_one_in(20) ? 2000 : 200);
}

void problem_init(struct problem *problem, enum problem_size size)
{
	*problem = (struct problem){.size = size,
				    .job = {.size = sizeof problem->job, .op = choose_op(size)}};
	posers[problem->job.op](problem, choose_count(size));
}

void problem_done(struct problem *problem)
{
	while (problem->block_count)
		free(problem->blocks[--problem->block_count]);
}

void *problem_alloc(struct problem *problem, uint64_t count, size_t item_bytes)
{
	void *block = calloc(max_u64(count, 1), item_bytes);
	CHECK(block && problem->block_count < PROBLEM_MAX_BLOCKS);
	return problem->blocks[problem->block_count++] = block;
}

uint64_t operand_count(const struct griddle_operand *operand)
{
	return operand->shape ? operand->shape[0] * operand->shape[1] : operand->count;
}

uint64_t operand_bytes(const struct griddle_operand *operand)
{
	return operand_count(operand) * griddle_dtype_bytes(operand->dtype);
}

static bool is_close(const struct problem *problem, const void *items)
{
	const struct griddle_operand *out = &problem->job.out;
	const double *expected = problem->expected[0];
	bool single = out->dtype == GRIDDLE_FLOAT32 || out->dtype == GRIDDLE_COMPLEX64;
	uint64_t part_count = operand_bytes(out) / (single ? sizeof(float) : sizeof(double));
	double error = 0, norm = 0;
	for (uint64_t i = 0; i < part_count; i++) {
		double part = single ? ((const float *)items)[i] : ((const double *)items)[i];
		error += (part - expected[i]) * (part - expected[i]);
		norm += expected[i] * expected[i];
	}
	return error <= problem->tolerance * problem->tolerance * norm;
}

bool problem_accepts(const struct problem *problem, unsigned output, const void *items)
{
	if (problem->tolerance > 0)
		return is_close(problem, items);
	const struct griddle_job *job = &problem->job;
	uint64_t bytes = operand_bytes(output ? &job->values_out : &job->out);
	return memcmp(items, problem->expected[output], bytes) == 0;
}
