/* Names, streams and chains through libgriddle, and the operands beyond `in` and `out`. */
#include <math.h>

#include "tests/lib/support.h"

static void count_items(const struct griddle_name_info *info, void *total)
{
	CHECK(strcmp(info->name, "lib-test") == 0 && info->user == geteuid());
	CHECK_EQUAL(info->flags, GRIDDLE_NAME_PUBLIC);
	*(uint64_t *)total += info->layout->count;
}

static void a_name_is_replaced_whole_and_written_in_part(void)
{
	AUTO_FREE int64_t *data = random_items(MANY), *expected = random_items(MANY);
	struct griddle_operand name =
		opened("lib-test", GRIDDLE_NAME_REPLACE | GRIDDLE_NAME_PUBLIC);
	check_run_fails(job_of(GRIDDLE_SORT, name, name), "invalid", "nothing has been written");
	submit(job_of(GRIDDLE_COPY, items(data, MANY), name), 0);
	submit(job_of(GRIDDLE_SORT, name, name), 0);
	CHECK_EQUAL(collect().error.status | collect().error.status, 0);
	reference(GRIDDLE_SORT, data, expected, MANY);

	struct griddle_operand found = opened("lib-test", 0), second = items(NULL, 1);
	second.array = found.array;
	second.offset = sizeof(int64_t);
	expected[1] = 12345;
	run(job_of(GRIDDLE_COPY, items(expected + 1, 1), second));
	run(job_of(GRIDDLE_COPY, found, items(data, MANY)));
	CHECK(memcmp(data, expected, MANY * sizeof *data) == 0);

	run(job_of(GRIDDLE_COPY, items(data, 3), name));
	check_run_fails(job_of(GRIDDLE_COPY, second, items(data, 1)), "stale_handle", "replaced");
	/* A write that fails leaves the old array, which must not be read in the new one's shape.
	 */
	struct griddle_job gather = job_of(GRIDDLE_GATHER, items(data, 1), name);
	gather.indices = items(expected + 1, 1);
	check_run_fails(gather, "index_out_of_range", "12345");
	check_run_fails(job_of(GRIDDLE_COPY, name, items(data, 1)), "stale_handle", "(3,)");

	uint64_t total = 0;
	CHECK_EQUAL(griddle_name_list(conn, 0, count_items, &total, NULL), 0);
	CHECK_EQUAL(total, 3);
	CHECK_EQUAL(griddle_name_remove(conn, "lib-test", NULL), 0);
	CHECK_EQUAL(griddle_array_open(conn, "lib-test", 0, &found.array, NULL), -ENOENT);
}

static struct griddle_signal signal_of(const char *name)
{
	struct griddle_signal signal = {.size = sizeof signal, .flags = ~0U, .rate = -1};
	CHECK_EQUAL(griddle_array_signal(opened(name, 0).array, &signal), 0);
	return signal;
}

static void a_name_remembers_its_signal(void)
{
	AUTO_FREE int64_t *data = random_items(MANY);
	struct griddle_operand name = opened("lib-test", GRIDDLE_NAME_REPLACE);
	struct griddle_signal signal = {sizeof signal, GRIDDLE_SIGNAL_TIME_AXIS | GRIDDLE_SIGNAL_IQ,
					.time_axis = 1, .rate = 44100.5};
	CHECK_EQUAL(griddle_array_set_signal(name.array, &signal, NULL), 0);
	check_run_fails(job_of(GRIDDLE_COPY, items(data, FEW), name), "invalid", "time_axis");
	for (uint64_t rows = 1; rows < MANY; rows *= 500) {
		struct griddle_operand in = {data, .shape = (uint64_t[]){rows, 2},
					     .dtype = GRIDDLE_INT64, .ndim = 2};
		run(job_of(GRIDDLE_COPY, in, name));
		run(job_of(GRIDDLE_COPY, in, opened("lib-test", 0)));
		struct griddle_signal found = signal_of("lib-test");
		CHECK(found.flags == signal.flags && found.time_axis == 1 && found.rate == 44100.5);
	}
	run(job_of(GRIDDLE_COPY, items(data, 1), opened("lib-test", GRIDDLE_NAME_REPLACE)));
	signal = signal_of("lib-test");
	CHECK(signal.flags == 0 && signal.time_axis == 0 && signal.rate == 0);

	struct griddle_error error;
	griddle_array_set_signal(opened("lib-test", 0).array, &signal, &error);
	check_error(&error, "invalid", "GRIDDLE_NAME_REPLACE");
	const struct griddle_signal wrong[] = {
		{0},
		{sizeof signal, .flags = 4},
		{sizeof signal, .time_axis = 1},
		{sizeof signal, GRIDDLE_SIGNAL_TIME_AXIS, .time_axis = GRIDDLE_MAX_DIMS},
		{sizeof signal, .rate = -1},
		{sizeof signal, .rate = NAN}};
	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		CHECK_EQUAL(griddle_array_set_signal(name.array, &wrong[i], NULL), -EINVAL);
	CHECK_EQUAL(griddle_array_signal(name.array, &(struct griddle_signal){0}), -EINVAL);
	CHECK_EQUAL(griddle_name_remove(conn, "lib-test", NULL), 0);
}

