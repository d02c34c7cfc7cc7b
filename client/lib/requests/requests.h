/* Requests and their replies. This layer numbers requests, keeps them within the daemon's limits,
 * matches each reply to one, and notices when the daemon says that it is leaving. What a request is
 * for is left to the layers above. */
#pragma once

#include "client/lib/requests/hello.h"
#include "client/lib/transport/errors.h"
#include "client/lib/transport/link.h"

struct open_request {
	bool is_open;
	uint32_t id;
	uint64_t inline_bytes;
};

struct requests {
	struct link *link;
	struct daemon_facts daemon;
	uint64_t max_open; /* 0 until a daemon has been greeted, and once it is leaving */
	uint64_t open_count, inline_bytes;
	uint32_t last_id;
	uint64_t last_region_id; /* the daemon wants the ids of new regions to rise */
	bool is_mute;            /* we have shut our end for writing */

	struct griddle_error farewell; /* why the daemon is leaving, if it has told us */
	bool closing_heard;            /* so the requests still unanswered had no effect */

	struct open_request open[MAX_OPEN_REQUESTS];
};

/* No two open requests have the same position, so it can index a table of them. */
static inline size_t request_position(uint64_t id)
{
	return id % MAX_OPEN_REQUESTS;
}

static inline bool requests_have_room(const struct requests *requests)
{
	return requests->open_count < requests->max_open;
}

static inline bool requests_have_inline_room(const struct requests *requests, uint64_t bytes)
{
	return !requests->inline_bytes ||
	       requests->inline_bytes + bytes <= requests->daemon.max_inline_bytes;
}

/* Returns the id of a new request, which the caller must write to the link. There must be room. */
uint32_t request_open(struct requests *requests, uint64_t inline_bytes);

/* Writes a notification about a request, such as "cancel", unless we are mute. */
void request_notify(struct requests *requests, const char *method, uint32_t id);

/* Forgets the open requests and the ids of regions, once the link is closed. */
void requests_abandon(struct requests *requests);

struct reply {
	uint32_t id;
	bool failed;
	const msgpack_object *body; /* the result or the error; NULL for a notification */
};

/* Takes a message from the daemon, and closes the request that it answers, if any. */
int message_take(struct requests *requests, const msgpack_object *message, struct reply *ret_reply,
		 struct error *err);

/* Reads the body of a failed reply. */
void failure_read(const msgpack_object *body, struct griddle_error *ret_error);

/* Notes that the daemon is leaving, so that no more requests are sent. */
void farewell_note(struct requests *requests, const struct griddle_error *cause);
void farewell_forget(struct requests *requests);
