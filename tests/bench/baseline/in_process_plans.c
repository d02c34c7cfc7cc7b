/* Baselines that must plan an FFT before they can run it. cuFFT is warm from other plans, memory
 * and a work area are ready, and no plan is destroyed on the clock. */
#include "tests/bench/baseline/cufft_check.h"
#include "tests/bench/baseline/in_process.h"
#include "tests/bench/unseen.h"

#define WORK_AREA_BYTES (64 * MIB)

struct planner {
	cudaStream_t stream;
	void *work_area;
};

static struct planner planner_start(void)
{
	struct planner planner = {.stream = device_start()};
	planner.work_area = device_alloc(WORK_AREA_BYTES);
	return planner;
}

static cufftHandle plan_make(const struct planner *planner, const struct work_spec *spec)
{
	cufftHandle plan;
	size_t work_bytes;

	cufft_check(cufftCreate(&plan), "begin a plan");
	cufft_check(cufftSetAutoAllocation(plan, false), "keep the plan from allocating");
	cufft_check(
		cufftMakePlan1d(plan, (int)spec->length, CUFFT_C2C, (int)spec->rows, &work_bytes),
		"plan");
	if (work_bytes > WORK_AREA_BYTES)
		errx(EXIT_FAILURE, "a plan needs a work area of %zu bytes", work_bytes);
	cufft_check(cufftSetWorkArea(plan, planner->work_area), "give the plan its work area");
	cufft_check(cufftSetStream(plan, planner->stream), "give the plan its stream");
	return plan;
}

/* From pinned memory to pinned memory. The upload overlaps the planning. */
static uint64_t length_ns(const struct planner *planner, const struct work *work)
{
	void *host_in = pinned_copy(work->in, work->bytes);
	void *result = pinned_alloc(work->bytes);
	void *items = device_alloc(work->bytes);
	work_spoil(work, result);

	uint64_t start_ns = now_ns();
	upload(items, host_in, work->bytes, planner->stream);
	cufftHandle plan = plan_make(planner, &work->spec);
	cufft_check(cufftExecC2C(plan, items, items, CUFFT_FORWARD), "transform");
	download(result, items, work->bytes, planner->stream);
	stream_wait(planner->stream);
	uint64_t elapsed_ns = now_ns() - start_ns;

	work_check(work, result, BASELINE_NAME);
	return elapsed_ns;
}

uint64_t lengths_ns(const struct work *work)
{
	AUTO_FREE uint64_t *lengths = unseen_lengths(work->seed).values;
	struct planner planner = planner_start();
	uint64_t sum_ns = 0;

	length_ns(&planner, work);
	for (size_t i = 0; i < UNSEEN_JOBS; i++) {
		struct work unseen;
		work_init(&unseen, (struct work_spec){WORK_FFT, work->spec.rows, lengths[i]},
			  work->seed);
		sum_ns += length_ns(&planner, &unseen);
		work_done(&unseen);
	}
	return sum_ns / UNSEEN_JOBS;
}

uint64_t batches_ns(const struct work *work)
{
	uint64_t rows[BATCH_WARM_UPS + UNSEEN_JOBS];
	unseen_batch_counts(work->seed, work->spec.rows, rows);

	struct planner planner = planner_start();
	void *in = device_copy(work->in, work->bytes);
	struct work batches[COUNT_OF(rows)];
	void *outs[COUNT_OF(rows)];
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		batches[i] = work_rows(work, 0, rows[i]);
		outs[i] = device_alloc(batches[i].bytes);
		device_spoil(&batches[i], outs[i]);
	}

	uint64_t start_ns = 0;
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		if (i == BATCH_WARM_UPS)
			start_ns = now_ns();
		cufftHandle plan = plan_make(&planner, &batches[i].spec);
		cufft_check(cufftExecC2C(plan, in, outs[i], CUFFT_FORWARD), "transform");
		stream_wait(planner.stream);
	}
	uint64_t elapsed_ns = now_ns() - start_ns;

	for (size_t i = 0; i < COUNT_OF(rows); i++)
		device_check(&batches[i], outs[i]);
	return elapsed_ns / UNSEEN_JOBS;
}
