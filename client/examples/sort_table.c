/* Sorts a table by one column up and another down, and gathers a third. The order never leaves the
 * device, and all the jobs are submitted before the first is waited for. */
#include <griddle.h>
#include <stdio.h>

enum {
	ROWS = 6
};

static const uint64_t rows = ROWS;
static const int32_t shop[ROWS] = {2, 1, 2, 1, 3, 1};
static const double price[ROWS] = {9.5, 4.0, 12.0, 7.25, 1.0, 4.0};
static const int64_t item[ROWS] = {100, 101, 102, 103, 104, 105};

static struct griddle_operand column(const void *data, enum griddle_dtype dtype)
{
	return (struct griddle_operand){.data = data, .dtype = dtype, .count = ROWS};
}

/* Returns the first error. A failed job's followers fail too, so nothing reads its output. */
static int run_all(struct griddle_conn *conn, struct griddle_job *jobs, size_t count,
		   struct griddle_error *error)
{
	int status = 0;
	for (size_t i = 0; i < count && status == 0; i++) {
		jobs[i].size = sizeof jobs[i];
		status = griddle_submit(conn, &jobs[i], error);
	}
	struct griddle_result result = {.size = sizeof result};
	while (griddle_wait(conn, -1, &result) == 0) {
		if (status == 0 && result.error.status < 0) {
			*error = result.error;
			status = error->status;
		}
	}
	return status;
}

static int sort_items(struct griddle_conn *conn, const int64_t *sorted, struct griddle_error *error)
{
	struct griddle_operand by_price = {0}, shops = {0}, order = {0};
	if (griddle_array_new(conn, GRIDDLE_INT64, 1, &rows, &by_price.array, error) < 0 ||
	    griddle_array_new(conn, GRIDDLE_INT32, 1, &rows, &shops.array, error) < 0 ||
	    griddle_array_new(conn, GRIDDLE_INT64, 1, &rows, &order.array, error) < 0)
		return error->status;

	/* Sorts are stable, so sorting by the lesser key first leaves it to break the ties. */
	struct griddle_job jobs[] = {
		{.op = GRIDDLE_ARGSORT,
		 .flags = GRIDDLE_DESCENDING,
		 .in = column(price, GRIDDLE_FLOAT64),
		 .out = by_price},
		{.op = GRIDDLE_GATHER,
		 .in = column(shop, GRIDDLE_INT32),
		 .indices = by_price,
		 .out = shops},
		{.op = GRIDDLE_ARGSORT, .in = shops, .out = order},
		{.op = GRIDDLE_GATHER, .in = by_price, .indices = order, .out = order},
		{.op = GRIDDLE_GATHER,
		 .in = column(item, GRIDDLE_INT64),
		 .indices = order,
		 .out = column(sorted, GRIDDLE_INT64)},
	};
	return run_all(conn, jobs, sizeof jobs / sizeof jobs[0], error);
}

int main(void)
{
	struct griddle_conn *conn = NULL;
	struct griddle_error error;
	int64_t sorted[ROWS] = {0};
	int status = griddle_connect(NULL, &conn, &error);
	if (status == 0)
		status = sort_items(conn, sorted, &error);
	griddle_close(conn); /* frees the arrays too */

	if (status < 0) {
		fprintf(stderr, "%s\n", error.message);
		return 1;
	}
	for (int row = 0; row < ROWS; row++)
		printf("%lld\n", (long long)sorted[row]);
	return 0;
}
