/* Runs jobs through libgriddle for tests/e2e/operations/clients.py, which knows the answers.
 *
 * Standard input describes each job in lines, and "run" ends it:
 *   set FIELD NUMBER                          a number in struct griddle_job, or a list's next one
 *   operand FIELD FLAGS DTYPE NDIM LENGTH...  followed by the bytes that it holds before the job
 *   text FIELD BYTES                          followed by the expression, or an input's name
 *   run
 * The reply is a line with the job's error message, which is empty after a success. A success goes
 * on with the result's count and the layout that griddle_describe gave, and then the bytes of every
 * operand in order. A map is described without its `out`, to show the dtype that it has uncast.
 *
 * The one argument says where operands are put: ordinary, shared or resident. */
#include <griddle.h>
#include <inttypes.h>

#include "proto/base/base.h"
#include "tests/check.h"

#define MAX_OPERANDS (GRIDDLE_MAX_INPUTS + GRIDDLE_MAX_OUTPUTS)

static struct griddle_conn *conn;
static bool is_shared, is_resident;

struct held_operand {
	struct griddle_operand on_host;
	struct griddle_array *array;
	uint64_t shape[GRIDDLE_MAX_DIMS], bytes;
};

struct request {
	struct griddle_job job;
	struct griddle_key keys[GRIDDLE_MAX_MORE_KEYS];
	struct held_operand operands[MAX_OPERANDS];
	struct griddle_operand more_in[GRIDDLE_MAX_INPUTS], more_out[GRIDDLE_MAX_OUTPUTS];
	char *expression, *names[GRIDDLE_MAX_INPUTS];
	unsigned operand_count, size_count, name_count;
};

static uint64_t number_read(void)
{
	char word[32];
	CHECK_EQUAL(scanf("%31s", word), 1);
	return strtoull(word, NULL, 10);
}

static void number_set(struct request *request, const char *field, uint64_t number)
{
	struct griddle_job *job = &request->job;
#define SET(name, target)                                                                          \
	if (strcmp(field, name) == 0) {                                                            \
		(target) = (__typeof__(target))number;                                             \
		return;                                                                            \
	}
	SET("op", job->op)
	SET("flags", job->flags)
	SET("mode", job->mode)
	SET("norm", job->norm)
	SET("fft_size", job->fft_size[request->size_count++])
	SET("axes", job->axes[job->axis_count++])
	SET("scan_op", job->scan_op)
	SET("window", job->window)
	SET("hop", job->hop)
	SET("average", job->average)
	SET("reduction", job->reduction)
	SET("combine", job->combine)
	SET("correction", job->correction)
	SET("k", job->k)
	CHECK(!"a known number");
}

static void text_read(struct request *request, const char *field, uint64_t bytes)
{
	char *text = calloc(bytes + 1, 1);
	CHECK(text && getchar() == '\n' && fread(text, 1, bytes, stdin) == bytes);
	if (strcmp(field, "expression") == 0) {
		request->job.expression = request->expression = text;
		return;
	}
	request->names[request->name_count++] = text;
	request->job.input_names = (const char *const *)request->names;
}

