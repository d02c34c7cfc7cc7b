/* Fuzzes the daemon from its socket to the CPU backend. An input is a byte that says how to send,
 * and then all that one client sends. Each request must get one well-formed reply, and afterwards
 * the daemon must hold nothing. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "proto/wire/job.h"
#include "proto/wire/rings.h"
#include "tests/bench/random.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/served.h"

/* The first byte's bits, which messages_seeds.py knows. */
enum manner {
	BY_RINGS = 1,
	IN_SLIVERS = 2,
	HANGS_UP = 4,    /* without reading */
	SPOILS_RING = 8, /* with HANGS_UP: leaves counts that cannot be */
};

/* Wherever an input has these bytes, a buffer is passed and its inode takes their place. It is too
 * small for rings, which only this file sets up. */
#define INODE_MARK "an inode"
#define BUFFER_BYTES (32 * KIB)
#define MAX_BUFFERS 20

#define SLIVER_BYTES 61

struct client {
	int fd;
	struct rings rings;
	struct bytes in;
};

static msgpack_zone zone;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	CHECK(msgpack_zone_init(&zone, 64 * KIB));
	served_start(*argc, *argv);
	return 0;
}

/* It may fail, as the daemon may have ended the connection. */
static void send_with_fds(int socket, const char *data, size_t size, const int *fds, size_t count)
{
	size_t fd_bytes = count * sizeof *fds;
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(MAX_BUFFERS * sizeof *fds)];
	} control = {.header = {CMSG_LEN(fd_bytes), SOL_SOCKET, SCM_RIGHTS}};
	if (count)
		memcpy(CMSG_DATA(&control.header), fds, fd_bytes);
	struct msghdr message = {.msg_iov = &(struct iovec){(void *)data, size},
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = count ? CMSG_SPACE(fd_bytes) : 0};
	sendmsg(socket, &message, MSG_NOSIGNAL);
}

