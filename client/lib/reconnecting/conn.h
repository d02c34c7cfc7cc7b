/* A connection, which outlives the daemons that it talks to.
 *
 * libgriddle is built in layers, each a folder that uses only those before it:
 *   transport/     bytes to and from a daemon;
 *   requests/      numbered requests and their replies;
 *   memory/        handles, shared buffers, and copies of the caller's own memory;
 *   tasks/         the public calls in progress, as sequences of requests;
 *   reconnecting/  greeting a daemon, waiting for it, and going on when it is lost;
 *   public/        the functions of griddle.h.
 * Each layer has its own state, and this struct holds them together. */
#pragma once

#include "client/lib/reconnecting/owner_mark.h"
#include "client/lib/tasks/tasks.h"
#include "client/lib/transport/pollable.h"

/* A greeting is under way while tasks.greeting is set; see greeting.h. */
struct greeting {
	uint64_t deadline_ns;
	uint64_t absence_deadline_ns; /* until when a socket with no listener is tried again */
	uint64_t redial_ns;           /* when to try it next, while there is no connection */
	int rings_fd;
	struct rings rings;        /* offered, and not yet accepted */
	struct griddle_error loss; /* if it has a status, why jobs wait for this daemon */
};

/* Why a connection that is over still holds its tasks; see parting.h. */
enum parting_kind {
	PARTING_NONE,
	PARTING_MUTE, /* we cannot send, but still read replies */
	PARTING_DEAF, /* we cannot read them either */
	PARTING_EXIT  /* the daemon has closed its end; link.fd is its pidfd */
};

struct parting {
	enum parting_kind kind;
	uint64_t deadline_ns; /* of PARTING_EXIT */
	struct griddle_error cause;
};

struct griddle_conn {
	struct link link;
	struct pollable pollable;
	struct requests requests;
	struct regions regions;
	struct tasks tasks;

	bool may_retry, wants_rings;
	uint64_t greeting_timeout_ns, spin_ns;
	struct owner_mark owner; /* of the process that this state belongs to */
	struct greeting greeting;
	struct parting parting;
};

static inline bool conn_is_down(const struct griddle_conn *conn)
{
	return tasks_have_no_daemon(&conn->tasks);
}

static inline struct griddle_conn *conn_of_region(const struct region *region)
{
	return CONTAINER_OF(region->set, struct griddle_conn, regions);
}
