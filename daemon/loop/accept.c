/* Accepting clients, or telling them why not. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "daemon/loop/conn.h"

#define ACCEPT_RETRY_MS 100

/* This share of the connections is kept, so that an administrator gets in when users fill the rest.
 */
#define KEPT_CONNECTIONS_DIVISOR 64

static void client_turn_away(struct server *server, int fd, const struct ucred *peer,
			     const struct error *cause)
{
	struct bytes out = {0};
	reply_closing(&out, cause);
	send(fd, bytes_data(&out), bytes_size(&out), MSG_NOSIGNAL);
	bytes_done(&out);
	socket_discard(peer->uid, fd);
	server->connections_refused++;
	audit_error(server, "client_refused", peer, cause);
}

static int connection_check(const struct server *server, const struct account *account,
			    struct error *err)
{
	uint64_t total = server->config->limits[LIMIT_CONNECTIONS];
	uint64_t kept = account->is_privileged ? 0 : total / KEPT_CONNECTIONS_DIVISOR;
	if (!account_has_room(account, LIMIT_CONNECTIONS, 1))
		return account_refuse(account, LIMIT_CONNECTIONS, 1, err);
	if (!descriptors_room(account))
		return descriptors_refuse(account, err);
	if (server_conn_count(server) + kept >= total)
		return error_set(err, ERROR_LIMIT,
				 "the daemon keeps the last %" PRIu64
				 " of its limit (connections) of %" PRIu64 " for root",
				 kept, total);
	return 0;
}

static bool peer_find(int fd, struct ucred *ret_peer)
{
	socklen_t size = sizeof *ret_peer;
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, ret_peer, &size) == 0)
		return true;
	close(fd);
	return false;
}

static void client_admit(struct server *server, int fd)
{
	struct ucred peer;
	if (!peer_find(fd, &peer))
		return;
	struct account *account = account_hold(&server->accounts, peer.uid);
	descriptors_note_limit(&server->accounts);
	struct error cause;
	if (connection_check(server, account, &cause) < 0)
		client_turn_away(server, fd, &peer, &cause);
	else
		conn_start(server, fd, &peer, account);
	account_let_go(account);
}

static int client_accept(const struct server *server)
{
	return accept4(server->listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

/* Otherwise the client would wait, with no word, until another leaves. */
static bool client_turn_away_on_spare(struct server *server)
{
	struct error cause;
	error_set_errno(&cause, ERROR_LIMIT,
			"the daemon has no descriptor left for a connection (LimitNOFILE)");
	fd_close(&server->spare_fd);
	int fd = client_accept(server);
	struct ucred peer;
	if (fd >= 0 && peer_find(fd, &peer))
		client_turn_away(server, fd, &peer, &cause);
	return fd >= 0;
}

static void spare_open(struct server *server)
{
	if (server->spare_fd < 0)
		server->spare_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static void on_listener(uv_poll_t *poll, int status, int events);

static void on_accept_retry(uv_timer_t *timer)
{
	spare_open(server_of(timer));
	uv_poll_start(&server_of(timer)->listener_poll, UV_READABLE, on_listener);
}

static void on_listener(uv_poll_t *poll, int status, int events)
{
	(void)events;
	struct server *server = server_of(poll);
	int fd = client_accept(server);
	bool is_served = fd >= 0 || errno == EAGAIN || errno == EINTR || errno == ECONNABORTED;
	struct error cause;
	if (fd >= 0) {
		client_admit(server, fd);
	} else if (!is_served) {
		bool lacks_descriptor = errno == EMFILE || errno == ENFILE;
		error_set_errno(&cause, ERROR_SYSTEM, "cannot accept a client");
		is_served = lacks_descriptor && client_turn_away_on_spare(server);
		spare_open(server);
		if (!is_served)
			audit_error(server, "client_refused", NULL, &cause);
	}
	/* The socket stays readable, and trying at once would only spin. */
	if (status < 0 || !is_served) {
		uv_poll_stop(poll);
		uv_timer_start(&server->accept_timer, on_accept_retry, ACCEPT_RETRY_MS, 0);
	}
}

int accepting_start(struct server *server)
{
	spare_open(server);
	uv_timer_init(&server->loop, &server->accept_timer);
	int status = uv_poll_init(&server->loop, &server->listener_poll, server->listener->fd);
	return status < 0 ? status
			  : uv_poll_start(&server->listener_poll, UV_READABLE, on_listener);
}

void accepting_stop(struct server *server)
{
	uv_timer_stop(&server->accept_timer);
	/* Closing a handle uses its descriptor, so that is closed second. */
	uv_close((uv_handle_t *)&server->listener_poll, NULL);
	listener_close(server->listener);
}
