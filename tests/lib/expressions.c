/* Jobs with expressions, in each kind of memory. tests/e2e/library/test_text.py has the syntax. */
#include "tests/lib/support.h"

/* Several times the instructions of one job. */
#define LONG_TERMS 700

static struct griddle_job evaluating(enum griddle_op op, const char *text,
				     struct griddle_operand in,
				     const struct griddle_operand *second,
				     struct griddle_operand out)
{
	struct griddle_job job = job_of(op, in, out);
	job.expression = text;
	job.more_in = second;
	job.more_in_count = second != NULL;
	return job;
}

/* Text for LONG_TERMS * x + y, and then `rest`. It lasts until the next call. */
static const char *long_text(const char *rest)
{
	static char text[2 * LONG_TERMS + 100];
	char *end = text;
	for (int i = 0; i < LONG_TERMS; i++)
		end = stpcpy(end, "x+");
	snprintf(end, text + sizeof text - end, "y %s", rest);
	return text;
}

static int64_t *weighted_sums(int64_t weight, const int64_t *x, const int64_t *y, uint64_t count)
{
	int64_t *sums = random_items(count);
	for (uint64_t i = 0; i < count; i++)
		sums[i] = weight * x[i] + y[i];
	return sums;
}

enum {
	ORDINARY,
	SHARED,
	ARRAY,
	NAME,
	PLACE_COUNT
};

/* An operand that holds these items. One in ordinary memory is the items themselves. */
static struct griddle_operand placed(int place, const char *name, int64_t *data, uint64_t count)
{
	if (place == ORDINARY)
		return items(data, count);
	struct griddle_operand operand =
		place == SHARED  ? items(shared_memory((count + 1) * sizeof *data), count)
		: place == ARRAY ? new_array(count)
				 : opened(name, GRIDDLE_NAME_REPLACE);
	run(job_of(GRIDDLE_COPY, items(data, count), operand));
	return operand;
}

static void check_map_in_place(int place, uint64_t count, bool is_long)
{
	AUTO_FREE int64_t *x = random_items(count), *y = random_items(count),
			  *before = result_of(GRIDDLE_COPY, x, count), *copy = random_items(count),
			  *sums = weighted_sums(is_long ? LONG_TERMS : 3, x, y, count);
	struct griddle_operand first = placed(place, "first", x, count),
			       second = placed((place + 1) % PLACE_COUNT, "second", y, count),
			       other = items(copy, count);
	struct griddle_job job = evaluating(
		GRIDDLE_MAP, is_long ? long_text(", x") : "3 * x + y, x", first, &second, first);
	job.more_out = &other;
	job.more_out_count = 1;
	CHECK_EQUAL(run(job).count, count);
	check_holds(first, sums, count);
	check_holds(other, before, count);
}

static void maps_take_every_kind_of_memory(void)
{
	static const uint64_t counts[] = {0, FEW, SOME};
	for (int place = 0; place < PLACE_COUNT; place++) {
		for (size_t i = 0; i < COUNT_OF(counts); i++) {
			check_map_in_place(place, counts[i], false);
			check_map_in_place(place, counts[i], true);
		}
	}
	check_map_in_place(ORDINARY, MANY, false);
	CHECK_EQUAL(griddle_name_remove(conn, "first", NULL), 0);
	CHECK_EQUAL(griddle_name_remove(conn, "second", NULL), 0);
}

static void the_output_gives_a_map_its_dtype_and_shape(void)
{
	const int64_t row[] = {1, 2, 3};
	int8_t table[2][3];
	struct griddle_operand out = {
		.data = table, .dtype = GRIDDLE_INT8, .ndim = 2, .shape = (uint64_t[]){2, 3}};
	struct griddle_job job =
		evaluating(GRIDDLE_MAP, "x * 1.5 + index(0)", items(row, 3), NULL, out);
	run(job);
	CHECK(memcmp(table, (int8_t[]){1, 3, 4, 2, 4, 5}, sizeof table) == 0);
	job.in = (struct griddle_operand){0};
	job.expression = "5 - position()";
	run(job);
	CHECK(memcmp(table, (int8_t[]){5, 4, 3, 2, 1, 0}, sizeof table) == 0);

	struct griddle_layout layout;
	CHECK_EQUAL(griddle_describe(&job, &layout, NULL), 0);
	CHECK(layout.dtype == GRIDDLE_INT8 && layout.ndim == 2 && layout.count == 6);
	job.out = (struct griddle_operand){0};
	CHECK_EQUAL(griddle_describe(&job, &layout, NULL), -EINVAL);
}