static void a_large_download_is_of_one_version(void)
{
	AUTO_FREE int64_t *data = random_items(MANY), *copy = random_items(MANY);
	struct griddle_operand name = opened("lib-test", GRIDDLE_NAME_REPLACE);
	run(job_of(GRIDDLE_COPY, items(data, MANY), name));
	pieces_mark(copy);
	submit(job_of(GRIDDLE_COPY, name, items(copy, MANY)), 0);
	pieces_await_any(copy);

	struct griddle_conn *other;
	CHECK_EQUAL(griddle_connect(NULL, &other, NULL), 0);
	CHECK_EQUAL(griddle_name_remove(other, "lib-test", NULL), 0);
	griddle_close(other);
	CHECK_EQUAL(collect().error.status, 0);
	CHECK(memcmp(copy, data, MANY * sizeof *data) == 0);
}

static void a_stream_carries_a_scan_until_a_job_fails(void)
{
	static const uint64_t counts[] = {0, FEW, MANY - 2 * FEW, 0, FEW};
	AUTO_FREE int64_t *data = random_items(MANY), *expected = random_items(MANY);
	reference(GRIDDLE_SCAN, data, expected, MANY);
	struct griddle_stream *stream;
	CHECK_EQUAL(griddle_stream_new(conn, &stream, NULL), 0);
	struct griddle_job job;
	for (uint64_t i = 0, first = 0; i < COUNT_OF(counts); first += counts[i++]) {
		job = job_of(GRIDDLE_SCAN, items(data + first, counts[i]),
			     items(data + first, counts[i]));
		job.stream = stream;
		submit(job, i);
	}
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		CHECK_EQUAL(collect().error.status, 0);
	CHECK(memcmp(data, expected, MANY * sizeof *data) == 0);

	job.scan_op = GRIDDLE_MAX;
	check_run_fails(job, "invalid", "op differs");
	job.scan_op = GRIDDLE_SUM;
	check_run_fails(job, "dependency_failed", "stream");
	griddle_stream_free(stream);
}

static void describe_follows_a_streamed_spectrum(void)
{
	const float samples[5] = {1, 1, 1, 1, 1};
	struct griddle_job job = {.size = sizeof job,
				  .op = GRIDDLE_SPECTRUM,
				  .in = {.data = samples, .dtype = GRIDDLE_FLOAT32, .count = 5},
				  .fft_size = {8},
				  .hop = 4,
				  .window = GRIDDLE_WINDOW_NONE};
	CHECK_EQUAL(griddle_stream_new(conn, &job.stream, NULL), 0);
	static const uint64_t frames[] = {0, 1, 1, 2};
	for (size_t i = 0; i < COUNT_OF(frames); i++) {
		float power[10] = {0};
		struct griddle_layout layout;
		CHECK_EQUAL(griddle_describe(&job, &layout, NULL), 0);
		CHECK_EQUAL(layout.shape[0], frames[i]);
		job.out = (struct griddle_operand){
			.data = power, .dtype = layout.dtype, .count = layout.count};
		run(job);
		CHECK_EQUAL(power[0] + power[5], 64 * frames[i]);
	}
}

static void a_chain_stages_its_large_operands_and_times_its_steps(void)
{
	AUTO_FREE int64_t *data = random_items(MANY), *sums = random_items(MANY);
	AUTO_FREE int64_t *sorted = random_items(MANY), *expected = random_items(MANY);
	struct griddle_operand middle = temporary(MANY);
	const struct griddle_job steps[] = {job_of(GRIDDLE_SORT, items(data, MANY), middle),
					    job_of(GRIDDLE_COPY, middle, items(sorted, MANY)),
					    job_of(GRIDDLE_SCAN, middle, items(sums, MANY))};
	struct griddle_step_timing times[COUNT_OF(steps)] = {0};
	struct griddle_chain chain = chain_of(steps, COUNT_OF(steps));
	chain.step_timings = times;
	CHECK_EQUAL(griddle_run_chain(conn, &chain, NULL), 0);

	reference(GRIDDLE_SORT, data, expected, MANY);
	CHECK(memcmp(sorted, expected, MANY * sizeof *data) == 0);
	reference(GRIDDLE_SCAN, expected, expected, MANY);
	CHECK(memcmp(sums, expected, MANY * sizeof *data) == 0);
	CHECK(times[0].kernel_ns && times[1].kernel_ns && times[2].kernel_ns);
	check_run_fails(steps[0], "invalid", "needs a chain");
}

