/* A connection's life: connecting, losing the daemon, forking, closing. */
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "client/lib/internal.h"

#define DEFAULT_GREETING_TIMEOUT_MS 60000
#define KNOWN_FLAGS (GRIDDLE_CONNECT_NO_SPIN | GRIDDLE_CONNECT_NO_RINGS | GRIDDLE_CONNECT_NO_RETRY)

/* How long queued jobs wait for somebody to listen on the socket. A restart by hand takes less, and
 * a daemon that has gone for good should not be waited for as long as one that is warming up. */
#define ABSENCE_NS (10 * NS_PER_S)

/* Holds the reply to a long chain. The pages that no reply needs are never touched. */
#define ZONE_BYTES (96 * KIB)

/* A daemon heard from this recently is taken to be there, which saves a system call a job. */
#define RECENT_NS (50 * NS_PER_US)

static void regions_disown(struct list *regions, const struct error *failure)
{
	LIST_FOR_EACH(struct region, region, regions, link) {
		region->id = 0;
		if (failure && !region->failure.code)
			region->failure = *failure;
	}
}

/* A temporary has no memory of its own to lose, and the next daemon checks a name's version. */
static void handles_make_stale(struct griddle_conn *conn)
{
	LIST_FOR_EACH(struct region, region, &conn->handles, link) {
		region->id = 0;
		if (region->kind != REGION_TEMPORARY && !region->name && !region->failure.code)
			error_set(&region->failure, ERROR_STALE_HANDLE,
				  "this handle is from an earlier daemon, and its memory went with "
				  "that");
	}
}

/* Notes in their tasks what the unanswered requests may have done. */
static void exchanges_abandon(struct griddle_conn *conn)
{
	for (struct exchange *e = conn->exchanges; e < conn->exchanges + MAX_EXCHANGES; e++) {
		if (!e->task)
			continue;
		e->task->cut_short |= e->kind != EXCHANGE_HOUSEKEEPING;
		e->task->output_touched |= e->writes_output && !conn->closing_heard;
		e->task = NULL;
	}
	conn->exchange_count = conn->max_exchanges = conn->inline_bytes = 0;
}

static void link_close(struct griddle_conn *conn)
{
	pollable_forget_socket(conn);
	conn->parting.kind = PARTING_NONE;
	rings_close(&conn->rings);
	fd_close(&conn->fd);
	fd_close(&conn->daemon_fd);
	bytes_done(&conn->in);
	bytes_done(&conn->out);
	conn->outgoing_fd = -1;
	conn->walk = (struct message_walk){0};
	conn->last_region_id = 0;
	exchanges_abandon(conn);
}

static void task_end_now(struct griddle_conn *conn, struct task *task)
{
	task->stage = STAGE_SENT;
	task->unanswered = 0;
	task_settle(conn, task);
}

/* A job whose results are all delivered has only memory left to release, and that is gone. */
static void delivered_jobs_end(struct griddle_conn *conn)
{
	LIST_FOR_EACH(struct task, task, &conn->tasks, link) {
		if (task->kind == TASK_JOB && task->stage >= STAGE_CLEANUP && !task->cut_short &&
		    !task->error.status)
			task_end_now(conn, task);
	}
}

/* With `has_successor`, keeps the jobs that go on, and the releases that must follow them. */
static void tasks_abandon(struct griddle_conn *conn, const struct griddle_error *cause,
			  bool has_successor)
{
	/* All are marked first, or the later ones would be blamed on the earlier. */
	LIST_FOR_EACH(struct task, task, &conn->tasks, link) {
		if (task->kind == TASK_RELEASE)
			task->goes_on = retry_needs(conn, task->subject);
		task->goes_on &= has_successor;
		if (task->goes_on) {
			/* What it is to write is not spoiled by an earlier job's failure. */
			taint_pass(&conn->taints, &task->access, &(uint64_t){0});
			continue;
		}
		if (!task->error.status)
			task->error = *cause;
		task->output_touched |= task->stage != STAGE_QUEUED && !conn->closing_heard;
		taint_add_writes(&conn->taints, &task->access, task->serial);
	}
	LIST_FOR_EACH(struct task, task, &conn->tasks, link) {
		if (task->goes_on)
			retry_rewind(task);
		else
			task_end_now(conn, task);
	}
	conn->unsent = LIST_FIRST(struct task, &conn->tasks, link);
}

