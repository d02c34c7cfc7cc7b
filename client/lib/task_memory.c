/* The memory of tasks, and of the jobs in them. It is kept for the next task, so that a job in
 * steady state costs neither a malloc nor a page fault. */
#include "client/lib/internal.h"

/* A full window of small jobs, or a few of the longest chains. */
#define MAX_SPARE_BYTES (4 * MIB)

static uint64_t task_bytes(const struct task *task)
{
	return sizeof *task + task->job_capacity * sizeof *task->jobs +
	       task->operand_capacity * sizeof *task->operands +
	       task->access.capacity * sizeof *task->access.items;
}

static void task_destroy(struct task *task)
{
	access_done(&task->access);
	free(task->jobs);
	free(task->operands);
	free(task);
}

static struct task *spare_take(struct griddle_conn *conn)
{
	struct task *task = CONTAINER_OF(conn->spare_tasks.prev, struct task, link);
	list_remove(&task->link);
	conn->spare_bytes -= task_bytes(task);
	memset(task, 0, offsetof(struct task, access));
	task->access.count = 0;
	task->access.failed = false;
	task->error.status = 0;
	return task;
}

struct task *task_new(struct griddle_conn *conn, enum task_kind kind, enum task_owner owner,
		      struct error *err)
{
	struct task *task =
		list_empty(&conn->spare_tasks) ? calloc(1, sizeof *task) : spare_take(conn);
	if (!task) {
		error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a request");
		return NULL;
	}
	list_init(&task->link);
	list_init(&task->ended_link);
	task->kind = kind;
	task->owner = owner;
	task->submitted_ns = now_ns();
	return task;
}

void task_discard(struct griddle_conn *conn, struct task *task)
{
	if (!task)
		return;
	if (conn->spare_bytes + task_bytes(task) > MAX_SPARE_BYTES) {
		task_destroy(task);
		return;
	}
	conn->spare_bytes += task_bytes(task);
	list_append(&conn->spare_tasks, &task->link);
}

void spare_tasks_free(struct griddle_conn *conn)
{
	while (!list_empty(&conn->spare_tasks))
		task_destroy(spare_take(conn));
}

static bool task_add_operand(struct task *task, enum role role, const struct operand *operand)
{
	struct task_operand *operands = array_make_room(task->operands, task->operand_count,
							&task->operand_capacity, sizeof *operands);
	if (!operands)
		return false;
	task->operands = operands;
	struct task_operand *held = &operands[task->operand_count++];
	held->role = role;
	held->region = operand->region;
	held->staging_id = 0;
	held->drafter = NULL;
	operand_copy(&held->operand, operand);
	return true;
}

int task_add_job(struct task *task, const struct job_spec *spec, struct region *stream,
		 struct error *err)
{
	struct task_job *jobs =
		array_make_room(task->jobs, task->job_count, &task->job_capacity, sizeof *jobs);
	if (!jobs)
		return error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a request");
	task->jobs = jobs;
	struct task_job *job = &jobs[task->job_count++];
	job->op = spec->op;
	job->options = spec->options;
	job->stream = stream;
	job->stream_position = spec->stream.position;
	job->first_operand = task->operand_count;
	FOR_EACH_ROLE(role, spec->roles)
		if (!task_add_operand(task, role, job_operand(spec, role)))
			return error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a request");
	job->end_operand = task->operand_count;
	return 0;
}

struct job_spec *task_job_unpack(struct griddle_conn *conn, const struct task *task,
				 const struct task_job *job)
{
	struct job_spec *spec = job_begin(&conn->job, job->op);
	spec->options = job->options;
	spec->stream =
		(struct job_stream){.present = job->stream, .position = job->stream_position};
	for (size_t i = job->first_operand; i < job->end_operand; i++)
		operand_copy(job_add(spec, task->operands[i].role), &task->operands[i].operand);
	return spec;
}
