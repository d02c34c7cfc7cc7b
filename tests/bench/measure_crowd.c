/* Times many clients that each send small scans of their own, one or many at a time. */
#include <err.h>
#include <inttypes.h>

#include "tests/bench/baseline.h"
#include "tests/bench/client.h"
#include "tests/bench/crowd.h"
#include "tests/bench/private_daemon.h"

#define PIPELINE_DEPTH 64
/* A client's typical job is the median of its last few. */
#define KEPT_SAMPLES 1024

struct crowd {
	const struct private_daemon *daemon;
	const struct work *work;
	uint64_t depth;
};

/* Each job in flight has a row of its own, whose number is its tag. */
struct client {
	struct member *member;
	struct griddle_conn *conn;
	struct work rows;
	char *in, *out;
	struct sample samples[KEPT_SAMPLES];
};

static void client_count(struct client *client, struct sample sample)
{
	client->samples[client->member->jobs++ % KEPT_SAMPLES] = sample;
}

static void client_run_singly(struct client *client)
{
	struct griddle_job job = job_of_work(&client->rows, client->in, client->out);
	while (!client->member->stopped)
		client_count(client, job_run_checked(client->conn, &job, &client->rows));
}

static void row_submit(const struct client *client, uint64_t index)
{
	struct work row = work_rows(&client->rows, index, 1);
	uint64_t offset = index * row.bytes;
	struct griddle_job job = job_of_work(&row, client->in + offset, client->out + offset);

	job.tag = index;
	job.flags |= GRIDDLE_MORE;
	work_spoil(&row, client->out + offset);
	if (!job_submit(client->conn, &job))
		errx(EXIT_FAILURE, "the daemon does not take %d jobs at once", PIPELINE_DEPTH);
}

static uint64_t row_collect(struct client *client)
{
	struct sample sample;
	uint64_t index = job_collect(client->conn, &sample);
	struct work row = work_rows(&client->rows, index, 1);

	work_check(&row, client->out + index * row.bytes, "Griddle");
	client_count(client, sample);
	return index;
}

static void client_run_pipelined(struct client *client)
{
	for (uint64_t i = 0; i < client->rows.spec.rows; i++)
		row_submit(client, i);
	while (!client->member->stopped)
		row_submit(client, row_collect(client));
	for (uint64_t i = 0; i < client->rows.spec.rows; i++)
		row_collect(client);
}

static void client_work(struct member *member, const void *context)
{
	const struct crowd *crowd = context;
	struct work_spec spec = {WORK_SCAN, crowd->depth, crowd->work->spec.length};
	struct client client = {member, .conn = private_daemon_connect(crowd->daemon, 0)};

	work_init(&client.rows, spec, crowd->work->seed + member->index);
	client.in = shared_copy(client.conn, client.rows.in, client.rows.bytes);
	client.out = shared_alloc(client.conn, client.rows.bytes);

	member_await_start(member);
	if (crowd->depth == 1)
		client_run_singly(&client);
	else
		client_run_pipelined(&client);
	member->typical = sample_median(client.samples, min_u64(member->jobs, KEPT_SAMPLES));
	work_done(&client.rows);
	griddle_close(client.conn);
}

static struct comparison crowd_compare(const struct bench *bench, const struct work *work,
				       uint64_t depth, const char *baseline_method)
{
	struct private_daemon daemon;
	private_daemon_start(&daemon, bench);
	struct crowd crowd = {&daemon, work, depth};
	struct crowd_report report = crowd_measure(client_work, &crowd, bench->cpu);
	private_daemon_stop(&daemon);

	struct comparison comparison = {
		.griddle = report.typical,
		.baseline_ns = baseline_ns(bench, baseline_method, work),
	};
	snprintf(comparison.note, sizeof comparison.note,
		 "  time over all jobs; each of %d clients completed %" PRIu64 " to %" PRIu64 "\n",
		 CROWD_PROCESSES, report.fewest_jobs, report.most_jobs);
	return comparison;
}

struct comparison measure_crowd(const struct bench *bench, const struct work *work)
{
	return crowd_compare(bench, work, 1, "crowd");
}

struct comparison measure_crowd_pipelined(const struct bench *bench, const struct work *work)
{
	return crowd_compare(bench, work, PIPELINE_DEPTH, "rows");
}
