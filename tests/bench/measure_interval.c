/* Times a gather done the hard way: a pipelined interval job on resident arrays for each item. */
#include "tests/bench/alloc.h"
#include "tests/bench/baseline.h"
#include "tests/bench/client.h"
#include "tests/bench/private_daemon.h"

#define TIMED_ROUNDS 5
#define IN_FLIGHT 256

struct gathers {
	struct griddle_conn *conn;
	const struct work *work;
	struct griddle_operand in, segments, from, out;
};

/* Keeps as many jobs in flight as a connection takes by default. Returns the median job, with the
 * round's time per job as its wall time. */
static struct sample gathers_run(const struct gathers *gathers)
{
	uint64_t count = gathers->work->count;
	AUTO_FREE struct sample *samples = alloc_or_exit(count * sizeof *samples);
	struct griddle_job job = {
		.size = sizeof job,
		.op = GRIDDLE_INTERVAL_GATHER,
		.flags = GRIDDLE_MORE,
		.in = gathers->in,
		.segments = gathers->segments,
	};

	uint64_t start_ns = now_ns();
	for (uint64_t submitted = 0, collected = 0; collected < count; collected++) {
		for (; submitted < min_u64(count, collected + IN_FLIGHT); submitted++) {
			job.from = resident_range(gathers->from, submitted, 1);
			job.out = resident_range(gathers->out, submitted, 1);
			if (!job_submit(gathers->conn, &job))
				break;
		}
		job_collect(gathers->conn, &samples[collected]);
	}
	uint64_t elapsed_ns = now_ns() - start_ns;

	struct sample typical = sample_median(samples, count);
	typical.wall_ns = elapsed_ns / max_u64(count, 1);
	return typical;
}

static struct sample round_run(const struct gathers *gathers)
{
	AUTO_FREE void *result = alloc_or_exit(gathers->work->bytes);

	work_spoil(gathers->work, result);
	resident_write(gathers->conn, gathers->out, result);
	struct sample sample = gathers_run(gathers);
	resident_read(gathers->conn, gathers->out, result);
	work_check(gathers->work, result, "Griddle");
	return sample;
}

struct comparison measure_interval(const struct bench *bench, const struct work *work)
{
	static const int32_t one_item[] = {0, 1};
	struct private_daemon daemon;
	private_daemon_start(&daemon, bench);

	struct gathers gathers = {.conn = daemon.conn, .work = work};
	gathers.in = resident_copy(daemon.conn, GRIDDLE_UINT32, work->count, work->in);
	gathers.segments = resident_copy(daemon.conn, GRIDDLE_INT32, COUNT_OF(one_item), one_item);
	gathers.from = resident_copy(daemon.conn, GRIDDLE_INT32, work->count, work->indices);
	gathers.out = resident_new(daemon.conn, GRIDDLE_UINT32, work->count);

	struct sample rounds[1 + TIMED_ROUNDS];
	for (size_t i = 0; i < COUNT_OF(rounds); i++)
		rounds[i] = round_run(&gathers);
	private_daemon_stop(&daemon);

	struct sample median = sample_median(rounds + 1, TIMED_ROUNDS);
	return (struct comparison){median, .baseline_ns = baseline_ns(bench, "interval", work)};
}
