/* Times the first job at each of many FFT lengths, batch counts or expressions. The jobs run back
 * to back, each into a result of its own, and are checked afterwards. */
#include <err.h>
#include <string.h>

#include "tests/bench/alloc.h"
#include "tests/bench/baseline.h"
#include "tests/bench/client.h"
#include "tests/bench/private_daemon.h"
#include "tests/bench/scratch.h"
#include "tests/bench/unseen.h"
#include "tests/bench/unseen_maps.h"

static struct comparison first_jobs_compare(struct sample samples[UNSEEN_JOBS],
					    uint64_t mean_baseline_ns)
{
	struct comparison comparison = {sample_mean(samples, UNSEEN_JOBS),
					.baseline_ns = mean_baseline_ns};
	int general = 0;
	for (size_t i = 0; i < UNSEEN_JOBS; i++)
		general += samples[i].general_fft;

	struct sample median = sample_median(samples, UNSEEN_JOBS);
	char paths[48] = "";
	if (general)
		snprintf(paths, sizeof paths, "; %d by the general path", general);
	snprintf(comparison.note, sizeof comparison.note,
		 "  mean of %d; median %.1f, worst %.1f%s\n", UNSEEN_JOBS, to_us(median.wall_ns),
		 to_us(samples[UNSEEN_JOBS - 1].wall_ns), paths);
	return comparison;
}

/* Takes a job's input and output from the start of `room`. */
static struct griddle_job job_place(const struct work *work, char **room)
{
	char *in = *room, *out = in + work->bytes;
	*room = out + work->bytes;
	work_spoil(work, out);
	return job_of_work(work, memcpy(in, work->in, work->bytes), out);
}

static void lengths_run(struct griddle_conn *conn, const struct work *known,
			const struct work works[UNSEEN_JOBS],
			struct sample ret_samples[UNSEEN_JOBS])
{
	uint64_t bytes = known->bytes;
	for (size_t i = 0; i < UNSEEN_JOBS; i++)
		bytes += works[i].bytes;
	char *room = shared_alloc(conn, 2 * bytes);

	struct griddle_job warm_up = job_place(known, &room);
	struct griddle_job jobs[UNSEEN_JOBS];
	for (size_t i = 0; i < UNSEEN_JOBS; i++)
		jobs[i] = job_place(&works[i], &room);

	warm_up.flags |= GRIDDLE_WAIT_FOR_PLAN;
	job_run_checked(conn, &warm_up, known);
	for (size_t i = 0; i < UNSEEN_JOBS; i++)
		ret_samples[i] = job_run(conn, &jobs[i]);
	for (size_t i = 0; i < UNSEEN_JOBS; i++)
		work_check(&works[i], jobs[i].out.data, "Griddle");
}

struct comparison measure_unseen_lengths(const struct bench *bench, const struct work *work)
{
	AUTO_FREE uint64_t *lengths = unseen_lengths(work->seed).values;
	struct work works[UNSEEN_JOBS];
	for (size_t i = 0; i < UNSEEN_JOBS; i++)
		work_init(&works[i], (struct work_spec){WORK_FFT, work->spec.rows, lengths[i]},
			  work->seed);

	struct private_daemon daemon;
	struct sample samples[UNSEEN_JOBS];
	private_daemon_start_uncached(&daemon, bench);
	lengths_run(daemon.conn, work, works, samples);
	private_daemon_stop(&daemon);
	for (size_t i = 0; i < UNSEEN_JOBS; i++)
		work_done(&works[i]);

	struct path empty_cache = scratch_new_folder(&bench->scratch);
	if (setenv("CUDA_CACHE_PATH", empty_cache.text, true) < 0)
		err(EXIT_FAILURE, "cannot set the environment");
	return first_jobs_compare(samples, baseline_ns(bench, "lengths", work));
}

/* Transforms the first rows of `in`, which holds the work's input, into the start of `out`. */
static struct sample batch_run(struct griddle_conn *conn, const struct work *work, uint64_t rows,
			       struct griddle_operand in, struct griddle_operand out,
			       uint64_t flags)
{
	struct work batch = work_rows(work, 0, rows);
	struct griddle_job job = job_of_work(&batch, NULL, NULL);

	job.flags = flags;
	job.in.array = in.array;
	job.out.array = out.array;
	return job_run(conn, &job);
}

