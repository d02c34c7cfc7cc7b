/* The table of open requests, and the reading of messages. */
#include "client/lib/requests/requests.h"

uint32_t request_open(struct requests *requests, uint64_t inline_bytes)
{
	uint32_t id;
	do
		id = ++requests->last_id;
	while (requests->open[request_position(id)].is_open);
	requests->open[request_position(id)] = (struct open_request){true, id, inline_bytes};
	requests->open_count++;
	requests->inline_bytes += inline_bytes;
	return id;
}

void request_notify(struct requests *requests, const char *method, uint32_t id)
{
	if (requests->is_mute)
		return;
	struct wire_map params = wire_notification(&requests->link->out, method);
	wire_put_u64(&params, "request", id);
}

void requests_abandon(struct requests *requests)
{
	memset(requests->open, 0, sizeof requests->open);
	requests->open_count = requests->max_open = requests->inline_bytes = 0;
	requests->last_region_id = 0;
	requests->is_mute = false;
}

/* A newer daemon may use a code that we do not know; its word and its text still pass through. */
void failure_read(const msgpack_object *body, struct griddle_error *ret_error)
{
	*ret_error = (struct griddle_error){
		.flags = wire_find_bool(body, "retryable") ? GRIDDLE_ERROR_RETRYABLE : 0};
	wire_find_text(body, "code", ret_error->code, sizeof ret_error->code);
	wire_find_text(body, "message", ret_error->message, sizeof ret_error->message);
	enum error_code code = error_code_from_name(ret_error->code);
	ret_error->status = code ? error_code_status(code) : -EIO;
}

void farewell_note(struct requests *requests, const struct griddle_error *cause)
{
	requests->max_open = 0;
	if (!error_is(&requests->farewell, ERROR_DEVICE_LOST))
		requests->farewell = *cause;
}

void farewell_forget(struct requests *requests)
{
	requests->farewell.status = 0;
	requests->closing_heard = false;
}

static int response_take(struct requests *requests, const msgpack_object *parts,
			 struct reply *ret_reply, struct error *err)
{
	struct open_request *request = &requests->open[request_position(parts[1].via.u64)];
	if (!request->is_open || request->id != parts[1].via.u64)
		return error_set(err, ERROR_BAD_MESSAGE,
				 "the daemon answered request %s, which is not open",
				 wire_quote(&parts[1]).text);
	request->is_open = false;
	requests->open_count--;
	requests->inline_bytes -= request->inline_bytes;
	bool failed = parts[2].type != MSGPACK_OBJECT_NIL;
	*ret_reply = (struct reply){request->id, failed, &parts[failed ? 2 : 3]};
	return 0;
}

int message_take(struct requests *requests, const msgpack_object *message, struct reply *ret_reply,
		 struct error *err)
{
	if (wire_is_message(message, MESSAGE_RESPONSE))
		return response_take(requests, message->via.array.ptr, ret_reply, err);
	if (!wire_is_message(message, MESSAGE_NOTIFICATION))
		return error_set(err, ERROR_BAD_MESSAGE,
				 "the program on %s does not speak MessagePack-RPC",
				 requests->link->endpoint.path);

	const msgpack_object *parts = message->via.array.ptr;
	if (wire_is_text(&parts[1], "closing") && parts[2].type == MSGPACK_OBJECT_ARRAY &&
	    parts[2].via.array.size) {
		struct griddle_error cause;
		failure_read(parts[2].via.array.ptr, &cause);
		farewell_note(requests, &cause);
		requests->closing_heard = true;
	}
	*ret_reply = (struct reply){0};
	return 0;
}
