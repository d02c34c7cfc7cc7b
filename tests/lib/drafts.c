/* Jobs that write names and also have large outputs in ordinary memory. */
#include "tests/lib/support.h"

/* Enough for a download to take many turns of the staging buffer. */
#define COUNT (2 * MANY)

/* A sort of named keys, with values in ordinary memory that are three times their keys. */
struct pairs {
	int64_t *keys, *values, *values_out;
};

static struct pairs pairs_put(void)
{
	struct pairs pairs = {random_items(COUNT), random_items(COUNT), random_items(COUNT)};
	for (size_t i = 0; i < COUNT; i++)
		pairs.values[i] = 3 * pairs.keys[i];
	run(job_of(GRIDDLE_COPY, items(pairs.keys, COUNT), opened("keys", GRIDDLE_NAME_REPLACE)));
	return pairs;
}

static void pairs_remove(struct pairs pairs)
{
	CHECK_EQUAL(griddle_name_remove(conn, "keys", NULL), 0);
	CHECK_EQUAL(status_number("arrays"), 0);
	free(pairs.keys);
	free(pairs.values);
	free(pairs.values_out);
}

/* Returns once the sort has run, and its values have begun to arrive. */
static void sort_begin(struct pairs pairs, uint32_t out_flags, int64_t *values_out)
{
	struct griddle_job job = job_of(GRIDDLE_SORT, opened("keys", 0), opened("keys", out_flags));
	job.values = items(pairs.values, COUNT);
	job.values_out = items(values_out, COUNT);
	pieces_mark(values_out);
	submit(job, 1);
	pieces_await_any(values_out);
}

static void both_outputs_are_written_on_success(void)
{
	for (uint32_t flags = 0; flags <= GRIDDLE_NAME_REPLACE; flags++) {
		struct pairs pairs = pairs_put();
		sort_begin(pairs, flags, pairs.values_out);
		submit(job_of(GRIDDLE_COPY, opened("keys", 0), items(pairs.keys, COUNT)), 2);
		CHECK_EQUAL(collect().error.status | collect().error.status, 0);
		check_result(GRIDDLE_SORT, pairs.values, pairs.values_out, COUNT);
		for (size_t i = 0; i < COUNT; i++)
			CHECK_EQUAL(pairs.values_out[i], 3 * pairs.keys[i]);
		pairs_remove(pairs);
	}
}

static void a_cancel_during_the_download_changes_neither_name_nor_input(void)
{
	struct pairs pairs = pairs_put();
	struct griddle_operand first_version = opened("keys", 0);
	for (uint32_t variant = 0; variant < 4; variant++) {
		pieces_mark(pairs.values);
		AUTO_FREE int64_t *before = result_of(GRIDDLE_COPY, pairs.values, COUNT);
		sort_begin(pairs, variant & 1, variant & 2 ? pairs.values : pairs.values_out);
		CHECK_EQUAL(griddle_cancel(conn, 1), 0);
		CHECK_EQUAL(collect().error.status, -ECANCELED);
		check_holds(first_version, pairs.keys, COUNT);
		check_result(GRIDDLE_COPY, before, pairs.values, COUNT);
	}
	pairs_remove(pairs);
}

static void a_name_that_is_replaced_meanwhile_fails_the_job_whole(void)
{
	struct pairs pairs = pairs_put();
	pieces_mark(pairs.values);
	AUTO_FREE int64_t *before = result_of(GRIDDLE_COPY, pairs.values, COUNT);
	sort_begin(pairs, 0, pairs.values);

	struct griddle_conn *sorting = conn;
	CHECK_EQUAL(griddle_connect(NULL, &conn, NULL), 0);
	run(job_of(GRIDDLE_COPY, items(before, 3), opened("keys", GRIDDLE_NAME_REPLACE)));
	griddle_close(conn);
	conn = sorting;

	struct griddle_result result = collect();
	check_error(&result.error, "stale_handle", "replaced");
	CHECK(!strstr(result.error.message, "step"));
	check_result(GRIDDLE_COPY, before, pairs.values, COUNT);
	check_holds(opened("keys", 0), before, 3);
	pairs_remove(pairs);
}

static void a_connection_that_closes_during_the_download_changes_no_name(void)
{
	struct pairs pairs = pairs_put();
	sort_begin(pairs, 0, pairs.values_out);
	reconnect_with_threads(0, 0);
	check_holds(opened("keys", 0), pairs.keys, COUNT);
	ask_harness("await_no_arrays");
	pairs_remove(pairs);
}

static void a_stop_during_the_download_changes_no_name(void)
{
	struct pairs pairs = pairs_put();
	struct griddle_operand name = opened("keys", 0);
	sort_begin(pairs, 0, pairs.values_out);
	ask_harness("stop");
	struct griddle_result result = collect();
	check_error(&result.error, "stopping", "");
	ask_harness("start");
	check_holds(name, pairs.keys, COUNT);
	pairs_remove(pairs);
}

