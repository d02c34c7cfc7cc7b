/* A client's socket and rings: reading with back-pressure, writing, and the ways a connection ends.
 *
 * libuv's own streams lose descriptors and buffer without bound, so this uses only its polling. */
#include "daemon/loop/conn.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "daemon/log.h"

#define READ_BYTES (64 * KIB)

/* A client that does not read its replies is not read from either. */
#define MAX_UNSENT_BYTES MAX_INLINE_BYTES

/* Each takes a little memory and time until it is acknowledged or overwritten. */
#define MAX_TAINTS 4096

/* How long a client that we are ending may go without reading. */
#define FAREWELL_MS 30000

/* While the daemon is stopping, how long it has to read all that is left. */
#define LAST_FAREWELL_MS 1500

#define LONGEST_ROOM_WAIT_MS 1000

static void on_handle_closed(uv_handle_t *handle)
{
	struct conn *conn = handle->data;
	if (--conn->open_handles)
		return;
	bytes_done(&conn->in);
	bytes_done(&conn->out);
	taint_done(&conn->taints);
	claims_done(&conn->claims);
	region_table_done(&conn->regions);
	account_let_go(conn->account);
	free(conn);
}

static void conn_close(struct conn *conn)
{
	uv_close((uv_handle_t *)&conn->poll, on_handle_closed);
	uv_close((uv_handle_t *)&conn->timer, on_handle_closed);
	uv_close((uv_handle_t *)&conn->room_timer, on_handle_closed);
	socket_discard(conn->peer.uid, fd_release(&conn->fd));
	conn_discard_fds(conn);
	rings_close(&conn->rings);
	list_remove(&conn->polled_link);
	list_remove(&conn->deferred_link);
	list_remove(&conn->link);
	account_charge(conn->account, LIMIT_CONNECTIONS, -1);
	server_conn_gone(conn->server);
}

void conn_lose_peer(struct conn *conn)
{
	conn->peer_gone = conn->ending = true;
	order_abort_all(conn, ERROR_CANCELLED);
}

void conn_set_ending(struct conn *conn, const struct error *cause)
{
	if (!conn->farewell.code && !conn->server->stop_cause.code)
		audit_error(conn->server, "client_dropped", &conn->peer, cause);
	if (!conn->farewell.code)
		conn->farewell = *cause;
	conn->ending = true;
}

void conn_end(struct conn *conn, const struct error *cause)
{
	conn_set_ending(conn, cause);
	conn_advance(conn);
}

void conn_reject(struct conn *conn, enum error_code code, const char *message)
{
	struct error cause;
	error_set(&cause, code, "%s", message);
	conn_set_ending(conn, &cause);
}

static void socket_receive(struct conn *conn)
{
	/* The walk knows how long a large value in progress is going to be. */
	size_t held = bytes_size(&conn->in);
	size_t wanted =
		READ_BYTES + (conn->ending ? 0 : max_u64(conn->walk.walked_bytes, held) - held);
	size_t size = socket_read(conn, must_have(bytes_reserve(&conn->in, wanted)), wanted);
	/* After the end we still read, but only so that a client stuck in a write gets to read. */
	if (!conn->ending)
		conn->in.end += size;
	conn->server->socket_active_ns = now_ns();
}

static void farewell_note_progress(struct conn *conn)
{
	if (conn->farewell_sent && !conn->has_last_chance)
		uv_timer_again(&conn->timer);
}

static void ring_send(struct conn *conn)
{
	size_t unsent = bytes_size(&conn->out);
	if (!rings_send(&conn->rings, &conn->out))
		conn_lose_peer(conn);
	if (bytes_size(&conn->out) == unsent)
		return;
	conn->room_wait_ms = 0;
	farewell_note_progress(conn);
}

static void socket_send(struct conn *conn)
{
	while (bytes_size(&conn->out) && !conn->peer_gone) {
		ssize_t size = send(conn->fd, bytes_data(&conn->out), bytes_size(&conn->out),
				    MSG_NOSIGNAL);
		if (size > 0)
			farewell_note_progress(conn);
		if (size >= 0)
			bytes_consume(&conn->out, size);
		else if (errno == EAGAIN)
			return;
		else if (errno != EINTR)
			conn_lose_peer(conn);
	}
}

static void conn_send(struct conn *conn)
{
	if (conn->out.failed || conn->taints.failed)
		conn_lose_peer(conn);
	if (!rings_are_open(&conn->rings))
		socket_send(conn);
	else if (!conn->peer_gone)
		ring_send(conn);
	if (conn->peer_gone)
		bytes_done(&conn->out);
	if (bytes_size(&conn->out) != conn->charged_unsent_bytes)
		account_charge(conn->account, LIMIT_OPEN_BYTES,
			       (int64_t)(bytes_size(&conn->out) - conn->charged_unsent_bytes));
	conn->charged_unsent_bytes = bytes_size(&conn->out);
}

void conn_switch_to_rings(struct conn *conn, struct rings rings)
{
	conn_send(conn);
	if (bytes_size(&conn->out))
		conn_lose_peer(conn);
	conn->rings = rings;
}

