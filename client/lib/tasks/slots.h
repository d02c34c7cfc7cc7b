/* How a task's requests take turns at the slots of its staging buffer.
 *
 * Ordinary memory is copied at once, so any free slot will do. With a job_io the slots are used in
 * a ring: inputs are read ahead into the free ones, and results are written in the order that their
 * requests were sent. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* Makes tasks->scratch the request that comes `ahead` after the task's next one, and places its
 * parts in the slot. Returns false if the present stage has no such request. It must change nothing
 * else, since it may be called twice for one request. */
typedef bool slot_filler(struct tasks *tasks, struct task *task, uint64_t ahead, struct slot *slot);

/* Returns the slot of the task's next request, which is in tasks->scratch and must now be sent; or
 * NULL if the task must wait for a reply, or has failed. */
struct slot *slot_fill(struct tasks *tasks, struct task *task, slot_filler *fill);

/* For a slot whose request has been answered, after its results in ordinary memory are delivered.
 */
void slot_answered(struct tasks *tasks, struct task *task, struct slot *slot);

/* Tells the task's job_io how the job will run. */
void slots_begin_io(struct tasks *tasks, struct task *task);

/* For a task with a job_io that is ending. Waits for the copies that are under way. */
void slots_end_io(struct task *task);
