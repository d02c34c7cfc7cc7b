/* Times single jobs from host memory to host memory, through libgriddle and in a CUDA process. */
#include "tests/bench/alloc.h"
#include "tests/bench/baseline.h"
#include "tests/bench/client.h"
#include "tests/bench/private_daemon.h"

/* Each takes a new daemon. */
#define FIRST_JOB_SAMPLES 7
#define COPY_THREADS 8

struct host_job {
	struct griddle_conn *conn;
	struct griddle_job job;
};

static struct griddle_job shared_job(struct griddle_conn *conn, const struct work *work,
				     uint64_t out_bytes)
{
	void *in = shared_copy(conn, work->in, work->bytes);
	struct griddle_job job = job_of_work(work, in, shared_alloc(conn, out_bytes));
	if (work->indices)
		job.indices = (struct griddle_operand){
			.data = shared_copy(conn, work->indices, work->index_bytes),
			.dtype = GRIDDLE_INT32,
			.count = work->count,
		};
	return job;
}

static struct sample host_job_run(void *context, void *out)
{
	struct host_job *host = context;
	host->job.out.data = out;
	return job_run(host->conn, &host->job);
}

/* The job's output has room for sample_results_bytes. */
static struct sample job_median(const struct bench *bench, struct griddle_conn *conn,
				struct griddle_job job, const struct work *work)
{
	if (job.op == GRIDDLE_FFT) {
		struct griddle_job planning = job;
		planning.flags |= GRIDDLE_WAIT_FOR_PLAN;
		job_run_checked(conn, &planning, work);
	}

	struct runner runner = {
		.name = "Griddle",
		.run = host_job_run,
		.context = &(struct host_job){conn, job},
		.results = (void *)job.out.data,
		.brief = bench->cpu,
	};
	return sample_steady_state(work, &runner);
}

static struct comparison shared_compare(const struct bench *bench, const struct work *work,
					const char *baseline_method)
{
	struct private_daemon daemon;
	private_daemon_start(&daemon, bench);
	struct griddle_job job = shared_job(daemon.conn, work, sample_results_bytes(work));
	struct sample median = job_median(bench, daemon.conn, job, work);
	private_daemon_stop(&daemon);
	return (struct comparison){median,
				   .baseline_ns = baseline_ns(bench, baseline_method, work)};
}

struct comparison measure_host(const struct bench *bench, const struct work *work)
{
	return shared_compare(bench, work, "copies");
}

struct comparison measure_small(const struct bench *bench, const struct work *work)
{
	return shared_compare(bench, work, "events");
}

struct comparison measure_malloc(const struct bench *bench, const struct work *work)
{
	struct private_daemon daemon;
	private_daemon_start(&daemon, bench);
	struct griddle_conn *conn = private_daemon_connect(&daemon, COPY_THREADS);
	void *results = alloc_or_exit(sample_results_bytes(work));
	struct sample median = job_median(bench, conn, job_of_work(work, work->in, results), work);
	free(results);
	griddle_close(conn);
	private_daemon_stop(&daemon);
	return (struct comparison){median, .baseline_ns = baseline_ns(bench, "pageable", work)};
}

static struct sample first_job_sample(const struct bench *bench, const struct work *work)
{
	struct private_daemon daemon;
	private_daemon_start(&daemon, bench);
	struct griddle_job job = shared_job(daemon.conn, work, work->bytes);
	struct sample sample = job_run_checked(daemon.conn, &job, work);
	private_daemon_stop(&daemon);
	return sample;
}

struct comparison measure_first_job(const struct bench *bench, const struct work *work)
{
	struct sample samples[FIRST_JOB_SAMPLES];
	size_t count = bench->cpu ? 1 : COUNT_OF(samples);
	for (size_t i = 0; i < count; i++)
		samples[i] = first_job_sample(bench, work);

	struct sample median = sample_median(samples, count);
	return (struct comparison){median, .baseline_ns = baseline_ns(bench, "copies", work)};
}
