/* Public numbers, names and size-first structs. */
#include "client/lib/public/abi.h"

#include "proto/text/formula.h"

/* Public numbers are used as our own, so each row of a table needs a constant of the same value.
 * Only the library itself sends `zeros`. */
#define GRIDDLE_ZEROS OP_ZEROS
#define SAME_NUMBER(theirs, ours) _Static_assert((int)(theirs) == (int)(ours), #theirs " is " #ours)
#define OP_IS_PUBLIC(id, ...) SAME_NUMBER(GRIDDLE_##id, OP_##id);
#define DTYPE_IS_PUBLIC(id, ...) SAME_NUMBER(GRIDDLE_##id, DTYPE_##id);
OPERATIONS(OP_IS_PUBLIC)
DTYPES(DTYPE_IS_PUBLIC, )
SAME_NUMBER(GRIDDLE_XOR, SCAN_XOR);
SAME_NUMBER(GRIDDLE_REDUCE_ARGMAX, REDUCE_ARGMAX);
SAME_NUMBER(GRIDDLE_COMBINE_MAX, COMBINE_MAX);
SAME_NUMBER(GRIDDLE_WINDOW_NONE, WINDOW_NONE);
SAME_NUMBER(GRIDDLE_MODE_CLIP, GATHER_CLIP);
SAME_NUMBER(GRIDDLE_NORM_FORWARD, NORM_FORWARD);
SAME_NUMBER(GRIDDLE_MAX_MORE_KEYS, MAX_MORE_KEYS);
SAME_NUMBER(GRIDDLE_MAX_STEPS, MAX_CHAIN_STEPS);
SAME_NUMBER(GRIDDLE_MAX_INPUTS, MAX_FORMULA_INPUTS);
SAME_NUMBER(GRIDDLE_MAX_OUTPUTS, MAX_OUTPUTS);
SAME_NUMBER(GRIDDLE_MAX_EXPRESSION_BYTES, MAX_FORMULA_BYTES);
SAME_NUMBER(GRIDDLE_MAX_DIMS, MAX_DIMS);

/* Beyond any struct that we will have, so that an unset size cannot send us far into memory. */
#define MAX_STRUCT_BYTES 4096

const char *griddle_version(void)
{
	return GRIDDLE_VERSION;
}

const char *griddle_dtype_name(uint32_t dtype)
{
	return dtype && dtype < DTYPE_COUNT ? dtype_name(dtype) : NULL;
}

uint32_t griddle_dtype_from_name(const char *name)
{
	for (enum dtype dtype = DTYPE_BOOL; name && dtype < DTYPE_COUNT; dtype++)
		if (strcmp(name, dtype_name(dtype)) == 0)
			return dtype;
	return 0;
}

size_t griddle_dtype_bytes(uint32_t dtype)
{
	return griddle_dtype_name(dtype) ? dtype_bytes(dtype) : 0;
}

bool struct_size_is_usable(const void *theirs, size_t first_size)
{
	uint32_t size = theirs ? *(const uint32_t *)theirs : 0;
	return size >= first_size && size <= MAX_STRUCT_BYTES;
}

int struct_import(void *ours, size_t our_size, const void *theirs, size_t first_size,
		  const char *name, struct error *err)
{
	if (!theirs)
		return error_set(err, ERROR_INVALID, "the %s is NULL", name);
	uint32_t size = *(const uint32_t *)theirs;
	if (!struct_size_is_usable(theirs, first_size))
		return error_set(err, ERROR_INVALID, "%s.size is %u; set it to the struct's sizeof",
				 name, size);
	for (size_t i = our_size; i < size; i++)
		if (((const char *)theirs)[i])
			return error_set(
				err, ERROR_INVALID,
				"%s uses a field that libgriddle " GRIDDLE_VERSION " lacks", name);
	size_t shared_bytes = min_u64(size, our_size);
	memset(mempcpy(ours, theirs, shared_bytes), 0, our_size - shared_bytes);
	return 0;
}

bool result_is_usable(const struct griddle_result *result)
{
	return struct_size_is_usable(result, FIRST_SIZE_griddle_result);
}

void result_export(struct griddle_result *result, uint64_t tag, const struct griddle_error *error,
		   const struct task *task)
{
	if (!result)
		return;
	uint32_t size = result->size;
	memset(result, 0, size);
	result->size = size;
	result->tag = tag;
	if (error)
		result->error = *error;
	if (!task)
		return;
	const struct timing *timing = &task->timing;
	result->clock = timing->cuda_events ? GRIDDLE_CLOCK_CUDA_EVENT : GRIDDLE_CLOCK_HOST;
	result->wall_ns = task->ended_ns - task->submitted_ns;
	result->arrived_ns = timing->arrived_ns;
	result->total_ns = timing->total_ns;
	result->queue_ns = timing->queue_ns;
	result->plan_ns = timing->plan_ns;
	result->h2d_ns = timing->h2d_ns;
	result->kernel_ns = timing->kernel_ns;
	result->d2h_ns = timing->d2h_ns;
	result->device_ns = timing->device_ns;
	result->batch = timing->batch;
	result->fft_path = timing->fft_path;
	result->retries = task->retries;
	if (size >= SIZE_THROUGH(griddle_result, count))
		result->count =
			error ? task->needed_count : task_step_count(task, task->job_count - 1);
}

void layout_export(struct griddle_layout *theirs, const struct layout *layout)
{
	*theirs = (struct griddle_layout){
		layout->dtype, layout->ndim, layout->count, layout->bytes, {0}};
	memcpy(theirs->shape, layout->shape, layout->ndim * sizeof layout->shape[0]);
}

int layout_import(struct layout *layout, uint32_t dtype, uint32_t ndim, const uint64_t *shape,
		  const char *what, struct error *err)
{
	if (!dtype || dtype >= DTYPE_COUNT)
		return error_set(err, ERROR_INVALID, "%s needs a dtype, and %u is not one", what,
				 dtype);
	if (ndim > MAX_DIMS)
		return error_set(err, ERROR_INVALID, "%s has %u dimensions and the limit is %d",
				 what, ndim, MAX_DIMS);
	if (ndim && !shape)
		return error_set(err, ERROR_INVALID, "%s has %u dimensions but no shape", what,
				 ndim);
	layout->dtype = dtype;
	layout->ndim = ndim;
	layout->shape[0] = ndim ? shape[0] : 0;
	for (uint32_t axis = 1; axis < ndim; axis++)
		layout->shape[axis] = shape[axis];
	return layout_measure(layout, what, err);
}
