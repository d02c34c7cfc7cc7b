/* The public structs and names, and their translation to and from ours. */
#include <stdio.h>
#include <string.h>

#include "client/lib/internal.h"

_Static_assert((int)GRIDDLE_BOOL == DTYPE_BOOL && (int)GRIDDLE_COMPLEX128 == DTYPE_COMPLEX128 &&
		       (int)GRIDDLE_COPY == OP_COPY && (int)GRIDDLE_SPECTRUM == OP_SPECTRUM &&
		       (int)GRIDDLE_XOR == SCAN_XOR && (int)GRIDDLE_WINDOW_NONE == WINDOW_NONE &&
		       GRIDDLE_MAX_MORE_KEYS == MAX_MORE_KEYS &&
		       GRIDDLE_MAX_STEPS == MAX_CHAIN_STEPS &&
		       (int)GRIDDLE_MODE_CLIP == GATHER_CLIP &&
		       (int)GRIDDLE_NORM_FORWARD == NORM_FORWARD && GRIDDLE_MAX_DIMS == MAX_DIMS,
	       "public numbers are used as our own");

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

int error_export(struct griddle_error *error, const struct error *err)
{
	if (error) {
		*error = (struct griddle_error){
			.status = error_code_status(err->code),
			.flags = error_code_retryable(err->code) ? GRIDDLE_ERROR_RETRYABLE : 0};
		snprintf(error->code, sizeof error->code, "%s", error_code_name(err->code));
		snprintf(error->message, sizeof error->message, "%s", err->message);
	}
	return error_code_status(err->code);
}

int error_copy(struct griddle_error *error, const struct griddle_error *from)
{
	if (error && from->status)
		*error = *from;
	return from->status;
}

bool struct_size_is_usable(const void *theirs, size_t least_size)
{
	uint32_t size = theirs ? *(const uint32_t *)theirs : 0;
	return size >= least_size && size <= MAX_STRUCT_BYTES;
}

int struct_import(void *ours, size_t our_size, const void *theirs, const char *name,
		  struct error *err)
{
	if (!theirs)
		return error_set(err, ERROR_INVALID, "the %s is NULL", name);
	uint32_t size = *(const uint32_t *)theirs;
	if (!struct_size_is_usable(theirs, our_size))
		return error_set(err, ERROR_INVALID, "%s.size is %u; set it to the struct's sizeof",
				 name, size);
	for (size_t i = our_size; i < size; i++)
		if (((const char *)theirs)[i])
			return error_set(
				err, ERROR_INVALID,
				"%s uses a field that libgriddle " GRIDDLE_VERSION " lacks", name);
	memcpy(ours, theirs, our_size);
	return 0;
}

bool result_is_usable(const struct griddle_result *result)
{
	return struct_size_is_usable(result, sizeof *result);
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
}
