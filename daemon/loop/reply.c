/* Writing replies. */
#include "daemon/loop/conn.h"
#include "proto/wire/job.h"

/* Returns the total. */
static uint64_t timing_finish(const struct conn *conn, struct wire_map *reply, struct timing timing)
{
	timing.total_ns = now_ns() - timing.arrived_ns;
	timing.cuda_events = conn->server->device->backend->cuda_events;
	timing_put(reply, &timing);
	return timing.total_ns;
}

static void failure_write(struct conn *conn, uint32_t id, const struct error *err, bool undefined,
			  int step, uint64_t count, struct timing timing)
{
	struct wire_map failure = wire_failure(&conn->out, id);
	wire_put_error(&failure, err);
	if (step >= 0)
		wire_put_u64(&failure, "step", step);
	if (count)
		wire_put_u64(&failure, "count", count);
	wire_put_text(&failure, "outputs", undefined ? "undefined" : "untouched");
	timing_finish(conn, &failure, timing);
	wire_failure_end(&conn->out);
	/* Clients learn a count by giving too little room on purpose. */
	if (!count)
		audit_failure(conn, err);
}

struct wire_map reply_result(const struct call *call)
{
	struct wire_map result = wire_result(&call->conn->out, call->id);
	timing_finish(call->conn, &result, (struct timing){.arrived_ns = call->arrived_ns});
	return result;
}

void reply_error(const struct call *call, const struct error *err)
{
	failure_write(call->conn, call->id, err, false, -1, 0,
		      (struct timing){.arrived_ns = call->arrived_ns});
}

/* Returns what is left of the inline results. */
static const char *outputs_put(struct wire_map *result, const struct job *job, const char *data)
{
	FOR_EACH_ROLE(role, job->spec.roles & ROLES_OUTPUTS) {
		const struct operand *out = job_operand(&job->spec, role);
		struct wire_map map = wire_put_role(result, job->spec.roles, role);
		layout_put(&map, &out->layout);
		if (out->is_counted)
			wire_put_u64(&map, "count", out->layout.count);
		if (out->place == PLACE_NEW_ARRAY && out->region->name) {
			wire_put_u64(&map, "user", out->region->name->name.user);
			wire_put_u64(&map, "version", out->region->name->version);
		}
		if (out->place == PLACE_INLINE)
			wire_put_bin(&map, "data", data, out->layout.bytes);
		if (out->place == PLACE_INLINE && out->layout.bytes)
			data += out->layout.bytes;
	}
	return data;
}

static void steps_put(struct wire_map *result, const struct work *work)
{
	const char *data = work->inline_result;
	wire_put_list(result, "steps", work->job_count);
	for (unsigned i = 0; i < work->job_count; i++) {
		const struct job *job = work->jobs[i];
		struct wire_map step = wire_map_begin(result->out);
		data = outputs_put(&step, job, data);
		if (!work->step_timing)
			continue;
		struct wire_map times = wire_put_map(&step, "timing");
		wire_put_u64(&times, "h2d_ns", job->times.h2d_ns);
		wire_put_u64(&times, "kernel_ns", job->times.kernel_ns);
		wire_put_u64(&times, "d2h_ns", job->times.d2h_ns);
	}
}

void reply_to_request(struct request *request)
{
	struct conn *conn = request->conn;
	struct work *work = &request->work;
	if (work->error.code) {
		if (work->kind == WORK_JOBS && !work->started)
			work->timing.queue_ns =
				now_ns() - work->timing.arrived_ns - work->timing.plan_ns;
		accounts_explain_shortage(&conn->server->accounts, work);
		failure_write(conn, request->id, &work->error, work->output_undefined,
			      work->failed_step, work->lacked_capacity, work->timing);
		return;
	}
	struct wire_map result = wire_result(&conn->out, request->id);
	if (work->is_chain)
		steps_put(&result, work);
	else if (work->kind == WORK_JOBS)
		outputs_put(&result, work->jobs[0], work->inline_result);
	uint64_t total_ns = timing_finish(conn, &result, work->timing);
	if (work->kind != WORK_JOBS)
		return;
	conn->jobs_done++;
	latency_note(&conn->server->latency, total_ns);
	latency_note(&conn->server->queueing, work->timing.queue_ns);
}

void reply_closing(struct bytes *out, const struct error *cause)
{
	struct wire_map map = wire_notification(out, "closing");
	wire_put_error(&map, cause);
}
