/* Jobs on ordinary memory that is larger than the daemon's device memory, which is 4 MiB. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "tests/lib/support.h"

#define HUGE_COUNT 700007
#define GUARD 0x5a

/* The reference is the same job run whole, by a daemon that has room for it. */
static struct griddle_conn *roomy_connect(void)
{
	struct griddle_conn *roomy;
	struct griddle_options options = {.size = sizeof options, .socket = getenv("ROOMY_SOCKET")};
	CHECK(options.socket && griddle_connect(&options, &roomy, NULL) == 0);
	return roomy;
}

static double real_at(const void *data, uint32_t dtype, uint64_t i)
{
	return dtype == GRIDDLE_FLOAT32 || dtype == GRIDDLE_COMPLEX64 ? ((const float *)data)[i]
								      : ((const double *)data)[i];
}

static void check_close(const void *actual, const void *expected, const struct griddle_layout *out)
{
	if (out->dtype < GRIDDLE_FLOAT32) {
		CHECK(memcmp(actual, expected, out->bytes) == 0);
		return;
	}
	uint64_t reals = out->dtype < GRIDDLE_COMPLEX64 ? out->count : 2 * out->count;
	double greatest = 0;
	for (uint64_t i = 0; i < reals; i++) {
		double size = __builtin_fabs(real_at(expected, out->dtype, i));
		greatest = size > greatest ? size : greatest;
	}
	CHECK(greatest > 0);
	for (uint64_t i = 0; i < reals; i++)
		CHECK(__builtin_fabs(real_at(actual, out->dtype, i) -
				     real_at(expected, out->dtype, i)) <= 1e-5 * greatest);
}

/* A chain is never cut, and its steps are not profiled alone. */
static void run_whole(struct griddle_job job)
{
	struct griddle_conn *roomy = roomy_connect();
	job.flags &= ~(uint64_t)GRIDDLE_PROFILE;
	struct griddle_chain chain = {.size = sizeof chain, .step_count = 1, .steps = &job};
	CHECK_EQUAL(griddle_run_chain(roomy, &chain, NULL), 0);
	griddle_close(roomy);
}

static struct griddle_operand output_for(const struct griddle_layout *layout, const void *data)
{
	return (struct griddle_operand){
		.data = data, .dtype = layout->dtype, .count = layout->count};
}

/* Gives the job an output in ordinary memory, and then one in shared memory. */
static void check_same_as_whole(struct griddle_job job)
{
	struct griddle_layout layout;
	CHECK_EQUAL(griddle_describe(&job, &layout, NULL), 0);
	AUTO_FREE uint8_t *expected = malloc(layout.bytes), *ordinary = malloc(layout.bytes + 32);
	uint8_t *outputs[] = {ordinary, shared_memory(layout.bytes + 32)};
	CHECK(expected && ordinary);
	job.out = output_for(&layout, expected);
	run_whole(job);

	for (size_t i = 0; i < COUNT_OF(outputs); i++) {
		memset(outputs[i], GUARD, layout.bytes + 32);
		job.out = output_for(&layout, outputs[i] + 16);
		struct griddle_result result = run(job);
		CHECK(result.kernel_ns > 0 && result.total_ns < result.wall_ns);
		CHECK(outputs[i][15] == GUARD && outputs[i][16 + layout.bytes] == GUARD);
		check_close(outputs[i] + 16, expected, &layout);
	}
	griddle_free(conn, outputs[1]);
}

static struct griddle_job job_on(enum griddle_op op, const void *data, uint32_t dtype,
				 uint32_t ndim, const uint64_t *shape)
{
	return job_of(op,
		      (struct griddle_operand){
			      .data = data, .dtype = dtype, .ndim = ndim, .shape = shape},
		      (struct griddle_operand){0});
}

static float *random_floats(uint64_t count)
{
	float *data = malloc(count * sizeof *data);
	CHECK(data);
	for (uint64_t i = 0; i < count; i++)
		data[i] = (float)random_below(2001) - 1000;
	return data;
}

