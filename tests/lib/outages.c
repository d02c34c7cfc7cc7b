/* Calls made while there is no daemon, which queue until one comes. test_retries.py decides when.
 */
#include "tests/lib/support.h"

/* Makes every call that promises not to block. The job with the tag 1 scans `in` into `out`. */
static void queue_without_a_daemon(const int64_t *in, int64_t *out)
{
	struct griddle_operand array = new_array(SOME);
	griddle_array_free(opened("x", GRIDDLE_NAME_REPLACE).array);
	struct griddle_job job = job_of(GRIDDLE_SCAN, array, items(out, SOME));
	CHECK_EQUAL(griddle_stream_new(conn, &job.stream, NULL), 0);
	submit(job_of(GRIDDLE_COPY, items(in, SOME), array), 0);
	submit(job, 1);
	griddle_stream_free(job.stream);
	griddle_array_free(array.array);
}

static void check_queues_until(const char *recovery)
{
	AUTO_FREE int64_t *in = random_items(SOME), *out = random_items(SOME);
	queue_without_a_daemon(in, out);
	check_nothing_ends();
	ask_harness(recovery);
	for (int i = 0; i < 2; i++) {
		struct griddle_result result = collect_by_polling();
		CHECK(result.error.status == 0 && result.retries == 0);
	}
	check_result(GRIDDLE_SCAN, in, out, SOME);
}

static void calls_queue_while_the_successor_warms_up(void)
{
	ask_harness("kill");
	check_queues_until("start");
}

static void calls_queue_while_the_socket_is_absent(void)
{
	ask_harness("kill");
	ask_harness("remove_socket");
	check_queues_until("start_without_systemd");
}

static void calls_queue_while_the_backlog_is_full(void)
{
	ask_harness("kill");
	ask_harness("fill_backlog");
	check_queues_until("start");
}

static void queued_calls_outlast_a_daemon_that_leaves_before_greeting(void)
{
	ask_harness("kill");
	int64_t data[2] = {1, 2};
	submit(job_of(GRIDDLE_SCAN, items(data, 2), items(data, 2)), 1);
	ask_harness("remove_socket");
	check_nothing_ends();
	ask_harness("start_without_systemd");
	CHECK(collect().error.status == 0 && data[1] == 3);
}

static void queued_jobs_fail_if_the_socket_stays_absent(void)
{
	reconnect_with_short_timeout();
	ask_harness("kill");
	ask_harness("remove_socket");
	int64_t data = 1;
	check_run_fails(job_of(GRIDDLE_SCAN, items(&data, 1), items(&data, 1)), "no_daemon", "");
	submit(job_of(GRIDDLE_SCAN, items(&data, 1), items(&data, 1)), 1);
	struct griddle_result result = collect_by_polling();
	check_error(&result.error, "no_daemon", "no daemon answers");
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(calls_queue_while_the_successor_warms_up),
		TEST(calls_queue_while_the_socket_is_absent),
		TEST(calls_queue_while_the_backlog_is_full),
		TEST(queued_calls_outlast_a_daemon_that_leaves_before_greeting),
		TEST(queued_jobs_fail_if_the_socket_stays_absent),
		{0},
	};
	return library_tests_main(tests, argc, argv);
}