/* A client that keeps within its window is never held back, so its cancels get through. */
static bool conn_has_room(const struct conn *conn)
{
	const struct config *config = conn->server->config;
	const struct account *account = conn->account;
	/* Only jobs can be refused for it, and other requests have replies too. */
	bool user_is_full = account->used[LIMIT_OPEN_BYTES] >= account->limits[LIMIT_OPEN_BYTES];
	return conn->request_count <= config->jobs_in_flight &&
	       conn->inline_bytes <= config->bytes_in_flight &&
	       bytes_size(&conn->out) <= (user_is_full ? 0 : MAX_UNSENT_BYTES);
}

static bool conn_takes_input(const struct conn *conn)
{
	return !conn->ending && conn_has_room(conn) && list_empty(&conn->deferred_link);
}

bool conn_rings_are_ready(const struct conn *conn)
{
	return (rings_have_input(&conn->rings) && conn_takes_input(conn)) ||
	       (bytes_size(&conn->out) && rings_have_room(&conn->rings));
}

bool conn_rings_sleep(struct conn *conn)
{
	return rings_sleep(&conn->rings, conn_takes_input(conn), bytes_size(&conn->out));
}

static bool input_has_ended(const struct conn *conn)
{
	return conn->at_eof && !(rings_are_open(&conn->rings) && rings_have_input(&conn->rings));
}

/* Returns false if there is no whole message. */
static bool conn_handle_message(struct conn *conn, uint64_t now)
{
	struct error err;
	const char *data = bytes_data(&conn->in);
	struct call call = {.conn = conn, .arrived_ns = now};
	msgpack_object message;
	int64_t size = wire_decode(&conn->walk, &conn->server->zone, data, bytes_size(&conn->in),
				   &message, &err);
	if (size > 0) {
		call.bytes = size;
		dispatch(&call, &message);
		bytes_consume(&conn->in, size);
		if (conn->taints.count > MAX_TAINTS)
			conn_reject(conn, ERROR_LIMIT,
				    "too many failed requests are not acknowledged");
	} else if (size < 0) {
		dispatch_unreadable(conn, data, bytes_size(&conn->in), &err);
	} else if (input_has_ended(conn) && bytes_size(&conn->in)) {
		conn_reject(conn, ERROR_BAD_MESSAGE,
			    "the connection ended in the middle of a message");
	} else if (input_has_ended(conn)) {
		conn->ending = true;
	}
	return size > 0;
}

static void conn_handle_messages(struct conn *conn)
{
	uint64_t began_ns = bytes_size(&conn->in) ? now_ns() : 0;
	while (conn_takes_input(conn) && !(bytes_size(&conn->in) && slice_defer_if_spent(conn)) &&
	       conn_handle_message(conn, began_ns)) {
		order_sweep(conn);
		uint64_t ended_ns = now_ns();
		slice_charge(conn, ended_ns - began_ns);
		began_ns = ended_ns;
	}
}

/* A window's worth at a time, since ordering costs time for each pair of open requests. */
static void conn_release_regions(struct conn *conn)
{
	struct region_table *regions = &conn->regions;
	while (regions->count && conn->request_count < 2 * conn->server->config->jobs_in_flight)
		admit_cleanup(conn, regions->items[regions->count - 1]);
}

static void on_timer(uv_timer_t *timer)
{
	struct conn *conn = timer->data;
	if (conn->farewell_sent)
		conn_lose_peer(conn);
	else
		order_expire(conn);
	conn_touch(conn);
	conns_advance_touched(conn->server);
}

/* Call once nothing is open. Returns whether the socket can be closed. */
static bool conn_take_leave(struct conn *conn)
{
	if (conn->farewell.code && !conn->farewell_sent) {
		conn->farewell_sent = true;
		reply_closing(&conn->out, &conn->farewell);
		uv_timer_start(&conn->timer, on_timer, FAREWELL_MS, FAREWELL_MS);
		conn_send(conn);
	}
	if (conn->server->stop_cause.code && !conn->has_last_chance) {
		conn->has_last_chance = true;
		uv_timer_start(&conn->timer, on_timer, LAST_FAREWELL_MS, 0);
	}
	if (bytes_size(&conn->out))
		return false;
	if (conn->peer_gone || conn->at_eof || conn->server->stop_cause.code)
		return true;
	shutdown(conn->fd, SHUT_WR);
	return false;
}

static void on_socket(uv_poll_t *poll, int status, int events)
{
	struct conn *conn = poll->data;
	spin_note_activity(conn->server);
	if (status < 0 || (events & UV_PRIORITIZED))
		conn_lose_peer(conn);
	else if ((events & UV_READABLE) && rings_are_open(&conn->rings))
		socket_read_wakes(conn);
	else if (events & UV_READABLE)
		socket_receive(conn);
	conn_advance(conn);
}

static void on_room_timer(uv_timer_t *timer)
{
	conn_advance(timer->data);
}

