/* Times jobs on shared buffers through libgriddle, and the same jobs in a CUDA process of their
 * own. The two never run at once, so each has the GPU and the CPUs to itself. */
#include <err.h>
#include <inttypes.h>
#include <string.h>

#include "proto/base.h"
#include "tests/bench/bench.h"
#include "tests/bench/private_daemon.h"

/* Each takes a new daemon. */
#define FIRST_JOB_SAMPLES 7

/* Its buffers go with the connection. */
struct shared_job {
	struct griddle_conn *conn;
	uint64_t shape[2];
	struct griddle_job job;
};

static const struct {
	enum griddle_op op;
	enum griddle_dtype dtype;
} job_of_kind[] = {
	[WORK_SCAN] = {GRIDDLE_SCAN, GRIDDLE_INT32},
	[WORK_SORT] = {GRIDDLE_SORT, GRIDDLE_FLOAT32},
	[WORK_GATHER] = {GRIDDLE_GATHER, GRIDDLE_UINT32},
	[WORK_FFT] = {GRIDDLE_FFT, GRIDDLE_COMPLEX64},
};

static void *shared_alloc(struct griddle_conn *conn, uint64_t bytes)
{
	void *data;
	struct griddle_error error;
	if (griddle_alloc(conn, bytes, &data, &error) < 0)
		errx(EXIT_FAILURE, "cannot attach a buffer: %s", error.message);
	return data;
}

static void *shared_copy(struct griddle_conn *conn, const void *data, uint64_t bytes)
{
	return memcpy(shared_alloc(conn, bytes), data, bytes);
}

static void shared_job_init(struct shared_job *shared, struct griddle_conn *conn,
			    const struct work *work)
{
	struct griddle_operand operand = {
		.dtype = job_of_kind[work->spec.kind].dtype,
		.ndim = work->spec.rows > 1 ? 2 : 1,
		.shape = work->spec.rows > 1 ? shared->shape : shared->shape + 1,
	};
	*shared = (struct shared_job){
		.conn = conn,
		.shape = {work->spec.rows, work->spec.length},
		.job = {.size = sizeof shared->job, .in = operand, .out = operand},
	};
	shared->job.op = job_of_kind[work->spec.kind].op;
	shared->job.in.data = shared_copy(conn, work->in, work->bytes);
	if (work->indices)
		shared->job.indices = (struct griddle_operand){
			.data = shared_copy(conn, work->indices, work->index_bytes),
			.dtype = GRIDDLE_INT32,
			.count = work->count,
		};
}

static struct sample shared_job_run(void *context, void *out)
{
	struct shared_job *shared = context;
	struct griddle_result result = {.size = sizeof result};
	shared->job.out.data = out;

	uint64_t start_ns = now_ns();
	int status = griddle_run(shared->conn, &shared->job, &result);
	uint64_t wall_ns = now_ns() - start_ns;

	if (status < 0)
		errx(EXIT_FAILURE, "the job failed: %s", result.error.message);
	return (struct sample){wall_ns, result.h2d_ns, result.kernel_ns, result.d2h_ns};
}

static uint64_t in_process_ns(const struct work *work)
{
	char rows[24], length[24], seed[24];
	snprintf(rows, sizeof rows, "%" PRIu64, work->spec.rows);
	snprintf(length, sizeof length, "%" PRIu64, work->spec.length);
	snprintf(seed, sizeof seed, "%" PRIu64, work->seed);

	struct path program = path_of_baseline("bench-in-process");
	const char *kind = work_kind_name(work->spec.kind);
	const char *argv[] = {program.text, kind, rows, length, seed, NULL};
	char answer[64];
	process_capture(argv, STDOUT_FILENO, answer, sizeof answer);

	uint64_t median_ns = strtoull(answer, NULL, 10);
	if (median_ns == 0)
		errx(EXIT_FAILURE, "%s printed no time: %s", program.text, answer);
	return median_ns;
}

struct comparison measure_host(const struct bench *bench, const struct work *work)
{
	struct private_daemon daemon;
	struct shared_job shared;
	private_daemon_start(&daemon, bench);
	shared_job_init(&shared, daemon.conn, work);

	struct runner runner = {
		.name = "Griddle",
		.run = shared_job_run,
		.context = &shared,
		.results = shared_alloc(daemon.conn, BURST_JOBS * work->bytes),
	};
	struct sample median = sample_steady_state(work, &runner);
	private_daemon_stop(&daemon);
	return (struct comparison){median, bench->cpu ? 0 : in_process_ns(work)};
}

static struct sample first_job_sample(const struct bench *bench, const struct work *work)
{
	struct private_daemon daemon;
	struct shared_job shared;
	private_daemon_start(&daemon, bench);
	shared_job_init(&shared, daemon.conn, work);

	void *out = shared_alloc(daemon.conn, work->bytes);
	work_spoil(work, out);
	struct sample sample = shared_job_run(&shared, out);
	work_check(work, out, "Griddle");
	private_daemon_stop(&daemon);
	return sample;
}

struct comparison measure_first_job(const struct bench *bench, const struct work *work)
{
	struct sample samples[FIRST_JOB_SAMPLES];
	for (size_t i = 0; i < COUNT_OF(samples); i++)
		samples[i] = first_job_sample(bench, work);

	struct sample median = sample_median(samples, COUNT_OF(samples));
	return (struct comparison){median, bench->cpu ? 0 : in_process_ns(work)};
}
