/* Admission of jobs and chains: makes a request of each call, and puts it in order.
 *
 * A refused call becomes a request too, already failed, so that the ordering rules cover it. */
#include "daemon/loop/job_check.h"
#include "proto/wire/job.h"

/* Clients download a large result in parts of this size or more. */
#define LEAST_PART_BYTES (32 * KIB)

static void refused_output_claim(struct request *request, const msgpack_object *out, uint64_t bytes)
{
	const msgpack_object *text = wire_find(out, "name");
	uint64_t id = wire_find_u64(out, wire_find(out, "buffer") ? "buffer" : "array");
	struct error ignored;
	struct region *made;
	struct name name;
	if (text && text->type == MSGPACK_OBJECT_STR &&
	    name_parse(text->via.str.ptr, text->via.str.size, request->conn->peer.uid, &name,
		       &ignored) == 0) {
		id = name_space(&name);
		bytes = wire_find(out, "offset") ? bytes : 0;
	} else if (!region_table_find(&request->conn->regions, id, &ignored)) {
		if (wire_find_bool(out, "new"))
			request_make_region(request, id, REGION_ARRAY, &made, &ignored);
		return;
	}
	struct span span = span_of(id, wire_find_u64(out, "offset"), bytes ? bytes : UINT64_MAX);
	access_add(&request->access, wire_find(out, "strides") ? span_of(id, 0, UINT64_MAX) : span,
		   true);
}

/* A refused job should have written its outputs as much as a failed one. This finds them in what
 * may be a broken request; one whose size is unknown runs to the end of its region, and one
 * with strides takes all of it. */
static void refused_outputs_claim(struct request *request, const msgpack_object *params,
				  const struct job *job)
{
	struct error ignored;
	struct region *stream = region_table_find(&request->conn->regions,
						  wire_find_u64(params, "stream"), &ignored);
	if (stream && stream->stream)
		stream->stream->broken = true;
	request_make_region(request, wire_find_u64(params, "new_stream"), REGION_STREAM, &stream,
			    &ignored);
	for (enum role role = ROLE_OUT; role < ROLE_COUNT; role++)
		refused_output_claim(request, wire_find_role(params, role),
				     job ? job_layout(&job->spec, role)->bytes : 0);
}

void admit_refusal(const struct call *call, const struct error *err)
{
	struct request *request = request_new(call, WORK_JOBS);
	request->work.error = *err;
	refused_outputs_claim(request, call->params, NULL);
	order_add(request);
}

static void load_check(struct request *request)
{
	const struct account *account = request->conn->account;
	uint64_t bytes = request->inline_bytes;
	if (!account_has_room(account, LIMIT_OPEN_JOBS, 1))
		account_refuse(account, LIMIT_OPEN_JOBS, 1, &request->work.error);
	else if (bytes && !account_has_room(account, LIMIT_OPEN_BYTES, bytes))
		account_refuse(account, LIMIT_OPEN_BYTES, bytes, &request->work.error);
}

static void admission_finish(const struct admission *admission, uint64_t timeout_ns)
{
	struct request *request = admission->request;
	request->inline_bytes = request->work.inline_in_bytes + request->work.inline_out_bytes;
	for (unsigned i = 0; request->work.is_chain && i < request->work.job_count; i++)
		request->inline_bytes +=
			sizeof(struct job) +
			request->work.jobs[i]->spec.operand_capacity * sizeof(struct operand);
	for (unsigned i = 0; i < request->work.job_count; i++)
		if (request->work.jobs[i]->spec.expression)
			request->inline_bytes += expression_bytes(
				request->work.jobs[i]->spec.expression->instruction_count);
	if (!request->work.error.code)
		load_check(request);
	if (timeout_ns)
		request->work.deadline_ns =
			add_saturating(request->work.timing.arrived_ns, timeout_ns);
	order_add(request);
}

static bool job_downloads_part(const struct job *job)
{
	const struct operand *in = job_operand(&job->spec, ROLE_IN);
	enum place out = job_operand(&job->spec, ROLE_OUT)->place;
	return job->spec.op == OP_COPY && in->place == PLACE_ARRAY && !in->region->name &&
	       (out == PLACE_BUFFER || out == PLACE_INLINE) &&
	       in->layout.bytes >= LEAST_PART_BYTES && in->layout.bytes < in->region->bytes;
}

void admit_job(const struct call *call, enum op op)
{
	struct admission admission = {.request = request_new(call, WORK_JOBS)};
	struct work *work = &admission.request->work;
	request_expect_jobs(admission.request, 1);
	struct job *job = request_add_job(admission.request);
	job->spec.op = op;
	if (job_check(&admission, job, call->params, &work->error) < 0)
		refused_outputs_claim(admission.request, call->params, job);
	else
		admission.request->downloads_part = job_downloads_part(job);
	work->profile = job->spec.options.profile;
	admission_finish(&admission, job->spec.options.timeout_ns);
}

static int chain_read(struct work *work, const msgpack_object *params,
		      msgpack_object_array *ret_steps, uint64_t *ret_timeout_ns)
{
	static const char *const keys[] = {"steps", "step_timing", "profile", "timeout_ns", NULL};
	const msgpack_object *fields[COUNT_OF(keys)];
	struct error *err = &work->error;
	int status = wire_read_fields(params, "chain", keys, fields, err);
	if (status == 0 && fields[1])
		status = wire_read_bool(fields[1], keys[1], &work->step_timing, err);
	if (status == 0 && fields[2])
		status = wire_read_bool(fields[2], keys[2], &work->profile, err);
	if (status == 0 && fields[3])
		status = wire_read_u64(fields[3], keys[3], ret_timeout_ns, err);
	return status < 0 ? status
			  : wire_read_list(fields[0], keys[0], MAX_CHAIN_STEPS, ret_steps, err);
}

static void steps_check(struct admission *admission, msgpack_object_array steps)
{
	struct work *work = &admission->request->work;
	request_expect_jobs(admission->request, steps.size);
	for (unsigned i = 0; i < steps.size && !work->error.code; i++) {
		struct job *job = request_add_job(admission->request);
		const msgpack_object *step = &steps.ptr[i], *method = wire_find(step, "method");
		job->spec.op = op_from_method(method);
		if (job->spec.op == OP_COUNT)
			error_set(&work->error, ERROR_UNKNOWN_METHOD,
				  "a step's method cannot be %s", wire_quote(method).text);
		else
			job_check(admission, job, step, &work->error);
		if (work->error.code)
			work_blame_step(work, i);
	}
}

void admit_chain(const struct call *call)
{
	struct admission admission = {.request = request_new(call, WORK_JOBS)};
	struct work *work = &admission.request->work;
	work->is_chain = true;
	msgpack_object_array steps = {0};
	uint64_t timeout_ns = 0;
	if (chain_read(work, call->params, &steps, &timeout_ns) == 0)
		steps_check(&admission, steps);

	struct error ignored;
	if (work->error.code && wire_read_list(wire_find(call->params, "steps"), "steps",
					       MAX_MESSAGE_VALUES, &steps, &ignored) == 0)
		for (uint32_t i = 0;
		     i < steps.size && admission.request->access.count <= 2 * MAX_REQUEST_RANGES;
		     i++)
			refused_outputs_claim(admission.request, &steps.ptr[i],
					      i < work->job_count ? work->jobs[i] : NULL);
	admission_finish(&admission, timeout_ns);
}