static void farewell_forget(struct griddle_conn *conn)
{
	conn->farewell.status = 0;
	conn->closing_heard = false;
}

static void daemon_forget(struct griddle_conn *conn, const struct griddle_error *cause,
			  bool has_successor)
{
	tasks_abandon(conn, cause, has_successor);
	window_drop(&conn->window);
	handles_make_stale(conn);
	regions_disown(&conn->buffers, NULL);
	farewell_forget(conn);
}

void conn_disconnect(struct griddle_conn *conn, const struct griddle_error *cause)
{
	/* Jobs that waited for a successor in vain fail for the reason that they had to. */
	struct griddle_error reported = *cause;
	if (conn->greeting.loss.status && cause->status != error_code_status(ERROR_FORKED)) {
		reported = conn->greeting.loss;
		size_t used = strlen(reported.message);
		snprintf(reported.message + used, sizeof reported.message - used,
			 "; no other took over: %.300s", cause->message);
	}
	link_close(conn);
	greeting_done(&conn->greeting);
	LIST_FOR_EACH(struct task, task, &conn->tasks, link) {
		undo_drop(task);
	}
	daemon_forget(conn, &reported, false);
}

static bool is_worth_a_retry(const struct griddle_error *cause)
{
	enum error_code code = error_code_from_name(cause->code);
	return code == ERROR_DAEMON_LOST || code == ERROR_DEVICE_LOST || code == ERROR_STOPPING;
}

/* To the caller, a daemon that leaves before greeting is one that was not there. */
static void greeting_lose_daemon(struct griddle_conn *conn, const struct griddle_error *cause)
{
	if (!is_worth_a_retry(cause) || cause->status == error_code_status(ERROR_DEVICE_LOST)) {
		conn_disconnect(conn, cause);
	} else if (now_ns() < conn->greeting.absence_deadline_ns) {
		link_close(conn);
		farewell_forget(conn);
		greeting_redial(conn);
	} else {
		struct error err;
		struct griddle_error absence;
		error_set(&err, ERROR_NO_DAEMON, "the daemon on %s ended before it answered",
			  conn->path);
		error_export(&absence, &err);
		conn_disconnect(conn, &absence);
	}
}

/* Takes the result of a socket_connect that did not block. */
static bool is_worth_waiting_on(int fd, bool bears_absence)
{
	return fd >= 0 || fd == -ETIMEDOUT || (fd == -ECONNREFUSED && bears_absence);
}

static void greeting_begin_in_background(struct griddle_conn *conn, int fd, struct task *task,
					 bool bears_absence)
{
	if (bears_absence)
		conn->greeting.absence_deadline_ns =
			now_ns() + min_u64(conn->greeting_timeout_ns, ABSENCE_NS);
	greeting_begin(conn, fd, task);
}

void conn_lose_daemon(struct griddle_conn *conn, const struct griddle_error *cause,
		      bool daemon_is_gone)
{
	if (conn->greeting.task) {
		greeting_lose_daemon(conn, cause);
		return;
	}
	link_close(conn);
	delivered_jobs_end(conn);
	LIST_FOR_EACH(struct task, task, &conn->tasks, link) {
		undo_restore(task);
	}

	/* A socket that outlives its daemon promises another. Without one, none may ever come, but
	 * a daemon that was stopped may be about to be started by hand. */
	bool wants_successor =
		conn->may_retry && is_worth_a_retry(cause) && retry_choose(conn, daemon_is_gone);
	bool bears_absence = wants_successor && conn->uncollected &&
			     cause->status == error_code_status(ERROR_STOPPING);
	AUTO_CLOSE int fd = wants_successor ? socket_connect(conn, 0, NULL) : -ECONNREFUSED;
	struct error err;
	struct task *greeting = is_worth_waiting_on(fd, bears_absence)
					? task_new(conn, TASK_CALL, OWNER_LIBRARY, &err)
					: NULL;
	daemon_forget(conn, cause, greeting);
	if (greeting) {
		conn->greeting.loss = *cause;
		greeting_begin_in_background(conn, fd_release(&fd), greeting, bears_absence);
	}
}

