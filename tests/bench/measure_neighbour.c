/* Times a probe, which sends one small job after another, while its neighbours do their worst. */
#include <err.h>
#include <inttypes.h>
#include <string.h>

#include "tests/bench/alloc.h"
#include "tests/bench/client.h"
#include "tests/bench/neighbours.h"

#define P99_BASELINE_NS (1000 * NS_PER_US)

#define LEAST_NS (5 * NS_PER_S)
/* The probe goes on for up to this long, until each neighbour has begun and ended a second job. */
#define MOST_NS (15 * NS_PER_S)
#define LEAST_NEIGHBOUR_JOBS 2
/* MOST_NS of jobs that take 7 us. */
#define MAX_SAMPLES ((size_t)1 << 21)

struct probe {
	struct sample *samples;
	size_t count;
	uint64_t elapsed_ns;
	uint64_t worst_ns, worst_at_ns;
	uint64_t neighbour_jobs[NEIGHBOUR_COUNT];
	uint64_t pinned_bytes; /* at the end; dropped buffers count until they are unpinned */
};

/* Returns the fewest that a neighbour has completed. */
static uint64_t neighbour_jobs_count(struct probe *probe, const struct team *neighbours)
{
	uint64_t fewest = UINT64_MAX;
	for (size_t i = 0; i < NEIGHBOUR_COUNT; i++) {
		probe->neighbour_jobs[i] = neighbours->members[i].jobs;
		fewest = min_u64(fewest, probe->neighbour_jobs[i]);
	}
	return fewest;
}

static void probe_run(struct probe *probe, struct griddle_conn *conn, const struct work *work,
		      const struct team *neighbours, uint64_t least_ns)
{
	struct griddle_job job = job_warmed_up(conn, work);
	uint64_t start_ns = now_ns();
	while (probe->count < MAX_SAMPLES && probe->elapsed_ns < MOST_NS) {
		struct sample sample = job_run_checked(conn, &job, work);
		if (probe->count == 0)
			team_start(neighbours);
		if (sample.wall_ns > probe->worst_ns) {
			probe->worst_ns = sample.wall_ns;
			probe->worst_at_ns = probe->elapsed_ns;
		}
		probe->samples[probe->count++] = sample;
		probe->elapsed_ns = now_ns() - start_ns;

		uint64_t fewest = neighbour_jobs_count(probe, neighbours);
		if (probe->elapsed_ns >= least_ns && fewest >= LEAST_NEIGHBOUR_JOBS)
			break;
	}
}

static uint64_t pinned_bytes_fetch(struct griddle_conn *conn)
{
	struct griddle_status *status;
	struct griddle_error error;
	uint64_t bytes;

	if (griddle_status_fetch(conn, &status, &error) < 0)
		errx(EXIT_FAILURE, "cannot fetch the status: %s", error.message);
	if (griddle_status_number(status, "pinned_bytes", &bytes) < 0)
		errx(EXIT_FAILURE, "the status lacks pinned_bytes");
	griddle_status_free(status);
	return bytes;
}

static void probe_sum_up(const struct probe *probe, struct probe_report *ret_report)
{
	const uint64_t *jobs = probe->neighbour_jobs;
	struct sample median = sample_median(probe->samples, probe->count);
	struct sample p99 = probe->samples[probe->count * 99 / 100];
	struct sample worst = probe->samples[probe->count - 1];

	*ret_report = (struct probe_report){.taken = true, .p99 = p99, .worst = worst};
	for (size_t i = 0; i < NEIGHBOUR_COUNT; i++)
		ret_report->starved |= jobs[i] == 0;
	snprintf(ret_report->note, sizeof ret_report->note,
		 "  %zu jobs in %.2f s: median %.1f, p99 %.1f, p99.9 %.1f, worst %.1f\n"
		 "  the worst began at %.3f s, with queue %.1f and total %.1f\n"
		 "  neighbours completed %" PRIu64 " sorts, %" PRIu64 " attaches, %" PRIu64
		 " FFTs; %" PRIu64 " MiB still pinned\n",
		 probe->count, (double)probe->elapsed_ns / (double)NS_PER_S, to_us(median.wall_ns),
		 to_us(p99.wall_ns), to_us(probe->samples[probe->count * 999 / 1000].wall_ns),
		 to_us(worst.wall_ns), (double)probe->worst_at_ns / (double)NS_PER_S,
		 to_us(worst.queue_ns), to_us(worst.total_ns), jobs[NEIGHBOUR_SORTING],
		 jobs[NEIGHBOUR_ATTACHING], jobs[NEIGHBOUR_PLANNING], probe->pinned_bytes / MIB);
}

static void probe_measure(const struct bench *bench, const struct work *work)
{
	struct private_daemon daemon;
	private_daemon_start_uncached(&daemon, bench);
	struct team neighbours = neighbours_gather(bench, &daemon);

	struct probe probe = {.samples = alloc_or_exit(MAX_SAMPLES * sizeof *probe.samples)};
	probe_run(&probe, daemon.conn, work, &neighbours, bench->cpu ? 0 : LEAST_NS);
	probe.pinned_bytes = pinned_bytes_fetch(daemon.conn);
	team_stop(&neighbours);
	private_daemon_stop(&daemon);

	probe_sum_up(&probe, bench->probe);
	free(probe.samples);
}

/* The case that comes first takes the measurement, and prints its details. */
static struct comparison probe_compare(const struct bench *bench, const struct work *work,
				       const struct sample *figure, uint64_t fixed_ns)
{
	struct comparison comparison = {.baseline_ns = bench->cpu ? 0 : fixed_ns};
	if (!bench->probe->taken) {
		probe_measure(bench, work);
		memcpy(comparison.note, bench->probe->note, sizeof comparison.note);
	}
	comparison.griddle = *figure;
	comparison.starved = bench->probe->starved;
	return comparison;
}

struct comparison measure_neighbour_p99(const struct bench *bench, const struct work *work)
{
	return probe_compare(bench, work, &bench->probe->p99, P99_BASELINE_NS);
}

struct comparison measure_neighbour_worst(const struct bench *bench, const struct work *work)
{
	return probe_compare(bench, work, &bench->probe->worst, WORST_BASELINE_NS);
}
