/* Which jobs libgriddle runs again when their daemon goes away. The socket outlives the daemon, as
 * systemd's does, and test_retries.py decides when a successor comes. */
#include <poll.h>
#include <sys/wait.h>

#include "tests/lib/support.h"

#define MAX_TAG 15

static struct griddle_result results[MAX_TAG + 1];

static int64_t *shared_items(uint64_t count)
{
	AUTO_FREE int64_t *values = random_items(count);
	return memcpy(shared_memory(count * sizeof *values), values, count * sizeof *values);
}

static void submit_on(enum griddle_op op, const int64_t *in, int64_t *out, uint64_t count,
		      uint64_t tag)
{
	submit(job_of(op, items(in, count), items(out, count)), tag);
}

static void collect_some(int count)
{
	while (count--) {
		struct griddle_result result = collect();
		CHECK(result.tag <= MAX_TAG);
		results[result.tag] = result;
	}
}

static void check_retried(uint64_t tag)
{
	if (results[tag].error.status)
		fprintf(stderr, "job %d: %s\n", (int)tag, results[tag].error.message);
	CHECK_EQUAL(results[tag].error.status, 0);
	CHECK_EQUAL(results[tag].retries, 1);
}

static void check_not_retried(uint64_t tag, const char *code)
{
	check_error(&results[tag].error, code, "");
	CHECK_EQUAL(results[tag].retries, 0);
}

static void start_successor(void)
{
	ask_harness("resume");
	ask_harness("start");
}

static void replace_daemon(void)
{
	ask_harness("kill");
	start_successor();
}

static void strided_and_counted_jobs_are_retried(void)
{
	AUTO_FREE int64_t *in = random_items(SOME), *out = random_items(2 * SOME);
	AUTO_FREE int64_t *expected = result_of(GRIDDLE_COPY, out, 2 * SOME);
	AUTO_FREE int64_t *positions = random_items(SOME);
	for (size_t i = 0; i < SOME; i++)
		expected[2 * (SOME - 1 - i)] = in[i] = (int64_t)(i % 2);
	struct griddle_job spread =
		job_of(GRIDDLE_COPY, items(in, SOME), items(out + 2 * SOME - 2, SOME));
	spread.out.strides = (int64_t[]){-16};
	ask_harness("hold");
	submit(spread, 1);
	submit_on(GRIDDLE_NONZERO, in, positions, SOME, 2);
	replace_daemon();
	collect_some(2);
	check_retried(1);
	check_retried(2);
	check_result(GRIDDLE_COPY, expected, out, 2 * SOME);
	CHECK_EQUAL(results[2].count, SOME / 2);
	for (size_t i = 0; i < SOME / 2; i++)
		CHECK_EQUAL(positions[i], 2 * i + 1);
}

static void check_every_kind_is_retried(const char *loss)
{
	int64_t *shared_in = shared_items(FEW), *shared_out = shared_items(FEW);
	AUTO_FREE int64_t *small = random_items(FEW), *staged = random_items(SOME);
	AUTO_FREE int64_t *in = random_items(MANY), *out = random_items(MANY);
	AUTO_FREE int64_t *small_scan = result_of(GRIDDLE_SCAN, small, FEW);
	AUTO_FREE int64_t *staged_sort = result_of(GRIDDLE_SORT, staged, SOME);
	ask_harness("hold");
	submit_on(GRIDDLE_SORT, shared_in, shared_out, FEW, 1);
	submit_on(GRIDDLE_SCAN, small, small, FEW, 2);
	submit_on(GRIDDLE_SORT, staged, staged, SOME, 3);
	submit_on(GRIDDLE_SCAN, in, out, MANY, 4);
	ask_harness(loss);
	start_successor();
	collect_some(4);
	for (uint64_t tag = 1; tag <= 4; tag++)
		check_retried(tag);
	check_result(GRIDDLE_SORT, shared_in, shared_out, FEW);
	check_result(GRIDDLE_COPY, small_scan, small, FEW);
	check_result(GRIDDLE_COPY, staged_sort, staged, SOME);
	check_result(GRIDDLE_SCAN, in, out, MANY);
	CHECK_EQUAL(status_number("arrays"), 0);
}

static void jobs_of_every_kind_outlive_a_killed_daemon(void)
{
	check_every_kind_is_retried("kill");
}

