/* From a message to its method, and the methods that are answered at once. */
#include "daemon/loop/conn.h"
#include "proto/wire/job.h"

static const char *const no_keys[] = {NULL};

static int report(const struct call *call, const char *method,
		  void (*put)(const struct conn *conn, struct wire_map *map), struct error *err)
{
	int status = wire_read_fields(call->params, method, no_keys, NULL, err);
	if (status < 0)
		return status;
	struct wire_map result = reply_result(call);
	put(call->conn, &result);
	return 0;
}

static int call_hello(const struct call *call, struct error *err)
{
	return report(call, "hello", status_put_hello, err);
}

static int call_status(const struct call *call, struct error *err)
{
	return report(call, "status", status_put_usage, err);
}

static int request_id_read(const struct call *call, const char *method, uint64_t *ret_id,
			   struct error *err)
{
	static const char *const keys[] = {"request", NULL};
	const msgpack_object *id;
	int status = wire_read_fields(call->params, method, keys, &id, err);
	return status < 0 ? status : wire_read_u64(id, "request", ret_id, err);
}

static int call_cancel(const struct call *call, struct error *err)
{
	uint64_t id;
	int status = request_id_read(call, "cancel", &id, err);
	if (status < 0)
		return status;
	LIST_FOR_EACH(struct request, request, &call->conn->requests, link) {
		if (request->id == id)
			order_abort(request, ERROR_CANCELLED);
	}
	if (call->wants_reply)
		reply_result(call);
	return 0;
}

static int call_acknowledge(const struct call *call, struct error *err)
{
	uint64_t id;
	int status = request_id_read(call, "acknowledge", &id, err);
	if (status < 0)
		return status;
	taint_forget_cause(&call->conn->taints, id);
	if (call->wants_reply)
		reply_result(call);
	return 0;
}

static const struct method {
	const char *name;
	int (*handle)(const struct call *call, struct error *err);
	bool may_be_notification;
} methods[] = {
	{"hello", call_hello, false},   {"status", call_status, false},
	{"rings", call_rings, false},   {"stop", call_stop, false},
	{"lookup", call_lookup, false}, {"list", call_list, false},
	{"cancel", call_cancel, true},  {"acknowledge", call_acknowledge, true},
};

static const struct method *method_find(const msgpack_object *name)
{
	UNROLLED
	for (size_t i = 0; i < COUNT_OF(methods); i++)
		if (wire_is_text(name, methods[i].name))
			return &methods[i];
	return NULL;
}

static void request_dispatch(const struct call *call, const msgpack_object *name)
{
	enum op op = op_from_method(name);
	if (op < OP_COUNT) {
		admit_job(call, op);
	} else if (wire_is_text(name, "chain")) {
		admit_chain(call);
	} else if (wire_is_text(name, "remove")) {
		admit_remove(call);
	} else if (wire_is_text(name, "attach")) {
		admit_attach(call);
	} else if (wire_is_text(name, "release")) {
		admit_release(call);
	} else {
		struct error err;
		error_set(&err, ERROR_UNKNOWN_METHOD, "there is no method %s",
			  wire_quote(name).text);
		admit_refusal(call, &err);
	}
}

static int call_run(struct call *call, const msgpack_object *name, const msgpack_object *params,
		    struct error *err)
{
	static const msgpack_object empty_map = {.type = MSGPACK_OBJECT_MAP};
	if (params->type != MSGPACK_OBJECT_ARRAY || params->via.array.size > 1 ||
	    (params->via.array.size && params->via.array.ptr->type != MSGPACK_OBJECT_MAP))
		return error_set(err, ERROR_INVALID,
				 "the parameters must be a list that is empty or holds one map");
	call->params = params->via.array.size ? params->via.array.ptr : &empty_map;

	const struct error *stop_cause = &call->conn->server->stop_cause;
	if (stop_cause->code && !call_serves_download(call, name)) {
		conn_end(call->conn, stop_cause);
		return 0;
	}
	const struct method *method = method_find(name);
	if (!call->wants_reply && !(method && method->may_be_notification))
		return error_set(err, ERROR_BAD_MESSAGE,
				 "only cancel and acknowledge may be notifications, not %s",
				 wire_quote(name).text);
	if (method)
		return method->handle(call, err);
	request_dispatch(call, name);
	return 0;
}

void dispatch(struct call *call, const msgpack_object *message)
{
	struct error err;
	int status;
	const msgpack_object *parts = message->via.array.ptr;
	if (wire_is_message(message, MESSAGE_REQUEST)) {
		call->id = parts[1].via.u64;
		call->wants_reply = true;
		status = call_run(call, &parts[2], &parts[3], &err);
	} else if (wire_is_message(message, MESSAGE_NOTIFICATION)) {
		status = call_run(call, &parts[1], &parts[2], &err);
	} else {
		status = error_set(
			&err, ERROR_BAD_MESSAGE,
			"a request is [0, id, method, [map]] with a 32-bit id; this is %s",
			wire_quote(message).text);
	}

	/* An error that no reply can carry ends the connection. */
	if (status < 0 && call->wants_reply)
		reply_error(call, &err);
	else if (status < 0)
		conn_end(call->conn, &err);
}

/* Reads the id from the start of a request whose rest cannot be decoded. */
static bool request_id_peek(struct conn *conn, const char *data, size_t size, uint32_t *ret_id)
{
	static const uint8_t list_of_four = 0x94, last_fixint = 0x7f, uint8 = 0xcc, uint32 = 0xce;
	const uint8_t *start = (const uint8_t *)data;
	if (size < 3 || start[0] != list_of_four || start[1] != MESSAGE_REQUEST ||
	    (start[2] > last_fixint && (start[2] < uint8 || start[2] > uint32)))
		return false;
	msgpack_object id;
	size_t offset = 2;
	if (msgpack_unpack(data, size, &offset, &conn->server->zone, &id) <= 0)
		return false;
	*ret_id = id.via.u64;
	return true;
}

void dispatch_unreadable(struct conn *conn, const char *data, size_t size, const struct error *err)
{
	/* Stock clients ignore the notification, so the request gets the error too if it can. */
	struct call call = {.conn = conn, .arrived_ns = now_ns()};
	if (request_id_peek(conn, data, size, &call.id))
		reply_error(&call, err);
	conn_end(conn, err);
}
