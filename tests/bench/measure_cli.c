/* Times the CLI and a one-shot CUDA program from file to file, each as a whole process. */
#include <err.h>
#include <string.h>

#include "proto/base/base.h"
#include "tests/bench/bench.h"
#include "tests/bench/npy.h"
#include "tests/bench/private_daemon.h"

#define CLI_RUNS 41
/* Each takes most of half a second. */
#define ONE_SHOT_RUNS 7

struct files {
	const struct work *work;
	struct path in;
	struct path out;
};

/* Describes the input, and the result too: these jobs keep their dtype and shape. */
static struct npy npy_of_work(const struct work *work)
{
	const struct work_spec *spec = &work->spec;

	switch (spec->kind) {
	case WORK_SCAN:
		return (struct npy){"<i4", 1, {work->count}, work->bytes, work->in};
	case WORK_SORT:
		return (struct npy){"<f4", 1, {work->count}, work->bytes, work->in};
	case WORK_FFT:
		return (struct npy){"<c8", 2, {spec->rows, spec->length}, work->bytes, work->in};
	default:
		errx(EXIT_FAILURE, "no one-shot program does %s", work_kind_name(spec->kind));
	}
}

/* Checks the output and removes it, so that the next run has to write its own. */
static void output_consume(const struct files *files, const char *author)
{
	struct npy expected = npy_of_work(files->work);
	struct npy found = npy_read(files->out.text);

	if (strcmp(found.descr, expected.descr) != 0 ||
	    memcmp(found.shape, expected.shape, sizeof found.shape) != 0)
		errx(EXIT_FAILURE, "wrong dtype or shape from %s", author);
	work_check(files->work, found.data, author);
	free(found.data);
	if (unlink(files->out.text) < 0)
		err(EXIT_FAILURE, "cannot remove %s", files->out.text);
}

/* One run goes untimed, to fill the page cache and the driver's cache of compiled kernels. */
static uint64_t command_median_ns(const struct files *files, const char *const argv[], size_t runs)
{
	struct sample samples[1 + CLI_RUNS] = {0};
	_Static_assert(ONE_SHOT_RUNS <= CLI_RUNS, "both kinds of run share the array");

	for (size_t run = 0; run <= runs; run++) {
		samples[run].wall_ns = process_time(argv);
		output_consume(files, argv[0]);
	}
	return sample_median(samples + 1, runs).wall_ns;
}

static uint64_t timing_field(const char *json, const char *quoted_key)
{
	const char *found = strstr(json, quoted_key);
	if (!found)
		errx(EXIT_FAILURE, "griddle's timing lacks %s: %s", quoted_key, json);
	return strtoull(found + strlen(quoted_key), NULL, 10);
}

static struct sample cli_sample(const struct files *files, const char *socket, size_t runs)
{
	enum work_kind kind = files->work->spec.kind;
	struct path program = path_of_command("griddle");
	const char *argv[11] = {program.text, work_kind_name(kind), files->in.text};
	size_t argc = 3;

	argv[argc++] = "-o";
	argv[argc++] = files->out.text;
	argv[argc++] = "--socket";
	argv[argc++] = socket;
	if (kind == WORK_SCAN) {
		argv[argc++] = "--out-dtype";
		argv[argc++] = "int32";
	}
	uint64_t wall_ns = command_median_ns(files, argv, runs);

	/* The event times come from one more run, so the timed command is the plain one. */
	char json[1024];
	argv[argc] = "--timing=json";
	process_capture(argv, STDERR_FILENO, json, sizeof json);
	output_consume(files, argv[0]);
	return (struct sample){
		.wall_ns = wall_ns,
		.h2d_ns = timing_field(json, "\"h2d_ns\":"),
		.kernel_ns = timing_field(json, "\"kernel_ns\":"),
		.d2h_ns = timing_field(json, "\"d2h_ns\":"),
		.total_ns = timing_field(json, "\"total_ns\":"),
		.queue_ns = timing_field(json, "\"queue_ns\":"),
		.batch = timing_field(json, "\"batch\":"),
	};
}

static uint64_t one_shot_ns(const struct files *files)
{
	char name[64];
	snprintf(name, sizeof name, "bench-one-shot-%s", work_kind_name(files->work->spec.kind));

	struct path program = path_of_baseline(name);
	const char *argv[] = {program.text, files->in.text, files->out.text, NULL};
	return command_median_ns(files, argv, ONE_SHOT_RUNS);
}

struct comparison measure_cli(const struct bench *bench, const struct work *work)
{
	struct files files = {
		.work = work,
		.in = path_join(bench->scratch.text, "in.npy"),
		.out = path_join(bench->scratch.text, "out.npy"),
	};
	struct npy input = npy_of_work(work);
	npy_write(files.in.text, &input);

	struct private_daemon daemon;
	private_daemon_start(&daemon, bench);
	size_t runs = bench->cpu ? 1 : CLI_RUNS;
	struct comparison comparison = {.griddle = cli_sample(&files, daemon.socket.text, runs)};

	/* The daemon stays, asleep. Its context keeps the GPU initialized, as persistence mode
	 * does; without either, each one-shot run would also pay for bringing the GPU up. */
	if (!bench->cpu)
		comparison.baseline_ns = one_shot_ns(&files);
	private_daemon_stop(&daemon);
	return comparison;
}
