/* The public structs, and their translation to and from ours. A struct that begins with `size` may
 * come from a program that was compiled against another release. */
#pragma once

#include "client/lib/tasks/task.h"

/* The size that each struct had when it was first released, which is the least that we take. */
#define SIZE_THROUGH(type, last)                                                                   \
	(offsetof(struct type, last) + sizeof(__typeof__(((struct type *)0)->last)))
#define FIRST_SIZE_griddle_options SIZE_THROUGH(griddle_options, reserved)
#define FIRST_SIZE_griddle_signal SIZE_THROUGH(griddle_signal, rate)
#define FIRST_SIZE_griddle_job SIZE_THROUGH(griddle_job, more_key_count)
#define FIRST_SIZE_griddle_chain SIZE_THROUGH(griddle_chain, step_timings)
#define FIRST_SIZE_griddle_result SIZE_THROUGH(griddle_result, retries)

/* Whether a caller's struct is set to at least this size, and to no absurd one. */
bool struct_size_is_usable(const void *theirs, size_t first_size);

/* Reads a caller's struct into one of ours. The fields that an earlier release lacked become zero,
 * and those that a later one adds must be zero. */
#define STRUCT_IMPORT(type, ours, theirs, err)                                                     \
	struct_import(ours, sizeof(struct type), theirs, FIRST_SIZE_##type, #type, err)
int struct_import(void *ours, size_t our_size, const void *theirs, size_t first_size,
		  const char *name, struct error *err);

bool result_is_usable(const struct griddle_result *result);

/* `error` is NULL for success, and `task` for a job that was refused. */
void result_export(struct griddle_result *result, uint64_t tag, const struct griddle_error *error,
		   const struct task *task);

void layout_export(struct griddle_layout *theirs, const struct layout *layout);
int layout_import(struct layout *layout, uint32_t dtype, uint32_t ndim, const uint64_t *shape,
		  const char *what, struct error *err);
