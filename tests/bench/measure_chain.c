/* Times a chain of scans from a shared buffer, through two temporaries, to a shared buffer. */
#include <err.h>

#include "tests/bench/alloc.h"
#include "tests/bench/baseline.h"
#include "tests/bench/client.h"
#include "tests/bench/private_daemon.h"

struct scan_chain {
	struct griddle_conn *conn;
	struct griddle_job steps[CHAIN_STEPS];
};

static struct griddle_operand temporary_new(struct griddle_conn *conn, uint64_t count)
{
	struct griddle_operand whole = {0};
	struct griddle_error error;
	if (griddle_array_temporary(conn, GRIDDLE_INT32, 1, &count, &whole.array, &error) < 0)
		errx(EXIT_FAILURE, "cannot make a temporary: %s", error.message);
	return whole;
}

static void scan_chain_init(struct scan_chain *scans, struct griddle_conn *conn,
			    const struct work *work)
{
	struct griddle_job scan = job_of_work(work, shared_copy(conn, work->in, work->bytes), NULL);
	struct griddle_operand temporaries[] = {temporary_new(conn, work->count),
						temporary_new(conn, work->count)};

	scans->conn = conn;
	for (size_t i = 0; i < CHAIN_STEPS; i++) {
		scans->steps[i] = scan;
		if (i > 0)
			scans->steps[i].in = scans->steps[i - 1].out = temporaries[i % 2];
	}
}

static struct sample scan_chain_run(void *context, void *out)
{
	struct scan_chain *scans = context;
	struct griddle_chain chain = {
		.size = sizeof chain,
		.step_count = CHAIN_STEPS,
		.steps = scans->steps,
	};
	struct griddle_result result = {.size = sizeof result};
	scans->steps[CHAIN_STEPS - 1].out.data = out;

	uint64_t start_ns = now_ns();
	griddle_run_chain(scans->conn, &chain, &result);
	return sample_of_result(&result, now_ns() - start_ns);
}

struct comparison measure_chain(const struct bench *bench, const struct work *work)
{
	struct private_daemon daemon;
	AUTO_FREE struct scan_chain *scans = alloc_or_exit(sizeof *scans);
	private_daemon_start(&daemon, bench);
	scan_chain_init(scans, daemon.conn, work);

	struct runner runner = {
		.name = "Griddle",
		.run = scan_chain_run,
		.context = scans,
		.results = shared_alloc(daemon.conn, sample_results_bytes(work)),
		.brief = bench->cpu,
	};
	struct sample median = sample_steady_state(work, &runner);
	private_daemon_stop(&daemon);
	return (struct comparison){median, .baseline_ns = baseline_ns(bench, "chain", work)};
}
