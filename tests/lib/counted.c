/* Counted results. Every output has more room than it needs, and the rest is its guard. */
#include "tests/lib/support.h"

/* About one item in three is not zero. */
static int64_t *sparse_items(uint64_t count)
{
	int64_t *data = random_items(count);
	for (uint64_t i = 0; i < count; i++)
		data[i] *= random_below(3) == 0;
	return data;
}

/* Returns how many it wrote. */
static uint64_t positions_write(const int64_t *in, uint64_t count, int64_t *out)
{
	uint64_t found = 0;
	for (uint64_t i = 0; i < count; i++)
		if (in[i])
			out[found++] = (int64_t)i;
	return found;
}

static const uint64_t counts[] = {0, 1, FEW, SOME, MANY};

static void check_nonzero_into(struct griddle_operand out, uint64_t count)
{
	AUTO_FREE int64_t *in = sparse_items(count), *expected = random_items(count + 1);
	run(job_of(GRIDDLE_COPY, items(expected, count + 1), out));
	uint64_t found = positions_write(in, count, expected);
	CHECK_EQUAL(run(job_of(GRIDDLE_NONZERO, items(in, count), out)).count, found);
	check_holds(out, expected, count + 1);
}

static void items_past_the_count_are_left_alone(void)
{
	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		uint64_t room = counts[i] + 1;
		AUTO_FREE int64_t *ordinary = random_items(room);
		check_nonzero_into(items(ordinary, room), counts[i]);
		check_nonzero_into(items(shared_memory(room * sizeof(int64_t)), room), counts[i]);
		check_nonzero_into(new_array(room), counts[i]);
	}
}

static void a_large_output_may_get_nothing(void)
{
	AUTO_FREE int64_t *out = random_items(MANY), *before = result_of(GRIDDLE_COPY, out, MANY);
	CHECK_EQUAL(run(job_of(GRIDDLE_NONZERO, new_array(MANY), items(out, MANY))).count, 0);
	check_result(GRIDDLE_COPY, before, out, MANY);
}

static void a_result_may_replace_its_input_and_feed_the_next_job(void)
{
	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		uint64_t count = counts[i];
		AUTO_FREE int64_t *data = sparse_items(count), *sums = random_items(count);
		AUTO_FREE int64_t *expected = result_of(GRIDDLE_COPY, data, count);
		uint64_t found = positions_write(data, count, expected);
		submit(job_of(GRIDDLE_NONZERO, items(data, count), items(data, count)), 1);
		run(job_of(GRIDDLE_SCAN, items(data, count), items(sums, count)));
		CHECK_EQUAL(collect().count, found);
		check_result(GRIDDLE_SCAN, expected, sums, count);
	}
}

static void a_result_that_does_not_fit_tells_its_count(void)
{
	AUTO_FREE int64_t *in = sparse_items(MANY), *expected = random_items(MANY);
	AUTO_FREE int64_t *out = random_items(MANY), *before = result_of(GRIDDLE_COPY, out, MANY);
	uint64_t found = positions_write(in, MANY, expected), rooms[] = {0, FEW, found - 1};
	for (size_t i = 0; i < COUNT_OF(rooms); i++) {
		struct griddle_job job =
			job_of(GRIDDLE_NONZERO, items(in, MANY), items(out, rooms[i]));
		struct griddle_result result = {.size = sizeof result};
		CHECK_EQUAL(griddle_run(conn, &job, &result), -E2BIG);
		check_error(&result.error, "too_large", "has room for");
		CHECK_EQUAL(result.count, found);
		check_result(GRIDDLE_COPY, before, out, MANY);
	}
	CHECK_EQUAL(run(job_of(GRIDDLE_NONZERO, items(in, MANY), items(out, found))).count, found);
	check_result(GRIDDLE_COPY, expected, out, found);
}

