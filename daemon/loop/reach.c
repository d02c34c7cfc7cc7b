/* Noticing that our socket has been removed or replaced, so that no new client can reach us. */
#include "daemon/log.h"
#include "daemon/loop/server.h"

/* Where the socket cannot be watched, and once it is gone. */
#define UNWATCHED_POLL_MS 2000
#define GONE_POLL_MS 100

static void on_reach_timer(uv_timer_t *timer)
{
	reach_check(server_of(timer));
}

/* Clients that are connected may finish, unless a successor is waiting for the named arrays. */
void reach_check(struct server *server)
{
	enum socket_state state = listener_socket_state(server->listener);
	if (server->stop_cause.code || state == SOCKET_IS_OURS)
		return;
	if (!server->is_unreachable)
		log_entry(LOG_WARNING, (struct log_fields){.event = "unreachable"},
			  "%s is no longer this daemon's socket, so no new client can reach it",
			  server->listener->path);
	server->is_unreachable = true;
	if (state == SOCKET_IS_ANOTHERS)
		server_stop(server, "another daemon has its socket", NULL);
	else if (!server_conn_count(server))
		server_stop(server, "its socket was removed", NULL);
	else
		uv_timer_start(&server->reach_timer, on_reach_timer, GONE_POLL_MS, 0);
}

static void on_socket_file(uv_fs_event_t *watch, const char *name, int events, int status)
{
	(void)name;
	(void)events;
	(void)status;
	reach_check(server_of(watch));
}

void reach_watch_start(struct server *server)
{
	uv_timer_init(&server->loop, &server->reach_timer);
	if (!listener_owns_socket(server->listener))
		return;
	uv_fs_event_init(&server->loop, &server->reach_watch);
	bool is_watched = uv_fs_event_start(&server->reach_watch, on_socket_file,
					    server->listener->path, 0) == 0;
	uv_timer_start(&server->reach_timer, on_reach_timer, 0, is_watched ? 0 : UNWATCHED_POLL_MS);
}
