/* Jobs through libgriddle: every kind of memory, order, failure, and the checks on its structs. */
#include <poll.h>

#include "tests/lib/support.h"

enum memory_kind {
	ORDINARY,
	SHARED,
	RESIDENT,
	MEMORY_KINDS
};

/* One block of each kind of memory. */
struct memories {
	int64_t *host[RESIDENT];
	struct griddle_operand array;
};

static struct memories memories_new(uint64_t count)
{
	return (struct memories){{random_items(count), shared_memory(count * sizeof(int64_t))},
				 new_array(count)};
}

static struct griddle_operand range(const struct memories *memories, enum memory_kind kind,
				    uint64_t first, uint64_t count)
{
	if (kind != RESIDENT)
		return items(memories->host[kind] + first, count);
	struct griddle_operand operand = items(NULL, count);
	operand.array = memories->array.array;
	operand.offset = first * sizeof(int64_t);
	return operand;
}

static void check_every_pair_of_memories(uint64_t flags)
{
	static const uint64_t counts[] = {0, 1, 8192, 8193, 131072, 131073, MANY};
	const int64_t guard = 0x5a5a5a5a;
	struct memories in = memories_new(MANY), out = memories_new(MANY + 2);
	for (size_t i = 0; i < COUNT_OF(counts) * MEMORY_KINDS * MEMORY_KINDS; i++) {
		uint64_t count = counts[i % COUNT_OF(counts)];
		enum memory_kind from = i / COUNT_OF(counts) % MEMORY_KINDS,
				 to = i / COUNT_OF(counts) / MEMORY_KINDS;
		AUTO_FREE int64_t *expected = random_items(count + 2);
		expected[0] = expected[count + 1] = guard;
		run(job_of(GRIDDLE_COPY, items(expected + 1, count), range(&in, from, 0, count)));
		run(job_of(GRIDDLE_COPY, items(&guard, 1), range(&out, to, 0, 1)));
		run(job_of(GRIDDLE_COPY, items(&guard, 1), range(&out, to, count + 1, 1)));

		struct griddle_job job =
			job_of(GRIDDLE_SCAN, range(&in, from, 0, count), range(&out, to, 1, count));
		job.flags = flags;
		struct griddle_result result = run(job);
		CHECK_EQUAL(result.kernel_ns > 0, count > 0);
		/* Otherwise a kernel may do the transfers itself. */
		if (flags & GRIDDLE_PROFILE) {
			CHECK_EQUAL(result.h2d_ns > 0, count && from != RESIDENT);
			CHECK_EQUAL(result.d2h_ns > 0, count && to != RESIDENT);
		}
		CHECK(result.kernel_ns <= result.total_ns && result.total_ns < result.wall_ns);
		reference(GRIDDLE_SCAN, expected + 1, expected + 1, count);
		check_holds(range(&out, to, 0, count + 2), expected, count + 2);
	}
	free(in.host[ORDINARY]);
	free(out.host[ORDINARY]);
}

static void every_pair_of_memories_at_every_size(void)
{
	check_every_pair_of_memories(0);
}

static void a_profiled_job_times_each_transfer_that_it_has(void)
{
	check_every_pair_of_memories(GRIDDLE_PROFILE);
}

static void submitted_jobs_act_as_if_one_at_a_time(void)
{
	const uint64_t block = 150000, count = 2 * block, jobs = 200;
	static const enum griddle_op ops[] = {GRIDDLE_COPY, GRIDDLE_SCAN, GRIDDLE_SORT};
	struct memories real = memories_new(count);
	int64_t *model[MEMORY_KINDS];
	for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++) {
		model[kind] = random_items(count);
		run(job_of(GRIDDLE_COPY, items(model[kind], count), range(&real, kind, 0, count)));
	}
	for (uint64_t tag = 1; tag <= jobs; tag++) {
		enum griddle_op op = ops[random_below(COUNT_OF(ops))];
		enum memory_kind from = random_below(MEMORY_KINDS), to = random_below(MEMORY_KINDS);
		uint64_t size = random_below(2) ? FEW : block;
		uint64_t in = random_below(2) * block, out = random_below(2) * block;
		submit(job_of(op, range(&real, from, in, size), range(&real, to, out, size)), tag);
		reference(op, model[from] + in, model[to] + out, size);
	}
	uint64_t tag_sum = 0;
	for (uint64_t i = 0; i < jobs; i++) {
		struct griddle_result result = collect();
		CHECK_EQUAL(result.error.status, 0);
		tag_sum += result.tag;
	}
	CHECK_EQUAL(tag_sum, jobs * (jobs + 1) / 2);
	for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++) {
		check_holds(range(&real, kind, 0, count), model[kind], count);
		free(model[kind]);
	}
	free(real.host[ORDINARY]);
}

