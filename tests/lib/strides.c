/* Operands with strides, in every kind of memory. Each test keeps a plain copy of all the memory
 * that its jobs could reach, does the same work on that, and compares every item, so the gaps and
 * the margins of a view are its guards. */
#include "tests/lib/support.h"

#define MARGIN 3 /* items before and after those that a view reaches */
#define ITEM ((int64_t)sizeof(int64_t))

enum kind {
	ORDINARY,
	SHARED,
	ARRAY,
	NAME,
	KIND_COUNT
};

struct memory {
	enum kind kind;
	const char *name;
	uint64_t count;
	struct griddle_operand whole;
	int64_t *expected;
};

static struct memory memory_new(enum kind kind, const char *name, uint64_t count)
{
	count += 2 * MARGIN;
	struct memory memory = {kind, name, count, .expected = random_items(count)};
	if (kind == ORDINARY || kind == SHARED) {
		void *data = kind == SHARED ? shared_memory(count * ITEM) : random_items(count);
		memory.whole = items(memcpy(data, memory.expected, count * ITEM), count);
		return memory;
	}
	memory.whole = kind == NAME ? opened(name, GRIDDLE_NAME_REPLACE) : new_array(count);
	run(job_of(GRIDDLE_COPY, items(memory.expected, count), memory.whole));
	if (kind == NAME)
		memory.whole = opened(name, 0);
	return memory;
}

static void memory_check(const struct memory *memory)
{
	if (memory->whole.data)
		check_result(GRIDDLE_COPY, memory->expected, memory->whole.data, memory->count);
	else
		check_holds(memory->whole, memory->expected, memory->count);
}

static void memory_check_and_free(const struct memory *memory)
{
	memory_check(memory);
	free(memory->expected);
	if (memory->kind == ORDINARY)
		free((void *)memory->whole.data);
	else if (memory->kind == SHARED)
		griddle_free(conn, (void *)memory->whole.data);
	else if (memory->kind == NAME)
		CHECK_EQUAL(griddle_name_remove(conn, memory->name, NULL), 0);
	griddle_array_free(memory->whole.array);
}

struct view {
	uint64_t shape[2];
	int64_t strides[2];
	uint64_t first; /* in items, after the margin */
};

enum pattern {
	PACKED,
	TRANSPOSED,
	REVERSED,
	EVEN_ITEMS,
	ODD_ITEMS,
	CROPPED_UPSIDE_DOWN,
	BROADCAST, /* not for outputs */
	PATTERN_COUNT
};

/* It lies within 2 * rows * columns items. */
static struct view view_of(enum pattern pattern, uint64_t rows, uint64_t columns)
{
	int64_t row = (int64_t)columns * ITEM;
	const struct view views[PATTERN_COUNT] = {
		[PACKED] = {{rows, columns}, {row, ITEM}, 0},
		[TRANSPOSED] = {{rows, columns}, {ITEM, (int64_t)rows * ITEM}, 0},
		[REVERSED] = {{rows, columns}, {-row, -ITEM}, rows * columns - 1},
		[EVEN_ITEMS] = {{rows, columns}, {2 * row, 2 * ITEM}, 0},
		[ODD_ITEMS] = {{rows, columns}, {2 * row, 2 * ITEM}, 1},
		[CROPPED_UPSIDE_DOWN] = {{rows, columns},
					 {-2 * row, ITEM},
					 2 * (rows - 1) * columns + 1},
		[BROADCAST] = {{rows, columns}, {0, ITEM}, 2}};
	return views[pattern];
}

static uint64_t view_count(const struct view *view)
{
	return view->shape[0] * view->shape[1];
}

static struct griddle_operand seen(const struct memory *memory, const struct view *view)
{
	struct griddle_operand operand = {.array = memory->whole.array,
					  .shape = view->shape,
					  .strides = view->strides,
					  .dtype = GRIDDLE_INT64,
					  .ndim = 2};
	if (operand.array)
		operand.offset = (MARGIN + view->first) * ITEM;
	else
		operand.data = (const int64_t *)memory->whole.data + MARGIN + view->first;
	return operand;
}

