/* Large jobs with strides, and whether they can go in pieces.
 *
 * The daemon cannot cut a job that has strides. Strided operands in ordinary memory are no
 * obstacle, because the library packs them as it copies them. So if a job with strides in a shared
 * buffer may not fit the device, the library treats that buffer as ordinary memory, and packs it
 * too. The daemon then no longer orders that job with the others that use the buffer, and the
 * library must.
 *
 * A job runs whole if strides remain for the daemon to follow, or if one piece could overwrite what
 * another reads. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* Takes a job that has strides and is about to be added to the task, with the spans of its
 * operands. Sets is_uncuttable or packs_buffers, and with the latter makes the operands ordinary.
 */
void strided_job_plan(const struct tasks *tasks, struct task *task, struct job_spec *spec,
		      const struct span spans[ROLE_COUNT]);

/* Whether the task conflicts with an earlier open one, and one of the two packs buffers. */
bool task_waits_for_packing(const struct tasks *tasks, const struct task *task);

/* Whether an open task needs our own mapping of this region. */
bool buffer_is_being_packed(const struct tasks *tasks, const struct region *region);
