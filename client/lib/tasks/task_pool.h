/* The memory of tasks, and of the jobs in them. It is kept for the next task, so that a job in
 * steady state costs neither a malloc nor a page fault. */
#pragma once

#include "client/lib/tasks/task.h"

struct task_pool {
	struct list spares;
	uint64_t spare_bytes;
};

void task_pool_init(struct task_pool *pool);
void task_pool_done(struct task_pool *pool);

struct task *task_new(struct task_pool *pool, enum task_kind kind, enum task_owner owner,
		      struct error *err);

/* Keeps or frees a task that is in no list. Accepts NULL. */
void task_discard(struct task_pool *pool, struct task *task);

/* Returns a blank job with room for this many operands, or NULL. The caller fills it in where it
 * is, and then task_job_finish makes it the last of the task's jobs. */
struct task_job *task_job_begin(struct task *task, enum op op, unsigned operand_count,
				struct error *err);
void task_job_finish(struct task *task);

/* The same for a job with strides. It takes those of the ordinary operands out of the job, and
 * keeps them as their `memory`. */
int task_job_finish_strided(struct task *task, struct error *err);
