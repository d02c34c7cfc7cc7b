/* griddle-bench: runs the chosen cases, each in a child process. A failure then ends one case and
 * its daemon, not the run. The parent never loads CUDA, which would not survive a fork. */
#include <err.h>
#include <getopt.h>
#include <signal.h>
#include <string.h>

#include "proto/base/base.h"
#include "tests/bench/alloc.h"
#include "tests/bench/cases.h"
#include "tests/bench/kernel/cases.h"
#include "tests/bench/kernel/report.h"
#include "tests/bench/private_daemon.h"
#include "tests/bench/report.h"
#include "tests/bench/scratch.h"

#define EXIT_USAGE 2

/* Several times what the longest case takes. A case that hangs fails like any other. */
#define CASE_TIMEOUT_S 90

static volatile sig_atomic_t interrupted;

/* Counts through both lists of cases, and returns NULL after the last. */
static const char *case_name(size_t i)
{
	if (i < bench_case_count)
		return bench_cases[i].name;
	i -= bench_case_count;
	return i < kernel_case_count ? kernel_cases[i].name : NULL;
}

static void usage(FILE *stream)
{
	fputs("Usage: griddle-bench [--json] [--cpu] [--seed N] [--set NAME=VALUE]... [FILTER...]\n"
	      "Times Griddle against CUDA programs, in the cases whose names contain a FILTER.\n\n"
	      "  --json            print a JSON line for each case, and the table on standard "
	      "error\n"
	      "  --cpu             try Griddle's side alone, briefly, on the CPU backend\n"
	      "  --seed N          use the random inputs of an earlier run\n"
	      "  --set NAME=VALUE  give the daemons this setting of griddled(8)\n\n"
	      "Exits with 1 if a case fails or gives a wrong result, whatever the times.\n\n"
	      "Cases:\n",
	      stream);
	for (size_t i = 0; case_name(i); i++)
		fprintf(stream, "  %s\n", case_name(i));
}

static uint64_t seed_parse(const char *text)
{
	char *end;
	uint64_t seed = strtoull(text, &end, 10);
	if (end == text || *end != '\0')
		errx(EXIT_USAGE, "the seed must be a whole number, not %s", text);
	return seed;
}

/* The daemon judges the name and the value. */
static void setting_add(struct bench *bench, const char *setting)
{
	if (!strchr(setting, '='))
		errx(EXIT_USAGE, "--set takes NAME=VALUE, not %s", setting);
	if (bench->setting_count == MAX_SETTINGS)
		errx(EXIT_USAGE, "--set may be given %d times at most", MAX_SETTINGS);
	bench->settings[bench->setting_count++] = setting;
}

/* Returns the filters, a list that ends at NULL. */
static char **options_parse(int argc, char **argv, struct bench *bench)
{
	static const struct option options[] = {
		{"json", no_argument, NULL, 'j'},       {"cpu", no_argument, NULL, 'c'},
		{"seed", required_argument, NULL, 's'}, {"set", required_argument, NULL, 'S'},
		{"help", no_argument, NULL, 'h'},       {0},
	};

	for (;;) {
		switch (getopt_long(argc, argv, "h", options, NULL)) {
		case -1:
			return argv + optind;
		case 'j':
			bench->json = true;
			bench->table = stderr;
			break;
		case 'c':
			bench->cpu = true;
			break;
		case 's':
			bench->seed = seed_parse(optarg);
			break;
		case 'S':
			setting_add(bench, optarg);
			break;
		case 'h':
			usage(stdout);
			exit(EXIT_SUCCESS);
		default:
			usage(stderr);
			exit(EXIT_USAGE);
		}
	}
}

static void filter_check(const char *filter)
{
	for (size_t i = 0; case_name(i); i++)
		if (strstr(case_name(i), filter))
			return;
	errx(EXIT_USAGE, "no case's name contains %s; --help lists them", filter);
}

static bool case_is_chosen(const char *name, char **filters)
{
	for (char **filter = filters; *filter; filter++)
		if (strstr(name, *filter))
			return true;
	return !filters[0];
}

static void on_interrupt(int signal_number)
{
	(void)signal_number;
	interrupted = true;
}

static void interrupts_handle(void (*handler)(int))
{
	signal(SIGINT, handler);
	signal(SIGTERM, handler);
	signal(SIGPIPE, handler);
}

/* Like fork, for a child that an interrupt ends while its parent stays to clean up. */
static pid_t child_start(void)
{
	fflush(NULL);
	pid_t pid = fork();
	if (pid < 0)
		err(EXIT_FAILURE, "cannot fork");
	if (pid == 0) {
		interrupts_handle(SIG_DFL);
		alarm(CASE_TIMEOUT_S);
	}
	return pid;
}

static bool child_succeeds(const struct bench *bench, pid_t pid)
{
	int status = process_wait(pid);
	if (status == 128 + SIGALRM)
		warnx("gave up after %d seconds", CASE_TIMEOUT_S);
	if (status != 0 && !interrupted)
		private_daemon_show_log(bench);
	return status == 0;
}

