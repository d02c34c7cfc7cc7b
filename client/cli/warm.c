/* griddle warm: has the daemon plan a transform now, by running it once on zeros on the device. */
#include "command.h"
#include "launch.h"
#include "report.h"

static int transform_zeros(struct griddle_conn *conn, struct griddle_job job,
			   const struct griddle_layout *result_layout)
{
	struct griddle_result result = {.size = sizeof result};
	if (griddle_array_new(conn, job.in.dtype, job.in.ndim, job.in.shape, &job.in.array,
			      &result.error) < 0 ||
	    griddle_array_new(conn, result_layout->dtype, result_layout->ndim, result_layout->shape,
			      &job.out.array, &result.error) < 0 ||
	    griddle_run(conn, &job, &result) < 0)
		return fail_library(&result.error);
	return 0;
}

int run_warm(const struct arguments *arguments)
{
	if (!arguments_have(arguments, OPTION_SHAPE) || !arguments_have(arguments, OPTION_DTYPE))
		return FAIL_USAGE("warm needs the --shape and --dtype of the transform's input");
	struct griddle_job job = arguments->job;
	job.flags |= GRIDDLE_WAIT_FOR_PLAN;
	job.in = (struct griddle_operand){.dtype = arguments->input.dtype,
					  .ndim = arguments->input.ndim,
					  .shape = arguments->input.shape};
	struct griddle_layout layout;
	struct griddle_error error;
	if (griddle_describe(&job, &layout, &error) < 0)
		return fail_library(&error);

	struct griddle_conn *conn;
	int status = connect_or_launch(&arguments->connection, &conn);
	if (status)
		return status;
	status = transform_zeros(conn, job, &layout);
	griddle_close(conn);
	return status;
}
