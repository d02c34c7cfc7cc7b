/* What Griddle's library replaces: a warm CUDA process that uploads, computes and downloads in
 * turn on one stream. Memory is pinned, scratch and plans are made beforehand, no events are
 * recorded and the wait spins. Prints the median time of a job, in nanoseconds. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "proto/base.h"
#include "tests/bench/baseline/cuda_check.h"
#include "tests/bench/baseline/cufft_check.h"
#include "tests/bench/baseline/kernels.h"
#include "tests/bench/sample.h"

/* What it holds lasts until the process ends. */
struct device_job {
	const struct work *work;
	cudaStream_t stream;
	void *pinned_in;
	void *pinned_indices;
	void *in;
	void *indices;
	void *out;
	void *scratch;
	size_t scratch_bytes;
	cufftHandle plan;
};

static void *pinned_alloc(size_t bytes)
{
	void *memory;
	cuda_check(cudaHostAlloc(&memory, bytes, cudaHostAllocDefault), "allocate pinned memory");
	return memory;
}

static void *pinned_copy(const void *data, size_t bytes)
{
	return memcpy(pinned_alloc(bytes), data, bytes);
}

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
	case WORK_GATHER:
		cuda_check(kernel_gather(job->in, job->indices, job->out, count, job->stream),
			   "gather");
		break;
	case WORK_FFT:
		cufft_check(cufftExecC2C(job->plan, job->in, job->out, CUFFT_FORWARD), "transform");
		break;
	}
}

static void device_job_init(struct device_job *job, const struct work *work)
{
	const struct work_spec *spec = &work->spec;

	*job = (struct device_job){.work = work};
	cuda_check(cudaStreamCreateWithFlags(&job->stream, cudaStreamNonBlocking), "make a stream");
	job->pinned_in = pinned_copy(work->in, work->bytes);
	job->in = device_alloc(work->bytes);
	job->out = device_alloc(work->bytes);

	switch (spec->kind) {
	case WORK_SCAN:
	case WORK_SORT:
		device_job_launch(job);
		job->scratch = device_alloc(job->scratch_bytes);
		break;
	case WORK_GATHER:
		job->pinned_indices = pinned_copy(work->indices, work->index_bytes);
		job->indices = device_alloc(work->index_bytes);
		break;
	case WORK_FFT:
		cufft_check(cufftPlan1d(&job->plan, (int)spec->length, CUFFT_C2C, (int)spec->rows),
			    "plan");
		cufft_check(cufftSetStream(job->plan, job->stream), "give the plan its stream");
		break;
	}
	/* Our stream does not wait for what planning may have queued on the default one. */
	cuda_check(cudaDeviceSynchronize(), "finish preparing");
}

static void upload(void *device, const void *host, size_t bytes, cudaStream_t stream)
{
	cuda_check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream), "upload");
}

static struct sample device_job_run(void *context, void *result)
{
	struct device_job *job = context;
	const struct work *work = job->work;
	uint64_t start_ns = now_ns();

	upload(job->in, job->pinned_in, work->bytes, job->stream);
	if (job->indices)
		upload(job->indices, job->pinned_indices, work->index_bytes, job->stream);
	device_job_launch(job);
	cuda_check(
		cudaMemcpyAsync(result, job->out, work->bytes, cudaMemcpyDeviceToHost, job->stream),
		"download");
	cuda_check(cudaStreamSynchronize(job->stream), "finish the job");
	return (struct sample){.wall_ns = now_ns() - start_ns};
}

int main(int argc, char **argv)
{
	if (argc != 5)
		errx(EXIT_FAILURE, "takes JOB ROWS LENGTH SEED");

	struct work_spec spec = {
		.kind = work_kind_from_name(argv[1]),
		.rows = strtoull(argv[2], NULL, 10),
		.length = strtoull(argv[3], NULL, 10),
	};
	struct work work;
	work_init(&work, spec, strtoull(argv[4], NULL, 10));

	struct device_job job;
	cuda_check(cudaSetDeviceFlags(cudaDeviceScheduleSpin), "start CUDA");
	device_job_init(&job, &work);

	struct runner runner = {
		.name = "the in-process baseline",
		.run = device_job_run,
		.context = &job,
		.results = pinned_alloc(BURST_JOBS * work.bytes),
	};
	printf("%" PRIu64 "\n", sample_steady_state(&work, &runner).wall_ns);
	work_done(&work);
	return EXIT_SUCCESS;
}
