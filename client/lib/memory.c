/* Shared buffers, resident arrays and streams. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "client/lib/internal.h"

int memfd_new(const char *name, uint64_t bytes)
{
	AUTO_CLOSE int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0 || ftruncate(fd, (off_t)bytes) < 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		return -1;
	return fd_release(&fd);
}

struct region *region_new(struct griddle_conn *conn, enum region_kind kind, struct error *err)
{
	struct griddle_array *handle = calloc(1, sizeof *handle);
	if (!handle) {
		error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a handle");
		return NULL;
	}
	handle->region.conn = conn;
	handle->region.space = ++conn->last_serial;
	handle->region.fd = -1;
	handle->region.kind = kind;
	list_append(kind == REGION_BUFFER ? &conn->buffers : &conn->handles, &handle->region.link);
	return &handle->region;
}

static void region_unmap(struct region *region)
{
	if (region->data)
		munmap(region->data, region->bytes);
	region->data = NULL;
}

void region_free(struct region *region)
{
	region_unmap(region);
	fd_close(&region->fd);
	list_remove(&region->link);
	free(region->name);
	free(CONTAINER_OF(region, struct griddle_array, region));
}

static struct task *region_task_queue(struct region *region, enum task_kind kind,
				      enum task_owner owner, struct error *err)
{
	struct task *task = task_new(region->conn, kind, owner, err);
	if (!task)
		return NULL;
	task->subject = region;
	if (region->is_window || (kind == TASK_ATTACH && owner == OWNER_LIBRARY))
		task_queue_ahead(region->conn, task);
	else
		task_queue(region->conn, task);
	return task;
}

/* Queued jobs may still name the region, so it goes when its turn comes. Our own mapping can go
 * now: only the daemon touches a shared operand. With no memory even for this, it stays until the
 * connection closes. */
void region_release(struct region *region)
{
	struct error ignored;
	region_unmap(region);
	if (conn_is_down(region->conn))
		region_free(region);
	else
		region_task_queue(region, TASK_RELEASE, OWNER_LIBRARY, &ignored);
}

static void region_release_for_caller(struct region *region)
{
	struct griddle_conn *conn = region->conn;
	region_release(region);
	conn_push(conn);
	pollable_update(conn);
}

static struct region *buffer_new(struct griddle_conn *conn, uint64_t bytes, struct error *err)
{
	if (bytes > MAX_OPERAND_BYTES) {
		error_set(err, ERROR_TOO_LARGE, "a buffer cannot have %" PRIu64 " bytes", bytes);
		return NULL;
	}
	AUTO_CLOSE int fd = memfd_new("griddle-buffer", bytes);
	void *data = MAP_FAILED;
	if (fd >= 0)
		data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (data == MAP_FAILED) {
		error_set_errno(err, errno == ENOMEM ? ERROR_OUT_OF_MEMORY : ERROR_SYSTEM,
				"cannot make a shared buffer of %" PRIu64 " bytes", bytes);
		return NULL;
	}
	struct region *buffer = region_new(conn, REGION_BUFFER, err);
	if (!buffer) {
		munmap(data, bytes);
		return NULL;
	}
	buffer->data = data;
	buffer->bytes = bytes;
	buffer->fd = fd_release(&fd);
	return buffer;
}

struct region *buffer_find(struct griddle_conn *conn, const void *address)
{
	LIST_FOR_EACH(struct region, buffer, &conn->buffers, link) {
		if (buffer->data && (uintptr_t)address - (uintptr_t)buffer->data < buffer->bytes)
			return buffer;
	}
	return NULL;
}

int buffers_attach_again(struct griddle_conn *conn, struct error *err)
{
	LIST_FOR_EACH(struct region, buffer, &conn->buffers, link) {
		if (buffer->failure.code == ERROR_FORKED ||
		    !(buffer->data || retry_needs(conn, buffer)))
			continue;
		buffer->failure.code = ERROR_NONE;
		if (!region_task_queue(buffer, TASK_ATTACH, OWNER_LIBRARY, err))
			return error_code_status(err->code);
	}
	return 0;
}

struct region *window_buffer_new(struct griddle_conn *conn, uint64_t bytes, struct error *err)
{
	struct region *buffer = buffer_new(conn, bytes, err);
	if (!buffer)
		return NULL;
	buffer->is_window = true;
	if (region_task_queue(buffer, TASK_ATTACH, OWNER_LIBRARY, err))
		return buffer;
	region_free(buffer);
	return NULL;
}

int griddle_alloc(struct griddle_conn *conn, uint64_t bytes, void **ret_data,
		  struct griddle_error *error)
{
	int status = conn_enter_connected(conn, error);
	if (status < 0)
		return status;
	struct error err;
	struct region *buffer = buffer_new(conn, max_u64(bytes, 1), &err);
	if (!buffer)
		return error_export(error, &err);

	struct task *task = region_task_queue(buffer, TASK_ATTACH, OWNER_BLOCKING_CALL, &err);
	if (task) {
		task_await(conn, task);
		status = error_copy(error, &task->error);
		task_free(conn, task);
	} else {
		status = error_export(error, &err);
	}
	if (status < 0) {
		region_release_for_caller(buffer);
		return status;
	}
	/* The pages exist now. Mapping them in one go is much cheaper than a fault for each. */
	madvise(buffer->data, buffer->bytes, MADV_POPULATE_READ);
	pollable_update(conn);
	*ret_data = buffer->data;
	return 0;
}

void griddle_free(struct griddle_conn *conn, void *data)
{
	if (!data)
		return;
	conn_enter(conn);
	struct region *buffer = buffer_find(conn, data);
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
	struct region *array = region_new(conn, kind, &err);
	if (!array)
		return error_export(error, &err);
	array->layout = layout;
	*ret_array = CONTAINER_OF(array, struct griddle_array, region);
	return 0;
}

static int zeros_queue(struct griddle_conn *conn, struct region *array, struct error *err)
{
	struct job_spec *spec = job_begin(&conn->job, OP_ZEROS);
	*job_add(spec, ROLE_OUT) =
		(struct operand){.place = PLACE_NEW_ARRAY, .layout = array->layout};
	struct task *task = task_new(conn, TASK_JOB, OWNER_LIBRARY, err);
	if (!task || task_add_job(task, spec, NULL, err) < 0) {
		task_discard(conn, task);
		return -ENOMEM;
	}
	task->subject = array;
	task_queue(conn, task);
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
	pollable_update(conn);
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
	conn_enter(region->conn);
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
	struct region *stream = region_new(conn, REGION_STREAM, &err);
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
