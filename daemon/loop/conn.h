/* One client, and its requests. Only the loop thread touches these. */
#pragma once

#include "daemon/loop/claims.h"
#include "daemon/loop/descriptors.h"
#include "daemon/loop/regions.h"
#include "daemon/loop/server.h"
#include "proto/job/access.h"
#include "proto/wire/message_end.h"
#include "proto/wire/rings.h"

/* Descriptors can arrive with bytes that come before their attach, so a few may have to wait. */
#define MAX_WAITING_FDS 16

struct conn {
	struct server *server;
	struct list link, touched_link, polled_link, deferred_link;
	int fd;
	uint64_t number;
	struct ucred peer;
	struct account *account;
	uv_poll_t poll;
	int poll_events;
	/* For the next deadline, and at the end for the client to read and leave. */
	uv_timer_t timer;
	uv_timer_t room_timer;
	uint64_t room_wait_ms;
	unsigned open_handles;

	struct rings rings;
	uint64_t active_ns, expected_until_ns;
	struct bytes in, out;
	struct message_walk walk;
	int fds[MAX_WAITING_FDS];
	unsigned fd_count;

	bool at_eof;
	bool peer_gone;        /* it can read no reply either */
	bool ending;           /* no further message will be handled */
	struct error farewell; /* if it has a code, why we end the connection */
	bool farewell_sent, has_last_chance;
	bool advancing;

	struct region_table regions;
	struct list requests; /* open ones, in the order sent */
	struct claims claims; /* theirs */
	uint64_t request_count, inline_bytes;
	uint64_t next_deadline_ns; /* 0: none */
	bool order_changed;
	struct taint_set taints; /* their causes are request ids */
	uint64_t charged_unsent_bytes;
	uint64_t jobs_done;
	uint64_t downloaded_ns; /* when its last download of a part ended */

	_Alignas(CACHE_LINE_BYTES) struct sender sender;
};

/* One decoded message. `params` is always a map, and lasts only while the message is handled. */
struct call {
	struct conn *conn;
	uint32_t id;
	bool wants_reply;
	const msgpack_object *params;
	size_t bytes; /* of the message */
	uint64_t arrived_ns;
};

/* A call that takes its place in the connection's order. */
struct request {
	struct conn *conn;
	struct list link;
	uint32_t id;
	bool wants_reply;
	struct access_set access; /* its spaces are region ids */
	unsigned blockers;        /* earlier open requests that it conflicts with */
	bool blocks_others, submitted, has_its_turn;
	bool downloads_part;    /* a large one, of an unnamed array */
	uint64_t leaving_bytes; /* of device memory, that a release or a removal gives back */
	struct region_list written_names; /* the named arrays that it writes in place */
	struct name *removed_name;        /* of a WORK_REMOVE */
	bool removes_lost_name, skips_index;
	struct list store_link; /* while it waits for the index, or as a WORK_STOP for a save */
	const struct record *awaited_record;
	struct list turn_link; /* in the server's turns, once only other clients hold it up */
	uint64_t ousts_at_ns;  /* when other users' readers must give way to its write; or 0 */
	uint64_t inline_bytes; /* in it and in its reply; a chain's steps count too */
	struct work work;      /* last, for the sake of its own last field */
};

/* conn.c: the socket */
void conn_start(struct server *server, int fd, const struct ucred *peer, struct account *account);
/* Does all that can be done now. The connection may be gone afterwards. */
void conn_advance(struct conn *conn);
/* Advancing one connection can close others. So whoever has news for several touches each, and
 * then advances them together. */
void conn_touch(struct conn *conn);
void conns_advance_touched(struct server *server);
/* Handles no more messages, finishes the accepted ones, says why, and closes. */
void conn_end(struct conn *conn, const struct error *cause);
/* These two do the same, but leave the advancing to their caller. */
void conn_set_ending(struct conn *conn, const struct error *cause);
void conn_reject(struct conn *conn, enum error_code code, const char *message);
/* Cancels its jobs, and sends it nothing more. */
void conn_lose_peer(struct conn *conn);
/* Sends what has been written, which must be little, and from then on uses these rings. */
void conn_switch_to_rings(struct conn *conn, struct rings rings);
/* Whether conn_advance could move any bytes through them. */
bool conn_rings_are_ready(const struct conn *conn);
/* Has the client wake us for that. Returns false if there is no need. */
bool conn_rings_sleep(struct conn *conn);

