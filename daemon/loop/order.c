/* A connection's order: a request reaches the engine only when the earlier ones that it conflicts
 * with have ended, and never if one of them failed to write what it reads. */
#include <inttypes.h>

#include "daemon/loop/conn.h"

static void request_doom(struct request *request, uint64_t cause)
{
	if (request->work.error.code)
		return;
	const struct error *lost = engine_lost(request->conn->server->engine);
	if (lost)
		request->work.error = *lost;
	else
		error_set(&request->work.error, ERROR_DEPENDENCY_FAILED,
			  "an input should have been written by request %" PRIu64
			  ", which failed; acknowledge that to use the memory as it is",
			  cause);
}

static void request_free(struct request *request)
{
	struct conn *conn = request->conn;
	list_remove(&request->link);
	conn->request_count--;
	conn->inline_bytes -= request->inline_bytes;
	if (request->work.kind == WORK_RELEASE)
		free(request->work.regions[ROLE_OUT]);
	free(request->work.inline_result);
	free(request->inline_data);
	free(request);
}

void order_retire(struct request *request)
{
	struct conn *conn = request->conn;
	bool failed = request->work.error.code;
	if (request->work.kind == WORK_JOB)
		*(failed ? &conn->server->jobs_failed : &conn->server->jobs_done) += 1;
	if (failed && request->makes)
		request->makes->failed = true;

	/* What it spoiled is followed through the later requests, and the rest is kept for those
	 * that the client may have sent before it read this reply. */
	struct taint_set spoiled = {0};
	if (failed)
		taint_add_writes(&spoiled, &request->access, request->id);
	LIST_FOR_EACH_AFTER(struct request, later, &conn->requests, &request->link, link) {
		if (!access_conflicts(&request->access, &later->access))
			continue;
		later->blockers--;
		conn->order_changed = true;
		uint64_t cause;
		if (taint_pass(&spoiled, &later->access, &cause))
			request_doom(later, cause);
	}
	taint_merge(&conn->taints, &spoiled);

	if (request->wants_reply)
		reply_to_request(request);
	request_free(request);
}

static void request_move_on(struct request *request)
{
	struct work *work = &request->work;
	if (request->submitted || (request->blockers && !work->error.code))
		return;
	for (enum role role = 0; role < ROLE_COUNT && work->kind == WORK_JOB; role++)
		if (!work->error.code && work->regions[role] && work->regions[role]->failed)
			region_explain_failure(work->regions[role], &work->error);
	if (work->error.code) {
		order_retire(request);
		return;
	}
	request->submitted = true;
	engine_submit(request->conn->server->engine, work);
}

static void deadline_note(struct conn *conn, uint64_t deadline_ns)
{
	if (deadline_ns && (!conn->next_deadline_ns || deadline_ns < conn->next_deadline_ns))
		conn->next_deadline_ns = deadline_ns;
}

/* Memory that comes free only after a job is no reason for that job to wait. */
static void release_note_delay(const struct request *release)
{
	const struct region *region = release->work.regions[ROLE_OUT];
	if (release->work.kind != WORK_RELEASE || !release->blockers || region->is_buffer)
		return;
	struct request *last_blocker = NULL;
	LIST_FOR_EACH(struct request, earlier, &release->conn->requests, link) {
		if (access_conflicts(&earlier->access, &release->access))
			last_blocker = earlier;
	}
	LIST_FOR_EACH(struct request, earlier, &release->conn->requests, link) {
		earlier->work.delayed_release_bytes += region_charge(region);
		if (earlier == last_blocker)
			break;
	}
	engine_kick(release->conn->server->engine);
}

void order_add(struct request *request)
{
	struct conn *conn = request->conn;
	LIST_FOR_EACH(struct request, earlier, &conn->requests, link) {
		request->blockers += access_conflicts(&earlier->access, &request->access);
	}
	release_note_delay(request);
	uint64_t cause;
	if (taint_pass(&conn->taints, &request->access, &cause))
		request_doom(request, cause);

	list_append(&conn->requests, &request->link);
	conn->request_count++;
	conn->inline_bytes += request->inline_bytes;
	deadline_note(conn, request->work.deadline_ns);
	request_move_on(request);
}

void order_sweep(struct conn *conn)
{
	if (!conn->order_changed)
		return;
	/* A request affects only later ones, so one pass is enough. */
	LIST_FOR_EACH(struct request, request, &conn->requests, link) {
		request_move_on(request);
	}
	conn->order_changed = false;
}

void order_abort(struct request *request, enum error_code code)
{
	if (request->work.kind == WORK_RELEASE)
		return;
	if (request->submitted) {
		engine_abort(request->conn->server->engine, &request->work, code);
	} else if (!request->work.error.code) {
		work_set_aborted(&request->work, code);
		request->conn->order_changed = true;
	}
}

void order_expire(struct conn *conn)
{
	uint64_t now = now_ns();
	conn->next_deadline_ns = 0;
	LIST_FOR_EACH(struct request, request, &conn->requests, link) {
		uint64_t deadline_ns = request->work.deadline_ns;
		if (deadline_ns && deadline_ns <= now)
			order_abort(request, ERROR_TIMED_OUT);
		else
			deadline_note(conn, deadline_ns);
	}
}
