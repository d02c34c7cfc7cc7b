/* Sorts a table by one column up and another down, and puts a fixed-width column and a column of
 * strings in that order. It is one chain, so the order never leaves the device. */
#include <griddle.h>
#include <stdio.h>

enum {
	ROWS = 6,
	TEXT_BYTES = 26
};

struct table {
	int32_t shop[ROWS];
	double price[ROWS];
	int64_t item[ROWS];
	/* Row i's name is `length[i]` bytes of `text`, from `start[i]`. */
	int32_t start[ROWS], length[ROWS];
	char text[TEXT_BYTES + 1];
};

static const struct table table = {
	.shop = {2, 1, 2, 1, 3, 1},
	.price = {9.5, 4.0, 12.0, 7.25, 1.0, 4.0},
	.item = {100, 101, 102, 103, 104, 105},
	.start = {0, 3, 6, 13, 18, 22},
	.length = {3, 3, 7, 5, 4, 4},
	.text = "panoilgriddleflourriceeggs",
};

struct sorted {
	int64_t item[ROWS];
	int64_t offsets[ROWS + 1];
	char text[TEXT_BYTES];
};

static struct griddle_operand host(const void *data, enum griddle_dtype dtype, uint64_t count)
{
	return (struct griddle_operand){.data = data, .dtype = dtype, .count = count};
}

static int temporary(struct griddle_conn *conn, enum griddle_dtype dtype, uint64_t count,
		     struct griddle_operand *operand, struct griddle_error *error)
{
	return griddle_array_temporary(conn, dtype, 1, &count, &operand->array, error);
}

/* A program with other things to do would poll griddle_fd, and could cancel at any time. */
static int wait_patiently(struct griddle_conn *conn, uint64_t tag, struct griddle_error *error)
{
	struct griddle_result result = {.size = sizeof result};
	while (griddle_wait(conn, 30000, &result) < 0)
		griddle_cancel(conn, tag);
	*error = result.error;
	return error->status;
}

static int sort_table(struct griddle_conn *conn, struct sorted *sorted, struct griddle_error *error)
{
	struct griddle_operand order = {0}, picked = {0}, offsets = {0};
	if (temporary(conn, GRIDDLE_INT64, ROWS, &order, error) < 0 ||
	    temporary(conn, GRIDDLE_INT32, ROWS, &picked, error) < 0 ||
	    temporary(conn, GRIDDLE_INT64, ROWS + 1, &offsets, error) < 0)
		return error->status;

	struct griddle_key dearest_first = {host(table.price, GRIDDLE_FLOAT64, ROWS),
					    GRIDDLE_DESCENDING};
	struct griddle_job steps[] = {
		{.op = GRIDDLE_ARGSORT,
		 .in = host(table.shop, GRIDDLE_INT32, ROWS),
		 .more_keys = &dearest_first,
		 .more_key_count = 1,
		 .out = order},
		{.op = GRIDDLE_GATHER,
		 .in = host(table.item, GRIDDLE_INT64, ROWS),
		 .indices = order,
		 .out = host(sorted->item, GRIDDLE_INT64, ROWS)},

		/* The strings: their lengths in order become offsets, and their bytes follow. */
		{.op = GRIDDLE_GATHER,
		 .in = host(table.length, GRIDDLE_INT32, ROWS),
		 .indices = order,
		 .out = picked},
		{.op = GRIDDLE_SCAN,
		 .flags = GRIDDLE_INCLUDE_INITIAL,
		 .in = picked,
		 .out = offsets},
		{.op = GRIDDLE_GATHER,
		 .in = host(table.start, GRIDDLE_INT32, ROWS),
		 .indices = order,
		 .out = picked},
		{.op = GRIDDLE_INTERVAL_GATHER,
		 .in = host(table.text, GRIDDLE_UINT8, TEXT_BYTES),
		 .segments = offsets,
		 .from = picked,
		 .out = host(sorted->text, GRIDDLE_UINT8, TEXT_BYTES)},
		{.op = GRIDDLE_COPY,
		 .in = offsets,
		 .out = host(sorted->offsets, GRIDDLE_INT64, ROWS + 1)},
	};
	struct griddle_chain chain = {.size = sizeof chain,
				      .tag = 1,
				      .steps = steps,
				      .step_count = sizeof steps / sizeof steps[0]};
	for (uint32_t i = 0; i < chain.step_count; i++)
		steps[i].size = sizeof steps[i];
	if (griddle_submit_chain(conn, &chain, error) < 0)
		return error->status;
	return wait_patiently(conn, chain.tag, error);
}

int main(void)
{
	struct griddle_conn *conn = NULL;
	struct griddle_error error;
	struct sorted sorted = {0};
	int status = griddle_connect(NULL, &conn, &error);
	if (status == 0)
		status = sort_table(conn, &sorted, &error);
	griddle_close(conn); /* frees the handles too */

	if (status < 0) {
		fprintf(stderr, "%s\n", error.message);
		return 1;
	}
	for (int row = 0; row < ROWS; row++)
		printf("%lld %.*s\n", (long long)sorted.item[row],
		       (int)(sorted.offsets[row + 1] - sorted.offsets[row]),
		       sorted.text + sorted.offsets[row]);
	return 0;
}
