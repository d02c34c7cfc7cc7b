/* Writing replies. */
#include "daemon/loop/conn.h"
#include "proto/job_wire.h"

static void timing_finish(const struct conn *conn, struct wire_map *reply, struct timing timing)
{
	timing.total_ns = now_ns() - timing.arrived_ns;
	timing.cuda_events = conn->server->device->backend->cuda_events;
	timing_put(reply, &timing);
}

static void failure_write(struct conn *conn, uint32_t id, const struct error *err, bool undefined,
			  struct timing timing)
{
	struct wire_map failure = wire_failure(&conn->out, id);
	wire_put_error(&failure, err);
	wire_put_text(&failure, "outputs", undefined ? "undefined" : "untouched");
	timing_finish(conn, &failure, timing);
	wire_failure_end(&conn->out);
}

struct wire_map reply_result(const struct call *call)
{
	struct wire_map result = wire_result(&call->conn->out, call->id);
	timing_finish(call->conn, &result, (struct timing){.arrived_ns = call->arrived_ns});
	return result;
}

void reply_error(const struct call *call, const struct error *err)
{
	failure_write(call->conn, call->id, err, false,
		      (struct timing){.arrived_ns = call->arrived_ns});
}

void reply_to_request(struct request *request)
{
	struct conn *conn = request->conn;
	struct work *work = &request->work;
	if (work->error.code) {
		if (work->kind == WORK_JOB && !work->started)
			work->timing.queue_ns =
				now_ns() - work->timing.arrived_ns - work->timing.plan_ns;
		failure_write(conn, request->id, &work->error, work->output_undefined,
			      work->timing);
		return;
	}
	struct wire_map result = wire_result(&conn->out, request->id);
	if (work->kind == WORK_JOB) {
		const struct operand *out = &work->spec.operands[ROLE_OUT];
		struct wire_map map = wire_put_map(&result, "out");
		layout_put(&map, &out->layout);
		if (out->place == PLACE_INLINE)
			wire_put_bin(&map, "data", work->inline_result, out->layout.bytes);
	}
	timing_finish(conn, &result, work->timing);
}

void reply_closing(struct bytes *out, const struct error *cause)
{
	struct wire_map map = wire_notification(out, "closing");
	wire_put_error(&map, cause);
}