static void a_flat_scan_is_cut_whatever_its_direction_and_start(void)
{
	static const uint64_t flags[] = {0,
					 GRIDDLE_EXCLUSIVE,
					 GRIDDLE_REVERSE,
					 GRIDDLE_REVERSE | GRIDDLE_EXCLUSIVE,
					 GRIDDLE_INCLUDE_INITIAL,
					 GRIDDLE_INCLUDE_INITIAL | GRIDDLE_REVERSE,
					 GRIDDLE_PROFILE};
	AUTO_FREE int64_t *data = random_items(HUGE_COUNT);
	const int64_t initial = 77;
	struct griddle_job job =
		job_on(GRIDDLE_SCAN, data, GRIDDLE_INT64, 1, (uint64_t[]){HUGE_COUNT});
	for (size_t i = 0; i < 2 * COUNT_OF(flags); i++) {
		job.flags = flags[i / 2];
		job.initial = i % 2 ? items(&initial, 1) : (struct griddle_operand){0};
		check_same_as_whole(job);
	}

	/* Widened and flattened; and along the only axis that has any length. */
	job = job_on(GRIDDLE_SCAN, data, GRIDDLE_INT8, 2, (uint64_t[]){1024, 1024});
	check_same_as_whole(job);
	job = job_on(GRIDDLE_SCAN, data, GRIDDLE_INT64, 3, (uint64_t[]){1, HUGE_COUNT, 1});
	job.scan_op = GRIDDLE_XOR;
	job.axis_count = job.axes[0] = 1;
	check_same_as_whole(job);
}

static void rows_are_cut_apart(void)
{
	AUTO_FREE float *data = random_floats(3 * HUGE_COUNT);
	const uint64_t shape[] = {3, 151, 3, 1000};
	for (enum griddle_op op = GRIDDLE_FFT; op <= GRIDDLE_IRFFT; op++) {
		struct griddle_job job =
			job_on(op, data, op == GRIDDLE_FFT ? GRIDDLE_COMPLEX64 : GRIDDLE_FLOAT32,
			       op == GRIDDLE_FFT ? 3 : 4, shape + (op == GRIDDLE_FFT));
		job.flags = GRIDDLE_WAIT_FOR_PLAN;
		check_same_as_whole(job);
		job.axis_count = 2;
		job.axes[0] = -1;
		job.axes[1] = -2;
		job.fft_size[0] = 1024;
		check_same_as_whole(job);
	}

	const int64_t initial = -3;
	struct griddle_job job = job_on(GRIDDLE_SCAN, data, GRIDDLE_INT32, 4, shape);
	job.flags = GRIDDLE_REVERSE | GRIDDLE_INCLUDE_INITIAL;
	job.initial = items(&initial, 1);
	job.axis_count = 1;
	job.axes[0] = 2;
	check_same_as_whole(job);

	job = job_on(GRIDDLE_SPECTRUM, data, GRIDDLE_FLOAT32, 4, shape);
	job.fft_size[0] = 64;
	job.average = 5;
	check_same_as_whole(job);

	check_same_as_whole(job_on(GRIDDLE_SORT, data, GRIDDLE_FLOAT32, 4, shape));
	job = job_on(GRIDDLE_ARGSORT, data, GRIDDLE_INT8, 4, shape);
	struct griddle_key key = {job.in, GRIDDLE_DESCENDING};
	key.operand.dtype = GRIDDLE_FLOAT32;
	job.more_keys = &key;
	job.more_key_count = 1;
	check_same_as_whole(job);
}

static void values_follow_their_keys_in_each_row(void)
{
	const uint64_t shape[] = {601, 999}, count = shape[0] * shape[1];
	AUTO_FREE int64_t *keys = random_items(count), *values = random_items(count),
			  *expected = random_items(count);
	for (uint64_t i = 0; i < count; i++)
		values[i] = 3 * keys[i];
	for (uint64_t first = 0; first < count; first += shape[1])
		reference(GRIDDLE_SORT, keys + first, expected + first, shape[1]);
	struct griddle_job job = job_on(GRIDDLE_SORT, keys, GRIDDLE_INT64, 2, shape);
	job.out = job.values = job.in;
	job.values.data = values;
	job.values_out = job.values;
	run(job);
	for (uint64_t i = 0; i < count; i++)
		CHECK(keys[i] == expected[i] && values[i] == 3 * expected[i]);
}