static struct griddle_operand range_of(struct griddle_operand name, uint64_t first, uint64_t count)
{
	struct griddle_operand range = items(NULL, count);
	range.array = name.array;
	range.offset = first * sizeof(int64_t);
	return range;
}

enum {
	NAMES = 3,
	STEPS = 8,
	ITEMS = 60
};

/* A step between ranges of two names, which is also done to `model`. The last name is replaced
 * when it is written. */
static struct griddle_job random_step(const struct griddle_operand *names, int64_t (*model)[ITEMS])
{
	uint64_t from = random_below(NAMES), to = random_below(NAMES);
	bool is_whole = to == NAMES - 1 || random_below(4) == 0;
	uint64_t count = is_whole ? ITEMS : 1 + random_below(ITEMS);
	uint64_t in = random_below(ITEMS - count + 1);
	uint64_t out = from == to ? in : random_below(ITEMS - count + 1);
	enum griddle_op op = random_below(2) ? GRIDDLE_SCAN : GRIDDLE_SORT;
	reference(op, model[from] + in, model[to] + out, count);
	return is_whole ? job_of(op, names[from], names[to])
			: job_of(op, range_of(names[from], in, count),
				 range_of(names[to], out, count));
}

static void a_chain_reads_what_it_wrote_to_names_and_a_failed_one_writes_nothing(void)
{
	static const char *const texts[NAMES] = {"a", "b", "c"};
	AUTO_FREE int64_t *large = random_items(SOME), *first = random_items(NAMES * ITEMS);
	int64_t model[NAMES][ITEMS], after[NAMES][ITEMS];
	memcpy(model, first, sizeof model);
	struct griddle_operand names[NAMES];
	for (size_t i = 0; i < NAMES; i++) {
		names[i] = opened(texts[i], GRIDDLE_NAME_REPLACE);
		run(job_of(GRIDDLE_COPY, items(model[i], ITEMS), names[i]));
		if (i < NAMES - 1)
			names[i] = opened(texts[i], 0);
	}
	for (int round = 0; round < 100; round++) {
		struct griddle_job steps[STEPS + 1];
		uint32_t count = 1 + random_below(STEPS);
		memcpy(after, model, sizeof model);
		for (uint32_t i = 0; i < count; i++)
			steps[i] = random_step(names, after);
		bool fails = round % 4 == 3;
		AUTO_FREE int64_t *indices = calloc(SOME, sizeof *indices);
		indices[SOME - 1] = fails ? ITEMS : ITEMS - 1;
		steps[count] = job_of(GRIDDLE_GATHER, names[round % NAMES], items(large, SOME));
		steps[count].indices = items(indices, SOME);

		struct griddle_chain chain = chain_of(steps, count + 1);
		CHECK_EQUAL(griddle_run_chain(conn, &chain, NULL), fails ? -ERANGE : 0);
		if (!fails) {
			memcpy(model, after, sizeof model);
			CHECK_EQUAL(large[SOME - 1], model[round % NAMES][ITEMS - 1]);
		}
		for (size_t i = 0; i < NAMES; i++)
			check_holds(names[i], model[i], ITEMS);
	}
	CHECK_EQUAL(status_number("arrays"), 0);
	for (size_t i = 0; i < NAMES; i++)
		CHECK_EQUAL(griddle_name_remove(conn, texts[i], NULL), 0);
}

static void a_handle_is_stale_after_an_earlier_step_replaces_its_name(void)
{
	AUTO_FREE int64_t *data = random_items(SOME), *out = random_items(SOME);
	struct griddle_operand name = opened("x", GRIDDLE_NAME_REPLACE);
	run(job_of(GRIDDLE_COPY, items(data, SOME), name));
	struct griddle_operand old = opened("x", 0);
	const struct griddle_job steps[] = {job_of(GRIDDLE_SORT, old, name),
					    job_of(GRIDDLE_COPY, old, items(out, SOME))};
	struct griddle_chain chain = chain_of(steps, COUNT_OF(steps));
	CHECK_EQUAL(griddle_run_chain(conn, &chain, NULL), -ESTALE);
	check_holds(old, data, SOME);
	CHECK_EQUAL(griddle_name_remove(conn, "x", NULL), 0);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(both_outputs_are_written_on_success),
		TEST(a_cancel_during_the_download_changes_neither_name_nor_input),
		TEST(a_name_that_is_replaced_meanwhile_fails_the_job_whole),
		TEST(a_connection_that_closes_during_the_download_changes_no_name),
		TEST(a_stop_during_the_download_changes_no_name),
		TEST(a_chain_reads_what_it_wrote_to_names_and_a_failed_one_writes_nothing),
		TEST(a_handle_is_stale_after_an_earlier_step_replaces_its_name),
		{0},
	};
	return library_tests_main(tests, argc, argv);
}
