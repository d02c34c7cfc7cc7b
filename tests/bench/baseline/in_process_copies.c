/* Baselines that upload, compute and download in turn on one stream. */
#include "tests/bench/alloc.h"
#include "tests/bench/baseline/cufft_check.h"
#include "tests/bench/baseline/in_process.h"
#include "tests/bench/baseline/kernels.h"
#include "tests/bench/crowd.h"

struct device_job {
	const struct work *work;
	cudaStream_t stream;
	cudaEvent_t events[4]; /* around the three phases, or NULL */
	void *host_in;
	void *host_indices;
	void *in;
	void *indices;
	void *out;
	void *scratch;
	size_t scratch_bytes;
	cufftHandle plan;
};

/* A scan or sort that has no scratch yet only sets scratch_bytes. */
static void device_job_launch(struct device_job *job)
{
	uint32_t count = (uint32_t)job->work->count;

	switch (job->work->spec.kind) {
	case WORK_SCAN:
		cuda_check(kernel_scan(job->scratch, &job->scratch_bytes, job->in, job->out, count,
				       job->stream),
			   "scan");
		break;
	case WORK_SORT:
		cuda_check(kernel_sort(job->scratch, &job->scratch_bytes, job->in, job->out, count,
				       job->stream),
			   "sort");
		break;
	case WORK_SORT_U32:
		cuda_check(kernel_sort_u32(job->scratch, &job->scratch_bytes, job->in, job->out,
					   count, job->stream),
			   "sort");
		break;
	case WORK_GATHER:
		cuda_check(kernel_gather(job->in, job->indices, job->out, count, job->stream),
			   "gather");
		break;
	case WORK_FFT:
		cufft_check(cufftExecC2C(job->plan, job->in, job->out, CUFFT_FORWARD), "transform");
		break;
	case WORK_CHAIN:
	case WORK_MAP:
		errx(EXIT_FAILURE, "a chain or a map has a method of its own");
	}
}

static void device_job_init(struct device_job *job, const struct work *work, bool pinned)
{
	const struct work_spec *spec = &work->spec;

	*job = (struct device_job){.work = work, .stream = device_start()};
	job->host_in = pinned ? pinned_copy(work->in, work->bytes) : work->in;
	job->in = device_alloc(work->bytes);
	job->out = device_alloc(work->bytes);

	if (spec->kind == WORK_GATHER) {
		job->host_indices =
			pinned ? pinned_copy(work->indices, work->index_bytes) : work->indices;
		job->indices = device_alloc(work->index_bytes);
	} else if (spec->kind == WORK_FFT) {
		cufft_check(cufftPlan1d(&job->plan, (int)spec->length, CUFFT_C2C, (int)spec->rows),
			    "plan");
		cufft_check(cufftSetStream(job->plan, job->stream), "give the plan its stream");
	} else {
		device_job_launch(job);
		job->scratch = device_alloc(job->scratch_bytes);
	}
	/* Our stream does not wait for what planning may have queued on the default one. */
	cuda_check(cudaDeviceSynchronize(), "finish preparing");
}

static void device_job_mark(const struct device_job *job, size_t event)
{
	if (job->events[event])
		cuda_check(cudaEventRecord(job->events[event], job->stream), "record an event");
}

static struct sample device_job_run(void *context, void *result)
{
	struct device_job *job = context;
	const struct work *work = job->work;
	uint64_t start_ns = now_ns();

	device_job_mark(job, 0);
	upload(job->in, job->host_in, work->bytes, job->stream);
	if (job->indices)
		upload(job->indices, job->host_indices, work->index_bytes, job->stream);
	device_job_mark(job, 1);
	device_job_launch(job);
	device_job_mark(job, 2);
	download(result, job->out, work->bytes, job->stream);
	device_job_mark(job, 3);
	stream_wait(job->stream);
	return (struct sample){.wall_ns = now_ns() - start_ns};
}

static uint64_t device_job_median_ns(struct device_job *job, void *results)
{
	struct runner runner = {BASELINE_NAME, device_job_run, job, .results = results};
	return sample_steady_state(job->work, &runner).wall_ns;
}

uint64_t copies_ns(const struct work *work)
{
	struct device_job job;
	device_job_init(&job, work, true);
	return device_job_median_ns(&job, pinned_alloc(sample_results_bytes(work)));
}

uint64_t copies_with_events_ns(const struct work *work)
{
	struct device_job job;
	device_job_init(&job, work, true);
	for (size_t i = 0; i < COUNT_OF(job.events); i++)
		cuda_check(cudaEventCreate(&job.events[i]), "make an event");
	return device_job_median_ns(&job, pinned_alloc(sample_results_bytes(work)));
}

uint64_t copies_pageable_ns(const struct work *work)
{
	AUTO_FREE void *results = alloc_or_exit(sample_results_bytes(work));
	struct device_job job;
	device_job_init(&job, work, false);
	return device_job_median_ns(&job, results);
}

static void crowd_member_work(struct member *member, const void *context)
{
	const struct work *work = context;
	struct device_job job;
	device_job_init(&job, work, true);
	void *result = pinned_alloc(work->bytes);

	member_await_start(member);
	for (; !member->stopped; member->jobs++) {
		work_spoil(work, result);
		device_job_run(&job, result);
		work_check(work, result, BASELINE_NAME);
	}
}

uint64_t crowd_ns(const struct work *work)
{
	return crowd_measure(crowd_member_work, work, false).typical.wall_ns;
}