static void a_select_keeps_its_input_where_the_condition_is_not_zero(void)
{
	AUTO_FREE int64_t *x = random_items(SOME), *y = random_items(SOME),
			  *out = random_items(SOME), *expected = result_of(GRIDDLE_COPY, out, SOME);
	struct griddle_operand second = items(y, SOME);
	uint64_t kept = 0;
	for (uint64_t i = 0; i < SOME; i++)
		if ((LONG_TERMS * x[i] + y[i]) & 2)
			expected[kept++] = x[i];
	for (int is_long = 0; is_long < 2; is_long++) {
		const char *text = is_long ? long_text("& 2") : "700 * x + y & 2";
		struct griddle_job job =
			evaluating(GRIDDLE_SELECT, text, items(x, SOME), &second, items(out, SOME));
		memset(out, 0, kept * sizeof *out);
		CHECK_EQUAL(run(job).count, kept);
		check_holds(job.out, expected, SOME);

		struct griddle_result result = {.size = sizeof result};
		job.out.count = kept - 1;
		CHECK_EQUAL(griddle_run(conn, &job, &result), -E2BIG);
		CHECK(result.count == kept && !strstr(result.error.message, "step"));
	}
}

/* Were it sent whole, the repeated row would be too large for a chain's message. */
static void a_repeated_input_is_sent_once(void)
{
	enum {
		SIDE = 90,
		STEPS = 40
	};
	AUTO_FREE int64_t *row = random_items(SIDE), *table = random_items((size_t)SIDE * SIDE);
	struct griddle_operand resident = placed(ARRAY, NULL, table, (size_t)SIDE * SIDE),
			       repeated = {.data = row, .strides = (int64_t[]){0, sizeof *row}};
	resident.dtype = repeated.dtype = GRIDDLE_INT64;
	resident.ndim = repeated.ndim = 2;
	resident.shape = repeated.shape = (uint64_t[]){SIDE, SIDE};
	struct griddle_job steps[STEPS];
	for (int i = 0; i < STEPS; i++)
		steps[i] = evaluating(GRIDDLE_MAP, "x + y", resident, &repeated, resident);
	struct griddle_chain chain = chain_of(steps, STEPS);
	CHECK_EQUAL(griddle_run_chain(conn, &chain, NULL), 0);
	int64_t sum = 0, row_sum = 0;
	for (int i = 0; i < SIDE * SIDE; i++) {
		table[i] += STEPS * row[i % SIDE];
		row_sum += row[i % SIDE];
	}
	check_holds((struct griddle_operand){.array = resident.array}, table, (size_t)SIDE * SIDE);

	/* Here nothing else gives the number of rows. */
	run(evaluating(GRIDDLE_REDUCE, "x", repeated, NULL, items(&sum, 1)));
	CHECK_EQUAL(sum, row_sum);
}

static void small_inputs_may_be_more_than_a_message_holds(void)
{
	enum {
		COUNT = 8192
	};
	static char names[GRIDDLE_MAX_INPUTS][8], text[sizeof names];
	const char *name_list[GRIDDLE_MAX_INPUTS];
	struct griddle_operand inputs[GRIDDLE_MAX_INPUTS];
	AUTO_FREE int64_t *data = random_items(COUNT + GRIDDLE_MAX_INPUTS);
	int64_t sum = 0, expected = 0;
	for (int i = 0, used = 0; i < GRIDDLE_MAX_INPUTS; i++) {
		snprintf(names[i], sizeof names[i], "c%d", i);
		used += snprintf(text + used, sizeof text - used, "+%s", name_list[i] = names[i]);
		inputs[i] = items(data + i, COUNT);
		for (int j = 0; j < COUNT; j++)
			expected += data[i + j];
	}
	struct griddle_job job =
		evaluating(GRIDDLE_REDUCE, text, inputs[0], inputs + 1, items(&sum, 1));
	job.more_in_count = GRIDDLE_MAX_INPUTS - 1;
	job.input_names = name_list;
	run(job);
	CHECK_EQUAL(sum, expected);
	job.more_in_count++;
	check_run_fails(job, "invalid", "255 at most");
}