static void jobs_of_every_kind_outlive_a_lost_device(void)
{
	check_every_kind_is_retried("lose_device");
}

static void a_blocking_job_is_retried(void)
{
	int64_t *in = shared_items(FEW), *out = shared_items(FEW);
	ask_harness("replace_during_next_job");
	CHECK_EQUAL(run(job_of(GRIDDLE_SCAN, items(in, FEW), items(out, FEW))).retries, 1);
	check_result(GRIDDLE_SCAN, in, out, FEW);
}

static void a_job_in_pieces_starts_again_from_its_first(void)
{
	const uint64_t count = 4 * MANY;
	AUTO_FREE int64_t *in = random_items(count), *out = random_items(count);
	pieces_mark(out);
	submit_on(GRIDDLE_SCAN, in, out, count, 1);
	pieces_await_any(out);
	ask_harness("hold");
	replace_daemon();
	collect_some(1);
	check_retried(1);
	check_result(GRIDDLE_SCAN, in, out, count);
}

static void a_chain_is_retried_and_its_temporary_stays_good(void)
{
	int64_t *in = shared_items(FEW), *middle = shared_items(FEW), *out = shared_items(FEW);
	struct griddle_operand temporary = {0};
	CHECK_EQUAL(griddle_array_temporary(conn, GRIDDLE_INT64, 1, &(uint64_t){FEW},
					    &temporary.array, NULL),
		    0);
	struct griddle_job steps[] = {job_of(GRIDDLE_SCAN, items(in, FEW), temporary),
				      job_of(GRIDDLE_SORT, temporary, items(middle, FEW)),
				      job_of(GRIDDLE_SCAN, items(middle, FEW), items(out, FEW))};
	struct griddle_chain chain = {
		.size = sizeof chain, .step_count = COUNT_OF(steps), .tag = 1, .steps = steps};
	ask_harness("hold");
	CHECK_EQUAL(griddle_submit_chain(conn, &chain, NULL), 0);
	replace_daemon();
	collect_some(1);
	check_retried(1);
	AUTO_FREE int64_t *sums = result_of(GRIDDLE_SCAN, in, FEW);
	check_result(GRIDDLE_SORT, sums, middle, FEW);
	check_result(GRIDDLE_SCAN, middle, out, FEW);
	CHECK_EQUAL(griddle_run_chain(conn, &chain, NULL), 0);
}

static void jobs_that_share_memory_run_again_in_order(void)
{
	int64_t *in[2] = {shared_items(FEW), shared_items(FEW)}, *scratch = shared_items(FEW);
	int64_t out[2][FEW];
	ask_harness("hold");
	for (uint64_t i = 0; i < 2; i++) {
		submit_on(GRIDDLE_SORT, in[i], scratch, FEW, 2 * i);
		submit_on(GRIDDLE_SCAN, scratch, out[i], FEW, 2 * i + 1);
	}
	ask_harness("kill");
	memset(scratch, 0xff, FEW * sizeof *scratch); /* as the daemon might have left it */
	start_successor();
	collect_some(4);
	for (uint64_t i = 0; i < 2; i++) {
		check_retried(2 * i);
		check_retried(2 * i + 1);
		AUTO_FREE int64_t *sorted = result_of(GRIDDLE_SORT, in[i], FEW);
		check_result(GRIDDLE_SCAN, sorted, out[i], FEW);
	}
}

static void a_job_that_may_have_overwritten_its_input_is_not_retried(void)
{
	int64_t *data = shared_items(FEW), *base = shared_items(FEW), *other = shared_items(FEW);
	int64_t segments[] = {0, 1}, to[] = {5}, follower[FEW], unrelated[FEW];
	struct griddle_job scatter =
		job_of(GRIDDLE_INTERVAL_SCATTER, items(to, 1), items(base, FEW));
	scatter.segments = items(segments, 2);
	scatter.to = items(to, 1);
	ask_harness("hold");
	submit_on(GRIDDLE_SCAN, data, data, FEW, 1);
	submit(scatter, 2);
	submit_on(GRIDDLE_COPY, data, follower, FEW, 3);
	submit_on(GRIDDLE_SCAN, other, unrelated, FEW, 4);
	ask_harness("kill");

	/* These need not wait for a successor, and spoil the jobs submitted meanwhile. */
	check_run_fails(job_of(GRIDDLE_COPY, items(data, 1), items(to, 1)), "daemon_lost", "");
	check_run_fails(job_of(GRIDDLE_COPY, items(data, 1), items(to, 1)), "dependency_failed",
			"");
	collect_some(3);
	for (uint64_t tag = 1; tag <= 3; tag++)
		check_not_retried(tag, "daemon_lost");
	CHECK_EQUAL(results[1].error.flags, GRIDDLE_ERROR_RETRYABLE | GRIDDLE_ERROR_UNDEFINED);
	start_successor();
	collect_some(1);
	check_retried(4);
	check_result(GRIDDLE_SCAN, other, unrelated, FEW);
}

