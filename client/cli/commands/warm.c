/* griddle warm: has the daemon plan a transform now, by running it on zeros on the device. */
#include "client/lib/public/run_io.h"
#include "commands.h"
#include "run/device_limit.h"
#include "run/launch.h"
#include "util/report.h"

static uint64_t input_bytes(const struct griddle_job *job)
{
	uint64_t bytes = griddle_dtype_bytes(job->in.dtype);
	for (uint32_t axis = 0; axis < job->in.ndim; axis++)
		bytes *= job->in.shape[axis];
	return bytes;
}

static int transform_zeros(struct griddle_conn *conn, struct griddle_job job, bool must_fit)
{
	struct griddle_layout out;
	struct griddle_result result = {.size = sizeof result};
	if (griddle_describe(&job, &out, &result.error) < 0)
		return fail_library(&result.error);
	int status =
		must_fit ? device_limit_check(conn, add_saturating(input_bytes(&job), out.bytes))
			 : 0;
	if (status)
		return status;
	if (griddle_array_new(conn, job.in.dtype, job.in.ndim, job.in.shape, &job.in.array,
			      &result.error) < 0 ||
	    griddle_array_new(conn, out.dtype, out.ndim, out.shape, &job.out.array, &result.error) <
		    0 ||
	    griddle_run(conn, &job, &result) < 0) {
		bool lacks_room = result.error.status == -E2BIG || result.error.status == -ENOMEM;
		return lacks_room && !must_fit ? 0 : fail_library(&result.error);
	}
	griddle_array_free(job.in.array);
	griddle_array_free(job.out.array);
	return 0;
}

/* A plan serves only some batch sizes. A file of this shape would run in pieces, and a resident
 * array whole, if there is room for it with its result and scratch. */
static int transform_each_way(struct griddle_conn *conn, const struct griddle_job *job,
			      const struct griddle_layout *result)
{
	struct griddle_job on_files = *job;
	on_files.out = (struct griddle_operand){.dtype = result->dtype, .count = result->count};
	struct griddle_layout pieces[2];
	bool is_cut = job_io_foresee_pieces(conn, &on_files, pieces);
	int status = 0;
	for (size_t i = 0; is_cut && !status && i < COUNT_OF(pieces); i++) {
		struct griddle_job piece = *job;
		piece.in.shape = pieces[i].shape;
		status = transform_zeros(conn, piece, true);
	}
	return status ? status : transform_zeros(conn, *job, !is_cut);
}

int run_warm(const struct arguments *arguments)
{
	if (!arguments_have(arguments, CLI_SHAPE) || !arguments_have(arguments, CLI_DTYPE))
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
	status = transform_each_way(conn, &job, &layout);
	griddle_close(conn);
	return status;
}
