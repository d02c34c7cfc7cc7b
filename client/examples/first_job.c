/* The smallest program: a running sum of five numbers.
 *
 *     cc first_job.c $(pkg-config --cflags --libs griddle)
 */
#include <griddle.h>
#include <inttypes.h>
#include <stdio.h>

int main(void)
{
	int32_t x[5] = {1, 2, 3, 4, 5};
	struct griddle_operand data = {.data = x, .dtype = GRIDDLE_INT32, .count = 5};
	struct griddle_job job = {.size = sizeof job, .op = GRIDDLE_SCAN, .in = data, .out = data};
	struct griddle_result result = {.size = sizeof result};
	struct griddle_conn *conn = NULL;

	if (griddle_connect(NULL, &conn, &result.error) < 0 || griddle_run(conn, &job, &result) < 0)
		fprintf(stderr, "%s\n", result.error.message);
	else
		printf("%d %d %d %d %d in %" PRIu64 " ns\n", x[0], x[1], x[2], x[3], x[4],
		       result.wall_ns);
	griddle_close(conn);
	return result.error.status != 0;
}