/* Asks a daemon for the device's name. That daemon also fills the cache folder, so the cases find
 * it as on any machine that has run Griddle before, whichever of them comes first. */
static bool device_identify(struct bench *bench)
{
	pid_t pid = child_start();
	if (pid > 0)
		return child_succeeds(bench, pid);

	struct private_daemon daemon;
	struct griddle_status *status;
	struct griddle_error error;
	private_daemon_start(&daemon, bench);
	if (griddle_status_fetch(daemon.conn, &status, &error) < 0)
		errx(EXIT_FAILURE, "cannot fetch the status: %s", error.message);

	const char *name = griddle_status_text(status, "device_name");
	if (!name)
		errx(EXIT_FAILURE, "the status names no device");
	snprintf(bench->device_name, sizeof bench->device_name, "%s", name);
	griddle_status_free(status);
	private_daemon_stop(&daemon);
	exit(EXIT_SUCCESS);
}

static bool case_run(const struct bench *bench, const struct bench_case *bench_case)
{
	pid_t pid = child_start();
	if (pid > 0)
		return child_succeeds(bench, pid);

	struct comparison parts[COUNT_OF(bench_case->parts)];
	size_t count = 0;
	for (; count < COUNT_OF(parts) && bench_case->parts[count]; count++) {
		struct work work;
		struct work_spec spec = *bench_case->parts[count];
		work_init(&work, bench->cpu ? work_spec_shrunk(spec) : spec, bench->seed);
		parts[count] = bench_case->measure(bench, &work);
		work_done(&work);
	}
	report_case(bench, bench_case, parts, count);
	exit(EXIT_SUCCESS);
}

static bool cases_run(const struct bench *bench, char **filters)
{
	bool all_passed = true;
	size_t started = 0;

	for (size_t i = 0; i < bench_case_count && !interrupted; i++) {
		const struct bench_case *bench_case = &bench_cases[i];
		if (!case_is_chosen(bench_case->name, filters))
			continue;
		if (started++ == 0)
			report_columns(bench);
		if (!case_run(bench, bench_case)) {
			report_failure(bench, bench_case->name);
			all_passed = false;
		}
	}
	return all_passed;
}

/* The first kernel case from `i` on that is chosen, or kernel_case_count. */
static size_t kernel_case_next(size_t i, char **filters)
{
	while (i < kernel_case_count && !case_is_chosen(kernel_cases[i].name, filters))
		i++;
	return i;
}

/* Runs the chosen cases from *current on, and leaves that at the one that fails. They share a
 * process, as making a rig takes longer than most of them do. */
static bool kernel_cases_continue(const struct bench *bench, char **filters, size_t *current)
{
	pid_t pid = child_start();
	if (pid > 0)
		return child_succeeds(bench, pid);

	uint64_t host_bytes = 0;
	for (size_t i = *current; i < kernel_case_count; i = kernel_case_next(i + 1, filters))
		host_bytes = max_u64(host_bytes, kernel_case_host_bytes(bench, &kernel_cases[i]));

	struct rig rig;
	rig_open(&rig, bench, host_bytes);
	kernel_report_columns(&rig);
	for (; *current < kernel_case_count; *current = kernel_case_next(*current + 1, filters)) {
		alarm(CASE_TIMEOUT_S);
		kernel_case_run(&rig, &kernel_cases[*current]);
		fflush(NULL);
	}
	rig_close(&rig);
	exit(EXIT_SUCCESS);
}

static bool kernel_cases_run(const struct bench *bench, char **filters)
{
	bool all_passed = true;
	size_t *current = alloc_for_children(sizeof *current);

	*current = kernel_case_next(0, filters);
	while (*current < kernel_case_count && !interrupted) {
		if (!kernel_cases_continue(bench, filters, current))
			all_passed = false;
		if (*current < kernel_case_count) {
			report_failure(bench, kernel_cases[*current].name);
			*current = kernel_case_next(*current + 1, filters);
		}
	}
	return all_passed;
}

static bool all_run(const struct bench *bench, char **filters)
{
	report_heading(bench);
	bool cases_passed = cases_run(bench, filters);
	return kernel_cases_run(bench, filters) && cases_passed && !interrupted;
}

/* In shared memory, where the child that learns the device's name can leave it. */
static struct bench *bench_new(void)
{
	struct bench *bench = alloc_for_children(sizeof *bench);
	bench->probe = alloc_for_children(sizeof *bench->probe);
	bench->table = stdout;
	bench->seed = now_ns();
	return bench;
}

int main(int argc, char **argv)
{
	struct bench *bench = bench_new();
	char **filters = options_parse(argc, argv, bench);
	for (char **filter = filters; *filter; filter++)
		filter_check(*filter);

	interrupts_handle(on_interrupt);
	bench->scratch = scratch_create();
	bool passed = device_identify(bench) && all_run(bench, filters);
	scratch_remove(&bench->scratch);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
