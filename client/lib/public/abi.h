/* The public structs, and their translation to and from ours. A struct that begins with `size` may
 * come from a program that was compiled against another release. */
#pragma once

#include "client/lib/tasks/task.h"

/* Whether a caller's size-first struct is set to at least this size, and to no absurd one. */
bool struct_size_is_usable(const void *theirs, size_t least_size);

/* Reads a caller's size-first struct, which may be of a later release, into one of ours. */
int struct_import(void *ours, size_t our_size, const void *theirs, const char *name,
		  struct error *err);

bool result_is_usable(const struct griddle_result *result);

/* `error` is NULL for success, and `task` for a job that was refused. */
void result_export(struct griddle_result *result, uint64_t tag, const struct griddle_error *error,
		   const struct task *task);

void layout_export(struct griddle_layout *theirs, const struct layout *layout);
int layout_import(struct layout *layout, uint32_t dtype, uint32_t ndim, const uint64_t *shape,
		  const char *what, struct error *err);