void conn_enter(struct griddle_conn *conn)
{
	if (!owner_mark_take_over(&conn->owner))
		return;
	pollable_after_fork(conn);
	copier_forget(conn->copier);
	conn->copier = NULL;

	struct error forked;
	struct griddle_error cause;
	error_set(&forked, ERROR_FORKED,
		  "this job, array or buffer belongs to the process that forked us");
	error_export(&cause, &forked);
	regions_disown(&conn->handles, &forked);
	regions_disown(&conn->buffers, &forked);
	conn_disconnect(conn, &cause);
	LIST_FOR_EACH(struct task, task, &conn->ended, ended_link) {
		task->error = cause;
	}
}

static int task_finish(struct griddle_conn *conn, struct task *task, struct griddle_error *error)
{
	task_await(conn, task);
	int status = error_copy(error, &task->error);
	task_free(conn, task);
	pollable_update(conn);
	return status;
}

int conn_call(struct griddle_conn *conn, struct call call, struct griddle_error *error)
{
	struct error err;
	struct task *task = task_new(conn, TASK_CALL, OWNER_BLOCKING_CALL, &err);
	if (!task)
		return error_export(error, &err);
	task->call = call;
	task_queue(conn, task);
	return task_finish(conn, task, error);
}

static int conn_greet(struct griddle_conn *conn, int fd, struct griddle_error *error)
{
	struct error err;
	struct task *task = task_new(conn, TASK_CALL, OWNER_BLOCKING_CALL, &err);
	if (!task) {
		close(fd);
		return error_export(error, &err);
	}
	greeting_begin(conn, fd, task);
	int status = task_finish(conn, task, error);
	if (status < 0 || conn->fd >= 0)
		return status;
	error_set(&err, ERROR_NO_DAEMON, "the daemon on %s ended as it answered", conn->path);
	return error_export(error, &err);
}

/* A daemon that left while we were idle should not cost the next job. */
static void conn_enter_and_catch_up(struct griddle_conn *conn)
{
	conn_enter(conn);
	const struct task *oldest = LIST_FIRST(struct task, &conn->tasks, link);
	bool is_idle = !oldest || oldest->ended_ns;
	if (is_idle ? now_ns() - conn->heard_ns > RECENT_NS : conn->greeting.task != NULL)
		while (conn_receive(conn))
			continue;
}

int conn_enter_connected(struct griddle_conn *conn, struct griddle_error *error)
{
	conn_enter_and_catch_up(conn);
	if (!conn_is_down(conn))
		return 0;
	int fd = socket_connect(conn, conn->greeting_timeout_ns, error);
	return fd < 0 ? fd : conn_greet(conn, fd, error);
}

int conn_enter_connecting(struct griddle_conn *conn, struct griddle_error *error)
{
	conn_enter_and_catch_up(conn);
	if (!conn_is_down(conn))
		return 0;
	struct griddle_error refusal;
	AUTO_CLOSE int fd = socket_connect(conn, 0, &refusal);
	if (!is_worth_waiting_on(fd, conn->may_retry))
		return error_copy(error, &refusal);

	struct error err;
	struct task *greeting = task_new(conn, TASK_CALL, OWNER_LIBRARY, &err);
	if (!greeting)
		return error_export(error, &err);
	greeting_begin_in_background(conn, fd_release(&fd), greeting, conn->may_retry);
	conn_push(conn);
	pollable_update(conn);
	if (!conn_is_down(conn))
		return 0;
	error_set(&err, ERROR_OUT_OF_MEMORY, "no memory to connect again");
	return error_export(error, &err);
}

