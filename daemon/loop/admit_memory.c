/* Admission of attaches and releases, and of rings. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>

#include <sys/stat.h>
#include <sys/vfs.h>

#include "daemon/loop/conn.h"

/* A buffer is mapped before the engine finds it room, and until its release even if that fails.
 * This keeps one user from filling our address space that way. */
#define MAX_MAPPED_QUOTAS 64

static bool region_maps(const struct region *region, uint64_t inode)
{
	return region->kind == REGION_BUFFER && !region->failed && region->bytes &&
	       region->inode == inode;
}

/* The buffer that is this memfd, even if its release is under way; or NULL. */
static const struct region *buffer_of_inode(const struct conn *conn, uint64_t inode)
{
	for (size_t i = 0; i < conn->regions.count; i++)
		if (region_maps(conn->regions.items[i], inode))
			return conn->regions.items[i];
	LIST_FOR_EACH(struct request, request, &conn->requests, link) {
		if (request->work.kind == WORK_RELEASE && region_maps(request->work.subject, inode))
			return request->work.subject;
	}
	return NULL;
}

static int memfd_check(int fd, uint64_t bytes, struct error *err)
{
	/* Seals come first: a size read before the seal could already be stale. Huge-page files
	 * are refused because a hole punched in one can raise SIGBUS here. */
	int seals = fcntl(fd, F_GET_SEALS);
	struct statfs fs;
	if (fd < 0 || seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(fd, &fs) < 0 ||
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
	return 0;
}

static int buffer_check(const struct conn *conn, uint64_t bytes, uint64_t inode, struct error *err)
{
	/* The engine checks again, but a size without bound must not even be mapped. */
	const struct quota *quota = &conn->account->user.pinned_quota;
	if (bytes > quota->limit) {
		quota_explain(quota->limit < quota->total->limit ? quota : quota->total,
			      (struct demand){.limit = quota->limit, .bytes = bytes}, err);
		return error_code_status(err->code);
	}

	if (conn->account->mapped_bytes > MAX_MAPPED_QUOTAS * quota->limit)
		return error_set(err, ERROR_OUT_OF_MEMORY,
				 "this user has %" PRIu64
				 " bytes of buffers that are waiting or were "
				 "refused, and are not released",
				 conn->account->mapped_bytes);
	if (!account_has_room(conn->account, LIMIT_BUFFERS, 1))
		return account_refuse(conn->account, LIMIT_BUFFERS, 1, err);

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
	/* Only a memfd's file system is sure to answer. memfd_check refuses the others. */
	struct stat st;
	if (fd >= 0 && (fcntl(fd, F_GET_SEALS) < 0 || (fstat(fd, &st) == 0 && st.st_ino == inode)))
		return 0;
	int status = error_set(
		err, ERROR_BAD_MESSAGE, "the request names inode %" PRIu64 ", but %s", inode,
		fd < 0 ? "no descriptor came with it" : "its descriptor has another");
	conn_end(conn, err);
	return status;
}

/* A mapping keeps its memfd, so that closing the descriptor frees nothing and takes no time. */
static void passed_fd_close(const struct conn *conn, int fd, bool is_mapped)
{
	if (is_mapped)
		close(fd);
	else if (fd >= 0)
		descriptor_discard(conn->peer.uid, fd);
}

static int attach_check(struct request *request, const msgpack_object *params, int fd,
			struct error *err)
{
	static const char *const keys[] = {"id", "bytes", "inode", NULL};
	const msgpack_object *fields[COUNT_OF(keys)];
	uint64_t values[COUNT_OF(keys)] = {0};
	int status = wire_read_fields(params, "attach", keys, fields, err);
	for (size_t i = 0; keys[i] && status == 0; i++)
		status = wire_read_u64(fields[i], keys[i], &values[i], err);

	uint64_t id = values[0], bytes = values[1], inode = values[2];
	if (status == 0)
		status = descriptor_match(request->conn, fd, inode, err);
	if (status == 0)
		status = request_make_region(request, id, REGION_BUFFER, &request->work.subject,
					     err);
	if (status == 0)
		status = memfd_check(fd, bytes, err);
	if (status == 0)
		status = buffer_check(request->conn, bytes, inode, err);
	if (status < 0)
		return status;

	request->work.subject->bytes = bytes;
	request->work.subject->inode = inode;
	if (!buffer_map(request->work.subject, fd))
		return error_set_errno(err, ERROR_BAD_BUFFER, "cannot map the buffer for writing");
	request->work.subject->is_counted = true;
	account_charge_buffer(request->conn->account, request->work.subject, 1);
	return 0;
}

void admit_attach(const struct call *call)
{
	struct request *request = request_new(call, WORK_ATTACH);
	int fd = conn_take_fd(call->conn);
	int status = attach_check(request, call->params, fd, &request->work.error);
	passed_fd_close(call->conn, fd, status == 0);
	order_add(request);
}

static int rings_begin(const struct call *call, int fd, struct error *err)
{
	static const char *const keys[] = {"inode", NULL};
	struct conn *conn = call->conn;
	const msgpack_object *field;
	uint64_t inode = 0;
	int status = wire_read_fields(call->params, "rings", keys, &field, err);
	if (status == 0)
		status = wire_read_u64(field, keys[0], &inode, err);
	if (status == 0)
		status = descriptor_match(conn, fd, inode, err);
	if (status == 0)
		status = memfd_check(fd, RINGS_BYTES, err);
	if (status < 0)
		return status;
	if (rings_are_open(&conn->rings) || conn->request_count || bytes_size(&conn->out) ||
	    bytes_size(&conn->in) > call->bytes)
		return error_set(
			err, ERROR_INVALID,
			"rings can be asked for only once, and with no other request open");

	struct rings rings;
	if (!rings_open(&rings, fd, conn->fd, true))
		return error_set_errno(err, ERROR_BAD_BUFFER, "cannot map the rings for writing");
	reply_result(call);
	conn_switch_to_rings(conn, rings);
	return 0;
}

int call_rings(const struct call *call, struct error *err)
{
	int fd = conn_take_fd(call->conn);
	int status = rings_begin(call, fd, err);
	passed_fd_close(call->conn, fd, status == 0);
	return status;
}

static void release_add(const struct call *call, struct region *region)
{
	struct request *request = request_new(call, WORK_RELEASE);
	region_table_remove(&call->conn->regions, region);
	request->work.subject = region;
	request->leaving_bytes = region->kind == REGION_BUFFER ? 0 : region_charge(region);
	access_add_lifetime(&request->access, region->id);
	engine_expect_release(region);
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
