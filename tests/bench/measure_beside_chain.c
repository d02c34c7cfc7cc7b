/* Times one small scan after another while a second client's long chain runs. */
#include "tests/bench/client.h"
#include "tests/bench/private_daemon.h"

#define BRIEF_CHAIN_STEPS 8

static const struct work_spec probe_spec = {WORK_SCAN, .rows = 1, .length = 1024};

static struct comparison scans_beside(const struct bench *bench, struct griddle_conn *conn,
				      struct griddle_conn *neighbour,
				      const struct griddle_job *step)
{
	struct work probe;
	work_init(&probe, probe_spec, bench->seed);
	struct griddle_job scan = job_warmed_up(conn, &probe);

	struct comparison comparison = {.baseline_ns = bench->cpu ? 0 : WORST_BASELINE_NS};
	struct sample chain;
	size_t scans = 0;
	repeats_submit(neighbour, step, bench->cpu ? BRIEF_CHAIN_STEPS : LONG_CHAIN_STEPS);
	do {
		struct sample sample = job_run_checked(conn, &scan, &probe);
		if (sample.wall_ns > comparison.griddle.wall_ns)
			comparison.griddle = sample;
		scans++;
	} while (!job_try_collect(neighbour, &chain));
	snprintf(comparison.note, sizeof comparison.note,
		 "    the worst of %zu scans, beside a chain that took %.1f\n", scans,
		 to_us(chain.total_ns));
	work_done(&probe);
	return comparison;
}

struct comparison measure_beside_chain(const struct bench *bench, const struct work *work)
{
	struct private_daemon daemon;
	private_daemon_start(&daemon, bench);
	struct griddle_conn *neighbour = private_daemon_connect(&daemon, 0);

	void *items = shared_copy(neighbour, work->in, work->bytes);
	struct griddle_job step = job_on_resident_copy(neighbour, work, items);

	struct comparison comparison = scans_beside(bench, daemon.conn, neighbour, &step);
	resident_result_check(neighbour, &step, work, items);
	griddle_close(neighbour);
	private_daemon_stop(&daemon);
	return comparison;
}
