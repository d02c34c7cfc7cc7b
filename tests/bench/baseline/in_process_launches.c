/* Baselines for small scans that make no copies: their kernels read and write pinned memory. */
#include "tests/bench/baseline/in_process.h"
#include "tests/bench/baseline/kernels.h"

struct launches {
	cudaStream_t stream;
	uint32_t rows;
	uint32_t steps;
	const uint32_t *in;
	uint32_t *temporaries[2];
};

static struct sample launches_run(void *context, void *result)
{
	const struct launches *launches = context;
	const uint32_t *in = launches->in;
	uint64_t start_ns = now_ns();

	for (uint32_t step = 1; step <= launches->steps; step++) {
		uint32_t *out = step == launches->steps ? result : launches->temporaries[step % 2];
		cuda_check(kernel_scan_rows(in, out, launches->rows, launches->stream), "scan");
		in = out;
	}
	stream_wait(launches->stream);
	return (struct sample){.wall_ns = now_ns() - start_ns};
}

static uint64_t launches_median_ns(const struct work *work, uint32_t steps)
{
	if (work->spec.length != KERNEL_ROW_LENGTH)
		errx(EXIT_FAILURE, "the kernel scans rows of %d items only", KERNEL_ROW_LENGTH);

	struct launches launches = {device_start(), (uint32_t)work->spec.rows, .steps = steps};
	launches.in = pinned_copy(work->in, work->bytes);
	for (size_t i = 0; i < COUNT_OF(launches.temporaries); i++)
		launches.temporaries[i] = device_alloc(work->bytes);

	struct runner runner = {BASELINE_NAME, launches_run, &launches,
				.results = pinned_alloc(sample_results_bytes(work))};
	return sample_steady_state(work, &runner).wall_ns;
}

uint64_t rows_ns(const struct work *work)
{
	return launches_median_ns(work, 1) / work->spec.rows;
}

uint64_t chain_ns(const struct work *work)
{
	return launches_median_ns(work, CHAIN_STEPS);
}