/* A client that has half-closed cannot wake us when it makes room in its ring. */
static void conn_look_for_room_later(struct conn *conn)
{
	if (uv_is_active((uv_handle_t *)&conn->room_timer))
		return;
	conn->room_wait_ms = min_u64(2 * conn->room_wait_ms + 1, LONGEST_ROOM_WAIT_MS);
	uv_timer_start(&conn->room_timer, on_room_timer, conn->room_wait_ms, 0);
}

static void conn_watch(struct conn *conn)
{
	/* libuv reports a hang-up as every event asked for. Nothing else raises UV_PRIORITIZED, so
	 * it tells a close from a half-close, and does so even while we are not reading. */
	int events = conn->peer_gone ? 0 : UV_PRIORITIZED;
	bool has_rings = rings_are_open(&conn->rings);
	if (events && !conn->at_eof && (has_rings || conn->ending || conn_takes_input(conn)))
		events |= UV_READABLE;
	if (has_rings)
		spin_poll_rings(conn);
	else if (bytes_size(&conn->out))
		events |= UV_WRITABLE;
	if (conn->at_eof && has_rings && bytes_size(&conn->out))
		conn_look_for_room_later(conn);
	if (events != conn->poll_events)
		uv_poll_start(&conn->poll, events, on_socket);
	conn->poll_events = events;

	if (conn->next_deadline_ns && !conn->farewell_sent) {
		uint64_t now = now_ns(), left_ns = max_u64(conn->next_deadline_ns, now) - now;
		uv_timer_start(&conn->timer, on_timer, left_ns / NS_PER_MS + 1, 0);
	}
}

void conn_advance(struct conn *conn)
{
	/* A message can end the connection, or the server, while we are handling it. */
	if (conn->advancing || conn->fd < 0)
		return;
	conn->advancing = true;
	/* One ringful for each turn, so that a client that never pauses holds up no other. */
	bool may_receive = rings_are_open(&conn->rings);
	for (bool again = true; again;) {
		order_sweep(conn);
		conn_handle_messages(conn);
		if (may_receive && conn_takes_input(conn)) {
			may_receive = false;
			if (!rings_receive(&conn->rings, &conn->in))
				conn_reject(conn, ERROR_BAD_MESSAGE,
					    "the ring of requests holds more than its size");
			conn_handle_messages(conn);
		}
		bool had_room = conn_has_room(conn);
		engine_flush(conn->server->engine);
		conn_send(conn);
		again = conn->order_changed || (!had_room && conn_has_room(conn));
	}
	conn->advancing = false;

	if (conn->ending)
		conn_release_regions(conn);
	if (conn->ending && !conn->request_count && conn_take_leave(conn))
		conn_close(conn);
	else
		conn_watch(conn);
}

void conn_touch(struct conn *conn)
{
	if (list_empty(&conn->touched_link))
		list_append(&conn->server->touched_conns, &conn->touched_link);
}

void conns_advance_touched(struct server *server)
{
	while (!list_empty(&server->touched_conns)) {
		struct conn *conn = LIST_FIRST(struct conn, &server->touched_conns, touched_link);
		list_remove(&conn->touched_link);
		conn_advance(conn);
	}
}

static struct message_walk message_walk_for(const struct account *account)
{
	const uint64_t *own = account->limits, *totals = account->table->config->limits;
	return (struct message_walk){
		.fewer_bytes = MAX_MESSAGE_BYTES - own[LIMIT_MESSAGE_BYTES],
		.fewer_levels = MAX_MESSAGE_DEPTH - own[LIMIT_MESSAGE_DEPTH],
		.bytes_are_users = own[LIMIT_MESSAGE_BYTES] < totals[LIMIT_MESSAGE_BYTES],
		.levels_are_users = own[LIMIT_MESSAGE_DEPTH] < totals[LIMIT_MESSAGE_DEPTH],
	};
}

void conn_start(struct server *server, int fd, const struct ucred *peer, struct account *account)
{
	struct conn *conn = must_have(aligned_alloc(CACHE_LINE_BYTES, sizeof *conn));
	*conn = (struct conn){
		.server = server,
		.fd = fd,
		.number = ++server->connections_made,
		.peer = *peer,
		.account = account,
		.open_handles = 3,
		.walk = message_walk_for(account),
	};
	int status = uv_poll_init(&server->loop, &conn->poll, fd);
	if (status < 0) {
		log_line(LOG_WARNING, "cannot set up a connection: %s", uv_strerror(status));
		close(fd);
		free(conn);
		return;
	}
	uv_timer_init(&server->loop, &conn->timer);
	uv_timer_init(&server->loop, &conn->room_timer);
	conn->poll.data = conn->timer.data = conn->room_timer.data = conn;
	sender_init(&conn->sender, &account->user);
	list_init(&conn->requests);
	list_init(&conn->touched_link);
	list_init(&conn->polled_link);
	list_append(&server->conns, &conn->link);
	list_init(&conn->deferred_link);
	account->holders++;
	account_charge(account, LIMIT_CONNECTIONS, 1);
	uv_timer_stop(&server->idle_timer);
	spin_note_activity(server);
	conn_watch(conn);
}
