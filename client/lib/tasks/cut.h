/* Whether a job with large operands in ordinary memory goes as pieces, and how large they are.
 *
 * A piece is a job of its own, from a slot of the staging buffer to that slot. So the device holds
 * only a few pieces at a time, and one's upload overlaps another's download. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* A job with more bytes than this in host memory may not fit the device whole. */
uint64_t device_share_bytes(const struct tasks *tasks);

/* MIN_SLOT_BYTES, or more if the task may not fit the device and its pieces need more. */
uint64_t cut_needed_slot_bytes(struct tasks *tasks, const struct task *task);

/* Sets task->cut, if the task is to go as pieces in slots of this size. */
void cut_plan(struct tasks *tasks, struct task *task, uint64_t slot_bytes);