static int options_import(struct griddle_options *ours, const struct griddle_options *theirs,
			  struct error *err)
{
	*ours = (struct griddle_options){0};
	int status = theirs ? struct_import(ours, sizeof *ours, theirs, "griddle_options", err) : 0;
	if (status == 0 && (ours->flags & ~KNOWN_FLAGS))
		return error_set(err, ERROR_INVALID, "unknown connection flags %#x",
				 ours->flags & ~KNOWN_FLAGS);
	if (status == 0 && ours->reserved)
		return error_set(err, ERROR_INVALID, "griddle_options.reserved must be 0");
	return status;
}

static struct griddle_conn *conn_new(const struct griddle_options *options)
{
	struct griddle_conn *conn = calloc(1, sizeof *conn);
	if (!conn || !msgpack_zone_init(&conn->zone, ZONE_BYTES)) {
		free(conn);
		return NULL;
	}
	conn->greeting_timeout_ns =
		(options->timeout_ms ? options->timeout_ms : DEFAULT_GREETING_TIMEOUT_MS) *
		NS_PER_MS;
	conn->spin_ns = options->flags & GRIDDLE_CONNECT_NO_SPIN ? 0 : default_spin_ns();
	conn->wants_rings = !(options->flags & GRIDDLE_CONNECT_NO_RINGS);
	conn->may_retry = !(options->flags & GRIDDLE_CONNECT_NO_RETRY);
	conn->copy_threads = options->copy_threads;
	owner_mark_init(&conn->owner);
	conn->fd = conn->daemon_fd = conn->outgoing_fd = conn->greeting.rings_fd = -1;
	conn->epoll_fd = conn->ended_fd = conn->alarm_fd = -1;
	conn->tasks_due_ns = NO_DEADLINE;
	list_init(&conn->tasks);
	list_init(&conn->ended);
	list_init(&conn->spare_tasks);
	list_init(&conn->buffers);
	list_init(&conn->handles);
	return conn;
}

int griddle_connect(const struct griddle_options *options, struct griddle_conn **ret_conn,
		    struct griddle_error *error)
{
	struct error err;
	struct griddle_options ours;
	if (options_import(&ours, options, &err) < 0)
		return error_export(error, &err);
	struct griddle_conn *conn = conn_new(&ours);
	if (!conn) {
		error_set(&err, ERROR_OUT_OF_MEMORY, "no memory for a connection");
		return error_export(error, &err);
	}

	/* A daemon may be leaving just as we arrive. Its socket is gone by then, so look again. */
	int status = -ECONNREFUSED;
	for (int attempt = 0, fd = 0; attempt < 2 && fd >= 0 && status == -ECONNREFUSED;
	     attempt++) {
		fd = socket_discover(&ours, conn, error);
		status = fd < 0 ? fd : conn_greet(conn, fd, error);
	}
	if (status < 0) {
		griddle_close(conn);
		return status;
	}
	*ret_conn = conn;
	return 0;
}

void griddle_close(struct griddle_conn *conn)
{
	if (!conn)
		return;
	conn_enter(conn);
	/* Closing is not enough while a forked child still has the socket. */
	if (conn->fd >= 0)
		shutdown(conn->fd, SHUT_RDWR);
	conn_disconnect(conn, &(struct griddle_error){.status = -ECANCELED});

	LIST_FOR_EACH(struct task, task, &conn->ended, ended_link) {
		task_free(conn, task);
	}
	list_splice(&conn->buffers, &conn->handles);
	LIST_FOR_EACH(struct region, region, &conn->buffers, link) {
		region_free(region);
	}
	spare_tasks_free(conn);
	owner_mark_done(&conn->owner);
	copier_free(conn->copier);
	fd_close(&conn->epoll_fd);
	fd_close(&conn->ended_fd);
	fd_close(&conn->alarm_fd);
	taint_done(&conn->taints);
	msgpack_zone_destroy(&conn->zone);
	free(conn);
}

const char *griddle_backend(const struct griddle_conn *conn)
{
	return conn->backend;
}
