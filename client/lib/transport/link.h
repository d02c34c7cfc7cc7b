/* The bytes to and from one daemon, which travel over the socket or through shared rings. A link
 * knows nothing of what they mean, and never blocks. */
#pragma once

#include "client/lib/transport/endpoint.h"
#include "proto/wire/message_end.h"
#include "proto/wire/rings.h"
#include "proto/wire/wire.h"

#define NO_DEADLINE UINT64_MAX

struct link {
	struct endpoint endpoint;
	int fd;        /* -1 while disconnected */
	int daemon_fd; /* a pidfd, or -1 */
	bool asks_for_sender;
	struct rings rings;
	struct bytes in, out;
	int outgoing_fd;   /* borrowed: goes with the next bytes written; or -1 */
	uint64_t heard_ns; /* when bytes last came from the daemon */
	struct message_walk walk;
	msgpack_zone zone;
};

/* Takes a zeroed link. Returns false if there is no memory. */
bool link_init(struct link *link);
void link_done(struct link *link);

/* Disconnects, and drops what has not been sent or read. The link can then take a new socket. */
void link_close(struct link *link);

/* While this is on, reading learns which process the daemon is, and sets daemon_fd. */
void link_ask_for_sender(struct link *link, bool wanted);

/* Sends as much of `out` as can go now. A failure sets out.failed. */
void link_flush(struct link *link);

enum link_event {
	LINK_QUIET,
	LINK_WOKEN, /* the socket had only a byte that was meant to wake us */
	LINK_INPUT, /* `in` has grown */
	LINK_CLOSED,
	LINK_NO_MEMORY
};

enum link_event link_read(struct link *link);

/* Looks only at the ring, which costs no system call. */
enum link_event link_read_ring(struct link *link);

/* Decodes the message at the front of `in`. Returns its size, which the caller consumes once it
 * has done with the message; 0 if it is incomplete; or a negative errno. */
static inline int64_t link_peek_message(struct link *link, msgpack_object *ret_message,
					struct error *err)
{
	return wire_decode(&link->walk, &link->zone, bytes_data(&link->in), bytes_size(&link->in),
			   ret_message, err);
}

/* Gets ready to sleep on the socket, and returns the events to poll for; or 0 if there is work. */
short link_prepare_sleep(struct link *link);

/* Blocks as poll does on one descriptor, but returns a negative errno on failure. */
int fd_await(int fd, short events, uint64_t deadline_ns);

/* Blocks until the process behind a pidfd is gone, and returns whether it is. Accepts -1. */
bool daemon_await_exit(int daemon_fd, uint64_t deadline_ns);