static void rows_of_a_scan_that_outgrow_a_slot_go_in_parts(void)
{
	const uint64_t shape[] = {5, 140001};
	AUTO_FREE int64_t *data = random_items(shape[0] * shape[1]);
	struct griddle_job job = job_on(GRIDDLE_SCAN, data, GRIDDLE_INT64, 2, shape);
	job.axis_count = job.axes[0] = 1;
	job.out.dtype = GRIDDLE_INT8;
	check_same_as_whole(job);
}

/* The daemon of the tests of huge rows has 32 MiB on the device. */
#define HUGE_ROW_LENGTH (2 * MIB / sizeof(int64_t) + 1)

static void pieces_take_turns_at_arrays_for_huge_rows(void)
{
	const uint64_t shape[] = {17, HUGE_ROW_LENGTH}, count = shape[0] * shape[1];
	AUTO_FREE int64_t *data = random_items(count), *expected = random_items(count);
	for (uint64_t first = 0; first < count; first += shape[1])
		reference(GRIDDLE_SORT, data + first, expected + first, shape[1]);
	struct griddle_job job = job_on(GRIDDLE_SORT, data, GRIDDLE_INT64, 2, shape);
	job.out = job.in;
	run(job);
	CHECK(memcmp(data, expected, count * sizeof *data) == 0);
	CHECK_EQUAL(status_number("pinned_bytes"), 4 * MIB);

	/* Each part of this one is two rows, of which it shares one with the next. */
	job = job_on(GRIDDLE_SCAN, data, GRIDDLE_INT64, 2, shape);
	job.axis_count = 1;
	job.flags = GRIDDLE_REVERSE | GRIDDLE_EXCLUSIVE;
	check_same_as_whole(job);
	CHECK_EQUAL(status_number("arrays"), 0);
}

static void a_cancel_puts_back_the_input_and_frees_the_arrays_for_huge_rows(void)
{
	const uint64_t shape[] = {7, HUGE_ROW_LENGTH}, count = shape[0] * shape[1];
	AUTO_FREE int64_t *data = random_items(count),
			  *before = result_of(GRIDDLE_COPY, data, count);
	struct griddle_job job = job_on(GRIDDLE_SORT, data, GRIDDLE_INT64, 2, shape);
	job.out = job.in;
	submit(job, 1);
	struct griddle_result result = {.size = sizeof result};
	while (memcmp(data, before, 64) == 0)
		CHECK_EQUAL(griddle_wait(conn, 0, &result), -EAGAIN);
	CHECK_EQUAL(griddle_cancel(conn, 1), 0);
	result = collect();
	CHECK(result.error.status == -ECANCELED && result.error.flags == 0);
	check_result(GRIDDLE_COPY, before, data, count);
	CHECK_EQUAL(status_number("arrays"), 0);
}

static struct griddle_operand name_open(const char *name, uint32_t flags)
{
	struct griddle_operand operand = {0};
	CHECK_EQUAL(griddle_array_open(conn, name, flags, &operand.array, NULL), 0);
	return operand;
}

static void a_gather_in_pieces_names_its_first_bad_index_and_changes_no_name(void)
{
	const int8_t table[] = {5, 6, 7};
	struct griddle_operand small = {.data = table, .dtype = GRIDDLE_INT8, .count = 3};
	run(job_of(GRIDDLE_COPY, small, name_open("table", GRIDDLE_NAME_REPLACE)));
	AUTO_FREE int64_t *indices = random_items(HUGE_COUNT);
	for (uint64_t i = 0; i < HUGE_COUNT; i++)
		indices[i] = (int64_t)(i % 3);
	struct griddle_job job = job_of(GRIDDLE_GATHER, name_open("table", 0),
					name_open("picked", GRIDDLE_NAME_REPLACE));
	job.indices = items(indices, HUGE_COUNT);
	run(job);

	for (uint64_t i = 0; i < HUGE_COUNT; i++)
		indices[i] = i > 400000 ? 3 : 0;
	check_run_fails(job, "index_out_of_range", "index 3 at position 400001 ");
	AUTO_FREE int8_t *picked = malloc(HUGE_COUNT);
	run(job_of(GRIDDLE_COPY, name_open("picked", 0),
		   (struct griddle_operand){
			   .data = picked, .dtype = GRIDDLE_INT8, .count = HUGE_COUNT}));
	for (uint64_t i = 0; i < HUGE_COUNT; i++)
		CHECK_EQUAL(picked[i], table[i % 3]);
	CHECK_EQUAL(griddle_name_remove(conn, "table", NULL) |
			    griddle_name_remove(conn, "picked", NULL),
		    0);
}