static void a_chain_names_its_bad_step(void)
{
	int64_t data[2] = {1, 0}, bad[2] = {0, 2}, out[2] = {7, 7};
	struct griddle_operand middle = temporary(2);
	struct griddle_job steps[] = {job_of(GRIDDLE_SORT, items(data, 2), middle),
				      job_of(GRIDDLE_GATHER, middle, items(out, 2)),
				      job_of(GRIDDLE_SCAN, items(out, 2), middle)};
	steps[1].indices = items(bad, 2);
	struct griddle_result result = {.size = sizeof result};
	struct griddle_chain chain = chain_of(steps, 3);
	CHECK_EQUAL(griddle_run_chain(conn, &chain, &result), -EINVAL);
	check_error(&result.error, "invalid",
		    "step 2: in is ordinary memory that an earlier step writes");
	chain.step_count = 2;
	CHECK_EQUAL(griddle_run_chain(conn, &chain, &result), -ERANGE);
	check_error(&result.error, "index_out_of_range", "step 1: index 2 at position 1");
	CHECK_EQUAL(out[0], 7);
}

static void the_longest_chain_fits_a_message(void)
{
	AUTO_FREE struct griddle_job *steps = calloc(GRIDDLE_MAX_STEPS, sizeof *steps);
	CHECK(steps);
	int64_t data[2] = {1, 0};
	struct griddle_operand middle = temporary(2);
	for (size_t i = 0; i < GRIDDLE_MAX_STEPS; i++)
		steps[i] = job_of(GRIDDLE_SCAN, i ? middle : items(data, 2),
				  i < GRIDDLE_MAX_STEPS - 1 ? middle : items(data, 2));
	struct griddle_chain chain = chain_of(steps, GRIDDLE_MAX_STEPS);
	CHECK_EQUAL(griddle_run_chain(conn, &chain, NULL), 0);
	CHECK_EQUAL(data[1], GRIDDLE_MAX_STEPS);
}

/* This one's daemon takes messages of 1 MiB. A longer one would close the connection. */
static void a_chain_keeps_to_a_lowered_message_size(void)
{
	enum {
		COUNT = 8000,
		STEPS = 20
	};
	AUTO_FREE int64_t *data = random_items(COUNT);
	struct griddle_operand array = new_array(COUNT);
	struct griddle_job steps[STEPS];
	for (size_t i = 0; i < STEPS; i++)
		steps[i] = job_of(GRIDDLE_SCAN, items(data, COUNT), array);
	struct griddle_chain chain = chain_of(steps, STEPS);
	struct griddle_error error;
	CHECK(griddle_submit_chain(conn, &chain, &error) < 0);
	check_error(&error, "too_large", "the limit is 393216");
	chain.step_count = 6;
	CHECK_EQUAL(griddle_run_chain(conn, &chain, NULL), 0);
}

static void a_scatter_keeps_the_rest_of_any_output(void)
{
	const int64_t two[2] = {-5000, -6000}, segments[2] = {0, 2}, to = 3;
	int64_t *shared = shared_memory(FEW * sizeof *shared);
	AUTO_FREE int64_t *ordinary = random_items(MANY), *expected = random_items(MANY);
	const struct griddle_operand outputs[] = {items(ordinary, FEW), items(ordinary, MANY),
						  items(shared, FEW), new_array(FEW)};
	for (size_t i = 0; i < COUNT_OF(outputs); i++) {
		uint64_t count = i == 1 ? MANY : FEW;
		expected[to] = 0;
		run(job_of(GRIDDLE_COPY, items(expected, count), outputs[i]));
		struct griddle_job job =
			job_of(GRIDDLE_INTERVAL_SCATTER, items(two, 2), outputs[i]);
		job.segments = items(segments, 2);
		job.to = items(&to, 1);
		run(job);
		memcpy(expected + to, two, sizeof two);
		run(job_of(GRIDDLE_COPY, outputs[i], items(ordinary, count)));
		CHECK(memcmp(ordinary, expected, count * sizeof *expected) == 0);
	}
}

static void values_follow_their_keys_when_both_are_staged(void)
{
	AUTO_FREE int64_t *keys = random_items(MANY), *values = random_items(MANY);
	for (size_t i = 0; i < MANY; i++)
		values[i] = 3 * keys[i];
	struct griddle_job job = job_of(GRIDDLE_SORT, items(keys, MANY), items(keys, MANY));
	job.values = job.values_out = items(values, MANY);
	job.flags = GRIDDLE_DESCENDING;
	run(job);
	for (size_t i = 1; i < MANY; i++)
		CHECK(keys[i] <= keys[i - 1] && values[i] == 3 * keys[i]);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(a_name_is_replaced_whole_and_written_in_part),
		TEST(a_name_remembers_its_signal),
		TEST(a_large_download_is_of_one_version),
		TEST(a_stream_carries_a_scan_until_a_job_fails),
		TEST(describe_follows_a_streamed_spectrum),
		TEST(a_chain_stages_its_large_operands_and_times_its_steps),
		TEST(a_chain_names_its_bad_step),
		TEST(the_longest_chain_fits_a_message),
		TEST(a_chain_keeps_to_a_lowered_message_size),
		TEST(a_scatter_keeps_the_rest_of_any_output),
		TEST(values_follow_their_keys_when_both_are_staged),
		{0},
	};
	return library_tests_main(tests, argc, argv);
}
