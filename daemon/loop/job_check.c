/* The checks of one job, in the order of job_check at the end. */
#include "daemon/loop/job_check.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/log.h"
#include "daemon/lower/program.h"
#include "proto/job/counted.h"
#include "proto/job/domain.h"
#include "proto/wire/job.h"

/* Notes a region that exists apart from this request. */
static int region_use(struct request *request, struct region *region, struct error *err)
{
	struct work *work = &request->work;
	if (region->failed)
		return region_explain_failure(region, err);
	if (region->kind != REGION_BUFFER && !region_list_has(&work->made, region) &&
	    region_list_add(&work->used, region) && region->name)
		region->name->holders++;
	return 0;
}

static int region_look_up(struct request *request, uint64_t id, enum region_kind kind,
			  struct region **ret_region, struct error *err)
{
	struct region *region = region_table_find(&request->conn->regions, id, err);
	if (!region)
		return error_code_status(err->code);
	if (region->kind != kind)
		return error_set(err, ERROR_INVALID, "%" PRIu64 " is the id of %s %s, not of %s %s",
				 id, region->kind == REGION_ARRAY ? "an" : "a",
				 region_kind_name(region->kind), kind == REGION_ARRAY ? "an" : "a",
				 region_kind_name(kind));
	*ret_region = region;
	return region_use(request, region, err);
}

/* The first step to write a temporary gives it its layout, so until then this leaves it NULL. */
static int temporary_look_up(const struct work *work, const struct operand *operand, enum role role,
			     struct region **ret_region, struct error *err)
{
	if (!work->is_chain || operand->id > MAX_ID)
		return error_set(err, ERROR_INVALID,
				 "%s: a temporary needs a chain, and a number under 2^62",
				 role_name(role));
	/* A step mostly uses what the one before it made. */
	for (size_t i = work->temporaries.count; i-- > 0 && !*ret_region;)
		if (work->temporaries.items[i]->id == MAX_ID + 1 + operand->id)
			*ret_region = work->temporaries.items[i];
	if (!*ret_region && !role_is_output(role))
		return error_set(err, ERROR_INVALID,
				 "%s: no earlier step has written all of this temporary",
				 role_name(role));
	if (!*ret_region && (operand->offset || operand->is_strided))
		return error_set(
			err, ERROR_INVALID,
			"%s: no earlier step has written this temporary, and the first to do "
			"so takes no strides or offset",
			role_name(role));
	return 0;
}

static int operand_resolve(struct request *request, struct job *job, enum role role,
			   struct error *err)
{
	struct operand *operand = job_operand(&job->spec, role);
	struct region **region = &operand->region;
	int status = 0;
	if (operand->name) {
		status = name_operand_resolve(request, job, role, err);
		if (status == 0)
			status = region_use(request, *region, err);
	} else if (operand->place == PLACE_BUFFER || operand->place == PLACE_ARRAY) {
		status = region_look_up(
			request, operand->id,
			operand->place == PLACE_BUFFER ? REGION_BUFFER : REGION_ARRAY, region, err);
	} else if (operand->place == PLACE_TEMPORARY) {
		status = temporary_look_up(&request->work, operand, role, region, err);
	}
	if (status < 0 || !*region || operand->place == PLACE_BUFFER ||
	    operand->place == PLACE_NEW_ARRAY)
		return status;
	const struct operand *counted = role_is_output(role) ? NULL : (*region)->counted;
	status = operand_place_in_array(operand, role,
					counted ? &counted->layout : &(*region)->layout, err);
	return status == 0 && counted ? operand_follow_count(operand, role, counted, err) : status;
}

/* A temporary has nothing beyond its count, so later steps must know when it has one. */
static int temporary_note_count(const struct operand *out, enum role role, struct error *err)
{
	if (out->place != PLACE_TEMPORARY)
		return 0;
	if (out->layout.bytes == out->region->bytes)
		out->region->counted = out->is_counted ? out : NULL;
	else if (out->region->counted || out->is_counted)
		return error_set(err, ERROR_INVALID,
				 "%s: a counted result must have a whole temporary to itself",
				 role_name(role));
	return 0;
}

/* An output that exists keeps its values where an interval job writes nothing. */
static int base_default(struct job *job, struct error *err)
{
	struct job_spec *spec = &job->spec;
	const struct operand *out = job_operand(spec, ROLE_OUT);
	if (!op_has_role(spec->op, ROLE_BASE) || job_has(spec, ROLE_BASE) || !out->region ||
	    out->place == PLACE_NEW_ARRAY || spec->options.clear || job_is_part(spec))
		return 0;
	/* Past its count, such a temporary holds whatever was in that memory before. */
	if (out->region->counted)
		return error_set(err, ERROR_INVALID,
				 "%s cannot read a counted result, and out holds one; give a base",
				 op_name(spec->op));
	operand_copy(job_add(spec, ROLE_BASE), out);
	return 0;
}