static void jobs_go_in_messages_while_not_even_the_smallest_slots_can_be_pinned(void)
{
	AUTO_FREE int64_t *in = random_items(HUGE_COUNT), *out = random_items(HUGE_COUNT);
	AUTO_FREE int64_t *sorted = random_items(SOME);
	void *hog = pin_all_but(0);
	submit(job_of(GRIDDLE_SCAN, items(in, HUGE_COUNT), items(out, HUGE_COUNT)), 1);
	submit(job_of(GRIDDLE_SORT, items(in, SOME), items(sorted, SOME)), 2);
	CHECK_EQUAL(collect().error.status | collect().error.status, 0);
	check_result(GRIDDLE_SCAN, in, out, HUGE_COUNT);
	check_result(GRIDDLE_SORT, in, sorted, SOME);

	struct griddle_operand array = new_array(HUGE_COUNT / 2);
	run(job_of(GRIDDLE_COPY, items(in, HUGE_COUNT / 2), array));
	check_holds(array, in, HUGE_COUNT / 2);
	CHECK_EQUAL(status_number("buffers"), 1);

	griddle_free(conn, hog);
	check_holds(array, in, HUGE_COUNT / 2);
	CHECK_EQUAL(status_number("pinned_bytes"), 4 * MIB);
}

static void a_long_spectrum_is_cut_between_and_within_frames(void)
{
	static const struct {
		uint64_t size, hop, average;
	} framings[] = {{256, 0, 0},  {100, 37, 0},   {64, 100003, 0},
			{250, 99, 7}, {128, 0, 2000}, {1000, 0, GRIDDLE_AVERAGE_ALL}};
	AUTO_FREE float *data = random_floats(2 * HUGE_COUNT);
	for (size_t i = 0; i < 2 * COUNT_OF(framings); i++) {
		struct griddle_job job =
			job_on(GRIDDLE_SPECTRUM, data, i % 2 ? GRIDDLE_INT16 : GRIDDLE_FLOAT32, 1,
			       (uint64_t[]){2 * HUGE_COUNT});
		job.flags = i % 2 ? GRIDDLE_IQ | GRIDDLE_SHIFT : 0;
		job.fft_size[0] = framings[i / 2].size;
		job.hop = framings[i / 2].hop;
		job.average = framings[i / 2].average;
		check_same_as_whole(job);
	}
}

static void pieces_continue_the_callers_stream(void)
{
	AUTO_FREE float *data = random_floats(2 * HUGE_COUNT);
	struct griddle_job job =
		job_on(GRIDDLE_SPECTRUM, data, GRIDDLE_FLOAT32, 1, (uint64_t[]){2 * HUGE_COUNT});
	job.fft_size[0] = 100;
	job.average = 3;
	struct griddle_layout whole, part;
	CHECK_EQUAL(griddle_describe(&job, &whole, NULL), 0);
	AUTO_FREE float *expected = malloc(whole.bytes), *actual = malloc(whole.bytes);
	CHECK(expected && actual);
	job.out = output_for(&whole, expected);
	run_whole(job);

	CHECK_EQUAL(griddle_stream_new(conn, &job.stream, NULL), 0);
	const uint64_t counts[] = {HUGE_COUNT, 11, HUGE_COUNT - 11};
	for (uint64_t i = 0, in = 0, out = 0; i < COUNT_OF(counts);
	     in += counts[i++], out += part.count) {
		job.in.data = data + in;
		job.in.shape = &counts[i];
		CHECK_EQUAL(griddle_describe(&job, &part, NULL), 0);
		job.out = output_for(&part, actual + out);
		submit(job, i);
	}
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		CHECK_EQUAL(collect().error.status, 0);
	check_close(actual, expected, &whole);
}

