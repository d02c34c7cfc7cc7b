/* Whether a job with large ordinary operands goes as pieces, and how large they are.
 * proto/job/split.h says where it can be cut.
 *
 * A piece is a job of its own, from a slot of the staging buffer to that slot. So the device holds
 * only a few pieces at a time, and one's upload overlaps another's download. If even the smallest
 * piece is too large for a slot, the pieces take turns at arrays that stand in for its operands. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* Operands of this size leave room on the device for their scratch, and for other clients. */
uint64_t device_share_bytes(const struct tasks *tasks);

/* The least slot that suits the task's pieces, or 0 if it would not go in pieces. */
uint64_t cut_least_slot_bytes(const struct tasks *tasks, const struct task *task);

/* Sets task->cut, if the task is to go as pieces when its slots have this size. */
void cut_plan(const struct tasks *tasks, struct task *task, uint64_t slot_bytes);

/* Tells each operand of a cut task which of its bytes the next piece moves through a stand-in. */
void cut_mark_ranges(struct task *task);

/* What a job that has been planned to run whole must have on the device together: the user's own
 * arrays among its operands, and the stand-ins of its inputs. It is 0 for any other task. */
uint64_t uncut_least_device_bytes(const struct task *task);