static void check_failure_spreads(struct griddle_operand middle, uint64_t count)
{
	AUTO_FREE int64_t *indices = calloc(count, sizeof *indices),
			  *last = calloc(count, sizeof *last);
	CHECK(indices && last);
	indices[count - 1] = -5;
	last[0] = 42;
	struct griddle_job gather = job_of(GRIDDLE_GATHER, items(last, 1), middle);
	struct griddle_job follower = job_of(GRIDDLE_SCAN, middle, items(last, count));
	gather.indices = items(indices, count);
	submit(gather, 1);
	submit(follower, 2);

	/* The library has read the failure by the second time, but the caller has not. */
	for (int i = 0; i < 2; i++)
		check_run_fails(follower, "dependency_failed", "");
	struct griddle_result results[] = {collect(), collect()};
	check_error(&results[results[0].tag != 1].error, "index_out_of_range",
		    "index -5 at position");
	check_error(&results[results[0].tag == 1].error, "dependency_failed", "");
	CHECK_EQUAL(last[0], 42);

	/* Once it is collected, the memory is the caller's to use. */
	run(job_of(GRIDDLE_COPY, middle, items(indices, count)));
}

static void a_failure_spreads_until_it_is_collected(void)
{
	struct memories memories = memories_new(MANY);
	for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++) {
		check_failure_spreads(range(&memories, kind, 0, FEW), FEW);
		check_failure_spreads(range(&memories, kind, 0, MANY), MANY);
	}
	free(memories.host[ORDINARY]);
}

static void memory_may_be_freed_under_its_jobs(void)
{
	int64_t sums[2] = {0};
	for (int64_t round = 0; round < 200; round++) {
		int64_t *shared = shared_memory(sizeof sums);
		shared[0] = shared[1] = round;
		struct griddle_operand array = new_array(2);
		submit(job_of(GRIDDLE_SCAN, items(shared, 2), array), 0);
		submit(job_of(GRIDDLE_COPY, array, items(sums, 2)), 0);
		griddle_free(conn, shared);
		griddle_array_free(array.array);
		CHECK_EQUAL(collect().error.status | collect().error.status, 0);
		CHECK_EQUAL(sums[1], 2 * round);
	}
}

static void memory_that_cannot_be_had_is_reported(void)
{
	void *memory = NULL;
	struct griddle_error error;
	uint64_t limit = status_number("limits.pinned_bytes");
	CHECK_EQUAL(griddle_alloc(conn, limit + 1, &memory, &error), -E2BIG);
	check_error(&error, "too_large", "pinned_bytes");
	CHECK(!memory);

	int64_t one = 1;
	struct griddle_operand first = items(NULL, 1);
	first.array = new_array((uint64_t)1 << 42).array;
	for (int i = 0; i < 2; i++)
		check_run_fails(job_of(GRIDDLE_COPY, items(&one, 1), first), "too_large",
				"device_bytes");
	griddle_array_free(first.array);
	run(job_of(GRIDDLE_SCAN, items(&one, 1), items(&one, 1)));
}

static void a_full_queue_says_that_it_would_block(void)
{
	struct griddle_job nothing = job_of(GRIDDLE_SCAN, items(NULL, 0), items(NULL, 0));
	uint64_t most = status_number("limits.jobs_in_flight");
	for (uint64_t i = 0; i < most; i++)
		submit(nothing, i);
	struct griddle_error error;
	CHECK_EQUAL(griddle_submit(conn, &nothing, &error), -EAGAIN);
	check_error(&error, "would_block", "griddle_wait");
	run(nothing);
	collect();
	submit(nothing, 0);
}

static void the_descriptor_drives_staged_jobs(void)
{
	AUTO_FREE int64_t *data = random_items(MANY), *expected = random_items(MANY);
	reference(GRIDDLE_SORT, data, expected, MANY);
	struct pollfd watch = {griddle_fd(conn), POLLIN, 0};
	struct griddle_result result = {.size = sizeof result};
	CHECK_EQUAL(poll(&watch, 1, 0), 0);

	submit(job_of(GRIDDLE_SORT, items(data, MANY), items(data, MANY)), 9);
	do
		CHECK_EQUAL(poll(&watch, 1, 100000), 1);
	while (griddle_wait(conn, 0, &result) == -EAGAIN);
	CHECK_EQUAL(result.tag, 9);
	CHECK(memcmp(data, expected, MANY * sizeof *data) == 0);
	CHECK_EQUAL(poll(&watch, 1, 0), 0);
	CHECK_EQUAL(griddle_wait(conn, -1, &result), -ECHILD);

	/* A blocking call reads the other job's reply, which must not go unannounced. */
	submit(job_of(GRIDDLE_SCAN, items(data, 1), items(data, 1)), 10);
	run(job_of(GRIDDLE_SCAN, items(data, 1), items(data, 1)));
	CHECK_EQUAL(poll(&watch, 1, 0), 1);
	CHECK_EQUAL(collect().tag, 10);
}

