/* Finds the two stores that sold the most, leaving out refunds. It is one chain: the columns go to
 * the device, each step passes its result on there, and only the answer comes back. */
#include <griddle.h>
#include <inttypes.h>
#include <stdio.h>

enum {
	ROWS = 8,
	BEST = 2
};

static const int32_t store[ROWS] = {12, 40, 7, 12, 40, 7, 12, 3};
static const int32_t quantity[ROWS] = {3, 1, 2, 2, 4, -9, -1, 1};
static const double price[ROWS] = {2.5, 9, 4, 12, 2.5, 50, 12, 6};

static struct griddle_operand on_host(const void *data, uint32_t dtype, uint64_t count)
{
	return (struct griddle_operand){.data = data, .dtype = dtype, .count = count};
}

/* If this fails, the operand is empty and the chain is refused. */
static struct griddle_operand temporary(struct griddle_conn *conn, uint32_t dtype, uint64_t count)
{
	struct griddle_operand operand = {0};
	griddle_array_temporary(conn, dtype, 1, &count, &operand.array, NULL);
	return operand;
}

static void print_best_stores(struct griddle_conn *conn, struct griddle_result *result)
{
	/* The device decides how many sales and stores there are, so these have room for all. */
	struct griddle_operand sale_stores = temporary(conn, GRIDDLE_INT32, ROWS),
			       amounts = temporary(conn, GRIDDLE_FLOAT64, ROWS),
			       stores = temporary(conn, GRIDDLE_INT32, ROWS),
			       totals = temporary(conn, GRIDDLE_FLOAT64, ROWS),
			       places = temporary(conn, GRIDDLE_INT64, BEST);
	const char *const names[] = {"store", "quantity", "price"};
	const struct griddle_operand more_columns[] = {on_host(quantity, GRIDDLE_INT32, ROWS),
						       on_host(price, GRIDDLE_FLOAT64, ROWS)};
	int32_t best_stores[BEST] = {0};
	double best_totals[BEST] = {0};

	const struct griddle_job steps[] = {
		{.size = sizeof *steps,
		 .op = GRIDDLE_SELECT,
		 .expression = "quantity > 0, store, quantity * price",
		 .input_names = names,
		 .in = on_host(store, GRIDDLE_INT32, ROWS),
		 .more_in = more_columns,
		 .more_in_count = 2,
		 .out = sale_stores,
		 .more_out = &amounts,
		 .more_out_count = 1},
		{.size = sizeof *steps,
		 .op = GRIDDLE_GROUP,
		 .reduction = GRIDDLE_REDUCE_SUM,
		 .in = sale_stores,
		 .values = amounts,
		 .out = stores,
		 .values_out = totals},
		{.size = sizeof *steps,
		 .op = GRIDDLE_TOP,
		 .k = BEST,
		 .in = totals,
		 .out = on_host(best_totals, GRIDDLE_FLOAT64, BEST),
		 .indices_out = places},
		{.size = sizeof *steps,
		 .op = GRIDDLE_GATHER,
		 .in = stores,
		 .indices = places,
		 .out = on_host(best_stores, GRIDDLE_INT32, BEST)},
	};
	const struct griddle_chain chain = {
		.size = sizeof chain, .steps = steps, .step_count = sizeof steps / sizeof *steps};
	if (griddle_run_chain(conn, &chain, result) < 0)
		return;
	for (uint64_t i = 0; i < result->count; i++)
		printf("store %" PRId32 ": %.2f\n", best_stores[i], best_totals[i]);
}

int main(void)
{
	struct griddle_conn *conn = NULL;
	struct griddle_result result = {.size = sizeof result};
	if (griddle_connect(NULL, &conn, &result.error) == 0)
		print_best_stores(conn, &result);
	if (result.error.status < 0)
		fprintf(stderr, "%s\n", result.error.message);
	griddle_close(conn); /* This frees the temporaries too. */
	return result.error.status != 0;
}
