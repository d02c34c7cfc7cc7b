/* The calls that make and free shared buffers, resident arrays and streams. */
#include <sys/mman.h>

#include "client/lib/public/abi.h"
#include "client/lib/reconnecting/entry.h"
#include "client/lib/tasks/queue.h"

static void region_release_for_caller(struct region *region)
{
	struct griddle_conn *conn = conn_of_region(region);
	region_release(&conn->tasks, region);
	conn_push(conn);
	conn_leave(conn);
}

int griddle_alloc(struct griddle_conn *conn, uint64_t bytes, void **ret_data,
		  struct griddle_error *error)
{
	int status = conn_enter_connected(conn, error);
	if (status < 0)
		return status;
	struct error err;
	struct region *buffer = buffer_new(&conn->regions, max_u64(bytes, 1), &err);
	if (!buffer)
		return error_export(error, &err);

	struct task *task = buffer_attach(&conn->tasks, buffer, OWNER_BLOCKING_CALL, &err);
	status = task ? task_finish(conn, task, error) : error_export(error, &err);
	if (status < 0) {
		region_release_for_caller(buffer);
		return status;
	}
	/* The pages exist now. Mapping them in one go is much cheaper than a fault for each. */
	madvise(buffer->data, buffer->bytes, MADV_POPULATE_READ);
	*ret_data = buffer->data;
	return 0;
}

void griddle_free(struct griddle_conn *conn, void *data)
{
	if (!data)
		return;
	conn_enter(conn);
	struct region *buffer = buffer_find(&conn->regions, data);
	if (buffer && buffer->data == data)
		region_release_for_caller(buffer);
}

static int array_handle_new(struct griddle_conn *conn, enum region_kind kind, uint32_t dtype,
			    uint32_t ndim, const uint64_t *shape, struct griddle_array **ret_array,
			    struct griddle_error *error)
{
	struct error err;
	struct layout layout;
	if (layout_import(&layout, dtype, ndim, shape, "the array", &err) < 0)
		return error_export(error, &err);
	int status = conn_enter_connecting(conn, error);
	if (status < 0)
		return status;
	struct region *array = region_new(&conn->regions, kind, &err);
	if (!array)
		return error_export(error, &err);
	array->layout = layout;
	*ret_array = CONTAINER_OF(array, struct griddle_array, region);
	return 0;
}

static int zeros_queue(struct griddle_conn *conn, struct region *array, struct error *err)
{
	struct task *task = task_new(&conn->tasks.pool, TASK_JOB, OWNER_LIBRARY, err);
	struct task_job *job = task ? task_job_begin(task, OP_ZEROS, 1, err) : NULL;
	if (!job) {
		task_discard(&conn->tasks.pool, task);
		return -ENOMEM;
	}
	struct operand *out = job_add(&job->spec, ROLE_OUT);
	out->place = PLACE_NEW_ARRAY;
	layout_copy(&out->layout, &array->layout);
	task_job_finish(task);
	task->subject = array;
	task_queue(&conn->tasks, task);
	return 0;
}

int griddle_array_new(struct griddle_conn *conn, uint32_t dtype, uint32_t ndim,
		      const uint64_t *shape, struct griddle_array **ret_array,
		      struct griddle_error *error)
{
	struct griddle_array *array = NULL;
	int status = array_handle_new(conn, REGION_ARRAY, dtype, ndim, shape, &array, error);
	if (!array)
		return status;
	struct error err;
	if (zeros_queue(conn, &array->region, &err) < 0) {
		region_free(&array->region);
		return error_export(error, &err);
	}
	conn_push(conn);
	conn_leave(conn);
	*ret_array = array;
	return 0;
}

int griddle_array_temporary(struct griddle_conn *conn, uint32_t dtype, uint32_t ndim,
			    const uint64_t *shape, struct griddle_array **ret_array,
			    struct griddle_error *error)
{
	return array_handle_new(conn, REGION_TEMPORARY, dtype, ndim, shape, ret_array, error);
}

void griddle_array_layout(const struct griddle_array *array, struct griddle_layout *ret_layout)
{
	layout_export(ret_layout, &array->region.layout);
}

static void handle_free(struct region *region)
{
	conn_enter(conn_of_region(region));
	region_release_for_caller(region);
}

void griddle_array_free(struct griddle_array *array)
{
	if (array)
		handle_free(&array->region);
}

int griddle_stream_new(struct griddle_conn *conn, struct griddle_stream **ret_stream,
		       struct griddle_error *error)
{
	int status = conn_enter_connecting(conn, error);
	if (status < 0)
		return status;
	struct error err;
	struct region *stream = region_new(&conn->regions, REGION_STREAM, &err);
	if (!stream)
		return error_export(error, &err);
	*ret_stream = CONTAINER_OF(stream, struct griddle_stream, region);
	return 0;
}

void griddle_stream_free(struct griddle_stream *stream)
{
	if (stream)
		handle_free(&stream->region);
}