static void a_long_step_keeps_its_number_and_follows_a_count(void)
{
	const int64_t x[] = {4, -1, 2, -3}, one = 1;
	int64_t index = 1, picked = 0;
	struct griddle_operand kept = temporary(4), sums = temporary(4), y = items(&one, 1);
	struct griddle_job steps[] = {
		evaluating(GRIDDLE_SELECT, "x > 0", items(x, 4), NULL, kept),
		evaluating(GRIDDLE_MAP, long_text(""), kept, &y, sums),
		job_of(GRIDDLE_GATHER, sums, items(&picked, 1)),
	};
	steps[2].indices = items(&index, 1);
	uint64_t counts[] = {9, 9, 9, 9};
	struct griddle_step_timing timings[4] = {[3].kernel_ns = 9};
	struct griddle_chain chain = chain_of(steps, COUNT_OF(steps));
	chain.step_counts = counts;
	chain.step_timings = timings;
	CHECK_EQUAL(griddle_run_chain(conn, &chain, NULL), 0);
	CHECK_EQUAL(picked, 2 * LONG_TERMS + 1);
	CHECK(memcmp(counts, (uint64_t[]){2, 2, 1, 9}, sizeof counts) == 0);
	CHECK(timings[1].kernel_ns > 0 && timings[3].kernel_ns == 9);

	struct griddle_result result = {.size = sizeof result};
	index = 2;
	griddle_run_chain(conn, &chain, &result);
	check_error(&result.error, "index_out_of_range", "step 2: ");
}

static void a_submitted_job_keeps_its_own_text(void)
{
	AUTO_FREE int64_t *x = random_items(SOME), *y = random_items(SOME),
			  *out = random_items(SOME), *sums = weighted_sums(2, x, y, SOME);
	char text[] = "2 * a + b", name[] = "a";
	struct griddle_operand second = items(y, SOME);
	struct griddle_job job =
		evaluating(GRIDDLE_MAP, text, items(x, SOME), &second, items(out, SOME));
	job.input_names = (const char *[]){name, "b"};
	submit(job, 7);
	text[0] = name[0] = '?';
	second.data = NULL;
	CHECK_EQUAL(collect().tag, 7);
	check_holds(job.out, sums, SOME);
}

static void what_an_expression_cannot_go_with_is_refused(void)
{
	int64_t x[3] = {0};
	struct griddle_operand three = items(x, 3), more[] = {items(x, 2), three, three};
	check_run_fails(evaluating(GRIDDLE_SORT, "x", three, NULL, three), "invalid",
			"expression does not apply to sort");
	check_run_fails(evaluating(GRIDDLE_MAP, NULL, three, NULL, three), "invalid",
			"map needs an expression");
	check_run_fails(evaluating(GRIDDLE_MAP, "x", three, more, three), "invalid",
			"input 1 is int64 (2,), which does not broadcast");
	check_run_fails(evaluating(GRIDDLE_MAP, long_text(""), three, more, three), "invalid",
			"input 1 is int64 (2,), which does not broadcast");
	check_run_fails(evaluating(GRIDDLE_MAP, "1", (struct griddle_operand){0}, more, three),
			"invalid", "more_in needs in");
	struct griddle_job job = evaluating(GRIDDLE_MAP, "x", three, more + 1, three);
	job.input_names = (const char *[]){"x", "x"};
	check_run_fails(job, "invalid", "several inputs have this name");
	job = evaluating(GRIDDLE_MAP, "x", three, more, three);
	job.more_in_count = 3;
	check_run_fails(job, "invalid", "needs input_names");

	struct griddle_operand array = new_array(3);
	struct griddle_job steps[32];
	for (size_t i = 0; i < COUNT_OF(steps); i++)
		steps[i] = evaluating(GRIDDLE_MAP, long_text(""), array, &array, array);
	struct griddle_chain chain = chain_of(steps, COUNT_OF(steps));
	struct griddle_error error;
	griddle_submit_chain(conn, &chain, &error);
	check_error(&error, "too_large", "16384 instructions");
}

static void the_daemons_limits_can_be_read(void)
{
	uint64_t value = 0;
	CHECK_EQUAL(griddle_limit(conn, "chain_steps", &value), 0);
	CHECK_EQUAL(value, GRIDDLE_MAX_STEPS);
	CHECK(griddle_limit(conn, "instructions", &value) == 0 && value < LONG_TERMS);
	CHECK_EQUAL(griddle_limit(conn, "patience", &value), -ENOENT);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(maps_take_every_kind_of_memory),
		TEST(the_output_gives_a_map_its_dtype_and_shape),
		TEST(a_select_keeps_its_input_where_the_condition_is_not_zero),
		TEST(a_repeated_input_is_sent_once),
		TEST(small_inputs_may_be_more_than_a_message_holds),
		TEST(a_long_step_keeps_its_number_and_follows_a_count),
		TEST(a_submitted_job_keeps_its_own_text),
		TEST(what_an_expression_cannot_go_with_is_refused),
		TEST(the_daemons_limits_can_be_read),
		{0},
	};
	return library_tests_main(tests, argc, argv);
}