static uint64_t jobs_done_as_seen_by(struct griddle_conn *other)
{
	struct griddle_conn *own = conn;
	conn = other;
	uint64_t done = status_number("jobs_done");
	conn = own;
	return done;
}

static void jobs_with_more_to_follow_share_a_write(void)
{
	struct griddle_conn *other;
	CHECK_EQUAL(griddle_connect(NULL, &other, NULL), 0);
	int64_t *data = shared_memory(2 * sizeof *data);
	data[0] = 1;
	struct griddle_job held = job_of(GRIDDLE_SCAN, items(data, 2), items(data, 2)), last = held;
	struct griddle_chain chain = {
		.size = sizeof chain, .step_count = 1, .steps = &last, .flags = GRIDDLE_MORE};
	held.flags = GRIDDLE_MORE;

	uint64_t before = jobs_done_as_seen_by(other);
	submit(held, 1);
	CHECK_EQUAL(griddle_submit_chain(conn, &chain, NULL), 0);
	CHECK(jobs_done_as_seen_by(other) == before && data[1] == 0);
	submit(last, 3);
	for (int tries = 0; jobs_done_as_seen_by(other) < before + 3; tries++) {
		CHECK(tries < 60000);
		usleep(1000);
	}
	for (int i = 0; i < 3; i++)
		CHECK_EQUAL(collect().error.status, 0);
	CHECK_EQUAL(data[1], 3);
	griddle_close(other);

	/* No way of waiting is left to hang on a job that was held back. */
	submit(held, 4);
	CHECK_EQUAL(collect().tag, 4);
	run(held);
	struct pollfd watch = {griddle_fd(conn), POLLIN, 0};
	submit(held, 5);
	CHECK_EQUAL(poll(&watch, 1, 0), 1);
	CHECK_EQUAL(collect().tag, 5);
	CHECK_EQUAL(data[1], 6);

	chain.steps = &held;
	struct griddle_error error;
	CHECK_EQUAL(griddle_submit_chain(conn, &chain, &error), -EINVAL);
	check_error(&error, "invalid", "belong to the whole chain");
}

static void a_bad_job_is_refused_with_its_cause(void)
{
	int64_t data[4] = {0}, *shared = shared_memory(16);
	const struct griddle_job good = job_of(GRIDDLE_SORT, items(data, 2), items(data + 2, 2));
	struct griddle_job job;
#define REFUSED(change, cause) (job = good, change, check_run_fails(job, "invalid", cause))
	REFUSED(job.size = 0, "griddle_job.size is 0");
	REFUSED(job.op = 0, "no operation 0");
	REFUSED(job.op = 999, "no operation 999");
	REFUSED(job.flags = (uint64_t)1 << 60, "0x1000000000000000");
	REFUSED(job.flags = GRIDDLE_EXCLUSIVE, "exclusive does not apply to sort");
	REFUSED(job.indices = job.in, "indices does not apply to sort");
	REFUSED((job.op = GRIDDLE_FFT, job.norm = 3), "no norm 3");
	REFUSED(job.in.dtype = 99, "99 is not one");
	REFUSED(job.in.data = NULL, "neither data nor an array");
	REFUSED(job.in.ndim = 2, "no shape");
	REFUSED(job.out.count = 1, "out has 1 items");
	REFUSED(job.out.dtype = GRIDDLE_FLOAT64, "out is float64");
	REFUSED(job.out.data = data + 1, "out overlaps in");
	REFUSED(job.out.data = shared + 1, "pass the end of its buffer");
	REFUSED(job.out = new_array(3), "out has 3 items");
#undef REFUSED
	run(good);
}

static void structs_from_a_later_release_work(void)
{
	int64_t data[2] = {1, 2};
	struct {
		struct griddle_job job;
		uint64_t later_field;
	} newer = {job_of(GRIDDLE_SCAN, items(data, 2), items(data, 2)), 0};
	struct {
		struct griddle_result result;
		uint64_t later_field;
	} outcome = {{.size = sizeof outcome}, 5};
	newer.job.size = sizeof newer;
	CHECK_EQUAL(griddle_run(conn, &newer.job, &outcome.result), 0);
	CHECK(data[1] == 3 && outcome.later_field == 0 && outcome.result.size == sizeof outcome);

	newer.later_field = 1;
	CHECK_EQUAL(griddle_run(conn, &newer.job, &outcome.result), -EINVAL);
	check_error(&outcome.result.error, "invalid", "lacks");
}