static void cut_jobs_keep_their_order_in_place_and_with_threads(void)
{
	reconnect_with_threads(2, 0);
	AUTO_FREE int64_t *data = random_items(HUGE_COUNT), *expected = random_items(HUGE_COUNT);
	int64_t *shared = shared_memory(HUGE_COUNT * sizeof *shared), last = 0;
	reference(GRIDDLE_SCAN, data, expected, HUGE_COUNT);
	for (int i = 0; i < 3; i++)
		reference(GRIDDLE_SCAN, expected, expected, HUGE_COUNT);
	struct griddle_operand all = items(data, HUGE_COUNT);
	submit(job_of(GRIDDLE_SCAN, all, all), 0);
	submit(job_of(GRIDDLE_SCAN, all, items(shared, HUGE_COUNT)), 0);
	submit(job_of(GRIDDLE_SCAN, items(shared, HUGE_COUNT), all), 0);
	submit(job_of(GRIDDLE_SCAN, all, all), 0);
	submit(job_of(GRIDDLE_COPY, items(data + HUGE_COUNT - 1, 1), items(&last, 1)), 0);
	for (int i = 0; i < 5; i++)
		CHECK_EQUAL(collect().error.status, 0);
	CHECK(memcmp(data, expected, HUGE_COUNT * sizeof *data) == 0);
	CHECK_EQUAL(last, expected[HUGE_COUNT - 1]);
	CHECK_EQUAL(status_number("arrays"), 0);
}

static void check_fails_untouched(struct griddle_job job, const char *code)
{
	uint64_t bytes = HUGE_COUNT * sizeof(int64_t);
	AUTO_FREE int64_t *before = random_items(HUGE_COUNT);
	memcpy(before, job.out.data, bytes);
	struct griddle_result result = {.size = sizeof result};
	griddle_run(conn, &job, &result);
	check_error(&result.error, code, "");
	CHECK(!(result.error.flags & GRIDDLE_ERROR_UNDEFINED));
	CHECK(memcmp(before, job.out.data, bytes) == 0);
}

static void a_refused_job_leaves_its_output_untouched(void)
{
	AUTO_FREE int64_t *data = random_items(HUGE_COUNT);
	struct griddle_operand all = items(data, HUGE_COUNT);
	struct griddle_job job = job_of(GRIDDLE_SCAN, all, all);
	job.timeout_ns = 1;
	check_fails_untouched(job, "timed_out");

	/* This cannot be cut. */
	check_fails_untouched(job_of(GRIDDLE_SORT, all, all), "too_large");

	job.timeout_ns = 0;
	struct griddle_operand hog = new_array((4 * MIB - 4 * KIB) / sizeof(int64_t));
	hog.dtype = GRIDDLE_INT64;
	hog.count = 1;
	run(job_of(GRIDDLE_COPY, hog, items(data, 1)));
	check_fails_untouched(job, "out_of_memory");
	griddle_array_free(hog.array);
	run(job);
}

static void a_cancel_stops_part_way_and_puts_a_replaced_input_back(void)
{
	AUTO_FREE int64_t *data = random_items(HUGE_COUNT), *out = random_items(HUGE_COUNT);
	scan_begin(data, out, HUGE_COUNT);
	submit(job_of(GRIDDLE_COPY, items(out, 1), items(data, 1)), 2);
	CHECK_EQUAL(griddle_cancel(conn, 1), 0);
	for (int i = 0; i < 2; i++) {
		struct griddle_result result = collect();
		check_error(&result.error, result.tag == 1 ? "cancelled" : "dependency_failed", "");
		CHECK_EQUAL(result.error.flags, result.tag == 1 ? GRIDDLE_ERROR_UNDEFINED : 0);
	}

	reference(GRIDDLE_COPY, data, out, HUGE_COUNT);
	scan_begin(data, data, HUGE_COUNT);
	CHECK_EQUAL(griddle_cancel(conn, 1), 0);
	struct griddle_result result = collect();
	CHECK(result.error.status == -ECANCELED && result.error.flags == 0);
	check_result(GRIDDLE_COPY, out, data, HUGE_COUNT);
	CHECK_EQUAL(status_number("arrays"), 0);
}

