/* Helpers for libgriddle's tests. */
#include "tests/lib/support.h"

#include <fcntl.h>
#include <poll.h>

struct griddle_conn *conn;

int open_descriptors(void)
{
	int count = 0;
	for (int fd = 0; fd < 256; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

int library_tests_main(const struct test *tests, int argc, char **argv)
{
	int descriptors = open_descriptors();
	if (argc > 1)
		CHECK_EQUAL(griddle_connect(NULL, &conn, NULL), 0);
	int status = tests_main(tests, argc, argv);
	griddle_close(conn);
	CHECK_EQUAL(open_descriptors(), descriptors);
	return status;
}

void reconnect_with_threads(uint32_t copy_threads, uint32_t flags)
{
	struct griddle_options options = {
		.size = sizeof options, .flags = flags, .copy_threads = copy_threads};
	griddle_close(conn);
	CHECK_EQUAL(griddle_connect(&options, &conn, NULL), 0);
}

void reconnect_with_short_timeout(void)
{
	struct griddle_options options = {.size = sizeof options, .timeout_ms = 1500};
	griddle_close(conn);
	while (griddle_connect(&options, &conn, NULL) == -ETIMEDOUT)
		continue;
}

uint64_t random_below(uint64_t bound)
{
	static unsigned short state[3] = {1, 2, 3};
	return (uint64_t)nrand48(state) % bound;
}

int64_t *random_items(uint64_t count)
{
	int64_t *data = malloc(count * sizeof *data + 1);
	CHECK(data);
	for (uint64_t i = 0; i < count; i++)
		data[i] = (int64_t)random_below(2001) - 1000;
	return data;
}

struct griddle_operand items(const int64_t *data, uint64_t count)
{
	return (struct griddle_operand){.data = data, .dtype = GRIDDLE_INT64, .count = count};
}

struct griddle_operand new_array(uint64_t count)
{
	struct griddle_operand operand = {0};
	CHECK_EQUAL(griddle_array_new(conn, GRIDDLE_INT64, 1, &count, &operand.array, NULL), 0);
	return operand;
}

struct griddle_operand temporary(uint64_t count)
{
	struct griddle_operand operand = {0};
	CHECK_EQUAL(griddle_array_temporary(conn, GRIDDLE_INT64, 1, &count, &operand.array, NULL),
		    0);
	return operand;
}

struct griddle_operand opened(const char *name, uint32_t flags)
{
	struct griddle_operand operand = {0};
	CHECK_EQUAL(griddle_array_open(conn, name, flags, &operand.array, NULL), 0);
	return operand;
}

struct griddle_chain chain_of(const struct griddle_job *steps, uint32_t count)
{
	return (struct griddle_chain){
		.size = sizeof(struct griddle_chain), .steps = steps, .step_count = count};
}

struct griddle_job job_of(enum griddle_op op, struct griddle_operand in, struct griddle_operand out)
{
	return (struct griddle_job){
		.size = sizeof(struct griddle_job), .op = op, .in = in, .out = out};
}

static int compare_items(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

void reference(enum griddle_op op, const int64_t *in, int64_t *out, uint64_t count)
{
	memmove(out, in, count * sizeof *out);
	if (op == GRIDDLE_SORT)
		qsort(out, count, sizeof *out, compare_items);
	for (uint64_t i = 1; op == GRIDDLE_SCAN && i < count; i++)
		out[i] = (int64_t)((uint64_t)out[i] + (uint64_t)out[i - 1]);
}

int64_t *result_of(enum griddle_op op, const int64_t *in, uint64_t count)
{
	int64_t *out = random_items(count);
	reference(op, in, out, count);
	return out;
}

void check_result(enum griddle_op op, const int64_t *in, const int64_t *out, uint64_t count)
{
	AUTO_FREE int64_t *expected = result_of(op, in, count);
	CHECK(memcmp(out, expected, count * sizeof *out) == 0);
}

void check_holds(struct griddle_operand operand, const int64_t *expected, uint64_t count)
{
	AUTO_FREE int64_t *found = random_items(count);
	run(job_of(GRIDDLE_COPY, operand, items(found, count)));
	check_result(GRIDDLE_COPY, expected, found, count);
}

void check_nothing_ends(void)
{
	struct griddle_result result = {.size = sizeof result};
	CHECK_EQUAL(griddle_wait(conn, 150, &result), -EAGAIN);
}

struct griddle_result collect_by_polling(void)
{
	struct griddle_result result = {.size = sizeof result};
	do
		CHECK_EQUAL(poll(&(struct pollfd){griddle_fd(conn), POLLIN, 0}, 1, 100000), 1);
	while (griddle_wait(conn, 0, &result) == -EAGAIN);
	return result;
}

static void check_success(int status, const struct griddle_error *error)
{
	if (status < 0)
		fprintf(stderr, "%s: %s\n", error->code, error->message);
	CHECK_EQUAL(status, 0);
}

struct griddle_result run(struct griddle_job job)
{
	struct griddle_result result = {.size = sizeof result};
	check_success(griddle_run(conn, &job, &result), &result.error);
	return result;
}

void submit(struct griddle_job job, uint64_t tag)
{
	struct griddle_error error;
	job.tag = tag;
	check_success(griddle_submit(conn, &job, &error), &error);
}

void *shared_memory(uint64_t bytes)
{
	void *memory = NULL;
	struct griddle_error error;
	check_success(griddle_alloc(conn, bytes, &memory, &error), &error);
	return memory;
}

struct griddle_result collect(void)
{
	struct griddle_result result = {.size = sizeof result};
	CHECK_EQUAL(griddle_wait(conn, -1, &result), 0);
	return result;
}

uint64_t status_number(const char *key)
{
	struct griddle_status *status;
	uint64_t number = 0;
	CHECK_EQUAL(griddle_status_fetch(conn, &status, NULL), 0);
	CHECK_EQUAL(griddle_status_number(status, key, &number), 0);
	griddle_status_free(status);
	return number;
}

void *pin_all_but(uint64_t bytes)
{
	return shared_memory(status_number("limits.pinned_bytes") - bytes);
}

/* The staging buffer's slots, whose replies come in any order. */
#define FIRST_PIECES 4
#define PIECE_ITEMS (MIB / sizeof(int64_t))
#define PIECE_MARK 5000

void pieces_mark(int64_t *out)
{
	for (size_t piece = 0; piece < FIRST_PIECES; piece++)
		out[piece * PIECE_ITEMS] = PIECE_MARK;
}

void pieces_await_any(const int64_t *out)
{
	struct griddle_result result = {.size = sizeof result};
	for (;;) {
		CHECK_EQUAL(griddle_wait(conn, 0, &result), -EAGAIN);
		for (size_t piece = 0; piece < FIRST_PIECES; piece++)
			if (out[piece * PIECE_ITEMS] != PIECE_MARK)
				return;
	}
}

void scan_begin(int64_t *in, int64_t *out, uint64_t count)
{
	in[0] = in[1] = out[1] = 1;
	submit(job_of(GRIDDLE_SCAN, items(in, count), items(out, count)), 1);
	struct griddle_result result = {.size = sizeof result};
	while (out[1] != 2)
		CHECK_EQUAL(griddle_wait(conn, 0, &result), -EAGAIN);
}

void check_error(const struct griddle_error *error, const char *code, const char *cause)
{
	bool fits = error->status < 0 && strcmp(error->code, code) == 0 &&
		    strstr(error->message, cause);
	if (!fits)
		fprintf(stderr, "expected %s (%s), got %s: %s\n", code, cause, error->code,
			error->message);
	CHECK(fits);
}

void check_run_fails(struct griddle_job job, const char *code, const char *cause)
{
	struct griddle_result result = {.size = sizeof result};
	int status = griddle_run(conn, &job, &result);
	CHECK_EQUAL(status, result.error.status);
	check_error(&result.error, code, cause);
}

void ask_harness(const char *action)
{
	puts(action);
	fflush(stdout);
	CHECK_EQUAL(getchar(), '\n');
}