static int stream_resolve(struct request *request, struct job *job, struct error *err)
{
	struct job_stream *stream = &job->spec.stream;
	if (!stream->present || stream->is_new)
		return 0;
	int status = region_look_up(request, stream->id, REGION_STREAM, &job->stream, err);
	if (status < 0)
		return status;
	const struct region_stream *state = job->stream->stream;
	if (state->broken)
		return error_set(err, ERROR_DEPENDENCY_FAILED,
				 "an earlier job of this stream failed");
	const char *differs = state->op != job->spec.op ? "method"
			      : state->in_dtype != job_layout(&job->spec, ROLE_IN)->dtype
				      ? "dtype"
				      : options_difference(&state->options, &job->spec.options);
	if (differs)
		return error_set(err, ERROR_INVALID,
				 "%s differs from that of the stream's first job", differs);
	if (job_has(&job->spec, ROLE_INITIAL) && !job_is_part(&job->spec))
		return error_set(err, ERROR_INVALID,
				 "only a stream's first job takes an initial value");
	stream->position = state->position;
	return 0;
}

static int stream_advance(struct request *request, struct job *job, struct error *err)
{
	const struct job_spec *spec = &job->spec;
	const struct layout *in = job_layout(spec, ROLE_IN), *out = job_layout(spec, ROLE_OUT);
	if (spec->stream.is_new) {
		int status = request_make_region(request, spec->stream.id, REGION_STREAM,
						 &job->stream, err);
		if (status < 0)
			return status;
		job->stream->bytes = stream_bytes(spec);
		job->stream->stream = must_have(malloc(sizeof(struct region_stream)));
		*job->stream->stream = (struct region_stream){spec->op,      in->dtype, out->dtype,
							      spec->options, 0,         false};
	}
	if (job->stream->stream->out_dtype != out->dtype)
		return error_set(err, ERROR_INVALID,
				 "out's dtype differs from that of the stream's first job");
	if (job->stream->bytes != stream_bytes(spec))
		return error_set(err, ERROR_INVALID,
				 "the number of lines differs from that of the stream's first job");
	job->stream->stream->position += in->count;
	access_add_stream(&request->access, job->stream->id);
	return 0;
}

/* Makes the region of an output whose layout is now known, if it has none yet. */
static int output_make(struct request *request, struct job *job, enum role role, struct error *err)
{
	struct operand *out = job_operand(&job->spec, role);
	struct region **region = &out->region;
	if (out->place == PLACE_TEMPORARY && !*region) {
		FOR_EACH_ROLE(earlier, job->spec.roles & ROLES_OUTPUTS & (ROLES_OF(role) - 1)) {
			const struct operand *other = job_operand(&job->spec, earlier);
			if (other->place == PLACE_TEMPORARY && other->id == out->id)
				return error_set(err, ERROR_INVALID, "%s and %s are one temporary",
						 role_name(earlier), role_name(role));
		}
		*region = must_have(malloc(sizeof **region));
		**region = (struct region){.id = MAX_ID + 1 + out->id, .kind = REGION_TEMPORARY};
		region_list_add(&request->work.temporaries, *region);
	} else if (out->place != PLACE_NEW_ARRAY) {
		return 0;
	} else if (!*region &&
		   request_make_region(request, out->id, REGION_ARRAY, region, err) < 0) {
		return error_code_status(err->code);
	}
	(*region)->layout = out->layout;
	(*region)->bytes = out->layout.bytes;
	if (out->signal.has_time_axis && out->signal.time_axis >= out->layout.ndim)
		return error_set(err, ERROR_INVALID, "%s: time_axis is %u, but the array is %s",
				 role_name(role), out->signal.time_axis,
				 layout_describe(&out->layout).text);
	if ((*region)->name)
		(*region)->name->signal = out->signal;
	return 0;
}

/* Only a kernel can leave the gaps alone. If the step itself failed, the job might already have
 * overwritten a name with its other output. */
static int buffer_gaps_check(const struct request *request, const struct operand *operand,
			     enum role role, struct error *err)
{
	if (operand->is_strided && role_is_output(role) && operand_leaves_gaps(operand) &&
	    !request->conn->server->device->info.reaches_host)
		return error_set(
			err, ERROR_INVALID,
			"%s: this GPU cannot write an output with gaps in a shared buffer; "
			"use an array",
			role_name(role));
	return 0;
}

