/* Running, submitting, collecting and cancelling jobs. */
#include "client/lib/public/abi.h"
#include "client/lib/public/job_import.h"
#include "client/lib/public/job_task.h"
#include "client/lib/public/run_io.h"
#include "client/lib/reconnecting/entry.h"
#include "client/lib/tasks/cut.h"
#include "client/lib/tasks/ending.h"
#include "client/lib/tasks/interrupt.h"
#include "client/lib/tasks/queue.h"
#include "client/lib/tasks/slot_request.h"

/* Checks a job, or else a chain, and queues it. */
static struct task *task_accept(struct griddle_conn *conn, const struct griddle_job *job,
				const struct griddle_chain *chain, struct job_io *io,
				enum task_owner owner, struct griddle_error *error)
{
	if ((owner == OWNER_WAIT ? conn_enter_connecting : conn_enter_connected)(conn, error) < 0)
		return NULL;
	struct error err;
	if (owner == OWNER_WAIT && conn->tasks.uncollected >= conn->requests.daemon.max_jobs) {
		error_set(&err, ERROR_WOULD_BLOCK,
			  "the connection has its limit of jobs in flight; collect one with "
			  "griddle_wait");
		error_export(error, &err);
		return NULL;
	}
	struct task *task = chain ? chain_task_new(&conn->tasks, chain, owner, &err)
				  : job_task_new(&conn->tasks, job, io, owner, &err);
	if (!task) {
		error_export(error, &err);
		return NULL;
	}
	task->never_retry = io && task->staged_bytes;
	task_update_handles(task);
	task_queue(&conn->tasks, task);
	return task;
}

static int task_collect(struct griddle_conn *conn, struct task *task, struct griddle_result *result)
{
	int status = task->error.status;
	if (status && task->output_touched)
		task->error.flags |= GRIDDLE_ERROR_UNDEFINED;
	result_export(result, task->tag, status ? &task->error : NULL, task);
	task_free(&conn->tasks, task);
	return status;
}

static int run(struct griddle_conn *conn, const struct griddle_job *job,
	       const struct griddle_chain *chain, struct job_io *io, struct griddle_result *result)
{
	if (result && !result_is_usable(result))
		return -EINVAL;
	struct griddle_error error;
	int status;
	struct task *task = task_accept(conn, job, chain, io, OWNER_BLOCKING_CALL, &error);
	if (task) {
		task_await(conn, task);
		status = task_collect(conn, task, result);
	} else {
		result_export(result, job ? job->tag : chain ? chain->tag : 0, &error, NULL);
		status = error.status;
	}
	conn_leave(conn);
	return status;
}

static int submit(struct griddle_conn *conn, const struct griddle_job *job,
		  const struct griddle_chain *chain, struct griddle_error *error)
{
	struct griddle_error refusal;
	const struct task *task = task_accept(conn, job, chain, NULL, OWNER_WAIT, &refusal);
	if (task && task->more_follows)
		conn_push_later(conn);
	else
		conn_push(conn);
	conn_leave(conn);
	return task ? 0 : error_copy(error, &refusal);
}

int griddle_run(struct griddle_conn *conn, const struct griddle_job *job,
		struct griddle_result *result)
{
	return run(conn, job, NULL, NULL, result);
}

int griddle_run_chain(struct griddle_conn *conn, const struct griddle_chain *chain,
		      struct griddle_result *result)
{
	return run(conn, NULL, chain, NULL, result);
}

int job_io_run(struct griddle_conn *conn, const struct griddle_job *job, struct job_io *io,
	       struct griddle_result *result)
{
	return run(conn, job, NULL, io, result);
}

bool job_io_foresee_pieces(struct griddle_conn *conn, const struct griddle_job *job,
			   struct griddle_layout ret_layouts[2])
{
	struct tasks *tasks = &conn->tasks;
	struct error ignored;
	struct job_io io = {.cutting = IO_CUT_FREELY};
	struct task *task = job_task_new(tasks, job, &io, OWNER_LIBRARY, &ignored);
	if (task && task->staged_bytes)
		cut_plan(tasks, task, best_staging_shape(tasks, task).slot_bytes);
	bool is_cut = task && task_is_cut(task);
	for (unsigned last = 0; is_cut && last < 2; last++) {
		struct job_spec *piece = job_copy(&tasks->scratch, &task->jobs->spec);
		split_narrow(&task->cut.split, last ? task->cut.split.pieces - 1 : 0, piece);
		layout_export(&ret_layouts[last], job_layout(piece, ROLE_IN));
	}
	task_discard(&tasks->pool, task);
	return is_cut;
}

int griddle_submit(struct griddle_conn *conn, const struct griddle_job *job,
		   struct griddle_error *error)
{
	return submit(conn, job, NULL, error);
}

int griddle_submit_chain(struct griddle_conn *conn, const struct griddle_chain *chain,
			 struct griddle_error *error)
{
	return submit(conn, NULL, chain, error);
}

int griddle_wait(struct griddle_conn *conn, int timeout_ms, struct griddle_result *result)
{
	if (!result_is_usable(result))
		return -EINVAL;
	conn_enter(conn);
	/* With nothing to collect there may still be replies to our own requests, or a hang-up,
	 * which would keep griddle_fd readable. */
	if (!conn->tasks.uncollected)
		timeout_ms = 0;
	/* A caller that submits with GRIDDLE_MORE for each job that it collects still shares
	 * writes. */
	int status = 0;
	if (list_empty(&conn->tasks.ended))
		status = conn_await(conn, NULL,
				    timeout_ms < 0 ? NO_DEADLINE
						   : now_ns() + timeout_ms * NS_PER_MS);

	struct task *task = LIST_FIRST(struct task, &conn->tasks.ended, ended_link);
	if (task)
		task_collect(conn, task, result);
	else if (!conn->tasks.uncollected)
		status = -ECHILD;
	conn_leave(conn);
	return status;
}

int griddle_cancel(struct griddle_conn *conn, uint64_t tag)
{
	conn_enter(conn);
	bool found = false;
	LIST_FOR_EACH(struct task, task, &conn->tasks.ended, ended_link) {
		found |= task->tag == tag;
	}
	LIST_FOR_EACH(struct task, task, &conn->tasks.open, link) {
		if (task->owner == OWNER_WAIT && task->tag == tag) {
			found = true;
			task_interrupt(&conn->tasks, task, ERROR_CANCELLED);
		}
	}
	tasks_expire(&conn->tasks);
	conn_push(conn);
	conn_leave(conn);
	return found ? 0 : -ENOENT;
}
