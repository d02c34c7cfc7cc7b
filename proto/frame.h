/* Finds where a MessagePack message ends as it arrives, or what is wrong with it, without
 * allocating. */
#pragma once

#include "proto/caps.h"
#include "proto/error.h"

/* Starts zeroed. It remembers how far it has come, so that a slow sender costs no rescanning. */
struct frame {
	uint64_t walked_bytes; /* may lie past the data, in the middle of a string */
	uint32_t values;       /* seen or promised by a header */
	uint32_t depth;
	uint32_t left[MAX_MESSAGE_DEPTH]; /* values still to come in each open array or map */
};

/* `data` is all that has arrived of one message, and perhaps more. Returns the message's size and
 * resets the frame; or 0 if it is incomplete; or a negative errno if it is malformed or too large.
 */
int64_t frame_find_end(struct frame *frame, const char *data, size_t size, struct error *err);