static int64_t *expected_item(const struct memory *memory, const struct view *view, uint64_t i)
{
	int64_t row = (int64_t)(i / view->shape[1]), column = (int64_t)(i % view->shape[1]);
	return memory->expected + MARGIN + view->first +
	       (row * view->strides[0] + column * view->strides[1]) / ITEM;
}

/* Does the job on the expected items, and returns it. Sorts go by rows, and scans are flat. */
static struct griddle_job expect(enum griddle_op op, const struct memory *from,
				 const struct view *in, const struct memory *to,
				 const struct view *out)
{
	uint64_t count = view_count(in), line = op == GRIDDLE_SORT ? in->shape[1] : count;
	AUTO_FREE int64_t *packed = random_items(count);
	for (uint64_t i = 0; i < count; i++)
		packed[i] = *expected_item(from, in, i);
	for (uint64_t i = 0; i < count; i += line)
		reference(op, packed + i, packed + i, line);
	for (uint64_t i = 0; i < count; i++)
		*expected_item(to, out, i) = packed[i];
	return job_of(op, seen(from, in), seen(to, out));
}

static const enum griddle_op ops[] = {GRIDDLE_COPY, GRIDDLE_SCAN, GRIDDLE_SORT};

/* Tries every `step`th pairing of patterns and operations. */
static void check_patterns(enum kind from_kind, enum kind to_kind, uint64_t rows, uint64_t columns,
			   unsigned step)
{
	struct memory from = memory_new(from_kind, "from", 2 * rows * columns);
	struct memory to = memory_new(to_kind, "to", 2 * rows * columns);
	for (unsigned i = 1; i < COUNT_OF(ops) * PATTERN_COUNT * BROADCAST; i += step) {
		unsigned pairing = i / COUNT_OF(ops);
		struct view in = view_of(pairing % PATTERN_COUNT, rows, columns);
		struct view out = view_of(pairing / PATTERN_COUNT, rows, columns);
		CHECK_EQUAL(run(expect(ops[i % COUNT_OF(ops)], &from, &in, &to, &out)).count,
			    rows * columns);
		memory_check(&to);
	}
	memory_check_and_free(&from);
	memory_check_and_free(&to);
}

static void small_views_work_between_all_kinds_of_memory(void)
{
	for (unsigned i = 0; i < KIND_COUNT * KIND_COUNT; i++)
		check_patterns(i / KIND_COUNT, i % KIND_COUNT, 5, 7, 1);
}

static void staged_views_work_between_all_kinds_of_memory(void)
{
	for (unsigned i = 0; i < KIND_COUNT * KIND_COUNT; i++)
		check_patterns(i / KIND_COUNT, i % KIND_COUNT, 101, 103, 11);
}

/* A slot then ends in the middle of a row. */
static void views_of_several_slots_work(void)
{
	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		check_patterns(ORDINARY, kind, 307, 1009, 37);
		check_patterns(kind, ORDINARY, 307, 1009, 43);
	}
}

static void views_work_when_nothing_can_be_pinned(void)
{
	pin_all_but(0);
	check_patterns(ORDINARY, ORDINARY, 307, 1009, 37);
}

static void host_views_may_be_larger_than_the_device(void)
{
	for (unsigned i = 0; i < 4; i++)
		check_patterns(i / 2 ? SHARED : ORDINARY, i % 2 ? SHARED : ORDINARY, 601, 1009, 37);
}

static void check_in_one_memory(enum kind kind, uint64_t side, enum griddle_op op,
				enum pattern from, enum pattern to)
{
	struct memory memory = memory_new(kind, "both", 2 * side * side);
	struct view in = view_of(from, side, side), out = view_of(to, side, side);
	run(expect(op, &memory, &in, &memory, &out));
	memory_check_and_free(&memory);
}

/* The largest would go in pieces if it did not overlap. */
static void a_view_may_overlap_its_input_in_any_way(void)
{
	const uint64_t sides[] = {6, 101, 601};
	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		for (size_t i = 0; i < COUNT_OF(sides); i++) {
			check_in_one_memory(kind, sides[i], GRIDDLE_COPY, TRANSPOSED, PACKED);
			check_in_one_memory(kind, sides[i], GRIDDLE_SCAN, PACKED, REVERSED);
		}
	}
}

