/* Timeouts and cancels while the daemon is frozen. A job that fails to end hangs its test. */
#include "tests/lib/support.h"

#define TIMEOUT_NS (5 * NS_PER_MS)

/* These go inline, whole through the staging buffer, and in pieces if they are scans. */
static const uint64_t counts[] = {FEW, SOME, MANY};

static void staging_buffer_make(void)
{
	AUTO_FREE int64_t *data = random_items(SOME);
	run(job_of(GRIDDLE_SCAN, items(data, SOME), items(data, SOME)));
}

static struct griddle_error interrupted(struct griddle_job job, bool cancels)
{
	job.timeout_ns = cancels ? 0 : TIMEOUT_NS;
	submit(job, 1);
	if (cancels)
		CHECK_EQUAL(griddle_cancel(conn, 1), 0);
	struct griddle_result result = collect_by_polling();
	check_error(&result.error, cancels ? "cancelled" : "timed_out", "");
	CHECK(cancels || result.wall_ns >= TIMEOUT_NS);
	return result.error;
}

/* Returns once the daemon has answered all that it was sent. */
static void thaw(void)
{
	ask_harness("thaw");
	staging_buffer_make();
	while (status_number("jobs_open"))
		continue;
}

static void jobs_on_ordinary_memory_end_and_late_replies_change_nothing(void)
{
	AUTO_FREE int64_t *in = random_items(MANY), *out = random_items(MANY);
	AUTO_FREE int64_t *first_in = result_of(GRIDDLE_COPY, in, MANY);
	AUTO_FREE int64_t *first_out = result_of(GRIDDLE_COPY, out, MANY);
	for (unsigned variant = 0; variant < 8 * COUNT_OF(counts); variant++) {
		uint64_t count = counts[variant / 8];
		struct griddle_job job =
			job_of(variant & 1 ? GRIDDLE_SORT : GRIDDLE_SCAN, items(in, count),
			       items(variant & 2 ? in : out, count));
		staging_buffer_make();
		ask_harness("freeze");
		CHECK(!(interrupted(job, variant & 4).flags & GRIDDLE_ERROR_UNDEFINED));
		thaw();
		check_result(GRIDDLE_COPY, first_in, in, MANY);
		check_result(GRIDDLE_COPY, first_out, out, MANY);
	}
	CHECK_EQUAL(status_number("arrays"), 0);
}

static void a_later_job_on_the_same_memory_gets_its_own_result(void)
{
	AUTO_FREE int64_t *in = random_items(MANY), *out = random_items(MANY);
	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		struct griddle_job job =
			job_of(GRIDDLE_SORT, items(in, counts[i]), items(out, counts[i]));
		staging_buffer_make();
		ask_harness("freeze");
		interrupted(job, false);
		job.op = GRIDDLE_SCAN;
		submit(job, 2);
		ask_harness("thaw");
		CHECK_EQUAL(collect().error.status, 0);
		check_result(GRIDDLE_SCAN, in, out, counts[i]);
	}
}

static void more_jobs_end_than_the_connection_can_have_open(void)
{
	AUTO_FREE int64_t *in = random_items(SOME), *out = random_items(600 * SOME);
	ask_harness("freeze");
	for (uint64_t round = 0; round < 6; round++) {
		for (uint64_t i = 0; i < 100; i++) {
			uint64_t count = round < 4 ? 1 : SOME;
			struct griddle_job job =
				job_of(GRIDDLE_SCAN, items(in, count),
				       items(out + (100 * round + i) * SOME, count));
			job.timeout_ns = TIMEOUT_NS;
			submit(job, i);
		}
		for (int i = 0; i < 100; i++)
			CHECK_EQUAL(collect().error.status, -ETIMEDOUT);
	}
	thaw();
}

static void jobs_that_await_a_staging_buffer_leave_no_more_than_one(void)
{
	AUTO_FREE int64_t *data = random_items(SOME);
	struct griddle_job job = job_of(GRIDDLE_SORT, items(data, SOME), items(data, SOME));
	job.timeout_ns = NS_PER_MS;
	ask_harness("freeze");
	check_run_fails(job, "timed_out", "did not start");
	int descriptors = open_descriptors();
	for (int i = 0; i < 20; i++)
		check_run_fails(job, "timed_out", "did not start");
	CHECK_EQUAL(open_descriptors(), descriptors);
	thaw();
}

static void a_chain_and_the_jobs_that_need_its_result_end(void)
{
	int64_t *shared = shared_memory(FEW * sizeof *shared), out[2][FEW];
	struct griddle_operand array = new_array(FEW);
	const struct griddle_job steps[] = {job_of(GRIDDLE_SCAN, items(shared, FEW), array),
					    job_of(GRIDDLE_SORT, array, items(out[0], FEW))};
	struct griddle_chain chain = chain_of(steps, COUNT_OF(steps));
	chain.timeout_ns = TIMEOUT_NS;
	ask_harness("freeze");
	CHECK_EQUAL(griddle_submit_chain(conn, &chain, NULL), 0);
	submit(job_of(GRIDDLE_SCAN, array, items(out[1], FEW)), 1);
	submit(job_of(GRIDDLE_SCAN, items(out[0], FEW), items(out[0], FEW)), 2);
	for (int i = 0; i < 3; i++) {
		struct griddle_result result = collect();
		check_error(&result.error, result.tag ? "dependency_failed" : "timed_out", "");
		CHECK_EQUAL(result.error.flags & GRIDDLE_ERROR_UNDEFINED,
			    result.tag ? 0 : GRIDDLE_ERROR_UNDEFINED);
	}

	AUTO_FREE int64_t *later = random_items(FEW);
	submit(job_of(GRIDDLE_COPY, items(later, FEW), array), 3);
	thaw();
	CHECK_EQUAL(collect().error.status, 0);
	check_holds(array, later, FEW);
}

