/* Admission: checks jobs, attaches and releases, and turns them into requests.
 *
 * A refused call becomes a request too, already failed, so that the ordering rules cover it. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "daemon/log.h"
#include "daemon/loop/conn.h"
#include "proto/job_wire.h"

static struct request *request_new(const struct call *call, enum work_kind kind)
{
	struct request *request = must_have(calloc(1, sizeof *request));
	request->conn = call->conn;
	request->id = call->id;
	request->wants_reply = call->wants_reply;
	request->work.kind = kind;
	request->work.timing.arrived_ns = call->arrived_ns;
	return request;
}

static int request_make_region(struct request *request, uint64_t id, bool is_buffer,
			       struct error *err)
{
	struct conn *conn = request->conn;
	int status = region_table_add(&conn->regions, id, is_buffer, conn->server->config->handles,
				      &request->makes, err);
	if (status < 0)
		return status;
	request->work.regions[ROLE_OUT] = request->makes;
	access_add_lifetime(&request->access, id);
	return 0;
}

static int operand_resolve(struct request *request, enum role role, struct error *err)
{
	struct operand *operand = &request->work.spec.operands[role];
	if (operand->place != PLACE_BUFFER && operand->place != PLACE_ARRAY)
		return 0;
	struct region *region = region_table_find(&request->conn->regions, operand->id, err);
	if (!region)
		return error_code_status(err->code);
	if (region->is_buffer != (operand->place == PLACE_BUFFER))
		return error_set(
			err, ERROR_INVALID, "%s: %" PRIu64 " is %s", role_name(role), operand->id,
			region->is_buffer ? "a buffer, not an array" : "an array, not a buffer");
	if (region->failed)
		return region_explain_failure(region, err);
	request->work.regions[role] = region;
	return region->is_buffer ? 0 : operand_place_in_array(operand, role, &region->layout, err);
}

static int operand_claim(struct request *request, enum role role, struct error *err)
{
	const struct operand *operand = &request->work.spec.operands[role];
	const struct region *region = request->work.regions[role];
	if (!region)
		return 0;
	access_add(&request->access, role, region->id, operand->offset, operand->layout.bytes);
	return operand_check_bounds(operand, role, region->bytes, err);
}

/* The message's bytes do not outlive this call, so the request keeps a copy. */
static int inline_operands_keep(struct request *request, struct error *err)
{
	struct operand *operands = request->work.spec.operands;
	uint64_t in_bytes = 0, out_bytes = 0;
	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (operands[role].place == PLACE_INLINE)
			*(role_is_output(role) ? &out_bytes : &in_bytes) +=
				operands[role].layout.bytes;
	if (in_bytes > MAX_INLINE_BYTES || out_bytes > MAX_INLINE_BYTES)
		return error_set(
			err, ERROR_TOO_LARGE,
			"the inline %s would have %" PRIu64 " bytes and the limit is %" PRIu64
			"; use a shared buffer or an array",
			in_bytes > MAX_INLINE_BYTES ? "input" : "result",
			in_bytes > MAX_INLINE_BYTES ? in_bytes : out_bytes, MAX_INLINE_BYTES);

	request->inline_bytes = in_bytes + out_bytes;
	char *copy = request->inline_data = in_bytes ? must_have(malloc(in_bytes)) : NULL;
	for (enum role role = 0; copy && !role_is_output(role); role++) {
		if (operands[role].place == PLACE_INLINE && operands[role].layout.bytes) {
			operands[role].data =
				memcpy(copy, operands[role].data, operands[role].layout.bytes);
			copy += operands[role].layout.bytes;
		}
	}
	return 0;
}

static int job_check(struct request *request, const msgpack_object *params, struct error *err)
{
	struct job_spec *spec = &request->work.spec;
	int status = job_read(spec, params, err);
	for (enum role role = 0; role < ROLE_COUNT && status == 0; role++)
		status = operand_resolve(request, role, err);
	if (status == 0)
		status = job_fit_output(spec, err);
	for (enum role role = 0; role < ROLE_COUNT && status == 0; role++)
		status = operand_claim(request, role, err);
	if (status == 0)
		status = access_check_overlap(&request->access, err);
	if (status == 0)
		status = inline_operands_keep(request, err);

	const struct operand *out = &spec->operands[ROLE_OUT];
	if (status < 0 || out->place != PLACE_NEW_ARRAY)
		return status;
	status = request_make_region(request, out->id, false, err);
	if (status == 0) {
		request->makes->layout = out->layout;
		request->makes->bytes = out->layout.bytes;
	}
	return status;
}

/* A refused job should have written its output as much as a failed one. This finds that output
 * in what may be a broken request; if its size is unknown, it runs to the region's end. */
static void refused_output_claim(struct request *request, const msgpack_object *params)
{
	const msgpack_object *out = wire_find(params, "out");
	uint64_t id = wire_find_u64(out, wire_find(out, "buffer") ? "buffer" : "array");
	const struct layout *layout = &request->work.spec.operands[ROLE_OUT].layout;
	struct error ignored;

	request->access.count = 0;
	if (region_table_find(&request->conn->regions, id, &ignored))
		access_add(&request->access, ROLE_OUT, id, wire_find_u64(out, "offset"),
			   layout->bytes ? layout->bytes : UINT64_MAX);
	else if (wire_find_bool(out, "new"))
		request_make_region(request, id, false, &ignored);
}

void admit_refusal(const struct call *call, const struct error *err)
{
	struct request *request = request_new(call, WORK_JOB);
	request->work.error = *err;
	refused_output_claim(request, call->params);
	order_add(request);
}