static void batch_check(struct griddle_conn *conn, const struct work *work, uint64_t rows,
			struct griddle_operand out)
{
	struct work batch = work_rows(work, 0, rows);
	AUTO_FREE void *result = alloc_or_exit(batch.bytes);

	work_spoil(&batch, result);
	resident_read(conn, out, result);
	work_check(&batch, result, "Griddle");
}

static void batches_run(struct griddle_conn *conn, const struct work *work,
			struct sample ret_samples[UNSEEN_JOBS])
{
	uint64_t rows[BATCH_WARM_UPS + UNSEEN_JOBS];
	unseen_batch_counts(work->seed, work->spec.rows, rows);

	/* New arrays hold zeros, which are no row's answer. */
	struct griddle_operand outs[COUNT_OF(rows)];
	for (size_t i = 0; i < COUNT_OF(rows); i++)
		outs[i] = resident_new(conn, GRIDDLE_COMPLEX64, rows[i] * work->spec.length);
	struct griddle_operand in = resident_copy(conn, GRIDDLE_COMPLEX64, work->count, work->in);

	for (size_t i = 0; i < BATCH_WARM_UPS; i++)
		batch_run(conn, work, rows[i], in, outs[i], GRIDDLE_WAIT_FOR_PLAN);
	for (size_t i = BATCH_WARM_UPS; i < COUNT_OF(rows); i++)
		ret_samples[i - BATCH_WARM_UPS] = batch_run(conn, work, rows[i], in, outs[i], 0);
	for (size_t i = 0; i < COUNT_OF(rows); i++)
		batch_check(conn, work, rows[i], outs[i]);
}

struct comparison measure_unseen_batches(const struct bench *bench, const struct work *work)
{
	struct private_daemon daemon;
	struct sample samples[UNSEEN_JOBS];
	private_daemon_start(&daemon, bench);
	batches_run(daemon.conn, work, samples);
	private_daemon_stop(&daemon);
	return first_jobs_compare(samples, baseline_ns(bench, "batches", work));
}

static void maps_run(struct griddle_conn *conn, const struct work *work,
		     struct sample ret_samples[UNSEEN_MAPS])
{
	const uint64_t count = work->spec.length;
	struct griddle_operand both = resident_copy(conn, GRIDDLE_FLOAT32, work->count, work->in);
	struct griddle_operand y = resident_range(both, count, count), outs[UNSEEN_MAPS];
	struct griddle_job job = {
		.size = sizeof job,
		.op = GRIDDLE_MAP,
		.in = resident_range(both, 0, count),
		.more_in = &y,
		.more_in_count = 1,
	};

	AUTO_FREE float *result = alloc_or_exit(count * sizeof *result);
	memset(result, 0xff, count * sizeof *result);
	for (size_t i = 0; i < UNSEEN_MAPS; i++)
		outs[i] = resident_copy(conn, GRIDDLE_FLOAT32, count, result);

	for (size_t i = 0; i < UNSEEN_MAPS; i++) {
		struct map_text expression = unseen_map_text(work, i, "");
		job.expression = expression.text;
		job.out = outs[i];
		ret_samples[i] = job_run(conn, &job);
	}
	for (size_t i = 0; i < UNSEEN_MAPS; i++) {
		resident_read(conn, outs[i], result);
		unseen_map_check(work, i, result, "Griddle");
	}
}

struct comparison measure_unseen_maps(const struct bench *bench, const struct work *work)
{
	struct private_daemon daemon;
	struct sample samples[UNSEEN_MAPS];
	private_daemon_start(&daemon, bench);
	maps_run(daemon.conn, work, samples);
	private_daemon_stop(&daemon);

	/* NVRTC then neither reads a disk cache nor spends time in filling one. */
	if (setenv("CUDA_CACHE_DISABLE", "1", true) < 0)
		err(EXIT_FAILURE, "cannot set the environment");
	return first_jobs_compare(samples + 1, baseline_ns(bench, "expressions", work));
}
