/* Running a job whole although it has large operands in ordinary memory. Each of those gets a
 * stand-in, which is an array on the device. The inputs' stand-ins are filled through the staging
 * buffer, the job runs, the results come back the same way, and the stand-ins are released.
 * Pieces use stand-ins too, for the inputs that they share and for what outgrows a slot.
 *
 * Stand-ins are made before the job reserves its scratch, so jobs that each fit the device alone
 * can fail together, with the retryable "out_of_memory". */
#pragma once

#include "client/lib/tasks/tasks.h"

/* Enters a stage of a task with staged bytes, or else the first later one that has work. */
void stage_enter_or_skip(struct task *task, enum stage stage);

/* Sends the next request of STAGE_STAND_INS, STAGE_UPLOAD, STAGE_DRAFTS or STAGE_DOWNLOAD. Returns
 * false if the task must wait for a reply. */
bool staging_step(struct tasks *tasks, struct task *task);

/* Releases the stream that the pieces have made. */
void cut_stream_release(struct tasks *tasks, struct task *task);

/* Releases the next of the arrays and streams that the task has made for itself. */
void cleanup_step(struct tasks *tasks, struct task *task);