/* These are large enough to be cut, and small enough to fit whole. */
static void a_view_that_crosses_its_input_goes_to_the_device_whole(void)
{
	for (enum kind kind = ORDINARY; kind <= SHARED; kind++) {
		check_in_one_memory(kind, 251, GRIDDLE_COPY, TRANSPOSED, PACKED);
		check_in_one_memory(kind, 251, GRIDDLE_SCAN, PACKED, REVERSED);
	}
}

static void a_view_in_place_or_beside_its_input_may_be_larger_than_the_device(void)
{
	for (enum kind kind = ORDINARY; kind <= SHARED; kind++) {
		check_in_one_memory(kind, 751, GRIDDLE_SORT, TRANSPOSED, TRANSPOSED);
		check_in_one_memory(kind, 751, GRIDDLE_SCAN, EVEN_ITEMS, ODD_ITEMS);
	}
}

/* Jobs that the library packs alternate with jobs that the daemon does in the same memory. */
static void jobs_larger_than_the_device_keep_their_order(void)
{
	struct view packed = view_of(PACKED, 751, 751), transposed = view_of(TRANSPOSED, 751, 751);
	struct view corner = view_of(PACKED, 1, 100);
	for (enum kind kind = ORDINARY; kind <= SHARED; kind++) {
		struct memory a = memory_new(kind, NULL, view_count(&packed));
		struct memory b = memory_new(kind, NULL, view_count(&packed));
		submit(expect(GRIDDLE_SCAN, &a, &packed, &b, &packed), 1);
		submit(expect(GRIDDLE_COPY, &b, &transposed, &a, &packed), 2);
		submit(expect(GRIDDLE_SORT, &a, &packed, &b, &packed), 3);
		submit(expect(GRIDDLE_SCAN, &b, &corner, &b, &corner), 4);
		submit(expect(GRIDDLE_COPY, &b, &packed, &a, &transposed), 5);
		submit(expect(GRIDDLE_SORT, &a, &packed, &b, &packed), 6);
		for (int i = 0; i < 6; i++)
			CHECK_EQUAL(collect().error.status, 0);
		memory_check_and_free(&a);
		memory_check_and_free(&b);
	}
}

static void a_buffer_may_be_freed_under_a_view_larger_than_the_device(void)
{
	struct view view = view_of(TRANSPOSED, 751, 751);
	struct memory in = memory_new(SHARED, NULL, view_count(&view));
	struct memory unread = memory_new(SHARED, NULL, view_count(&view));
	struct memory out = memory_new(ORDINARY, NULL, view_count(&view));
	submit(expect(GRIDDLE_SCAN, &in, &view, &out, &view), 1);
	submit(job_of(GRIDDLE_SCAN, seen(&in, &view), seen(&unread, &view)), 2);
	memory_check_and_free(&in);
	griddle_free(conn, (void *)unread.whole.data);
	free(unread.expected);
	CHECK_EQUAL(collect().error.status | collect().error.status, 0);
	memory_check_and_free(&out);
}

static void a_cancel_puts_back_a_view_larger_than_the_device(void)
{
	struct view view = view_of(EVEN_ITEMS, 1, MANY);
	for (enum kind kind = ORDINARY; kind <= SHARED; kind++) {
		struct memory memory = memory_new(kind, NULL, 2 * MANY);
		int64_t *data = (int64_t *)memory.whole.data + MARGIN;
		data[0] = data[2] = memory.expected[MARGIN] = memory.expected[MARGIN + 2] = 1;
		submit(job_of(GRIDDLE_SCAN, seen(&memory, &view), seen(&memory, &view)), 1);
		struct griddle_result result = {.size = sizeof result};
		while (data[2] != 2)
			CHECK_EQUAL(griddle_wait(conn, 0, &result), -EAGAIN);
		CHECK_EQUAL(griddle_cancel(conn, 1), 0);
		result = collect();
		check_error(&result.error, "cancelled", "");
		CHECK(!(result.error.flags & GRIDDLE_ERROR_UNDEFINED));
		memory_check_and_free(&memory);
	}
}

