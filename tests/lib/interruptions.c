/* libgriddle when things are cut short: cancels, timeouts, signals, forks, and a lost daemon. */
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "tests/lib/support.h"

static void check_scan_works(int64_t *data, uint64_t count)
{
	for (uint64_t i = 0; i < count; i++)
		data[i] = 1;
	run(job_of(GRIDDLE_SCAN, items(data, count), items(data, count)));
	CHECK_EQUAL(data[count - 1], count);
}

/* Starts a job that writes the array, and stays on the device until the harness resumes. */
static struct griddle_operand held_array(uint64_t count)
{
	struct griddle_operand array = new_array(count);
	run(job_of(GRIDDLE_SCAN, array, array));
	ask_harness("hold");
	submit(job_of(GRIDDLE_SCAN, array, array), 1);
	return array;
}

static void cancel_ends_a_job_at_each_stage(void)
{
	AUTO_FREE int64_t *data = random_items(MANY);
	check_scan_works(data, MANY);
	struct griddle_operand array = held_array(MANY), start = items(NULL, FEW);
	start.array = array.array;
	int64_t few[FEW] = {7};
	submit(job_of(GRIDDLE_COPY, start, items(few, FEW)), 2);           /* wholly sent */
	submit(job_of(GRIDDLE_SORT, array, items(data, MANY)), 3);         /* partly */
	submit(job_of(GRIDDLE_SCAN, items(few, 1), items(few + 1, 1)), 4); /* not at all */

	for (uint64_t tag = 4; tag > 2; tag--)
		CHECK_EQUAL(griddle_cancel(conn, tag), 0);
	struct griddle_result result = collect();
	CHECK_EQUAL(result.tag, 4);
	check_error(&result.error, "cancelled", "");
	CHECK_EQUAL(griddle_cancel(conn, 2), 0);
	for (int i = 0; i < 2; i++) {
		result = collect();
		check_error(&result.error, "cancelled", "");
		CHECK_EQUAL(result.error.flags, 0);
	}
	CHECK(few[0] == 7 && data[MANY - 1] == MANY);
	CHECK_EQUAL(griddle_cancel(conn, 2), -ENOENT);

	ask_harness("resume");
	CHECK_EQUAL(collect().error.status, 0);
	check_scan_works(data, MANY);
	CHECK_EQUAL(status_number("arrays"), 1);
}

static void a_cut_job_is_cancelled_whole_before_its_first_piece_runs(void)
{
	AUTO_FREE int64_t *data = random_items(MANY), *in = random_items(MANY);
	check_scan_works(data, MANY);
	struct griddle_job job = job_of(GRIDDLE_SCAN, items(in, MANY), items(data, MANY));
	job.initial = held_array(1);
	submit(job, 2);
	CHECK_EQUAL(griddle_cancel(conn, 2), 0);
	struct griddle_result result = collect();
	check_error(&result.error, "cancelled", "");
	CHECK(result.error.flags == 0 && data[1] == 2);
	ask_harness("resume");
	CHECK_EQUAL(collect().error.status, 0);
}

static void a_job_times_out_while_it_waits(void)
{
	int64_t data[1] = {7};
	struct griddle_job job = job_of(GRIDDLE_COPY, held_array(1), items(data, 1));
	job.timeout_ns = 2 * NS_PER_MS;
	check_run_fails(job, "timed_out", "");
	CHECK_EQUAL(data[0], 7);
	ask_harness("resume");
}

static void a_staged_job_times_out_before_its_upload(void)
{
	AUTO_FREE int64_t *data = random_items(MANY);
	held_array(MANY);
	struct griddle_job job = job_of(GRIDDLE_SORT, items(data, MANY), items(data, MANY));
	job.timeout_ns = 1;
	check_run_fails(job, "timed_out", "did not start");
	ask_harness("resume");
}

static void a_late_cancel_leaves_a_whole_result(void)
{
	const uint64_t count = 4 * MANY;
	AUTO_FREE int64_t *data = random_items(count), *expected = random_items(count);
	pieces_mark(data);
	reference(GRIDDLE_SORT, data, expected, count);
	submit(job_of(GRIDDLE_SORT, items(data, count), items(data, count)), 1);
	pieces_await_any(data);
	CHECK_EQUAL(griddle_cancel(conn, 1), 0);
	CHECK_EQUAL(collect().error.status, 0);
	CHECK(memcmp(data, expected, count * sizeof *data) == 0);
}

static int daemon_watch(void)
{
	return (int)syscall(SYS_pidfd_open, (pid_t)status_number("pid"), 0);
}