static void a_half_delivered_job_in_place_is_not_retried(void)
{
	const uint64_t count = 4 * MANY;
	AUTO_FREE int64_t *data = random_items(count);
	pieces_mark(data);
	submit_on(GRIDDLE_SORT, data, data, count, 1);
	pieces_await_any(data);
	ask_harness("hold");
	replace_daemon();
	collect_some(1);
	check_not_retried(1, "daemon_lost");
	CHECK(results[1].error.flags & GRIDDLE_ERROR_UNDEFINED);
}

static void a_job_in_place_in_pieces_gets_its_input_back_and_is_retried(void)
{
	const uint64_t count = 4 * MANY;
	AUTO_FREE int64_t *data = random_items(count);
	data[0] = data[1] = 1;
	AUTO_FREE int64_t *before = result_of(GRIDDLE_COPY, data, count);
	scan_begin(data, data, count);
	ask_harness("hold");
	replace_daemon();
	collect_some(1);
	check_retried(1);
	check_result(GRIDDLE_SCAN, before, data, count);
}

static void a_job_whose_input_a_later_one_may_have_written_is_not_retried(void)
{
	int64_t *in = shared_items(FEW), *reused = shared_items(FEW), out[FEW];
	ask_harness("hold");
	submit_on(GRIDDLE_SCAN, reused, out, FEW, 1);
	submit_on(GRIDDLE_SORT, in, reused, FEW, 2);
	replace_daemon();
	collect_some(2);
	check_not_retried(1, "daemon_lost");
	check_retried(2);
	check_result(GRIDDLE_SORT, in, reused, FEW);
}

/* A transform that stays open while other jobs end, since its plan is never finished. */
static void submit_stuck(const int64_t *in, void *out, uint64_t tag)
{
	struct griddle_job job = job_of(
		GRIDDLE_FFT, items(in, FEW),
		(struct griddle_operand){.data = out, .dtype = GRIDDLE_COMPLEX128, .count = 5003});
	job.fft_size[0] = job.out.count;
	job.flags = GRIDDLE_WAIT_FOR_PLAN;
	submit(job, tag);
}

static void a_job_whose_input_a_collected_one_has_written_is_not_retried(void)
{
	AUTO_FREE int64_t *reused = random_items(FEW), *kept = random_items(FEW);
	void *spectra[] = {shared_memory(MIB), shared_memory(MIB)};
	ask_harness("hold_plan_5003");
	submit_stuck(reused, spectra[0], 1);
	submit_stuck(kept, spectra[1], 2);
	run(job_of(GRIDDLE_SCAN, items(kept, FEW), items(reused, FEW)));
	replace_daemon();
	collect_some(2);
	check_not_retried(1, "daemon_lost");
	check_retried(2);
}

static void jobs_on_arrays_or_streams_or_that_may_have_written_names_are_not_retried(void)
{
	int64_t in[FEW] = {1}, out[3][FEW];
	struct griddle_operand array = new_array(FEW), name = {0};
	CHECK_EQUAL(griddle_array_open(conn, "x", GRIDDLE_NAME_REPLACE, &name.array, NULL), 0);
	struct griddle_job streamed = job_of(GRIDDLE_SCAN, items(in, FEW), items(out[0], FEW));
	CHECK_EQUAL(griddle_stream_new(conn, &streamed.stream, NULL), 0);
	run(streamed);
	ask_harness("hold");
	submit(streamed, 1);
	submit(job_of(GRIDDLE_SCAN, array, items(out[1], FEW)), 2);
	submit(job_of(GRIDDLE_SCAN, items(in, FEW), name), 3);
	submit_on(GRIDDLE_SCAN, in, out[2], FEW, 4);
	griddle_array_free(array.array);
	griddle_array_free(name.array);
	replace_daemon();
	collect_some(4);
	for (uint64_t tag = 1; tag <= 3; tag++)
		check_not_retried(tag, "daemon_lost");
	check_retried(4);
	check_run_fails(streamed, "stale_handle", "earlier daemon");
}

