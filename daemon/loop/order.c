/* A connection's order: a request reaches the engine only when the earlier ones that it conflicts
 * with have ended, and never if one of them failed to write what it reads.
 *
 * Attaches and releases are ordered by the same rule, so buffers and unnamed arrays need no
 * reference counts. Within a connection, a name is ordered like an array, by a hash of its text. */
#include <inttypes.h>

#include "daemon/log.h"
#include "daemon/loop/conn.h"

/* How long a write in place waits for other users' jobs that read the array. */
#define OWNER_PATIENCE_NS (2 * NS_PER_S)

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

static bool writes_what_other_uses(const struct request *writer, const struct request *other)
{
	for (size_t i = 0; i < writer->written_names.count; i++)
		if (region_list_has(&other->work.used, writer->written_names.items[i]))
			return true;
	return false;
}

static bool requests_conflict(const struct request *a, const struct request *b)
{
	return writes_what_other_uses(a, b) || writes_what_other_uses(b, a);
}

/* Between connections, a write into a named array takes a turn of its own. Only requests that
 * wait for nothing else queue for turns. */
static void turn_try(struct server *server, struct request *request)
{
	LIST_FOR_EACH(struct request, earlier, &server->turns, turn_link) {
		if (earlier == request)
			break;
		if (requests_conflict(earlier, request))
			return;
	}
	for (size_t i = 0; i < request->written_names.count; i++)
		request->written_names.items[i]->name->is_being_written = true;
	request->submitted = request->has_its_turn = true;
	engine_submit(server->engine, &request->work);
}

static bool awaits_own_user(struct server *server, const struct request *request)
{
	LIST_FOR_EACH(struct request, earlier, &server->turns, turn_link) {
		if (earlier == request)
			break;
		if (earlier->conn->account == request->conn->account &&
		    requests_conflict(earlier, request))
			return true;
	}
	return false;
}

/* Even those that have not started, since they may be waiting for a long job of their user's. */
static void readers_oust(struct server *server, const struct request *writer)
{
	if (awaits_own_user(server, writer))
		return;
	LIST_FOR_EACH(struct request, reader, &server->turns, turn_link) {
		if (reader == writer)
			break;
		if (writes_what_other_uses(writer, reader)) {
			order_abort(reader, ERROR_STALE_HANDLE);
			conn_touch(reader->conn);
		}
	}
}

static void turn_leave(struct server *server, struct request *request)
{
	if (list_empty(&request->turn_link))
		return;
	list_remove(&request->turn_link);
	LIST_FOR_EACH(struct request, other, &server->turns, turn_link) {
		if (!other->submitted && !other->work.error.code)
			turn_try(server, other);
	}
}

static void written_names_settle(struct server *server, const struct request *request)
{
	for (size_t i = 0; i < request->written_names.count; i++) {
		struct region *array = request->written_names.items[i];
		if (request->has_its_turn)
			array->name->is_being_written = false;
		if (request->work.spoils_names)
			store_note_loss(server, array, "the device failed while a job wrote it");
		else if (!request->work.error.code)
			array->name->is_saved = false;
	}
}

static void regions_settle(struct server *server, const struct work *work)
{
	bool failed = work->error.code;
	if (failed && work->kind == WORK_ATTACH && work->subject)
		work->subject->failed = true;
	for (size_t i = 0; i < work->made.count; i++) {
		struct region *region = work->made.items[i];
		region->failed = failed;
		if (region->name)
			name_settle(&server->names, region, failed);
	}
	for (size_t i = 0; i < work->used.count && failed; i++)
		if (work->used.items[i]->stream)
			work->used.items[i]->stream->broken = true;
}

/* What a request spoiled is followed through the later ones, and the rest is kept for those that
 * the client may have sent before it read the reply. */
static void followers_release(struct request *request)
{
	struct conn *conn = request->conn;
	struct taint_set spoiled = {0};
	if (request->work.error.code && request->work.kind != WORK_REMOVE)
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
}

/* Counts an open request, or with -1 one that has ended. */
static void request_count(const struct request *request, int sign)
{
	struct conn *conn = request->conn;
	int64_t bytes = sign * (int64_t)request->inline_bytes;
	conn->request_count += sign;
	conn->inline_bytes += bytes;
	account_charge(conn->account, LIMIT_OPEN_BYTES, bytes);
	if (request->work.kind == WORK_JOBS)
		account_charge(conn->account, LIMIT_OPEN_JOBS, sign);
}

void order_retire(struct request *request)
{
	struct conn *conn = request->conn;
	bool failed = request->work.error.code;
	if (request->work.kind == WORK_JOBS)
		*(failed ? &conn->server->jobs_failed : &conn->server->jobs_done) += 1;
	else if (request->work.kind == WORK_ATTACH && !failed)
		spin_expect_job(conn);
	if (request->downloads_part)
		conn->downloaded_ns = now_ns();
	regions_settle(conn->server, &request->work);
	written_names_settle(conn->server, request);
	turn_leave(conn->server, request);

	claims_withdraw(&conn->claims, &request->access);
	if (failed || request->blocks_others)
		followers_release(request);

	if (request->wants_reply)
		reply_to_request(request);
	list_remove(&request->link);
	request_count(request, -1);
	request_free(request);
	stop_go_on(conn->server);
}