/* The first item of the reversed view is its last in memory. */
static void a_job_waits_for_one_that_writes_any_of_its_view(void)
{
	struct view start = view_of(PACKED, 1, 10), reversed = view_of(REVERSED, 1, FEW);
	struct memory a = memory_new(ORDINARY, NULL, FEW), b = memory_new(ORDINARY, NULL, FEW);
	submit(expect(GRIDDLE_SCAN, &b, &start, &a, &start), 1);
	submit(expect(GRIDDLE_SCAN, &a, &reversed, &b, &reversed), 2);
	submit(expect(GRIDDLE_SORT, &b, &start, &a, &start), 3);
	for (int i = 0; i < 3; i++)
		CHECK_EQUAL(collect().error.status, 0);
	memory_check_and_free(&a);
	memory_check_and_free(&b);
}

static void a_write_with_gaps_does_not_mend_a_failed_output(void)
{
	int64_t table[4] = {0}, read[2], bad_indices[3] = {0, 0, 9}, ends[2] = {1, 2};
	struct griddle_job failing = job_of(GRIDDLE_GATHER, items(ends, 2), items(table, 3));
	failing.indices = items(bad_indices, 3);
	struct griddle_job gapped = job_of(GRIDDLE_COPY, items(ends, 2), items(table, 2));
	gapped.out.strides = (int64_t[]){2 * ITEM};
	submit(failing, 1);
	run(gapped);
	check_run_fails(job_of(GRIDDLE_COPY, items(table, 2), items(read, 2)), "dependency_failed",
			"");
	CHECK_EQUAL(collect().error.status, -ERANGE);
}

/* With a name, and a large output in ordinary memory, the name is written through a draft. */
static void a_chain_writes_views_of_a_temporary_and_a_name(void)
{
	struct view packed = view_of(PACKED, 101, 103);
	uint64_t count = 2 * view_count(&packed);
	for (enum pattern pattern = TRANSPOSED; pattern < BROADCAST; pattern++) {
		struct view view = view_of(pattern, 101, 103), other = view_of(REVERSED, 101, 103);
		struct memory in = memory_new(ORDINARY, NULL, count);
		struct memory name = memory_new(NAME, "drafted", count);
		struct memory out = memory_new(ORDINARY, NULL, count);
		AUTO_FREE int64_t *held = result_of(GRIDDLE_COPY, in.expected, in.count);
		struct memory temporary = {.expected = held};
		CHECK_EQUAL(griddle_array_temporary(conn, GRIDDLE_INT64, 1, &in.count,
						    &temporary.whole.array, NULL),
			    0);
		struct griddle_job steps[4] = {job_of(GRIDDLE_COPY, in.whole, temporary.whole)};
		steps[1] = expect(GRIDDLE_SORT, &in, &view, &temporary, &other);
		steps[2] = expect(GRIDDLE_SCAN, &temporary, &view, &name, &view);
		steps[3] = expect(GRIDDLE_COPY, &name, pattern % 2 ? &view : &other, &out, &view);
		struct griddle_chain chain = chain_of(steps, COUNT_OF(steps));
		CHECK_EQUAL(griddle_run_chain(conn, &chain, NULL), 0);
		memory_check_and_free(&in);
		memory_check_and_free(&name);
		memory_check_and_free(&out);
	}
}

static void a_sort_takes_two_columns_of_a_table_in_place(void)
{
	const uint64_t counts[] = {FEW, SOME};
	for (size_t k = 0; k < COUNT_OF(counts); k++) {
		struct view keys = view_of(EVEN_ITEMS, 1, counts[k]);
		struct view values = view_of(ODD_ITEMS, 1, counts[k]);
		struct memory table = memory_new(ORDINARY, NULL, 2 * counts[k]);
		int64_t *rows = (int64_t *)table.whole.data + MARGIN;
		for (uint64_t i = 0; i < counts[k]; i++)
			rows[2 * i + 1] = 3 * rows[2 * i];
		struct griddle_job job = expect(GRIDDLE_SORT, &table, &keys, &table, &keys);
		for (uint64_t i = 0; i < counts[k]; i++)
			*expected_item(&table, &values, i) = 3 * *expected_item(&table, &keys, i);
		job.values = job.values_out = seen(&table, &values);
		run(job);
		memory_check_and_free(&table);
	}
}

