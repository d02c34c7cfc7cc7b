/* Reading one struct griddle_job into a job of ours. This needs no connection, so griddle_describe
 * uses it too. */
#pragma once

#include "client/lib/tasks/task.h"
#include "proto/text/portions.h"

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

	/* job_formula.h sets these. */
	struct expression *expression;
	/* NULL, but in a step of the chain that a long expression has become. */
	const struct portion_input *portion_inputs;
	bool is_leading; /* it is such a step, and not the last */
};

/* Checks the struct, and finds its operation and roles, so that the caller can make room. */
int import_begin(struct import *import, const struct task *task, const struct griddle_job *theirs,
		 struct error *err);

/* Reads and checks the rest, into a job that has been reset. */
int import_finish(struct import *import, struct job_spec *spec, struct error *err);

/* The parts of import_finish: the options with the inputs, and one operand. With `shape_is_open`,
 * an output that states no shape and no count takes the result's. */
int import_inputs(struct import *import, struct job_spec *spec, struct error *err);
int import_operand(struct import *import, enum role role, const struct griddle_operand *theirs,
		   bool shape_is_open, struct error *err);

/* Checks an operand and finds its layout, without adding it to the job. */
int import_peek(const struct import *import, enum role role, const struct griddle_operand *theirs,
		struct layout *ret_layout, struct error *err);

/* Whether it is a map whose `out` has a shape, to which the inputs may broadcast. */
bool map_states_shape(const struct import *import);

/* Notes in its handles what a task that is being queued will do to them. */
void task_update_handles(const struct task *task);