static int new_memfd(size_t bytes, uint64_t *ret_inode)
{
	int fd = memfd_create("fuzz", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct stat info;
	CHECK(fd >= 0 && ftruncate(fd, (off_t)bytes) == 0 && fstat(fd, &info) == 0);
	CHECK(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0);
	*ret_inode = info.st_ino;
	return fd;
}

/* Returns false at the end of the stream. */
static bool receive(struct client *client)
{
	const size_t room = 16 * KIB;
	bool by_rings = rings_are_open(&client->rings);
	ssize_t got = 1;
	if (!by_rings || rings_sleep(&client->rings, true, false))
		got = TEMP_FAILURE_RETRY(
			recv(client->fd, bytes_reserve(&client->in, room), room, 0));
	if (by_rings) {
		rings_wake(&client->rings);
		CHECK(rings_receive(&client->rings, &client->in));
	} else if (got > 0) {
		client->in.end += got;
	}
	return got > 0;
}

/* Returns the message's size, or 0 or less if there is none. */
static int64_t decode(const char *data, size_t size, msgpack_object *ret_message)
{
	struct error err;
	return wire_decode(&(struct message_walk){0}, &zone, data, size, ret_message, &err);
}

static void open_rings(struct client *client)
{
	uint64_t inode;
	AUTO_CLOSE int memfd = new_memfd(RINGS_BYTES, &inode);
	struct bytes out = {0};
	struct wire_map params = wire_request(&out, 0, "rings");
	wire_put_u64(&params, "inode", inode);
	send_with_fds(client->fd, bytes_data(&out), bytes_size(&out), &memfd, 1);
	bytes_done(&out);

	msgpack_object reply;
	int64_t size;
	while (!(size = decode(bytes_data(&client->in), bytes_size(&client->in), &reply)))
		CHECK(receive(client));
	CHECK(size > 0 && reply.via.array.ptr[2].type == MSGPACK_OBJECT_NIL);
	bytes_consume(&client->in, bytes_size(&client->in));
	CHECK(rings_open(&client->rings, memfd, client->fd, false));
}

/* A buffer begins with the int32 0, 1, 2 and so on, which serve as offsets and as indices. */
static size_t make_buffers(char *data, size_t size, int *ret_fds)
{
	int32_t items[512];
	for (size_t i = 0; i < COUNT_OF(items); i++)
		items[i] = (int32_t)i;
	size_t count = 0;
	uint64_t inode;
	for (char *mark;
	     count < MAX_BUFFERS && (mark = memmem(data, size, INODE_MARK, sizeof inode));
	     count++) {
		ret_fds[count] = new_memfd(BUFFER_BYTES, &inode);
		CHECK_EQUAL(write(ret_fds[count], items, sizeof items), sizeof items);
		inode = htobe64(inode);
		memcpy(mark, &inode, sizeof inode);
	}
	return count;
}

/* An input is far smaller than the socket's buffer or a ring, so this never waits. */
static void send_all(struct client *client, char *data, size_t size, unsigned manner)
{
	int fds[MAX_BUFFERS];
	size_t fd_count = make_buffers(data, size, fds), sent = 0;
	if (fd_count) {
		send_with_fds(client->fd, data, 1, fds, fd_count);
		sent = manner & BY_RINGS ? 0 : 1;
	}
	while (fd_count)
		close(fds[--fd_count]);

	for (size_t bytes; sent < size; sent += bytes) {
		bytes = min_u64(size - sent, manner & IN_SLIVERS ? SLIVER_BYTES : size);
		struct bytes part = {0};
		bytes_append(&part, data + sent, bytes);
		if (manner & BY_RINGS)
			CHECK(rings_send(&client->rings, &part));
		else
			send_with_fds(client->fd, data + sent, bytes, NULL, 0);
		bytes_done(&part);
		if (manner & IN_SLIVERS)
			sched_yield();
	}
}

/* Stock clients fail on text that is not UTF-8. The daemon promises more: printable ASCII. */
static void check_texts(const msgpack_object *value)
{
	if (value->type == MSGPACK_OBJECT_STR)
		for (uint32_t i = 0; i < value->via.str.size; i++)
			CHECK(value->via.str.ptr[i] >= ' ' && value->via.str.ptr[i] <= '~');
	if (value->type == MSGPACK_OBJECT_ARRAY)
		for (uint32_t i = 0; i < value->via.array.size; i++)
			check_texts(&value->via.array.ptr[i]);
	if (value->type == MSGPACK_OBJECT_MAP)
		for (uint32_t i = 0; i < value->via.map.size; i++)
			check_texts(&value->via.map.ptr[i].val);
}

static void check_error(const msgpack_object *error)
{
	const msgpack_object *code = wire_find(error, "code"), *text = wire_find(error, "message");
	CHECK(code && text && text->via.str.size && wire_find(error, "retryable"));
	/* No client's mistake may get as far as the backend. */
	CHECK(!wire_is_text(code, "device_error") && !wire_is_text(code, "device_lost"));
}

static void check_reply(const msgpack_object *reply)
{
	const msgpack_object *error = &reply->via.array.ptr[2], *result = &reply->via.array.ptr[3];
	bool failed = error->type != MSGPACK_OBJECT_NIL;
	CHECK(failed == (result->type == MSGPACK_OBJECT_NIL));
	CHECK(wire_find(failed ? error : result, "timing"));
	if (failed)
		check_error(error);

	const msgpack_object *out = wire_find(result, "out"), *data = wire_find(out, "data");
	struct layout layout;
	struct error err;
	if (data)
		CHECK(layout_find(out, &layout, &err) == 0 && layout.bytes == data->via.bin.size);
}

/* Equal for equal sets of ids, and hardly ever otherwise. */
struct ids {
	uint64_t count, hash;
};

static void ids_add(struct ids *ids, const msgpack_object *message)
{
	ids->count++;
	ids->hash += random_mix(message->via.array.ptr[1].via.u64 + 1);
}

static void check_replies(struct bytes *in, const char *sent, size_t sent_size)
{
	struct ids asked = {0}, answered = {0};
	msgpack_object message;
	bool closing = false;
	for (int64_t size; bytes_size(in); bytes_consume(in, size)) {
		size = decode(bytes_data(in), bytes_size(in), &message);
		CHECK(size > 0 && !closing);
		check_texts(&message);
		closing = wire_is_message(&message, MESSAGE_NOTIFICATION);
		if (closing) {
			check_error(message.via.array.ptr[2].via.array.ptr);
			continue;
		}
		CHECK(wire_is_message(&message, MESSAGE_RESPONSE));
		check_reply(&message);
		ids_add(&answered, &message);
	}

	for (int64_t size; (size = decode(sent, sent_size, &message)) > 0; sent_size -= size) {
		if (wire_is_message(&message, MESSAGE_REQUEST))
			ids_add(&asked, &message);
		sent += size;
	}
	/* Even a request that cannot be read gets an error, if its id can. */
	if (closing)
		CHECK(answered.count <= asked.count + 1);
	else
		CHECK(!sent_size && answered.count == asked.count && answered.hash == asked.hash);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* There is only one daemon. */
	if (size < 2 || memmem(data, size, "stop", strlen("stop")))
		return 0;
	unsigned manner = *data++;
	AUTO_FREE char *sent = malloc(--size);
	CHECK(sent);
	memcpy(sent, data, size);

	struct client client = {.fd = served_connect()};
	if (manner & BY_RINGS)
		open_rings(&client);
	send_all(&client, sent, size, manner);
	if (!(manner & HANGS_UP)) {
		shutdown(client.fd, SHUT_WR);
		while (receive(&client))
			continue;
		check_replies(&client.in, sent, size);
	} else if (manner & BY_RINGS && manner & SPOILS_RING) {
		*(size % 2 ? &client.rings.out->written : &client.rings.in->taken) +=
			2 * RING_BYTES;
		send_with_fds(client.fd, "", 1, NULL, 0);
	}
	rings_close(&client.rings);
	close(client.fd);
	bytes_done(&client.in);
	served_await_rest();
	return 0;
}