static void a_freed_buffer_lasts_for_the_retry(void)
{
	int64_t *in = shared_items(FEW), *unused = shared_items(FEW), out[FEW];
	AUTO_FREE int64_t *expected = result_of(GRIDDLE_SCAN, in, FEW);
	ask_harness("hold");
	submit_on(GRIDDLE_SCAN, in, out, FEW, 1);
	griddle_free(conn, in);
	ask_harness("kill");
	check_nothing_ends();
	griddle_free(conn, unused);
	start_successor();
	collect_some(1);
	check_retried(1);
	check_result(GRIDDLE_COPY, expected, out, FEW);
	while (status_number("buffers"))
		continue;
}

/* Leaves a job with the tag 1 waiting for a successor. */
static void orphan_a_job(uint64_t timeout_ms)
{
	static int64_t in[] = {1, 2}, out[2];
	struct griddle_job job = job_of(GRIDDLE_SCAN, items(in, 2), items(out, 2));
	job.timeout_ns = timeout_ms * NS_PER_MS;
	ask_harness("hold");
	submit(job, 1);
	ask_harness("kill");
}

static void a_job_is_retried_only_once(void)
{
	orphan_a_job(0);
	start_successor();
	ask_harness("hold");
	check_nothing_ends();
	CHECK_EQUAL(status_number("jobs_open"), 1);
	replace_daemon();
	collect_some(1);
	check_error(&results[1].error, "daemon_lost", "");
	CHECK_EQUAL(results[1].retries, 1);
}

static void retrying_can_be_turned_off(void)
{
	reconnect_with_threads(0, GRIDDLE_CONNECT_NO_RETRY);
	orphan_a_job(0);
	collect_some(1);
	check_not_retried(1, "daemon_lost");
}

static void the_error_comes_at_once_if_the_socket_is_gone(void)
{
	orphan_a_job(0);
	ask_harness("close_socket");
	struct griddle_result result = {.size = sizeof result};
	CHECK_EQUAL(griddle_wait(conn, 1000, &result), 0);
	check_error(&result.error, "daemon_lost", "went away");
	CHECK_EQUAL(result.retries, 0);
}

static void the_first_error_stands_if_the_successor_fails_to_start(void)
{
	orphan_a_job(0);
	check_nothing_ends();
	ask_harness("close_socket");
	struct griddle_result result = collect_by_polling();
	check_error(&result.error, "daemon_lost", "ended before it answered");
}

static void the_wait_for_a_successor_ends_at_the_connections_timeout(void)
{
	reconnect_with_short_timeout();
	orphan_a_job(0);
	struct griddle_result result = collect_by_polling();
	check_error(&result.error, "daemon_lost", "did not answer within");
}

static void deadlines_hold_while_there_is_no_daemon(void)
{
	orphan_a_job(0);
	check_nothing_ends();
	int64_t in = 1, out = 0;
	struct griddle_job job = job_of(GRIDDLE_SCAN, items(&in, 1), items(&out, 1));
	job.timeout_ns = 30 * NS_PER_MS;
	check_run_fails(job, "timed_out", "the next is not ready");
	submit(job, 2);
	struct griddle_result result = collect_by_polling();
	CHECK_EQUAL(result.tag, 2);
	check_error(&result.error, "timed_out", "the next is not ready");
	CHECK_EQUAL(poll(&(struct pollfd){griddle_fd(conn), POLLIN, 0}, 1, 0), 0);
	start_successor();
	results[1] = collect_by_polling();
	check_retried(1);
}

static void a_job_past_its_deadline_is_not_retried(void)
{
	int64_t in = 1, out = 0;
	struct griddle_job job = job_of(GRIDDLE_SCAN, items(&in, 1), items(&out, 1));
	job.timeout_ns = 1;
	ask_harness("freeze");
	submit(job, 1);
	replace_daemon();
	collect_some(1);
	check_not_retried(1, "daemon_lost");
}