static void check_job_outlasts_the_daemon(int daemon_fd, const char *code)
{
	ask_harness("lose");
	struct griddle_result result = collect();
	CHECK_EQUAL(poll(&(struct pollfd){daemon_fd, POLLIN, 0}, 1, 0), 1);
	check_error(&result.error, code, "");
	ask_harness("resume");
	ask_harness("start");
}

static void a_lost_device_is_reported_once_the_daemon_is_gone(void)
{
	AUTO_CLOSE int daemon_fd = daemon_watch();
	held_array(1);
	check_job_outlasts_the_daemon(daemon_fd, "device_lost");
}

/* Returns once the first piece of a job that writes shared memory is held on the device. */
static void hold_first_piece(int64_t *in)
{
	check_scan_works(in, MANY);
	int64_t *out = shared_memory(MANY * sizeof *out);
	ask_harness("await_idle");
	ask_harness("hold");
	submit(job_of(GRIDDLE_SCAN, items(in, MANY), items(out, MANY)), 1);
	ask_harness("await_running");
}

static void a_cancelled_job_outlasts_a_daemon_that_lost_its_device(void)
{
	AUTO_CLOSE int daemon_fd = daemon_watch();
	AUTO_FREE int64_t *in = random_items(MANY);
	hold_first_piece(in);
	CHECK_EQUAL(griddle_cancel(conn, 1), 0);
	check_job_outlasts_the_daemon(daemon_fd, "cancelled");
}

static void a_job_outlasts_a_stopping_daemon_that_lost_its_device(void)
{
	AUTO_CLOSE int daemon_fd = daemon_watch();
	AUTO_FREE int64_t *in = random_items(MANY);
	hold_first_piece(in);
	ask_harness("begin_stop");
	check_job_outlasts_the_daemon(daemon_fd, "device_lost");
}

static void on_alarm(int number)
{
	(void)number;
}

static void waiting_ends_at_a_timeout_or_a_signal(void)
{
	held_array(1);
	struct griddle_result result = {.size = sizeof result};
	CHECK_EQUAL(griddle_wait(conn, 5, &result), -EAGAIN);

	sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
	CHECK_EQUAL(griddle_wait(conn, -1, &result), -EINTR);
	setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
	ask_harness("resume");
	CHECK_EQUAL(collect().tag, 1);
}

static void a_forked_child_starts_afresh(void)
{
	AUTO_FREE int64_t *data = random_items(MANY);
	check_scan_works(data, MANY);
	int64_t *shared = shared_memory(8);
	int fd = griddle_fd(conn);
	struct griddle_operand array = held_array(1);

	pid_t child = fork();
	if (child == 0) {
		struct griddle_result inherited = collect();
		check_error(&inherited.error, "forked", "");
		check_run_fails(job_of(GRIDDLE_COPY, array, items(data, 1)), "forked", "");
		check_run_fails(job_of(GRIDDLE_COPY, items(data, 1), items(shared, 1)), "forked",
				"");
		ask_harness("resume");
		check_scan_works(data, MANY);
		CHECK_EQUAL(griddle_fd(conn), fd);
		griddle_array_free(array.array);
		griddle_close(conn);
		_exit(0);
	}
	int status;
	CHECK(waitpid(child, &status, 0) == child && status == 0);
	CHECK_EQUAL(poll(&(struct pollfd){fd, POLLIN, 0}, 1, 100000), 1);
	CHECK_EQUAL(collect().error.status, 0);
	run(job_of(GRIDDLE_COPY, array, items(shared, 1)));
}

static void a_lost_daemon_fails_open_jobs_and_the_next_one_serves(void)
{
	AUTO_FREE int64_t *data = random_items(MANY);
	check_scan_works(data, MANY);
	int64_t *shared = shared_memory(FEW * sizeof *shared);
	struct pollfd watch = {griddle_fd(conn), POLLIN, 0};
	struct griddle_operand array = held_array(MANY);
	submit(job_of(GRIDDLE_SORT, array, items(data, MANY)), 2);

	ask_harness("kill");
	CHECK_EQUAL(poll(&watch, 1, 100000), 1);
	for (int i = 0; i < 2; i++) {
		struct griddle_result result = collect();
		check_error(&result.error, "daemon_lost", "");
		CHECK_EQUAL(result.error.flags, GRIDDLE_ERROR_RETRYABLE | GRIDDLE_ERROR_UNDEFINED);
	}
	check_run_fails(job_of(GRIDDLE_SCAN, items(data, 1), items(data, 1)), "no_daemon", "");

	ask_harness("resume");
	ask_harness("start");
	check_scan_works(shared, FEW);
	check_scan_works(data, MANY);
	check_run_fails(job_of(GRIDDLE_SCAN, array, array), "stale_handle", "earlier daemon");
	submit(job_of(GRIDDLE_SCAN, items(data, 1), items(data, 1)), 3);
	CHECK_EQUAL(poll(&watch, 1, 100000), 1);
	CHECK_EQUAL(collect().tag, 3);
}