static int operands_claim(struct request *request, const struct job *job, struct error *err)
{
	struct span spans[ROLE_COUNT];
	role_set spanned = 0;
	FOR_EACH_ROLE(role, job->spec.roles) {
		const struct operand *operand = job_operand(&job->spec, role);
		const struct region *region = operand->region;
		if (!region)
			continue;
		/* An operand in an array was checked as it was placed there. */
		if (operand->place == PLACE_BUFFER &&
		    (operand_check_bounds(operand, role, region->bytes, err) < 0 ||
		     buffer_gaps_check(request, operand, role, err) < 0))
			return -EINVAL;
		struct span span = span_of_operand(region->id, operand->offset, operand);
		/* A name's new version shares its space with the old one, but no memory. */
		if (operand->place == PLACE_NEW_ARRAY) {
			access_add_lifetime(&request->access, region->id);
			continue;
		}
		spans[role] = span;
		spanned |= ROLES_OF(role);
		if (region->kind != REGION_TEMPORARY)
			access_add_operand(&request->access, &job->spec, role, span);
	}
	if (request->access.count > MAX_REQUEST_RANGES)
		return error_set(err, ERROR_TOO_LARGE, "the chain uses over %d different ranges",
				 MAX_REQUEST_RANGES);
	/* In place, such a part's result is a little shorter than its input. It is made apart. */
	if (job_held_back_bytes(&job->spec))
		return 0;
	return spans_check_overlap(&job->spec, spans, spanned, err);
}

/* The message's bytes do not outlive this call, so a job that is accepted takes copies. */
static void inline_inputs_keep(struct job *job, bool is_accepted)
{
	for (unsigned i = 0; i < job->spec.operand_count; i++) {
		struct operand *operand = &job->spec.operands[i];
		uint64_t bytes = operand->layout.bytes;
		if (operand->data)
			operand->data = is_accepted && bytes ? memcpy(must_have(malloc(bytes)),
								      operand->data, bytes)
							     : NULL;
	}
}

static int inline_bytes_count(struct request *request, const struct job *job, struct error *err)
{
	struct work *work = &request->work;
	uint64_t most = message_max_bytes(&request->conn->walk) - MESSAGE_OVERHEAD_BYTES;
	FOR_EACH_ROLE(role, job->spec.roles) {
		if (job_operand(&job->spec, role)->place != PLACE_INLINE)
			continue;
		uint64_t *sum =
			role_is_output(role) ? &work->inline_out_bytes : &work->inline_in_bytes;
		*sum += job_layout(&job->spec, role)->bytes;
		if (*sum > most)
			return error_set(err, ERROR_TOO_LARGE,
					 "the inline %s would have %" PRIu64
					 " bytes and the limit is %" PRIu64
					 "; use a shared buffer or an array",
					 role_is_output(role) ? "result" : "input", *sum, most);
	}
	return 0;
}

static int framed_samples_count(struct admission *admission, const struct job_spec *spec,
				struct error *err)
{
	struct framing framing = job_framing(spec);
	struct lines lines = job_lines(spec);
	admission->framed_samples +=
		(double)framing.frames * (double)framing.size * (double)(lines.outer * lines.inner);
	if (admission->framed_samples > (double)MAX_FRAMED_SAMPLES)
		return error_set(err, ERROR_TOO_LARGE,
				 "the frames would hold over %" PRIu64
				 " samples in all; use a larger hop, or a stream",
				 MAX_FRAMED_SAMPLES);
	return 0;
}

static int evaluations_count(struct admission *admission, const struct job_spec *spec,
			     struct error *err)
{
	struct layout domain;
	job_domain(spec, &domain);
	unsigned instructions = spec->expression ? spec->expression->instruction_count : 1;
	admission->evaluations += (double)domain.count * instructions;
	if (admission->evaluations > (double)MAX_EVALUATIONS)
		return error_set(err, ERROR_TOO_LARGE,
				 "%u instructions for each of %" PRIu64
				 " items take the request past its limit of %" PRIu64
				 " evaluations; send it in parts",
				 instructions, domain.count, MAX_EVALUATIONS);
	return 0;
}

int job_check(struct admission *admission, struct job *job, const msgpack_object *params,
	      struct error *err)
{
	struct request *request = admission->request;
	struct job_spec *spec = &job->spec;
	int status = job_read(spec, params, request->work.is_chain, err);
	if (status == 0 && request->work.is_chain &&
	    (spec->options.profile || spec->options.timeout_ns))
		status = error_set(err, ERROR_INVALID,
				   "profile and timeout_ns belong to the whole chain");
	FOR_EACH_ROLE(role, job->spec.roles) {
		if (status == 0)
			status = operand_resolve(request, job, role, err);
	}
	if (status == 0)
		status = stream_resolve(request, job, err);
	if (status == 0)
		status = base_default(job, err);
	if (status == 0)
		status = job_fit_outputs(spec, err);
	if (status == 0)
		status = job_mark_counted(spec, err);
	if (status == 0 && op_has_trait(spec->op, EVALUATES))
		status = evaluations_count(admission, spec, err);
	if (status == 0)
		status = inline_bytes_count(request, job, err);
	if (status == 0 && spec->op == OP_SPECTRUM)
		status = framed_samples_count(admission, spec, err);
	if (status == 0 && spec->stream.present)
		status = stream_advance(request, job, err);
	FOR_EACH_ROLE(role, spec->roles & ROLES_OUTPUTS) {
		if (status == 0)
			status = output_make(request, job, role, err);
		if (status == 0)
			status = temporary_note_count(job_operand(spec, role), role, err);
	}
	if (status == 0)
		status = operands_claim(request, job, err);
	inline_inputs_keep(job, status == 0);
	return status;
}
