/* A connection's bytes through shared memory, so that two ends that are awake need no system call.
 * A round trip over the socket would take a third of a small job's time. The socket then only
 * wakes an end that sleeps, passes descriptors, and tells of a hang-up.
 *
 * docs/protocol.md fixes the layout. Either end may find anything in the memory, so bytes are
 * copied out of a ring before they are looked at. */
#pragma once

#include <stdatomic.h>

#include "proto/base/bytes.h"

#define RING_BYTES (128 * KIB)

/* Counts wrap at 2^32. Each field has a pair of cache lines, which processors fetch together. */
struct ring {
	_Alignas(128) _Atomic uint32_t written;
	_Alignas(128) _Atomic uint32_t taken;
	_Alignas(128) _Atomic uint32_t reader_sleeps;
	_Alignas(128) _Atomic uint32_t writer_sleeps;
	_Alignas(128) char data[RING_BYTES];
};

#define RINGS_BYTES (2 * sizeof(struct ring))

/* One end's view. Zeroed, it is closed. */
struct rings {
	struct ring *in, *out;
	int socket; /* borrowed */
	uint32_t taken, written;
	uint32_t peer_taken; /* when last looked at */
	bool sleeps;
};

/* Maps a memfd that has RINGS_BYTES of zeros. Fails with errno set. */
bool rings_open(struct rings *rings, int memfd, int socket, bool is_daemon);
void rings_close(struct rings *rings);

static inline bool rings_are_open(const struct rings *rings)
{
	return rings->in;
}

static inline bool rings_have_input(const struct rings *rings)
{
	return atomic_load(&rings->in->written) != rings->taken;
}

static inline bool rings_have_room(const struct rings *rings)
{
	return rings->written - atomic_load(&rings->out->taken) != RING_BYTES;
}

/* These move what they can, and return false if memory ran out or the peer's count is impossible.
 */
bool rings_receive(struct rings *rings, struct bytes *in);
bool rings_send(struct rings *rings, struct bytes *out);

/* Empties the input, and asks to be woken when there is more. */
void rings_discard_input(struct rings *rings);

/* Asks the peer for a byte on the socket when there is input, or room. Returns false if there is
 * already. */
bool rings_sleep(struct rings *rings, bool until_input, bool until_room);
void rings_wake(struct rings *rings);
