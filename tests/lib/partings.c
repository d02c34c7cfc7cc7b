/* A connection that is over while its daemon lives on. test_library.py plays that daemon, which
 * answers only hello unless asked. */
#include "tests/lib/support.h"

/* Leaves a job with the tag 1 that may write an array. */
static void array_job_submit(void)
{
	struct griddle_operand array = new_array(1);
	submit(job_of(GRIDDLE_SCAN, array, array), 1);
}

static void check_others_keep_their_times(void)
{
	int64_t in = 1, out = 0;
	check_nothing_ends();
	struct griddle_job job = job_of(GRIDDLE_SCAN, items(&in, 1), items(&out, 1));
	job.timeout_ns = NS_PER_MS;
	check_run_fails(job, "timed_out", "");
	job.timeout_ns = 0;
	submit(job, 2);
	CHECK_EQUAL(griddle_cancel(conn, 2), 0);
	CHECK_EQUAL(collect_by_polling().tag, 2);
}

static void no_call_blocks_until_a_lost_daemon_has_exited(void)
{
	array_job_submit();
	ask_harness("hang_up");
	check_others_keep_their_times();
}

static void no_call_blocks_until_a_garbled_daemon_has_finished(void)
{
	array_job_submit();
	ask_harness("garble");
	check_others_keep_their_times();
	ask_harness("hang_up");
	struct griddle_result result = collect_by_polling();
	check_error(&result.error, "bad_message", "");
}

static void a_garbled_daemon_that_can_write_nothing_is_dropped_at_once(void)
{
	int64_t data = 1;
	submit(job_of(GRIDDLE_SCAN, items(&data, 1), items(&data, 1)), 1);
	ask_harness("garble");
	struct griddle_result result = collect();
	check_error(&result.error, "bad_message", "");
}

static void a_stopped_job_that_began_to_replace_its_input_is_not_retried(void)
{
	ask_harness("accept_next");
	int64_t *data = shared_memory(sizeof *data);
	submit(job_of(GRIDDLE_SCAN, items(data, 1), items(data, 1)), 1);
	ask_harness("stop_begun_job");
	struct griddle_result result = collect();
	check_error(&result.error, "stopping", "");
	CHECK(result.retries == 0 && (result.error.flags & GRIDDLE_ERROR_UNDEFINED));
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(no_call_blocks_until_a_lost_daemon_has_exited),
		TEST(no_call_blocks_until_a_garbled_daemon_has_finished),
		TEST(a_garbled_daemon_that_can_write_nothing_is_dropped_at_once),
		TEST(a_stopped_job_that_began_to_replace_its_input_is_not_retried),
		{0},
	};
	return library_tests_main(tests, argc, argv);
}
