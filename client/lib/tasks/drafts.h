/* Writing names last, for a job that also has large outputs in ordinary memory, or is in pieces.
 *
 * Those are downloaded after the job has run, and that can fail or be cancelled. So the job writes
 * drafts, which are unnamed arrays that take the names' places. Once all else has succeeded, one
 * request commits the drafts by copying them to the names.
 *
 * An output that replaces a name, or is the first to write it in place, is a drafter: it begins a
 * draft, which the later operands on that name use too. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* Decides whether a task needs drafts, and which: once it is imported, and again if it is cut. */
int drafts_plan(struct task *task, struct error *err);

/* Whether the output writes all of its draft in C order, and so can make it as a new array. */
bool drafter_makes_draft(const struct task_operand *drafter);

/* Moves the cursor to an output whose draft starts as a copy of its name; false if none is left. */
bool draft_seek(struct task *task);

/* Sends that copy, for the output at the cursor. */
void draft_fill_send(struct tasks *tasks, struct task *task);

/* Returns false if the task must wait for a reply. */
bool commit_step(struct tasks *tasks, struct task *task);