/* The released header's sizes on a 64-bit machine. Each struct is followed by bytes that are
 * neither to be read as fields nor written. */
static void structs_of_the_released_sizes_work(void)
{
	enum {
		OPTIONS_BYTES = 32,
		JOB_BYTES = 688,
		CHAIN_BYTES = 48,
		RESULT_BYTES = 624
	};
	_Alignas(uint64_t) uint8_t options[1024], steps[2048], chain[1024], result[1024];
#define FILL(bytes, ...) (memset(bytes, 0xff, sizeof(bytes)), memcpy(bytes, __VA_ARGS__))
	FILL(options, &(struct griddle_options){.size = OPTIONS_BYTES}, OPTIONS_BYTES);
	griddle_close(conn);
	CHECK_EQUAL(griddle_connect((void *)options, &conn, NULL), 0);

	double data[4] = {1, 0, 1, 0};
	struct griddle_operand pair = {.data = data, .dtype = GRIDDLE_COMPLEX128, .count = 2};
	struct griddle_job job = job_of(GRIDDLE_FFT, pair, pair);
	job.size = JOB_BYTES;
	FILL(steps, &job, JOB_BYTES);
	FILL(result, &(struct griddle_result){.size = RESULT_BYTES}, RESULT_BYTES);
	CHECK_EQUAL(griddle_run(conn, (void *)steps, (void *)result), 0);
	CHECK(data[0] == 2 && data[2] == 0);

	int64_t *sums = shared_memory(2 * sizeof *sums);
	sums[0] = 1;
	job = job_of(GRIDDLE_SCAN, items(sums, 2), items(sums, 2));
	job.size = JOB_BYTES;
	memcpy(steps, &job, JOB_BYTES);
	memcpy(steps + JOB_BYTES, &job, JOB_BYTES);
	FILL(chain, &(struct griddle_chain){CHAIN_BYTES, 2, .tag = 7, .steps = (void *)steps},
	     CHAIN_BYTES);
#undef FILL
	CHECK_EQUAL(griddle_submit_chain(conn, (void *)chain, NULL), 0);
	CHECK_EQUAL(griddle_wait(conn, -1, (void *)result), 0);
	struct griddle_result read;
	memcpy(&read, result, sizeof read);
	CHECK(sums[1] == 2 && read.tag == 7 && read.size == RESULT_BYTES && read.batch > 0);
	for (size_t i = RESULT_BYTES; i < sizeof result; i++)
		CHECK_EQUAL(result[i], 0xff);
}

static void describe_gives_the_results_layout(void)
{
	const uint64_t shape[] = {3, 10};
	struct griddle_job job = {.size = sizeof job,
				  .op = GRIDDLE_RFFT,
				  .in = {.dtype = GRIDDLE_FLOAT32, .ndim = 2, .shape = shape}};
	struct griddle_layout layout;
	CHECK_EQUAL(griddle_describe(&job, &layout, NULL), 0);
	CHECK(layout.dtype == GRIDDLE_COMPLEX64 && layout.ndim == 2 && layout.shape[1] == 6);
	CHECK(layout.count == 18 && layout.bytes == 144);

	job.op = GRIDDLE_SCAN;
	job.in.dtype = griddle_dtype_from_name("uint8");
	CHECK_EQUAL(griddle_describe(&job, &layout, NULL), 0);
	CHECK(strcmp(griddle_dtype_name(layout.dtype), "uint64") == 0 && layout.shape[0] == 30);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(every_pair_of_memories_at_every_size),
		TEST(a_profiled_job_times_each_transfer_that_it_has),
		TEST(submitted_jobs_act_as_if_one_at_a_time),
		TEST(a_failure_spreads_until_it_is_collected),
		TEST(memory_may_be_freed_under_its_jobs),
		TEST(memory_that_cannot_be_had_is_reported),
		TEST(a_full_queue_says_that_it_would_block),
		TEST(the_descriptor_drives_staged_jobs),
		TEST(jobs_with_more_to_follow_share_a_write),
		TEST(a_bad_job_is_refused_with_its_cause),
		TEST(structs_from_a_later_release_work),
		TEST(structs_of_the_released_sizes_work),
		TEST(describe_gives_the_results_layout),
		{0},
	};
	return library_tests_main(tests, argc, argv);
}