bool order_finish(struct request *request)
{
	if (store_holds_request(request))
		return false;
	if (request->work.kind == WORK_REMOVE && !request->work.error.code)
		name_remove_now(request);
	order_retire(request);
	return true;
}

void order_resume(struct request *request)
{
	struct conn *conn = request->conn;
	struct engine *engine = conn->server->engine;
	if (!order_finish(request))
		return;
	conn_advance(conn);
	engine_settle(engine, 1);
}

static void deadline_note(struct conn *conn, uint64_t deadline_ns)
{
	if (deadline_ns && (!conn->next_deadline_ns || deadline_ns < conn->next_deadline_ns))
		conn->next_deadline_ns = deadline_ns;
}

static void patience_renew(struct request *request)
{
	if (request->submitted || !request->written_names.count)
		return;
	request->ousts_at_ns = now_ns() + OWNER_PATIENCE_NS;
	deadline_note(request->conn, request->ousts_at_ns);
}

static void request_move_on(struct request *request)
{
	struct work *work = &request->work;
	if (request->submitted || (request->blockers && !work->error.code))
		return;
	bool uses_names = false;
	for (size_t i = 0; i < work->used.count; i++) {
		uses_names |= work->used.items[i]->name != NULL;
		if (!work->error.code && work->used.items[i]->failed)
			region_explain_failure(work->used.items[i], &work->error);
	}
	for (unsigned i = 0; i < work->job_count && !work->error.code; i++) {
		const struct job_spec *spec = &work->jobs[i]->spec;
		for (const struct operand *operand = spec->operands;
		     operand < spec->operands + spec->operand_count; operand++)
			if (operand->place == PLACE_BUFFER && operand->region->failed)
				region_explain_failure(operand->region, &work->error);
	}
	if (work->error.code || work->kind == WORK_REMOVE) {
		request->submitted = true;
		struct engine *engine = request->conn->server->engine;
		if (!order_finish(request))
			engine_unsettle(engine);
		return;
	}

	struct server *server = request->conn->server;
	if (stop_holds_request(request))
		return;
	if (!uses_names) {
		request->submitted = true;
		engine_submit(server->engine, work);
	} else if (list_empty(&request->turn_link) && !store_loads_for(request)) {
		list_append(&server->turns, &request->turn_link);
		turn_try(server, request);
		patience_renew(request);
	}
}

/* Memory that comes free only after a job is no reason for that job to wait. */
static void release_note_delay(const struct request *release)
{
	if (!release->leaving_bytes || !release->blockers)
		return;
	struct request *last_blocker = NULL;
	LIST_FOR_EACH(struct request, earlier, &release->conn->requests, link) {
		if (access_conflicts(&earlier->access, &release->access))
			last_blocker = earlier;
	}
	LIST_FOR_EACH(struct request, earlier, &release->conn->requests, link) {
		earlier->work.delayed_release_bytes += release->leaving_bytes;
		if (earlier == last_blocker)
			break;
	}
	engine_kick(release->conn->server->engine);
}

static void blockers_count(struct request *request)
{
	LIST_FOR_EACH(struct request, earlier, &request->conn->requests, link) {
		if (access_conflicts(&earlier->access, &request->access)) {
			earlier->blocks_others = true;
			request->blockers++;
		}
	}
}

void order_add(struct request *request)
{
	struct conn *conn = request->conn;
	must_have(request->access.failed ? NULL : request);
	if (claims_may_conflict(&conn->claims, &request->access))
		blockers_count(request);
	claims_add(&conn->claims, &request->access);
	release_note_delay(request);
	uint64_t cause;
	if (taint_pass(&conn->taints, &request->access, &cause))
		request_doom(request, cause);

	list_append(&conn->requests, &request->link);
	request_count(request, 1);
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
	if (request->work.kind != WORK_JOBS && request->work.kind != WORK_ATTACH)
		return;
	if (request->submitted) {
		engine_abort(request->conn->server->engine, &request->work, code);
	} else if (!request->work.error.code) {
		work_set_aborted(&request->work, code);
		request->conn->order_changed = true;
	}
}

void order_abort_all(struct conn *conn, enum error_code code)
{
	LIST_FOR_EACH(struct request, request, &conn->requests, link) {
		order_abort(request, code);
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
		if (request->submitted)
			continue;
		if (request->ousts_at_ns && request->ousts_at_ns <= now) {
			readers_oust(conn->server, request);
			patience_renew(request);
		}
		deadline_note(conn, request->ousts_at_ns);
	}
}
