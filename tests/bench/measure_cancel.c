/* Times how long cancelled chains go on holding the lanes for large jobs.
 *
 * Long jobs take turns, so another client's job would soon start even if cancelling did nothing.
 * The time therefore lasts until the chains have ended too. */
#include <err.h>
#include <string.h>

#include "tests/bench/client.h"
#include "tests/bench/private_daemon.h"

#define BASELINE_NS (100000 * NS_PER_US)
#define TRIALS 5

/* As many as the daemon has lanes for large jobs. */
#define CHAINS 2

/* The first trial cancels after the time of so many steps, and each later one after one more. */
#define LEAD_STEPS 8

struct client {
	struct griddle_conn *conn;
	struct griddle_job job;
};

static struct client client_new(const struct private_daemon *daemon, const struct work *work)
{
	struct griddle_conn *conn = private_daemon_connect(daemon, 0);
	return (struct client){conn, job_on_resident_copy(conn, work, work->in)};
}

static struct griddle_result result_await(struct griddle_conn *conn)
{
	struct griddle_result result = {.size = sizeof result};
	errno = -griddle_wait(conn, -1, &result);
	if (errno != 0)
		err(EXIT_FAILURE, "cannot collect a job");
	return result;
}

/* Returns whether the chain had begun, and stopped before its end. */
static bool chain_collect(struct griddle_conn *conn)
{
	struct griddle_error error = result_await(conn).error;
	if (error.status < 0 && strcmp(error.code, "cancelled") != 0)
		errx(EXIT_FAILURE, "the chain failed: %s", error.message);
	return error.flags & GRIDDLE_ERROR_UNDEFINED;
}

struct trial {
	struct sample job;
	uint64_t chains_end_ns, job_start_ns; /* both from the cancelling */
	unsigned stopped_chains;
};

static struct trial trial_run(const struct client *holders, const struct client *other,
			      uint64_t lead_ns)
{
	for (unsigned i = 0; i < CHAINS; i++)
		repeats_submit(holders[i].conn, &holders[i].job, LONG_CHAIN_STEPS);
	usleep(lead_ns / NS_PER_US);

	struct trial trial = {0};
	uint64_t cancelled_ns = now_ns();
	for (unsigned i = 0; i < CHAINS; i++)
		griddle_cancel(holders[i].conn, 0);
	job_submit(other->conn, &other->job);
	for (unsigned i = 0; i < CHAINS; i++)
		trial.stopped_chains += chain_collect(holders[i].conn);
	trial.chains_end_ns = now_ns() - cancelled_ns;

	struct griddle_result result = result_await(other->conn);
	trial.job_start_ns = result.arrived_ns + result.queue_ns - cancelled_ns;
	trial.job = sample_of_result(&result, max_u64(trial.chains_end_ns, trial.job_start_ns));
	return trial;
}

struct comparison measure_cancel(const struct bench *bench, const struct work *work)
{
	struct private_daemon daemon;
	private_daemon_start(&daemon, bench);
	struct client holders[CHAINS], other = client_new(&daemon, work);
	for (unsigned i = 0; i < CHAINS; i++)
		holders[i] = client_new(&daemon, work);
	job_run(holders[0].conn, &holders[0].job);
	uint64_t step_ns = job_run(holders[0].conn, &holders[0].job).wall_ns;

	struct trial worst = {0};
	unsigned stopped_chains = 0;
	for (unsigned i = 0; i < TRIALS; i++) {
		struct trial trial = trial_run(holders, &other, (LEAD_STEPS + i) * step_ns);
		stopped_chains += trial.stopped_chains;
		if (trial.job.wall_ns > worst.job.wall_ns)
			worst = trial;
	}
	resident_result_check(other.conn, &other.job, work, shared_alloc(other.conn, work->bytes));

	struct comparison comparison = {.griddle = worst.job,
					.baseline_ns = bench->cpu ? 0 : BASELINE_NS};
	snprintf(comparison.note, sizeof comparison.note,
		 "    the worst of %d: the chains ended after %.1f, and the job started after %.1f;"
		 " %u of %d chains stopped part way\n",
		 TRIALS, to_us(worst.chains_end_ns), to_us(worst.job_start_ns), stopped_chains,
		 TRIALS * CHAINS);
	for (unsigned i = 0; i < CHAINS; i++)
		griddle_close(holders[i].conn);
	griddle_close(other.conn);
	private_daemon_stop(&daemon);
	return comparison;
}