static void submitting_and_cancelling_do_not_wait_for_the_successor(void)
{
	int64_t *in = shared_items(FEW), middle[FEW], out[3][FEW];
	ask_harness("hold");
	submit_on(GRIDDLE_SCAN, in, out[1], FEW, 3);
	submit_on(GRIDDLE_SCAN, in, middle, FEW, 1);
	submit_on(GRIDDLE_SCAN, middle, out[0], FEW, 2);
	ask_harness("kill");
	CHECK_EQUAL(griddle_cancel(conn, 3), 0);
	collect_some(1);
	check_not_retried(3, "daemon_lost");

	submit_on(GRIDDLE_SORT, in, out[2], FEW, 4);
	CHECK_EQUAL(griddle_cancel(conn, 1), 0);
	results[1] = collect_by_polling();
	results[2] = collect_by_polling();
	check_error(&results[1].error, "cancelled", "");
	check_error(&results[2].error, "dependency_failed", "");
	start_successor();
	results[4] = collect_by_polling();
	CHECK(results[4].error.status == 0 && results[4].retries == 0);
	check_result(GRIDDLE_SORT, in, out[2], FEW);
}

static void a_job_submitted_during_a_stop_waits_for_an_absent_socket(void)
{
	int64_t in[2] = {1, 2}, out[2][2] = {0};
	ask_harness("hold");
	submit_on(GRIDDLE_SCAN, in, out[0], 2, 1);
	CHECK_EQUAL(status_number("jobs_open"), 1);
	ask_harness("begin_stop");
	submit_on(GRIDDLE_SCAN, in, out[1], 2, 2);
	ask_harness("resume");
	ask_harness("await_exit");
	ask_harness("remove_socket");
	collect_some(1);
	check_nothing_ends();
	ask_harness("start_without_systemd");
	collect_some(1);
	check_retried(2);
	CHECK_EQUAL(out[1][1], 3);
}

static void open_jobs_wait_for_room_in_the_backlog(void)
{
	orphan_a_job(0);
	ask_harness("fill_backlog");
	check_nothing_ends();
	start_successor();
	collect_some(1);
	check_retried(1);
}

static void a_job_in_place_that_a_stopping_daemon_never_took_is_retried(void)
{
	int64_t *data = shared_items(FEW), in = 1, out = 0;
	AUTO_FREE int64_t *expected = result_of(GRIDDLE_SCAN, data, FEW);
	ask_harness("hold");
	submit_on(GRIDDLE_SCAN, &in, &out, 1, 1);
	CHECK_EQUAL(status_number("jobs_open"), 1);
	ask_harness("begin_stop");
	submit_on(GRIDDLE_SCAN, data, data, FEW, 2);
	ask_harness("resume");
	ask_harness("await_exit");
	ask_harness("start");
	collect_some(2);
	CHECK(results[1].error.status == 0 && results[1].retries == 0);
	check_retried(2);
	check_result(GRIDDLE_COPY, expected, data, FEW);
}

static void jobs_on_names_that_a_stopping_daemon_never_took_are_retried(void)
{
	AUTO_FREE int64_t *data = random_items(FEW), *out = random_items(FEW);
	run(job_of(GRIDDLE_COPY, items(data, FEW), opened("x", GRIDDLE_NAME_REPLACE)));
	struct griddle_operand name = opened("x", 0);
	ask_harness("hold");
	submit_on(GRIDDLE_SCAN, data, &(int64_t){0}, 1, 1);
	CHECK_EQUAL(status_number("jobs_open"), 1);
	ask_harness("begin_stop");
	submit(job_of(GRIDDLE_SCAN, name, name), 2);
	submit(job_of(GRIDDLE_COPY, name, items(out, FEW)), 3);
	ask_harness("resume");
	ask_harness("await_exit");
	ask_harness("start");
	collect_some(3);
	check_retried(2);
	check_retried(3);
	check_result(GRIDDLE_SCAN, data, out, FEW);
}

