/* Finds where a MessagePack message ends as it arrives, or what is wrong with it, without
 * allocating. */
#pragma once

#include "proto/base/error.h"
#include "proto/job/caps.h"

/* Starts zeroed. It remembers how far it has come, so that a slow sender costs no rescanning. */
struct message_walk {
	uint64_t walked_bytes; /* may lie past the data, in the middle of a string */
	uint32_t values;       /* seen or promised by a header */
	uint32_t depth;
	uint32_t left[MAX_MESSAGE_DEPTH]; /* values still to come in each open array or map */
	/* How far the reader's limits lie below the protocol's. */
	uint32_t fewer_bytes, fewer_levels;
	/* Which of them are one user's, and so have another setting. */
	bool bytes_are_users, levels_are_users;
};

static inline uint64_t message_max_bytes(const struct message_walk *walk)
{
	return MAX_MESSAGE_BYTES - walk->fewer_bytes;
}

static inline uint32_t message_max_depth(const struct message_walk *walk)
{
	return MAX_MESSAGE_DEPTH - walk->fewer_levels;
}

/* `data` is all that has arrived of one message, and perhaps more. Returns the message's size and
 * resets the walk; or 0 if it is incomplete; or a negative errno if it is malformed or too large.
 */
int64_t message_find_end(struct message_walk *walk, const char *data, size_t size,
			 struct error *err);