static void coordinates_are_rows_of_indices(void)
{
	int64_t table[2][3] = {{0, 5, 0}, {7, 0, 9}}, out[8] = {[6] = -1, -1};
	struct griddle_operand transpose = {.data = table,
					    .shape = (uint64_t[]){3, 2},
					    .strides = (int64_t[]){8, 24},
					    .dtype = GRIDDLE_INT64,
					    .ndim = 2};
	struct griddle_job job = job_of(GRIDDLE_NONZERO, transpose, items(out, 8));
	job.flags = GRIDDLE_COORDINATES;
	CHECK_EQUAL(run(job).count, 6);
	check_result(GRIDDLE_COPY, (int64_t[]){0, 1, 1, 0, 2, 1, -1, -1}, out, 8);

	struct griddle_layout most;
	CHECK_EQUAL(griddle_describe(&job, &most, NULL), 0);
	CHECK(most.dtype == GRIDDLE_INT64 && most.shape[0] == 6 && most.shape[1] == 2);
}

/* Picks the items that are not zero, sorts them into ordinary memory and sums them into a name. */
static void check_chain(uint64_t count)
{
	AUTO_FREE int64_t *in = sparse_items(count), *sums = random_items(count);
	AUTO_FREE int64_t *out = random_items(count), *sorted = result_of(GRIDDLE_COPY, out, count);
	run(job_of(GRIDDLE_COPY, items(sums, count), opened("sums", GRIDDLE_NAME_REPLACE)));
	uint64_t found = 0;
	for (uint64_t i = 0; i < count; i++)
		if (in[i])
			sorted[found++] = in[i];
	reference(GRIDDLE_SCAN, sorted, sums, found);
	reference(GRIDDLE_SORT, sorted, sorted, found);

	struct griddle_operand positions = temporary(count), picked = temporary(count);
	struct griddle_job steps[] = {job_of(GRIDDLE_NONZERO, items(in, count), positions),
				      job_of(GRIDDLE_GATHER, items(in, count), picked),
				      job_of(GRIDDLE_COPY, items(in, count), positions),
				      job_of(GRIDDLE_SCAN, picked, opened("sums", 0)),
				      job_of(GRIDDLE_SORT, positions, new_array(count)),
				      job_of(GRIDDLE_SORT, picked, items(out, count))};
	steps[1].indices = positions;
	uint64_t step_counts[COUNT_OF(steps) + 1] = {[COUNT_OF(steps)] = 77};
	struct griddle_chain chain = chain_of(steps, COUNT_OF(steps));
	chain.step_counts = step_counts;
	struct griddle_result result = {.size = sizeof result};
	CHECK_EQUAL(griddle_run_chain(conn, &chain, &result), 0);
	CHECK_EQUAL(result.count, found);
	const uint64_t wanted[] = {found, found, count, found, count, found, 77};
	CHECK(memcmp(step_counts, wanted, sizeof wanted) == 0);
	check_result(GRIDDLE_COPY, sorted, out, count);
	check_holds(opened("sums", 0), sums, count);
	CHECK_EQUAL(griddle_name_remove(conn, "sums", NULL), 0);
}

static void later_steps_of_a_chain_follow_the_count(void)
{
	for (size_t i = 1; i < COUNT_OF(counts); i++)
		check_chain(counts[i]);
}

static void what_cannot_be_counted_is_refused(void)
{
	int64_t in[2] = {1, 1}, out[4] = {0};
	struct griddle_job job = job_of(GRIDDLE_NONZERO, items(in, 2), items(out, 2));
	job.out.strides = (int64_t[]){16};
	check_run_fails(job, "invalid", "takes no strides");
	job.out = opened("never", GRIDDLE_NAME_REPLACE);
	check_run_fails(job, "invalid", "cannot replace a name");
	job = job_of(GRIDDLE_SCAN, items(in, 2), items(out, 2));
	job.flags = GRIDDLE_COORDINATES;
	check_run_fails(job, "invalid", "coordinates does not apply to scan");
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(items_past_the_count_are_left_alone),
		TEST(a_large_output_may_get_nothing),
		TEST(a_result_may_replace_its_input_and_feed_the_next_job),
		TEST(a_result_that_does_not_fit_tells_its_count),
		TEST(coordinates_are_rows_of_indices),
		TEST(later_steps_of_a_chain_follow_the_count),
		TEST(what_cannot_be_counted_is_refused),
		{0},
	};
	return library_tests_main(tests, argc, argv);
}