static void a_timeout_bounds_all_the_pieces(void)
{
	AUTO_FREE int64_t *data = random_items(HUGE_COUNT), *out = random_items(HUGE_COUNT);
	AUTO_FREE int64_t *before = result_of(GRIDDLE_COPY, data, HUGE_COUNT);
	for (int in_place = 0; in_place < 2; in_place++) {
		struct griddle_job job = job_of(GRIDDLE_SCAN, items(data, HUGE_COUNT),
						items(in_place ? data : out, HUGE_COUNT));
		job.timeout_ns = 100 * NS_PER_MS;
		submit(job, 1);
		/* At a few pieces a call, the job would take several times as long as it may. */
		struct griddle_result result = {.size = sizeof result};
		while (griddle_wait(conn, 0, &result) == -EAGAIN)
			usleep(40000);
		check_error(&result.error, "timed_out", "");
		check_result(GRIDDLE_COPY, before, data, HUGE_COUNT);
	}
}

static void a_later_piece_that_is_refused_leaves_the_input_whole(void)
{
	AUTO_FREE int64_t *data = random_items(HUGE_COUNT);
	data[0] = 1;
	AUTO_FREE int64_t *before = result_of(GRIDDLE_COPY, data, HUGE_COUNT);
	/* The pieces of a scan that runs in place on the device would fit the memory that is kept
	 * for small jobs. */
	struct griddle_job job =
		job_of(GRIDDLE_SCAN, items(data, HUGE_COUNT), items(data, HUGE_COUNT));
	job.scan_op = GRIDDLE_XOR;
	job.flags |= GRIDDLE_EXCLUSIVE;
	submit(job, 1);
	struct griddle_result result = {.size = sizeof result};
	while (data[0])
		CHECK_EQUAL(griddle_wait(conn, 0, &result), -EAGAIN);

	struct griddle_conn *scanning = conn;
	CHECK_EQUAL(griddle_connect(NULL, &conn, NULL), 0);
	while (status_number("jobs_open"))
		continue;
	struct griddle_operand hog = new_array((4 * MIB - 64 * KIB) / sizeof(int64_t));
	hog.dtype = GRIDDLE_INT64;
	hog.count = 1;
	run(job_of(GRIDDLE_COPY, hog, items(&(int64_t){0}, 1)));
	struct griddle_conn *hogging = conn;
	conn = scanning;

	result = collect();
	check_error(&result.error, "out_of_memory", "");
	CHECK_EQUAL(result.error.flags, GRIDDLE_ERROR_RETRYABLE);
	check_result(GRIDDLE_COPY, before, data, HUGE_COUNT);
	griddle_close(hogging);
}

static void limit_write(const char *path, uint64_t bytes)
{
	FILE *file = fopen(path, "w");
	CHECK(file && fprintf(file, "%llu\n", (unsigned long long)bytes) > 0 && fclose(file) == 0);
}