static void a_scatter_keeps_the_rest_of_a_view(void)
{
	int64_t table[6] = {1, 2, 3, 4, 5, 6}, in = 9, segments[2] = {0, 1}, to = 2;
	struct griddle_job job =
		job_of(GRIDDLE_INTERVAL_SCATTER, items(&in, 1), items(table + 5, 3));
	job.out.strides = (int64_t[]){-2 * ITEM};
	job.segments = items(segments, 2);
	job.to = items(&to, 1);
	run(job);
	check_result(GRIDDLE_COPY, (int64_t[]){1, 9, 3, 4, 5, 6}, table, 6);
}

static void bad_strides_are_refused_with_their_cause(void)
{
	int64_t data[8] = {0}, *shared = shared_memory(4 * ITEM), stride;
	const struct griddle_job good = job_of(GRIDDLE_COPY, items(data, 3), items(data + 4, 3));
	struct griddle_job job;
#define REFUSED(role, operand, bytes, cause)                                                       \
	(job = good, job.role = (operand), stride = (bytes), job.role.strides = &stride,           \
	 check_run_fails(job, "invalid", cause))
	REFUSED(in, good.in, 1, "in: the stride 1 is not a multiple of 8");
	REFUSED(in, good.in, INT64_MIN, "in: the strides reach over");
	REFUSED(in, good.in, -((int64_t)1 << 50), "past the start of memory");
	REFUSED(out, good.out, 0, "two items of an output might meet");
	REFUSED(in, items(shared, 3), 2 * ITEM, "pass the end of its buffer");
	REFUSED(in, items(shared + 1, 3), -ITEM, "before the start of its buffer");
	REFUSED(in, new_array(3), ITEM, "strides but no shape or count");
	struct griddle_operand name = items(NULL, 3);
	name.array = opened("never", GRIDDLE_NAME_REPLACE).array;
	REFUSED(out, name, -ITEM, "takes no strides");
#undef REFUSED
}

static void a_copy_that_can_never_fit_the_device_is_not_worth_a_retry(void)
{
	const uint64_t count = 300000;
	const int64_t backwards = -ITEM;
	AUTO_FREE int64_t *in = random_items(count);
	struct griddle_operand view = new_array(count);
	view.offset = (count - 1) * ITEM;
	view.count = count;
	view.dtype = GRIDDLE_INT64;
	view.strides = &backwards;
	check_run_fails(job_of(GRIDDLE_COPY, items(in, count), view), "too_large",
			"at least 4800000");
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(small_views_work_between_all_kinds_of_memory),
		TEST(staged_views_work_between_all_kinds_of_memory),
		TEST(views_of_several_slots_work),
		TEST(views_work_when_nothing_can_be_pinned),
		TEST(host_views_may_be_larger_than_the_device),
		TEST(a_view_may_overlap_its_input_in_any_way),
		TEST(a_view_that_crosses_its_input_goes_to_the_device_whole),
		TEST(a_view_in_place_or_beside_its_input_may_be_larger_than_the_device),
		TEST(jobs_larger_than_the_device_keep_their_order),
		TEST(a_buffer_may_be_freed_under_a_view_larger_than_the_device),
		TEST(a_cancel_puts_back_a_view_larger_than_the_device),
		TEST(a_copy_that_can_never_fit_the_device_is_not_worth_a_retry),
		TEST(a_job_waits_for_one_that_writes_any_of_its_view),
		TEST(a_write_with_gaps_does_not_mend_a_failed_output),
		TEST(a_chain_writes_views_of_a_temporary_and_a_name),
		TEST(a_sort_takes_two_columns_of_a_table_in_place),
		TEST(a_scatter_keeps_the_rest_of_a_view),
		TEST(bad_strides_are_refused_with_their_cause),
		{0},
	};
	return library_tests_main(tests, argc, argv);
}
