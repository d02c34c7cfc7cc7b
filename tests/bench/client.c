/* Builds, runs and times jobs through libgriddle. */
#include "tests/bench/client.h"

#include <err.h>

#include "tests/bench/alloc.h"
#include "tests/bench/parallel.h"

#define WARM_UP_JOBS 100

static const struct {
	enum griddle_op op;
	enum griddle_dtype dtype;
} job_of_kind[] = {
	[WORK_SCAN] = {GRIDDLE_SCAN, GRIDDLE_INT32},
	[WORK_SORT] = {GRIDDLE_SORT, GRIDDLE_FLOAT32},
	[WORK_SORT_U32] = {GRIDDLE_SORT, GRIDDLE_UINT32},
	[WORK_GATHER] = {GRIDDLE_GATHER, GRIDDLE_UINT32},
	[WORK_FFT] = {GRIDDLE_FFT, GRIDDLE_COMPLEX64},
	[WORK_CHAIN] = {GRIDDLE_SCAN, GRIDDLE_INT32},
};

void *shared_alloc(struct griddle_conn *conn, uint64_t bytes)
{
	void *data;
	struct griddle_error error;
	if (griddle_alloc(conn, bytes, &data, &error) < 0)
		errx(EXIT_FAILURE, "cannot attach a buffer: %s", error.message);
	return data;
}

void *shared_copy(struct griddle_conn *conn, const void *data, uint64_t bytes)
{
	return parallel_copy(shared_alloc(conn, bytes), data, bytes);
}

struct griddle_operand resident_new(struct griddle_conn *conn, uint32_t dtype, uint64_t count)
{
	struct griddle_operand whole = {.dtype = dtype, .count = count};
	struct griddle_error error;
	if (griddle_array_new(conn, dtype, 1, &count, &whole.array, &error) < 0)
		errx(EXIT_FAILURE, "cannot make an array: %s", error.message);
	return whole;
}

struct griddle_operand resident_copy(struct griddle_conn *conn, uint32_t dtype, uint64_t count,
				     const void *data)
{
	struct griddle_operand whole = resident_new(conn, dtype, count);
	resident_write(conn, whole, data);
	return whole;
}

struct griddle_operand resident_range(struct griddle_operand whole, uint64_t first, uint64_t count)
{
	whole.offset = first * griddle_dtype_bytes(whole.dtype);
	whole.count = count;
	return whole;
}

void resident_write(struct griddle_conn *conn, struct griddle_operand range, const void *data)
{
	struct griddle_operand host = {.data = data, .dtype = range.dtype, .count = range.count};
	struct griddle_job job = {.size = sizeof job, .op = GRIDDLE_COPY, .in = host, .out = range};
	job_run(conn, &job);
}

void resident_read(struct griddle_conn *conn, struct griddle_operand range, void *ret_data)
{
	struct griddle_operand host = {
		.data = ret_data, .dtype = range.dtype, .count = range.count};
	struct griddle_job job = {.size = sizeof job, .op = GRIDDLE_COPY, .in = range, .out = host};
	job_run(conn, &job);
}

struct griddle_job job_of_work(const struct work *work, const void *in, void *out)
{
	struct griddle_job job = {
		.size = sizeof job,
		.op = job_of_kind[work->spec.kind].op,
		.in.dtype = job_of_kind[work->spec.kind].dtype,
	};
	if (work->spec.rows > 1) {
		job.in.ndim = COUNT_OF(work->shape);
		job.in.shape = work->shape;
	} else {
		job.in.count = work->count;
	}
	job.out = job.in;
	job.in.data = in;
	job.out.data = out;
	return job;
}

struct griddle_job job_on_resident_copy(struct griddle_conn *conn, const struct work *work,
					const void *items)
{
	struct griddle_job job = job_of_work(work, NULL, NULL);
	job.in.array = resident_copy(conn, job.in.dtype, work->count, items).array;
	job.out.array = resident_new(conn, job.in.dtype, work->count).array;
	return job;
}

void resident_result_check(struct griddle_conn *conn, const struct griddle_job *job,
			   const struct work *work, void *items)
{
	struct griddle_operand out = {
		.array = job->out.array, .dtype = job->out.dtype, .count = work->count};
	resident_read(conn, out, items);
	work_check(work, items, "Griddle");
}

struct sample sample_of_result(const struct griddle_result *result, uint64_t wall_ns)
{
	if (result->error.status < 0)
		errx(EXIT_FAILURE, "the job failed: %s", result->error.message);
	return (struct sample){
		.wall_ns = wall_ns,
		.h2d_ns = result->h2d_ns,
		.kernel_ns = result->kernel_ns,
		.d2h_ns = result->d2h_ns,
		.total_ns = result->total_ns,
		.queue_ns = result->queue_ns,
		.batch = result->batch,
		.count = result->count,
		.general_fft = result->fft_path == GRIDDLE_FFT_PATH_GENERAL,
	};
}

struct sample job_run(struct griddle_conn *conn, const struct griddle_job *job)
{
	struct griddle_result result = {.size = sizeof result};
	uint64_t start_ns = now_ns();
	griddle_run(conn, job, &result);
	return sample_of_result(&result, now_ns() - start_ns);
}

struct sample job_run_checked(struct griddle_conn *conn, const struct griddle_job *job,
			      const struct work *work)
{
	work_spoil(work, (void *)job->out.data);
	struct sample sample = job_run(conn, job);
	work_check(work, job->out.data, "Griddle");
	return sample;
}

struct griddle_job job_warmed_up(struct griddle_conn *conn, const struct work *work)
{
	void *in = shared_copy(conn, work->in, work->bytes);
	struct griddle_job job = job_of_work(work, in, shared_alloc(conn, work->bytes));
	for (int i = 0; i < WARM_UP_JOBS; i++)
		job_run_checked(conn, &job, work);
	return job;
}

bool job_submit(struct griddle_conn *conn, const struct griddle_job *job)
{
	struct griddle_error error;
	int status = griddle_submit(conn, job, &error);
	if (status < 0 && status != -EAGAIN)
		errx(EXIT_FAILURE, "cannot submit a job: %s", error.message);
	return status == 0;
}

void repeats_submit(struct griddle_conn *conn, const struct griddle_job *step, uint32_t step_count)
{
	AUTO_FREE struct griddle_job *steps = alloc_or_exit(step_count * sizeof *steps);
	for (uint32_t i = 0; i < step_count; i++)
		steps[i] = *step;
	struct griddle_chain chain = {
		.size = sizeof chain, .step_count = step_count, .steps = steps};
	struct griddle_error error;
	if (griddle_submit_chain(conn, &chain, &error) < 0)
		errx(EXIT_FAILURE, "cannot submit a chain: %s", error.message);
}

static bool job_collect_within(struct griddle_conn *conn, int timeout_ms, struct sample *ret_sample,
			       uint64_t *ret_tag)
{
	struct griddle_result result = {.size = sizeof result};
	errno = -griddle_wait(conn, timeout_ms, &result);
	if (errno == EAGAIN && timeout_ms >= 0)
		return false;
	if (errno != 0)
		err(EXIT_FAILURE, "cannot collect a job");
	*ret_sample = sample_of_result(&result, result.wall_ns);
	*ret_tag = result.tag;
	return true;
}

uint64_t job_collect(struct griddle_conn *conn, struct sample *ret_sample)
{
	uint64_t tag = 0;
	job_collect_within(conn, -1, ret_sample, &tag);
	return tag;
}

bool job_try_collect(struct griddle_conn *conn, struct sample *ret_sample)
{
	uint64_t tag;
	return job_collect_within(conn, 0, ret_sample, &tag);
}