static struct griddle_operand *operand_find(struct request *request, const char *field,
					    uint64_t flags)
{
	struct griddle_job *job = &request->job;
#define FIND(name)                                                                                 \
	if (strcmp(field, #name) == 0)                                                             \
		return &job->name;
	FIND(in)
	FIND(out)
	FIND(indices)
	FIND(segments)
	FIND(by)
	FIND(initial)
	FIND(values)
	FIND(values_out)
	FIND(from)
	FIND(to)
	FIND(edges)
	FIND(q)
	FIND(indices_out)
	FIND(inverse_out)
	FIND(counts_out)
	job->more_in = request->more_in;
	job->more_out = request->more_out;
	if (strcmp(field, "more_in") == 0)
		return &request->more_in[job->more_in_count++];
	if (strcmp(field, "more_out") == 0)
		return &request->more_out[job->more_out_count++];
	CHECK(strcmp(field, "more_keys") == 0);
	job->more_keys = request->keys;
	request->keys[job->more_key_count].flags = flags;
	return &request->keys[job->more_key_count++].operand;
}

static void copy(struct griddle_operand from, struct griddle_operand to)
{
	struct griddle_job job = {.size = sizeof job, .op = GRIDDLE_COPY, .in = from, .out = to};
	CHECK_EQUAL(griddle_run(conn, &job, NULL), 0);
}

static struct griddle_operand operand_read(struct held_operand *held)
{
	uint32_t dtype = number_read(), ndim = number_read();
	held->bytes = griddle_dtype_bytes(dtype);
	for (uint32_t axis = 0; axis < ndim; axis++)
		held->bytes *= held->shape[axis] = number_read();
	CHECK_EQUAL(getchar(), '\n');

	void *data = NULL;
	if (is_shared)
		CHECK_EQUAL(griddle_alloc(conn, max_u64(held->bytes, 1), &data, NULL), 0);
	else
		CHECK((data = malloc(max_u64(held->bytes, 1))) != NULL);
	CHECK_EQUAL(fread(data, 1, held->bytes, stdin), held->bytes);
	held->on_host = (struct griddle_operand){
		.data = data, .shape = held->shape, .dtype = dtype, .ndim = ndim};
	if (!is_resident)
		return held->on_host;

	CHECK_EQUAL(griddle_array_new(conn, dtype, ndim, held->shape, &held->array, NULL), 0);
	copy(held->on_host, (struct griddle_operand){.array = held->array});
	return (struct griddle_operand){
		.array = held->array, .shape = held->shape, .dtype = dtype, .ndim = ndim};
}

static void operand_write(const struct held_operand *held)
{
	if (held->array)
		copy((struct griddle_operand){.array = held->array}, held->on_host);
	CHECK_EQUAL(fwrite(held->on_host.data, 1, held->bytes, stdout), held->bytes);
}

static void operand_free(struct held_operand *held)
{
	griddle_array_free(held->array);
	if (is_shared)
		griddle_free(conn, (void *)held->on_host.data);
	else
		free((void *)held->on_host.data);
}

static void request_run(struct request *request)
{
	struct griddle_result result = {.size = sizeof result};
	struct griddle_layout layout;
	request->job.size = sizeof request->job;
	struct griddle_job described = request->job;
	if (described.op == GRIDDLE_MAP && described.in.dtype)
		described.out = (struct griddle_operand){0};
	if (griddle_describe(&described, &layout, &result.error) < 0 ||
	    griddle_run(conn, &request->job, &result) < 0) {
		puts(result.error.message);
	} else {
		printf("\n%" PRIu64 " %s", result.count, griddle_dtype_name(layout.dtype));
		for (uint32_t axis = 0; axis < layout.ndim; axis++)
			printf(" %" PRIu64, layout.shape[axis]);
		putchar('\n');
		for (unsigned i = 0; i < request->operand_count; i++)
			operand_write(&request->operands[i]);
	}
	fflush(stdout);
	for (unsigned i = 0; i < request->operand_count; i++)
		operand_free(&request->operands[i]);
	for (unsigned i = 0; i < request->name_count; i++)
		free(request->names[i]);
	free(request->expression);
}

int main(int argc, char **argv)
{
	CHECK_EQUAL(argc, 2);
	is_shared = strcmp(argv[1], "shared") == 0;
	is_resident = strcmp(argv[1], "resident") == 0;
	CHECK_EQUAL(griddle_connect(NULL, &conn, NULL), 0);

	static struct request request;
	for (char word[16], field[16]; scanf("%15s", word) == 1;) {
		if (strcmp(word, "run") == 0) {
			request_run(&request);
			memset(&request, 0, sizeof request);
			continue;
		}
		CHECK_EQUAL(scanf("%15s", field), 1);
		uint64_t number = number_read();
		if (strcmp(word, "set") == 0)
			number_set(&request, field, number);
		else if (strcmp(word, "text") == 0)
			text_read(&request, field, number);
		else
			*operand_find(&request, field, number) =
				operand_read(&request.operands[request.operand_count++]);
	}
	griddle_close(conn);
	return EXIT_SUCCESS;
}
