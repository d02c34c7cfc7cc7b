/* Copy threads: what they copy, and when they exist. */
#include <dirent.h>
#include <signal.h>
#include <sys/wait.h>

#include "tests/lib/support.h"

#define THREADS 3

/* The least job for which threads want a staging buffer of 8 MiB. */
#define HUGE_COUNT (128 * MIB / sizeof(int64_t))

/* Reads a line of a thread's status in /proc, past its label. False if the thread has gone. */
static bool thread_status(const char *thread, const char *label, char ret_value[256])
{
	char path[300], line[256];
	snprintf(path, sizeof path, "/proc/self/task/%s/status", thread);
	FILE *file = fopen(path, "r");
	bool found = false;
	while (file && !found && fgets(line, sizeof line, file))
		found = strncmp(line, label, strlen(label)) == 0;
	if (file)
		fclose(file);
	if (found)
		snprintf(ret_value, 256, "%s", line + strlen(label) + 1);
	return found;
}

struct census {
	unsigned threads, asleep, deaf;
};

static struct census copy_threads(void)
{
	const uint64_t signals = 1U << (SIGINT - 1) | 1U << (SIGTERM - 1) | 1U << (SIGALRM - 1);
	struct census census = {0};
	DIR *threads = opendir("/proc/self/task");
	CHECK(threads);
	char value[256];
	for (struct dirent *entry; (entry = readdir(threads));) {
		if (entry->d_name[0] == '.' || !thread_status(entry->d_name, "Name:", value) ||
		    strcmp(value, "griddle-copy\n") != 0)
			continue;
		census.threads++;
		census.asleep += thread_status(entry->d_name, "State:", value) && value[0] == 'S';
		census.deaf += thread_status(entry->d_name, "SigBlk:", value) &&
			       (strtoull(value, NULL, 16) & signals) == signals;
	}
	closedir(threads);
	return census;
}

/* A thread is still listed for a moment after it is joined, and spins before it sleeps. */
static void await_sleeping_threads(unsigned count)
{
	for (int tries = 0; copy_threads().threads != count || copy_threads().asleep != count;
	     tries++) {
		CHECK(tries < 60000);
		usleep(1000);
	}
}

static void check_job_works(enum griddle_op op, uint64_t count)
{
	AUTO_FREE int64_t *data = random_items(count + 1), *expected = random_items(count + 1);
	expected[count] = data[count];
	reference(op, data, expected, count);
	run(job_of(op, items(data, count), items(data, count)));
	CHECK(memcmp(data, expected, (count + 1) * sizeof *data) == 0);
}

static void no_thread_starts_unasked(void)
{
	check_job_works(GRIDDLE_SCAN, MANY);
	CHECK_EQUAL(copy_threads().threads, 0);
}

static void threads_start_late_sleep_when_idle_and_end_at_close(void)
{
	reconnect_with_threads(THREADS, GRIDDLE_CONNECT_NO_SPIN);
	check_job_works(GRIDDLE_SORT, 20 * FEW);
	CHECK_EQUAL(copy_threads().threads, 0);

	check_job_works(GRIDDLE_SORT, MANY);
	await_sleeping_threads(THREADS);
	CHECK_EQUAL(copy_threads().deaf, THREADS);
	sigset_t blocked;
	CHECK(sigprocmask(SIG_BLOCK, NULL, &blocked) == 0 && !sigismember(&blocked, SIGTERM));

	reconnect_with_threads(0, 0);
	await_sleeping_threads(0);
}

static void threads_copy_every_byte_and_no_more(void)
{
	static const uint64_t counts[] = {4 << 17, (4 << 17) + 1, (5 << 17) - 1, MANY};
	reconnect_with_threads(UINT32_MAX, 0);
	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		check_job_works(GRIDDLE_COPY, counts[i]);
		check_job_works(GRIDDLE_SCAN, counts[i]);
	}
	unsigned started = copy_threads().threads;
	CHECK(started > 0 && started <= 64);
	await_sleeping_threads(started);
}

