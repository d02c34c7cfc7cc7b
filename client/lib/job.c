/* From a caller's struct griddle_job to a checked task. */
#include <inttypes.h>
#include <string.h>

#include "client/lib/internal.h"
#include "proto/job_wire.h"

#define FIRST_JOB_BYTES (offsetof(struct griddle_job, fft_size) + sizeof(uint64_t[3]))
#define KNOWN_FLAGS (GRIDDLE_PROFILE | GRIDDLE_EXCLUSIVE | GRIDDLE_DESCENDING)

int layout_import(struct layout *layout, uint32_t dtype, uint32_t ndim, const uint64_t *shape,
		  const char *what, struct error *err)
{
	if (!griddle_dtype_name(dtype))
		return error_set(err, ERROR_INVALID, "%s needs a dtype, and %u is not one", what,
				 dtype);
	if (ndim > MAX_DIMS)
		return error_set(err, ERROR_INVALID, "%s has %u dimensions and the limit is %d",
				 what, ndim, MAX_DIMS);
	if (ndim && !shape)
		return error_set(err, ERROR_INVALID, "%s has %u dimensions but no shape", what,
				 ndim);
	*layout = (struct layout){.dtype = dtype, .ndim = ndim};
	if (ndim)
		memcpy(layout->shape, shape, ndim * sizeof *shape);
	return layout_measure(layout, what, err);
}

static int operand_layout_import(struct operand *operand, enum role role,
				 const struct griddle_operand *theirs, struct error *err)
{
	const char *name = role_name(role);
	if (theirs->reserved)
		return error_set(err, ERROR_INVALID, "%s.reserved must be NULL", name);
	if (theirs->array && theirs->data)
		return error_set(err, ERROR_INVALID, "%s has both data and an array", name);
	if (theirs->offset && !theirs->array)
		return error_set(err, ERROR_INVALID, "%s has an offset but no array", name);
	if (theirs->shape && theirs->count)
		return error_set(err, ERROR_INVALID, "%s has both a shape and a count", name);

	int status = 0;
	bool has_shape = theirs->shape || theirs->ndim;
	operand->has_shape = !theirs->array || theirs->dtype || theirs->count || has_shape;
	if (operand->has_shape)
		status =
			layout_import(&operand->layout, theirs->dtype, has_shape ? theirs->ndim : 1,
				      has_shape ? theirs->shape : &theirs->count, name, err);
	operand->place = theirs->array ? PLACE_ARRAY : PLACE_INLINE;
	operand->offset = theirs->offset;
	operand->data = theirs->data;
	if (status == 0 && theirs->array)
		status = operand_place_in_array(operand, role, &theirs->array->region.layout, err);
	return status;
}

static int operand_locate(struct griddle_conn *conn, struct task *task, enum role role,
			  struct griddle_array *array, struct error *err)
{
	struct operand *operand = &task->spec.operands[role];
	uint64_t bytes = operand->layout.bytes;
	struct region *region = array ? &array->region : buffer_find(conn, operand->data);
	if (!region) {
		if (!operand->data && bytes)
			return error_set(err, ERROR_INVALID, "%s has neither data nor an array",
					 role_name(role));
		access_add(&task->access, role, ORDINARY_SPACE, (uintptr_t)operand->data, bytes);
		return 0;
	}
	if (region->conn != conn)
		return error_set(err, ERROR_INVALID, "%s is an array of another connection",
				 role_name(role));
	if (region->failure.code)
		return error_set(err, region->failure.code, "%s", region->failure.message);
	if (!array) {
		operand->place = PLACE_BUFFER;
		operand->offset = (const char *)operand->data - region->data;
	}
	task->regions[role] = region;
	access_add(&task->access, role, region->space, operand->offset, bytes);
	return operand_check_bounds(operand, role, region->bytes, err);
}

static int options_import(struct job_spec *spec, const struct griddle_job *job, struct error *err)
{
	if (job->op < GRIDDLE_COPY || job->op >= OP_COUNT)
		return error_set(err, ERROR_INVALID, "there is no operation %u", job->op);
	if (job->flags & ~(uint64_t)KNOWN_FLAGS)
		return error_set(err, ERROR_INVALID, "unknown job flags %#" PRIx64,
				 job->flags & ~(uint64_t)KNOWN_FLAGS);
	spec->op = job->op;
	spec->options = (struct job_options){.timeout_ns = job->timeout_ns,
					     .profile = job->flags & GRIDDLE_PROFILE,
					     .exclusive = job->flags & GRIDDLE_EXCLUSIVE,
					     .descending = job->flags & GRIDDLE_DESCENDING,
					     .mode = job->mode,
					     .norm = job->norm};
	for (uint32_t axis = 0; axis < MAX_FFT_AXES; axis++) {
		spec->options.size.items[axis] = job->fft_size[axis];
		if (job->fft_size[axis])
			spec->options.size.count = axis + 1;
	}
	return job_check_options(spec, err);
}

static const struct griddle_operand *operand_in_role(const struct griddle_job *job, enum role role)
{
	const struct griddle_operand *operands[ROLE_COUNT] = {
		[ROLE_IN] = &job->in, [ROLE_INDICES] = &job->indices, [ROLE_OUT] = &job->out};
	return operands[role];
}

/* Reads the options and the layouts of the operands before `end`. */
static int spec_import(struct job_spec *spec, struct griddle_job *ours,
		       const struct griddle_job *theirs, enum role end, struct error *err)
{
	static const struct griddle_operand absent;
	int status = struct_import(ours, sizeof *ours, FIRST_JOB_BYTES, theirs, "griddle_job", err);
	if (status == 0)
		status = options_import(spec, ours, err);
	for (enum role role = 0; role < end && status == 0; role++) {
		const struct griddle_operand *operand = operand_in_role(ours, role);
		if (op_has_role(spec->op, role))
			status = operand_layout_import(&spec->operands[role], role, operand, err);
		else if (memcmp(operand, &absent, sizeof absent) != 0)
			status = error_set(err, ERROR_INVALID, "%s does not apply to %s",
					   role_name(role), op_name(spec->op));
	}
	return status;
}

int job_import(struct griddle_conn *conn, const struct griddle_job *job, struct task *task,
	       struct error *err)
{
	struct griddle_job ours = {0};
	int status = spec_import(&task->spec, &ours, job, ROLE_COUNT, err);
	task->tag = ours.tag;
	if (status == 0)
		status = job_fit_output(&task->spec, err);
	for (enum role role = 0; role < ROLE_COUNT && status == 0; role++)
		if (op_has_role(task->spec.op, role))
			status = operand_locate(conn, task, role,
						operand_in_role(&ours, role)->array, err);
	return status < 0 ? status : access_check_overlap(&task->access, err);
}

int griddle_describe(const struct griddle_job *job, struct griddle_layout *ret_layout,
		     struct griddle_error *error)
{
	struct error err;
	struct griddle_job ours;
	struct job_spec spec = {0};
	struct layout *out = &spec.operands[ROLE_OUT].layout;
	int status = spec_import(&spec, &ours, job, ROLE_OUT, &err);
	if (status == 0 && ours.out.dtype)
		status = layout_import(out, ours.out.dtype, 0, NULL, "out", &err);
	if (status < 0 || job_fit_output(&spec, &err) < 0)
		return error_export(error, &err);

	*ret_layout = (struct griddle_layout){out->dtype, out->ndim, out->count, out->bytes, {0}};
	memcpy(ret_layout->shape, out->shape, out->ndim * sizeof out->shape[0]);
	return 0;
}