static void a_restart_between_jobs_costs_no_job(void)
{
	int64_t *shared = shared_memory(FEW * sizeof *shared);
	ask_harness("kill");
	ask_harness("start");
	check_scan_works(shared, FEW);
}

static void a_handle_on_a_name_outlasts_an_orderly_restart(void)
{
	AUTO_FREE int64_t *data = random_items(MANY);
	struct griddle_operand replacing = opened("x", GRIDDLE_NAME_REPLACE);
	run(job_of(GRIDDLE_COPY, items(data, MANY), replacing));
	struct griddle_operand replaced = opened("x", 0);
	run(job_of(GRIDDLE_SORT, replacing, replacing));
	reference(GRIDDLE_SORT, data, data, MANY);
	struct griddle_operand present = opened("x", 0);

	ask_harness("stop");
	submit(job_of(GRIDDLE_SCAN, present, present), 1);
	ask_harness("start");
	CHECK_EQUAL(collect().error.status, 0);
	reference(GRIDDLE_SCAN, data, data, MANY);
	check_holds(replacing, data, MANY);
	check_run_fails(job_of(GRIDDLE_SCAN, replaced, replaced), "stale_handle", "");

	/* The saved array is older than the scan. */
	ask_harness("kill");
	ask_harness("start");
	CHECK(griddle_run(conn, (struct griddle_job[]){job_of(GRIDDLE_SCAN, present, present)},
			  NULL) < 0);
	griddle_name_remove(conn, "x", NULL);
}

static void only_a_forced_stop_ends_a_daemon_that_cannot_save(void)
{
	AUTO_CLOSE int daemon_fd = daemon_watch();
	AUTO_FREE int64_t *data = random_items(MANY);
	struct griddle_operand name = opened("x", GRIDDLE_NAME_REPLACE);
	run(job_of(GRIDDLE_COPY, items(data, MANY), name));
	ask_harness("limit_files");
	struct griddle_error error;
	CHECK_EQUAL(griddle_stop(conn, &error), -ENOSPC);
	check_error(&error, "cannot_save", "would lose 1 named array");
	check_holds(name, data, MANY);

	CHECK_EQUAL(griddle_stop_forced(conn, NULL), 0);
	CHECK_EQUAL(poll(&(struct pollfd){daemon_fd, POLLIN, 0}, 1, 0), 1);
	ask_harness("kill");
	ask_harness("start");
}

static void connecting_fails_with_the_cause(void)
{
	struct griddle_conn *other = NULL;
	struct griddle_error error;
	struct griddle_options options = {.size = sizeof options, .socket = "/nonexistent/s"};
	CHECK_EQUAL(griddle_connect(&options, &other, &error), -ECONNREFUSED);
	check_error(&error, "no_daemon", "/nonexistent/s");

	options = (struct griddle_options){.size = sizeof options, .timeout_ms = 20};
	ask_harness("freeze");
	CHECK_EQUAL(griddle_connect(&options, &other, &error), -ETIMEDOUT);
	ask_harness("thaw");
	check_error(&error, "no_daemon", "20 ms");
	CHECK(!other);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(cancel_ends_a_job_at_each_stage),
		TEST(a_cut_job_is_cancelled_whole_before_its_first_piece_runs),
		TEST(a_job_times_out_while_it_waits),
		TEST(a_staged_job_times_out_before_its_upload),
		TEST(a_late_cancel_leaves_a_whole_result),
		TEST(a_lost_device_is_reported_once_the_daemon_is_gone),
		TEST(a_cancelled_job_outlasts_a_daemon_that_lost_its_device),
		TEST(a_job_outlasts_a_stopping_daemon_that_lost_its_device),
		TEST(waiting_ends_at_a_timeout_or_a_signal),
		TEST(a_forked_child_starts_afresh),
		TEST(a_lost_daemon_fails_open_jobs_and_the_next_one_serves),
		TEST(a_restart_between_jobs_costs_no_job),
		TEST(a_handle_on_a_name_outlasts_an_orderly_restart),
		TEST(only_a_forced_stop_ends_a_daemon_that_cannot_save),
		TEST(connecting_fails_with_the_cause),
		{0},
	};
	return library_tests_main(tests, argc, argv);
}