/* The first job holds the daemon until it gives up and exits. The others are answered before. */
static void jobs_that_a_daemon_has_no_time_to_start_are_retried(void)
{
	int64_t *in = shared_items(FEW), *data = shared_items(FEW), out[FEW];
	ask_harness("hold");
	submit_on(GRIDDLE_SORT, in, data, FEW, 1);
	submit_on(GRIDDLE_SCAN, data, data, FEW, 2);
	submit_on(GRIDDLE_COPY, data, out, FEW, 3);
	CHECK_EQUAL(status_number("jobs_open"), 3);
	ask_harness("begin_stop");
	ask_harness("await_exit");
	start_successor();
	collect_some(3);
	for (uint64_t tag = 1; tag <= 3; tag++)
		check_retried(tag);
	AUTO_FREE int64_t *sorted = result_of(GRIDDLE_SORT, in, FEW);
	check_result(GRIDDLE_SCAN, sorted, out, FEW);
}

static void a_forked_child_leaves_the_retry_to_its_parent(void)
{
	orphan_a_job(0);
	check_nothing_ends();
	pid_t child = fork();
	if (child == 0) {
		collect_some(1);
		check_error(&results[1].error, "forked", "");
		griddle_close(conn);
		_exit(0);
	}
	int status;
	CHECK(waitpid(child, &status, 0) == child && status == 0);
	start_successor();
	collect_some(1);
	check_retried(1);
}

static void closing_abandons_the_retry(void)
{
	int64_t *in = shared_items(FEW), out[FEW];
	ask_harness("hold");
	submit_on(GRIDDLE_SCAN, in, out, FEW, 1);
	griddle_free(conn, in);
	ask_harness("kill");
	check_nothing_ends();
	griddle_close(conn);
	start_successor();
	CHECK_EQUAL(griddle_connect(NULL, &conn, NULL), 0);
	CHECK_EQUAL(status_number("jobs_done"), 0);
}

/* test_retries.py runs this one in a pid namespace of its own. */
static void shared_outputs_are_not_retried_past_an_unseen_daemon(void)
{
	int64_t *in = shared_items(FEW), *shared_out = shared_items(FEW), out[FEW];
	ask_harness("hold");
	submit_on(GRIDDLE_SCAN, in, shared_out, FEW, 1);
	submit_on(GRIDDLE_SCAN, in, out, FEW, 2);
	replace_daemon();
	collect_some(2);
	check_not_retried(1, "daemon_lost");
	check_retried(2);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(strided_and_counted_jobs_are_retried),
		TEST(jobs_of_every_kind_outlive_a_killed_daemon),
		TEST(jobs_of_every_kind_outlive_a_lost_device),
		TEST(a_blocking_job_is_retried),
		TEST(a_job_in_pieces_starts_again_from_its_first),
		TEST(a_chain_is_retried_and_its_temporary_stays_good),
		TEST(jobs_that_share_memory_run_again_in_order),
		TEST(a_job_that_may_have_overwritten_its_input_is_not_retried),
		TEST(a_half_delivered_job_in_place_is_not_retried),
		TEST(a_job_in_place_in_pieces_gets_its_input_back_and_is_retried),
		TEST(a_job_whose_input_a_later_one_may_have_written_is_not_retried),
		TEST(a_job_whose_input_a_collected_one_has_written_is_not_retried),
		TEST(jobs_on_arrays_or_streams_or_that_may_have_written_names_are_not_retried),
		TEST(a_freed_buffer_lasts_for_the_retry),
		TEST(a_job_is_retried_only_once),
		TEST(retrying_can_be_turned_off),
		TEST(the_error_comes_at_once_if_the_socket_is_gone),
		TEST(the_first_error_stands_if_the_successor_fails_to_start),
		TEST(the_wait_for_a_successor_ends_at_the_connections_timeout),
		TEST(deadlines_hold_while_there_is_no_daemon),
		TEST(a_job_past_its_deadline_is_not_retried),
		TEST(submitting_and_cancelling_do_not_wait_for_the_successor),
		TEST(a_job_submitted_during_a_stop_waits_for_an_absent_socket),
		TEST(open_jobs_wait_for_room_in_the_backlog),
		TEST(a_job_in_place_that_a_stopping_daemon_never_took_is_retried),
		TEST(jobs_on_names_that_a_stopping_daemon_never_took_are_retried),
		TEST(jobs_that_a_daemon_has_no_time_to_start_are_retried),
		TEST(a_forked_child_leaves_the_retry_to_its_parent),
		TEST(closing_abandons_the_retry),
		TEST(shared_outputs_are_not_retried_past_an_unseen_daemon),
		{0},
	};
	return library_tests_main(tests, argc, argv);
}