static void the_staging_buffer_grows_for_a_huge_job_behind_an_open_one(void)
{
	reconnect_with_threads(THREADS, 0);
	check_job_works(GRIDDLE_COPY, MANY);
	CHECK_EQUAL(status_number("pinned_bytes"), 4 * MIB);

	AUTO_FREE int64_t *first = random_items(MANY), *sorted = random_items(MANY);
	reference(GRIDDLE_SORT, first, sorted, MANY);
	submit(job_of(GRIDDLE_SORT, items(first, MANY), items(first, MANY)), 1);
	check_job_works(GRIDDLE_SCAN, HUGE_COUNT);
	CHECK_EQUAL(collect().error.status, 0);
	CHECK(memcmp(first, sorted, MANY * sizeof *first) == 0);
	for (int tries = 0; status_number("pinned_bytes") != 8 * MIB; tries++) {
		CHECK(tries < 60000);
		usleep(1000);
	}
}

static void a_float_scan_keeps_its_bits_after_the_staging_buffer_grew(void)
{
	const uint64_t count = 2 * MIB, bytes = count * sizeof(float);
	AUTO_FREE float *values = malloc(bytes), *before = malloc(bytes), *after = malloc(bytes);
	for (uint64_t i = 0; i < count; i++)
		values[i] = (float)random_below(1000) / 7;
	struct griddle_operand in = {.data = values, .dtype = GRIDDLE_FLOAT32, .count = count};
	struct griddle_operand out = in;

	reconnect_with_threads(THREADS, 0);
	out.data = before;
	run(job_of(GRIDDLE_SCAN, in, out));
	check_job_works(GRIDDLE_COPY, HUGE_COUNT);
	out.data = after;
	run(job_of(GRIDDLE_SCAN, in, out));
	CHECK(memcmp((const char *)before, (const char *)after, bytes) == 0);
}

static void a_huge_job_makes_a_small_staging_buffer_if_little_can_be_pinned(void)
{
	reconnect_with_threads(THREADS, 0);
	pin_all_but(6 * MIB);
	check_job_works(GRIDDLE_SCAN, HUGE_COUNT);
}

static void a_huge_job_shares_the_small_staging_buffer_if_little_can_be_pinned(void)
{
	reconnect_with_threads(THREADS, 0);
	pin_all_but(6 * MIB);
	AUTO_FREE int64_t *first = random_items(MANY);
	submit(job_of(GRIDDLE_SORT, items(first, MANY), items(first, MANY)), 1);
	check_job_works(GRIDDLE_SCAN, HUGE_COUNT);
	CHECK_EQUAL(collect().error.status, 0);
}

static void a_forked_child_starts_threads_of_its_own(void)
{
	reconnect_with_threads(THREADS, GRIDDLE_CONNECT_NO_SPIN);
	check_job_works(GRIDDLE_SCAN, MANY);
	await_sleeping_threads(THREADS);
	pid_t child = fork();
	if (child == 0) {
		/* ThreadSanitizer cannot follow new threads in the child of a threaded process. */
#ifndef __SANITIZE_THREAD__
		check_job_works(GRIDDLE_SCAN, MANY);
		CHECK_EQUAL(copy_threads().threads, THREADS);
#endif
		griddle_close(conn);
		_exit(0);
	}
	int status;
	CHECK(waitpid(child, &status, 0) == child && status == 0);
	check_job_works(GRIDDLE_SCAN, MANY);
}

static void closing_in_mid_job_leaves_the_operands_alone(void)
{
	reconnect_with_threads(THREADS, 0);
	const uint64_t count = 4 * MANY;
	AUTO_FREE int64_t *data = random_items(count), *out = random_items(count),
			  *at_close = random_items(count);
	pieces_mark(out);
	submit(job_of(GRIDDLE_COPY, items(data, count), items(out, count)), 1);
	pieces_await_any(out);
	memcpy(at_close, out, count * sizeof *out);
	reconnect_with_threads(0, 0);
	await_sleeping_threads(0);
	CHECK(memcmp(at_close, out, count * sizeof *out) == 0);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(no_thread_starts_unasked),
		TEST(threads_start_late_sleep_when_idle_and_end_at_close),
		TEST(threads_copy_every_byte_and_no_more),
		TEST(the_staging_buffer_grows_for_a_huge_job_behind_an_open_one),
		TEST(a_float_scan_keeps_its_bits_after_the_staging_buffer_grew),
		TEST(a_huge_job_makes_a_small_staging_buffer_if_little_can_be_pinned),
		TEST(a_huge_job_shares_the_small_staging_buffer_if_little_can_be_pinned),
		TEST(a_forked_child_starts_threads_of_its_own),
		TEST(closing_in_mid_job_leaves_the_operands_alone),
		{0},
	};
	return library_tests_main(tests, argc, argv);
}
