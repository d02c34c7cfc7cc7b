/* Reading one struct griddle_job into a job of ours. This needs no connection, so griddle_describe
 * uses it too. */
#pragma once

#include "client/lib/tasks/task.h"

/* One job being read. */
struct import {
	const struct griddle_job *theirs; /* points to `resized` if it is of another release */
	struct griddle_job resized;
	role_set roles; /* those that the caller filled, or should have */
	/* The task's earlier jobs have been read, but have not yet changed any handle. */
	const struct task *task;
	struct job_spec *spec;
	struct region *stream;
	bool has_strides; /* in any operand */
};

/* Checks the struct, and finds its operation and roles, so that the caller can make room. */
int import_begin(struct import *import, const struct task *task, const struct griddle_job *theirs,
		 struct error *err);

/* Reads and checks the rest, into a job that has been reset. */
int import_finish(struct import *import, struct job_spec *spec, struct error *err);

/* Notes in its handles what a task that is being queued will do to them. */
void task_update_handles(const struct task *task);
