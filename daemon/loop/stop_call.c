/* A client's stop, which is refused if it would lose named arrays. Saving them first is the one
 * sure way to know. So it waits for the open requests that change names, and holds later ones. */
#include <inttypes.h>

#include "daemon/loop/conn.h"

static bool is_held(const struct server *server, const struct request *request)
{
	return request->work.timing.arrived_ns > server->stop_asked_ns;
}

bool stop_holds_request(const struct request *request)
{
	const struct server *server = request->conn->server;
	return !list_empty(&server->stop_requests) && is_held(server, request) &&
	       work_changes_names(&request->work);
}

/* Visits the open requests that change names, those that are held or else the others. Returns
 * whether there were any. */
static bool name_changes_visit(struct server *server, bool held, void (*visit)(struct request *))
{
	bool found = false;
	LIST_FOR_EACH(struct conn, conn, &server->conns, link) {
		LIST_FOR_EACH(struct request, request, &conn->requests, link) {
			if (!work_changes_names(&request->work) || is_held(server, request) != held)
				continue;
			found = true;
			if (visit)
				visit(request);
		}
	}
	return found;
}

static void request_go_on(struct request *request)
{
	request->conn->order_changed = true;
	conn_touch(request->conn);
}

static void request_end(struct request *request)
{
	order_abort(request, ERROR_STOPPING);
	conn_touch(request->conn);
}

void stop_go_on(struct server *server)
{
	if (!list_empty(&server->stop_requests) && !server->store.round.is_running &&
	    !name_changes_visit(server, false, NULL))
		save_round_begin(server, false);
}

static void on_wait_over(uv_timer_t *timer)
{
	name_changes_visit(server_of(timer), false, request_end);
	conns_advance_touched(server_of(timer));
}

void server_note_saved(struct server *server)
{
	const struct save_round *round = &server->store.round;
	if (list_empty(&server->stop_requests))
		return;
	struct error refusal = {0};
	if (round->failed_count && !server->stop_cause.code)
		error_set(&refusal, ERROR_CANNOT_SAVE,
			  "the daemon goes on, since a stop would lose %" PRIu64
			  " named %s; make room, remove names, or force the stop. %s",
			  round->failed_count, round->failed_count == 1 ? "array" : "arrays",
			  round->first_error.message);
	if (!server->stop_cause.code)
		uv_timer_stop(&server->stop_timer);
	name_changes_visit(server, true, refusal.code ? request_go_on : request_end);

	struct list answered;
	list_init(&answered);
	list_splice(&answered, &server->stop_requests);
	struct ucred client = {0};
	LIST_FOR_EACH(struct request, request, &answered, store_link) {
		client = request->conn->peer;
		request->work.error = refusal;
		conn_touch(request->conn);
		order_retire(request);
	}
	if (!refusal.code)
		server_stop(server, "a client asked", &client);
	conns_advance_touched(server);
}

static void stop_after_saving(const struct call *call)
{
	struct server *server = call->conn->server;
	if (list_empty(&server->stop_requests))
		uv_timer_start(&server->stop_timer, on_wait_over,
			       server->config->stop_seconds * 1000, 0);
	struct request *request = request_new(call, WORK_STOP);
	request->submitted = true;
	order_add(request);
	list_append(&server->stop_requests, &request->store_link);
	stop_go_on(server);
}

int call_stop(const struct call *call, struct error *err)
{
	static const char *const keys[] = {"force", NULL};
	struct server *server = call->conn->server;
	const msgpack_object *field;
	bool force = false;
	int status = wire_read_fields(call->params, "stop", keys, &field, err);
	if (status == 0 && field)
		status = wire_read_bool(field, "force", &force, err);
	if (status < 0)
		return status;
	if (!call->conn->account->is_privileged)
		return error_set(err, ERROR_DENIED,
				 "only root or user %u may stop this daemon, not user %u",
				 geteuid(), call->conn->peer.uid);
	if (list_empty(&server->stop_requests))
		server->stop_asked_ns = call->arrived_ns;
	store_recheck(server);
	if (!force && server->config->save_names &&
	    (store_has_unsaved(server) || name_changes_visit(server, false, NULL))) {
		stop_after_saving(call);
		return 0;
	}
	reply_result(call);
	server->stop_is_forced = force;
	server_stop(server, "a client asked", &call->conn->peer);
	return 0;
}