/* A job without its copy cannot be cancelled once it has begun. */
static void the_copy_of_an_input_is_given_up_when_memory_is_short(void)
{
	CHECK(unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
	CHECK_EQUAL(mount("test", "/sys/fs/cgroup", "tmpfs", 0, NULL), 0);
	CHECK_EQUAL(mkdir("/sys/fs/cgroup/memory", 0700), 0);
	const char *const limits[] = {"/sys/fs/cgroup/memory.max",
				      "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
	const uint64_t bytes = 96 * MIB, count = bytes / sizeof(int64_t);
	AUTO_FREE int64_t *data = malloc(bytes);
	for (unsigned i = 0; i < 2 * COUNT_OF(limits); i++) {
		bool runs_short_later = i % 2;
		for (uint64_t k = 0; k < count; k++)
			data[k] = 1;
		limit_write(limits[i / 2], runs_short_later ? 4 * bytes : bytes);
		scan_begin(data, data, count);
		limit_write(limits[i / 2], bytes);
		struct griddle_result result = {.size = sizeof result};
		while (runs_short_later && data[count / 4 * 3] == 1)
			CHECK_EQUAL(griddle_wait(conn, 0, &result), -EAGAIN);
		CHECK_EQUAL(griddle_cancel(conn, 1), 0);
		CHECK_EQUAL(collect().error.status, 0);
		CHECK_EQUAL(data[count - 1], count);
		CHECK_EQUAL(unlink(limits[i / 2]), 0);
	}
}

static void counted_rows_are_appended_or_their_number_is_told(void)
{
	AUTO_FREE int64_t *in = random_items(HUGE_COUNT), *out = random_items(HUGE_COUNT);
	uint64_t count = 0;
	for (uint64_t i = 0; i < HUGE_COUNT; i++)
		count += in[i] = i % 7 != 0;
	struct griddle_job job =
		job_of(GRIDDLE_NONZERO, items(in, HUGE_COUNT), items(out, HUGE_COUNT));
	out[count] = -1;
	CHECK_EQUAL(run(job).count, count);
	for (uint64_t i = 0; i < count; i++)
		CHECK_EQUAL(out[i], i + i / 6 + 1);
	CHECK_EQUAL(out[count], -1);

	job.out.count = count - 1;
	out[count - 1] = -1;
	struct griddle_result result = {.size = sizeof result};
	CHECK(griddle_run(conn, &job, &result) < 0);
	CHECK_EQUAL(result.count, count);
	CHECK_EQUAL(out[count - 1], -1);
}

static void a_scatter_in_parts_keeps_what_it_does_not_write(void)
{
	AUTO_FREE int64_t *in = random_items(HUGE_COUNT), *indices = random_items(HUGE_COUNT);
	AUTO_FREE int64_t *out = random_items(SOME), *expected = result_of(GRIDDLE_COPY, out, SOME);
	for (uint64_t i = 0; i < HUGE_COUNT; i++) {
		indices[i] = (int64_t)random_below(SOME / 2);
		expected[indices[i]] = in[i];
	}
	struct griddle_job job = job_of(GRIDDLE_SCATTER, items(in, HUGE_COUNT), items(out, SOME));
	job.indices = items(indices, HUGE_COUNT);
	run(job);
	CHECK(memcmp(out, expected, SOME * sizeof *out) == 0);

	in[0]++;
	indices[0] = SOME - 1;
	indices[HUGE_COUNT - 1] = SOME;
	CHECK(griddle_run(conn, &job, NULL) < 0);
	CHECK(memcmp(out, expected, SOME * sizeof *out) == 0);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(a_flat_scan_is_cut_whatever_its_direction_and_start),
		TEST(rows_are_cut_apart),
		TEST(counted_rows_are_appended_or_their_number_is_told),
		TEST(a_scatter_in_parts_keeps_what_it_does_not_write),
		TEST(values_follow_their_keys_in_each_row),
		TEST(rows_of_a_scan_that_outgrow_a_slot_go_in_parts),
		TEST(pieces_take_turns_at_arrays_for_huge_rows),
		TEST(a_cancel_puts_back_the_input_and_frees_the_arrays_for_huge_rows),
		TEST(a_gather_in_pieces_names_its_first_bad_index_and_changes_no_name),
		TEST(jobs_go_in_messages_while_not_even_the_smallest_slots_can_be_pinned),
		TEST(a_long_spectrum_is_cut_between_and_within_frames),
		TEST(pieces_continue_the_callers_stream),
		TEST(cut_jobs_keep_their_order_in_place_and_with_threads),
		TEST(a_refused_job_leaves_its_output_untouched),
		TEST(a_cancel_stops_part_way_and_puts_a_replaced_input_back),
		TEST(a_timeout_bounds_all_the_pieces),
		TEST(a_later_piece_that_is_refused_leaves_the_input_whole),
		TEST(the_copy_of_an_input_is_given_up_when_memory_is_short),
		{0},
	};
	return library_tests_main(tests, argc, argv);
}