void admit_job(const struct call *call, enum op op)
{
	struct request *request = request_new(call, WORK_JOB);
	struct work *work = &request->work;
	work->spec.op = op;
	if (job_check(request, call->params, &work->error) < 0)
		refused_output_claim(request, call->params);
	else if (work->spec.options.timeout_ns)
		work->deadline_ns = add_saturating(call->arrived_ns, work->spec.options.timeout_ns);
	order_add(request);
}

static bool region_maps(const struct region *region, uint64_t inode)
{
	return region->is_buffer && !region->failed && region->bytes && region->inode == inode;
}

/* The buffer that is this memfd, even if its release is under way; or NULL. */
static const struct region *buffer_of_inode(const struct conn *conn, uint64_t inode)
{
	for (size_t i = 0; i < conn->regions.count; i++)
		if (region_maps(conn->regions.items[i], inode))
			return conn->regions.items[i];
	LIST_FOR_EACH(struct request, request, &conn->requests, link) {
		if (request->work.kind == WORK_RELEASE &&
		    region_maps(request->work.regions[ROLE_OUT], inode))
			return request->work.regions[ROLE_OUT];
	}
	return NULL;
}

static int memfd_check(const struct conn *conn, int fd, uint64_t bytes, uint64_t inode,
		       struct error *err)
{
	/* Seals come first: a size read before the seal could already be stale. Huge-page files
	 * are refused because a hole punched in one can raise SIGBUS here. */
	int seals = fcntl(fd, F_GET_SEALS);
	struct statfs fs;
	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(fd, &fs) < 0 ||
	    fs.f_type != TMPFS_MAGIC)
		return error_set(err, ERROR_BAD_BUFFER,
				 "a buffer must be an ordinary memfd sealed with F_SEAL_SHRINK");
	struct stat st;
	if (fstat(fd, &st) < 0)
		return error_set_errno(err, ERROR_BAD_BUFFER, "cannot read the buffer's size");
	if (bytes == 0 || bytes > (uint64_t)st.st_size)
		return error_set(err, ERROR_BAD_BUFFER,
				 "bytes is %" PRIu64
				 ", but must be from 1 to the memfd's size, %jd",
				 bytes, (intmax_t)st.st_size);
	uint64_t limit = conn->server->config->pinned_bytes;
	if (bytes > limit)
		return error_set(
			err, ERROR_TOO_LARGE,
			"this needs %" PRIu64
			" bytes of pinned memory, and the limit (pinned_bytes) is %" PRIu64,
			bytes, limit);

	/* Ordering goes by id, and would miss that two buffers are the same memory. */
	const struct region *other = buffer_of_inode(conn, inode);
	if (other)
		return error_set(err, ERROR_BAD_BUFFER,
				 "this memfd is attached already, as buffer %" PRIu64, other->id);
	return 0;
}

/* After such an error, later descriptors could pair with the wrong attach. */
static int descriptor_match(struct conn *conn, int fd, uint64_t inode, struct error *err)
{
	struct stat st;
	if (fd >= 0 && fstat(fd, &st) == 0 && st.st_ino == inode)
		return 0;
	int status =
		error_set(err, ERROR_BAD_MESSAGE, "attach names inode %" PRIu64 ", but %s", inode,
			  fd < 0 ? "no descriptor came with it" : "its descriptor has another");
	conn_end(conn, err);
	return status;
}

static int attach_check(struct request *request, const msgpack_object *params, struct error *err)
{
	static const char *const keys[] = {"id", "bytes", "inode", NULL};
	AUTO_CLOSE int fd = conn_take_fd(request->conn);
	const msgpack_object *fields[COUNT_OF(keys)];
	uint64_t values[COUNT_OF(keys)] = {0};
	int status = wire_read_fields(params, "attach", keys, fields, err);
	for (size_t i = 0; keys[i] && status == 0; i++)
		status = wire_read_u64(fields[i], keys[i], &values[i], err);

	uint64_t id = values[0], bytes = values[1], inode = values[2];
	if (status == 0)
		status = descriptor_match(request->conn, fd, inode, err);
	if (status == 0)
		status = request_make_region(request, id, true, err);
	if (status == 0)
		status = memfd_check(request->conn, fd, bytes, inode, err);
	if (status < 0)
		return status;

	request->makes->bytes = bytes;
	request->makes->inode = inode;
	if (!buffer_map(request->makes, fd))
		return error_set_errno(err, ERROR_BAD_BUFFER, "cannot map the buffer for writing");
	return 0;
}

void admit_attach(const struct call *call)
{
	struct request *request = request_new(call, WORK_ATTACH);
	attach_check(request, call->params, &request->work.error);
	order_add(request);
}

static void release_add(const struct call *call, struct region *region)
{
	struct request *request = request_new(call, WORK_RELEASE);
	region_table_remove(&call->conn->regions, region);
	request->work.regions[ROLE_OUT] = region;
	access_add_lifetime(&request->access, region->id);
	engine_expect_release(call->conn->server->engine, region);
	order_add(request);
}

void admit_release(const struct call *call)
{
	static const char *const keys[] = {"id", NULL};
	const msgpack_object *field;
	uint64_t id;
	struct error err;
	struct region *region = NULL;
	if (wire_read_fields(call->params, "release", keys, &field, &err) == 0 &&
	    wire_read_u64(field, "id", &id, &err) == 0)
		region = region_table_find(&call->conn->regions, id, &err);
	if (region)
		release_add(call, region);
	else
		reply_error(call, &err);
}

void admit_cleanup(struct conn *conn, struct region *region)
{
	release_add(&(struct call){.conn = conn, .arrived_ns = now_ns()}, region);
}