static void a_job_in_pieces_gets_its_input_back(void)
{
	const uint64_t count = 4 * MANY;
	AUTO_FREE int64_t *data = random_items(count);
	data[0] = data[1] = 1;
	AUTO_FREE int64_t *before = result_of(GRIDDLE_COPY, data, count);
	scan_begin(data, data, count);
	ask_harness("freeze");
	CHECK_EQUAL(griddle_cancel(conn, 1), 0);
	CHECK_EQUAL(collect().error.status, -ECANCELED);
	thaw();
	check_result(GRIDDLE_COPY, before, data, count);
}

static void a_large_upload_to_a_name_ends_and_never_lands(void)
{
	AUTO_FREE int64_t *old = random_items(MANY), *new = random_items(MANY);
	run(job_of(GRIDDLE_COPY, items(old, MANY), opened("x", GRIDDLE_NAME_REPLACE)));
	for (unsigned variant = 0; variant < 4; variant++) {
		struct griddle_operand name = opened("x", variant & 1 ? GRIDDLE_NAME_REPLACE : 0);
		ask_harness("freeze");
		interrupted(job_of(GRIDDLE_COPY, items(new, MANY), name), variant & 2);
		thaw();
		check_holds(opened("x", 0), old, MANY);
	}
	CHECK_EQUAL(griddle_name_remove(conn, "x", NULL), 0);
}

/* The job may yet run, so only the daemon can say whether it has. */
static void check_the_daemon_decides(struct griddle_operand out)
{
	AUTO_FREE int64_t *old = random_items(FEW), *sums = result_of(GRIDDLE_SCAN, old, FEW);
	for (int cancels = 0; cancels < 2; cancels++) {
		run(job_of(GRIDDLE_COPY, items(old, FEW), out));
		struct griddle_job job = job_of(GRIDDLE_SCAN, out, out);
		job.timeout_ns = cancels ? 0 : TIMEOUT_NS;
		ask_harness("freeze");
		submit(job, 1);
		if (cancels)
			CHECK_EQUAL(griddle_cancel(conn, 1), 0);
		check_nothing_ends();
		ask_harness("thaw");
		int status = collect().error.status;
		CHECK(status == 0 || status == (cancels ? -ECANCELED : -ETIMEDOUT));
		check_holds(out, status ? old : sums, FEW);
	}
}

static void jobs_that_could_do_harm_later_wait_for_the_daemon(void)
{
	check_the_daemon_decides(opened("x", GRIDDLE_NAME_REPLACE));
	check_the_daemon_decides(opened("x", 0));
	check_the_daemon_decides(new_array(FEW));
	check_the_daemon_decides(items(shared_memory(FEW * sizeof(int64_t)), FEW));
	CHECK_EQUAL(griddle_name_remove(conn, "x", NULL), 0);
}

static void a_job_waits_if_a_name_depends_on_it(void)
{
	AUTO_FREE int64_t *data = random_items(FEW);
	struct griddle_operand array = new_array(FEW);
	ask_harness("freeze");
	submit(job_of(GRIDDLE_COPY, items(data, FEW), array), 1);
	submit(job_of(GRIDDLE_COPY, array, opened("x", GRIDDLE_NAME_REPLACE)), 2);
	CHECK_EQUAL(griddle_cancel(conn, 1), 0);
	check_nothing_ends();
	ask_harness("thaw");
	bool first_failed = collect().error.status, second_failed = collect().error.status;
	CHECK_EQUAL(first_failed, second_failed);
	CHECK_EQUAL(griddle_name_remove(conn, "x", NULL), second_failed ? -ENOENT : 0);
}

static void an_abandoned_job_does_not_hide_a_restart(void)
{
	int64_t *shared = shared_memory(2 * sizeof *shared), data[2] = {1, 2};
	ask_harness("freeze");
	interrupted(job_of(GRIDDLE_SCAN, items(data, 2), items(data, 2)), false);
	ask_harness("kill");
	ask_harness("start");
	shared[0] = 3;
	run(job_of(GRIDDLE_SCAN, items(shared, 2), items(shared, 2)));
	CHECK(shared[1] == 3 && data[1] == 2);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(jobs_on_ordinary_memory_end_and_late_replies_change_nothing),
		TEST(a_later_job_on_the_same_memory_gets_its_own_result),
		TEST(more_jobs_end_than_the_connection_can_have_open),
		TEST(jobs_that_await_a_staging_buffer_leave_no_more_than_one),
		TEST(a_chain_and_the_jobs_that_need_its_result_end),
		TEST(a_job_in_pieces_gets_its_input_back),
		TEST(a_large_upload_to_a_name_ends_and_never_lands),
		TEST(jobs_that_could_do_harm_later_wait_for_the_daemon),
		TEST(a_job_waits_if_a_name_depends_on_it),
		TEST(an_abandoned_job_does_not_hide_a_restart),
		{0},
	};
	return library_tests_main(tests, argc, argv);
}