/* socket_read.c */
/* Returns how many bytes it read. */
size_t socket_read(struct conn *conn, void *room, size_t room_bytes);
/* With rings, the socket's bytes mean nothing. */
void socket_read_wakes(struct conn *conn);
/* The oldest descriptor received, or -1. */
int conn_take_fd(struct conn *conn);
void conn_discard_fds(struct conn *conn);

/* spin.c */
/* Keeps the loop spinning for a while, as more is likely to follow. */
void spin_note_activity(struct server *server);
/* Keeps polling for longer, as the client has attached a buffer. */
void spin_expect_job(struct conn *conn);
/* Polls the connection's rings until it has been idle for a while. */
void spin_poll_rings(struct conn *conn);

/* slices.c */
void slice_charge(struct conn *conn, uint64_t ns);
/* If it returns true, the connection takes no input until a later round advances it. */
bool slice_defer_if_spent(struct conn *conn);
void slices_begin_round(struct server *server);

/* audit.c: logs a request's failure, if an administrator could care */
void audit_failure(struct conn *conn, const struct error *err);

/* dispatch.c */
/* The call has its connection, size and time, and gets the rest from the message. */
void dispatch(struct call *call, const msgpack_object *message);
/* Ends the connection over a message that is malformed or too large; `data` is its beginning. */
void dispatch_unreadable(struct conn *conn, const char *data, size_t size, const struct error *err);

/* stop.c: whether a stopping daemon still takes this call, from a client that is downloading */
bool call_serves_download(const struct call *call, const msgpack_object *method);

/* stop_call.c */
bool stop_holds_request(const struct request *request);
int call_stop(const struct call *call, struct error *err);

/* request.c */
struct request *request_new(const struct call *call, enum work_kind kind);
/* Takes a new id for a region that the request should make. */
int request_make_region(struct request *request, uint64_t id, enum region_kind kind,
			struct region **ret_region, struct error *err);
void request_free(struct request *request);
/* Makes room for this many jobs in a request that has none. */
void request_expect_jobs(struct request *request, unsigned count);
/* Appends a zeroed job. */
struct job *request_add_job(struct request *request);
void spares_free(struct server *server);

/* admit_jobs.c and admit_memory.c: calls that become requests */
void admit_job(const struct call *call, enum op op);
void admit_chain(const struct call *call);
/* Fails a call that may have named an output, which then counts as invalid. */
void admit_refusal(const struct call *call, const struct error *err);
void admit_attach(const struct call *call);
int call_rings(const struct call *call, struct error *err);
void admit_release(const struct call *call);
/* Releases a region with no reply. */
void admit_cleanup(struct conn *conn, struct region *region);

/* name_calls.c: names as one connection sees them */
/* Finds or makes the named array of an operand, and turns it into an ordinary array's. */
int name_operand_resolve(struct request *request, struct job *job, enum role role,
			 struct error *err);
void admit_remove(const struct call *call);
void name_remove_now(struct request *request);
int call_lookup(const struct call *call, struct error *err);
int call_list(const struct call *call, struct error *err);

/* order.c: when requests may start, and what their failures spoil */
void order_add(struct request *request);
/* Answers and frees a request that has ended. */
void order_retire(struct request *request);
/* For a request that the engine has finished. Returns false if it must wait for the index first. */
bool order_finish(struct request *request);
/* Goes on with a request that has waited for the index. */
void order_resume(struct request *request);
/* Starts or fails the requests that no longer have to wait. */
void order_sweep(struct conn *conn);
void order_abort(struct request *request, enum error_code code);
void order_abort_all(struct conn *conn, enum error_code code);
void order_expire(struct conn *conn);

/* reply.c */
/* Begins a result with its timing; the caller adds the rest. */
struct wire_map reply_result(const struct call *call);
void reply_error(const struct call *call, const struct error *err);
void reply_to_request(struct request *request);
void reply_closing(struct bytes *out, const struct error *cause);

/* status.c */
void status_put_hello(const struct conn *conn, struct wire_map *map);
void status_put_usage(const struct conn *conn, struct wire_map *map);
